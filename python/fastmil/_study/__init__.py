"""What a study is made of: held-out predictions, their metrics and intervals, and baselines."""
