"""Measures any estimator on bags that it has not seen."""
