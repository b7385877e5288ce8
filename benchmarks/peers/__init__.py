"""bayestab against the same posteriors written by hand in PyMC and in Stan."""
