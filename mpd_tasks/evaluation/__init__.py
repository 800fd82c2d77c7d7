"""The report on electron classifiers."""
