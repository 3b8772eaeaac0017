"""A reader for each format. It returns `Contents`, or opens the file of one bag as a `Source`."""
