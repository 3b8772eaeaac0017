"""Parses the files that hold one bag or one table. `_io` makes data sets of them."""
