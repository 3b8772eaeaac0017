"""Pages of HTML, each of which is one file that needs no network."""
