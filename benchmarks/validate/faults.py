"""Faults that are patched into bayestab from outside, to show that the checks can fail."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from copy import copy
from unittest.mock import patch

from bayestab.models.densities import posterior
from bayestab.models.densities.structures import MarginalForward, Point
from bayestab.models.incomplete.priors import EvenPrior
from bayestab.models.matched import parameters
from bayestab.tables.arrays import FloatArray


class _WithoutJacobian:
    """The marginal prior, less what is left of it at a precision of zero: its log-Jacobian."""

    def __init__(self, parameters: parameters.Parameters, basis: FloatArray) -> None:
        self.prior = MarginalForward(parameters, basis)
        self.jacobian = copy(self.prior)
        self.jacobian.precision = 0 * self.prior.precision
        self.start = self.prior.start

    def __call__(self, x: FloatArray) -> Point:
        (value, eta, pullback), (extra, _, pull_extra) = self.prior(x), self.jacobian(x)
        return value - extra, eta, lambda d_eta: pullback(d_eta) - pull_extra(0 * d_eta)


def _halved(owner: object, name: str) -> AbstractContextManager[object]:
    whole = getattr(owner, name)
    return patch.object(owner, name, lambda *arguments: whole(*arguments) / 2)


NO_JACOBIAN = "no Jacobian"
HALF_SCALE = "prior sd halved"
HALF_COUNTS = "prior counts halved"

FAULTS: dict[str, Callable[[], AbstractContextManager[object]]] = {
    NO_JACOBIAN: lambda: patch.object(posterior, "MarginalForward", _WithoutJacobian),
    HALF_SCALE: lambda: _halved(parameters, "term_root"),
    HALF_COUNTS: lambda: _halved(EvenPrior, "cell_counts"),
}
