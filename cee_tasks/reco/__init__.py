"""Reconstruction tasks of CEE."""
