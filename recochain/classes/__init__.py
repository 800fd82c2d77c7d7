"""Centrality classes from a multiplicity-like observable."""
