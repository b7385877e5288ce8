"""What is assumed: priors, mechanisms and hypotheses."""
