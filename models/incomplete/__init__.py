"""How units come to be partly classified, and the priors on that."""
