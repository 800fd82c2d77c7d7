"""Detector descriptions as TOML files."""
