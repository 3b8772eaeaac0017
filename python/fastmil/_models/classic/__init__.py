"""The classic baselines: a file for each, with its paper and its objective at the top."""
