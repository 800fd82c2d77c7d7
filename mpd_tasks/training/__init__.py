"""Training of electron classifiers."""
