"""`fit` and `AutoMIL`: try the families of models out of fold, and blend the best."""
