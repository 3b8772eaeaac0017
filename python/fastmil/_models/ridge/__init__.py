"""Ridge regression on one row of numbers a bag, whose held-out scores have a closed form."""
