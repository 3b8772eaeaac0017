"""`evaluate`: measures any estimator on bags that it has not seen."""
