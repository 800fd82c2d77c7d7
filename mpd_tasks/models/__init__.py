"""Bundled models, trained on the fast simulation."""
