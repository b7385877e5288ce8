"""Matched tables under informative censoring, starting from Paulino and Pereira's exact draws."""
