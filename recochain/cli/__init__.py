"""The `recochain` command."""
