"""Readers of users' files, and model files. Optional libraries are imported late."""
