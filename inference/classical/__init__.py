"""The frequentist tests that are printed beside a Bayes factor."""

from bayestab.inference.classical.matched import classical_tests
from bayestab.inference.classical.outcome import ClassicalTest

__all__ = ["ClassicalTest", "classical_tests"]
