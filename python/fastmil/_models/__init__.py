"""What estimators share: their base, the one form of a fitted model, and ridge regression."""
