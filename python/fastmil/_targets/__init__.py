"""What y means. Each kind of label has a `Target` to learn from and a `Readout` to predict by."""
