"""Writes files and datasets, and opens them again to resume or merge."""
