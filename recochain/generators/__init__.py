"""Collisions as sources of events: generator files, and a built-in QMD."""
