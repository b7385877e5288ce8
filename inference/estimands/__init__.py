"""Quantities of interest: their posteriors, and what the sample alone says of them."""
