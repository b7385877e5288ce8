"""Marginal log-linear parameters, their prior, and hypotheses about them."""
