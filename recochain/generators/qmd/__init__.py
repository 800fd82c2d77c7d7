"""Quantum molecular dynamics of the IQMD kind. Units are GeV, fm and fm/c."""
