"""The frequentist tests that are printed beside a Bayes factor."""

from bayestab.inference.classical.constrained import constrained_fit
from bayestab.inference.classical.matched import classical_tests
from bayestab.inference.classical.mcar import mcar_test
from bayestab.inference.classical.outcome import ClassicalTest

__all__ = ["ClassicalTest", "classical_tests", "constrained_fit", "mcar_test"]
