"""What follows from a model: fits, Bayes factors and classical tests."""
