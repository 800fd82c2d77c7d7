"""Joins finished outputs, such as the shards of a batch array."""
