"""Faults that are patched into bayestab from outside, to show that the checks can fail."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import Any
from unittest.mock import patch

from bayestab.inference.evidence import calibration
from bayestab.models import marginal
from bayestab.models.densities import joined
from bayestab.models.densities.kernels import marginal_prior
from bayestab.models.incomplete.priors import EvenPrior


@contextmanager
def _without_jacobian() -> Iterator[None]:
    """Run the densities in Python, where their kernels can be replaced."""
    log_jacobian, pull_jacobian = marginal_prior.log_jacobian, marginal_prior.pull_jacobian

    def pull_without(*arguments: Any) -> None:
        *point, pull, slope = arguments
        alone = 0 * slope
        pull_jacobian(*point, 0 * pull, alone)
        pull_jacobian(*point, pull, slope)
        slope -= alone

    with (
        patch.object(joined, "compiles", lambda *_: False),
        patch.object(marginal_prior, "log_jacobian", lambda *a: (0.0, *log_jacobian(*a)[1:])),
        patch.object(marginal_prior, "pull_jacobian", pull_without),
    ):
        yield


def _with_halved_scale() -> AbstractContextManager[object]:
    whole = marginal.block_variances

    def quartered(*arguments: Any) -> dict[str, float]:
        return {block: variance / 4 for block, variance in whole(*arguments).items()}

    return patch.object(marginal, "block_variances", quartered)


def _with_halved_counts() -> AbstractContextManager[object]:
    whole = EvenPrior.cell_counts
    return patch.object(EvenPrior, "cell_counts", lambda *arguments: whole(*arguments) / 2)


NO_JACOBIAN = "no Jacobian"
HALF_SCALE = "prior sd halved"
HALF_COUNTS = "prior counts halved"
FIXED_TARGET = "target of 100 at any n"

FAULTS: dict[str, Callable[[], AbstractContextManager[object]]] = {
    NO_JACOBIAN: _without_jacobian,
    HALF_SCALE: _with_halved_scale,
    HALF_COUNTS: _with_halved_counts,
    FIXED_TARGET: lambda: patch.object(calibration, "default_target", lambda *_: 100.0),
}
