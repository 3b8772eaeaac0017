"""Estimators to model files and back, and the way in for the pickles of earlier releases."""
