"""Reads users' files of whole data sets into `Bags`. Optional libraries are imported late."""
