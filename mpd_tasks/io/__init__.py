"""Readers of MPD's files."""
