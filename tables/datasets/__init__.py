"""Published tables, with their citations."""
