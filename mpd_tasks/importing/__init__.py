"""Turns electron classifiers that were trained elsewhere into models for ElectronPID."""
