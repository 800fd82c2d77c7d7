"""Reconstruction tasks of MPD."""
