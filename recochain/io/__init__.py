"""Reads and writes event files."""
