"""The frequentist tests that are printed beside a Bayes factor."""
