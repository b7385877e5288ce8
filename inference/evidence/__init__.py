"""Bayes factors, and the calibration of their priors."""
