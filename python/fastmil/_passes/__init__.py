"""Computations over all the instances of some bags, each in one read. They know no labels."""
