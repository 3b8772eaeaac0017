"""All that opens the files and pickles of earlier releases. No live class knows its past."""
