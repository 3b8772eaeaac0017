"""Estimators to model files and back."""
