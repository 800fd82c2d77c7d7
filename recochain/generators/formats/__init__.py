"""Readers of event generators' files."""
