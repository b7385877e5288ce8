"""Evidence by simulation that the answers of bayestab are right."""
