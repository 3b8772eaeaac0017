"""The estimators, with their outer loops and their fitted models. They know no search."""
