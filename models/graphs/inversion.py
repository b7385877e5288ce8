"""The inversion from marginal log-linear effects to theta, as a PyTensor Op."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numba
import numpy as np
import pytensor.tensor as pt
from pytensor.gradient import disconnected_type
from pytensor.graph import Apply, Op
from pytensor.link.numba.dispatch.basic import register_funcify_and_cache_key

from bayestab.models.densities.kernels.compiling import source_key
from bayestab.models.densities.kernels.inversion import CONVERGED, invert_strata, pull_strata
from bayestab.models.graphs.scope import Tensor
from bayestab.tables.arrays import FloatArray, IntArray

# PyTensor's cache holds the kernels' machine code, so its key must change with their source.
SOURCE = source_key(Path(__file__))


# The copies give the kernels the array types for which they are already compiled.
def _log_theta(effects: FloatArray, margin_of: IntArray, s: IntArray) -> FloatArray:
    starts = np.array([0, len(margin_of)])
    status, log_theta, _ = invert_strata(effects.copy(), margin_of.copy(), s.item(), starts)
    if status != CONVERGED:
        log_theta[:] = np.nan
    return log_theta


def _pull_back(
    log_theta: FloatArray, margin_of: IntArray, s: IntArray, gradient: FloatArray
) -> FloatArray:
    starts = np.array([0, len(margin_of)])
    return pull_strata(np.exp(log_theta), margin_of.copy(), s.item(), starts, gradient.copy())


class _Kernel(Op):  # type: ignore[misc]
    """A function of arrays that returns a vector, and runs with or without numba."""

    __props__ = ()
    function: Callable[..., FloatArray]

    def make_node(self, *inputs: Tensor) -> Apply:
        return Apply(self, [pt.as_tensor(x) for x in inputs], [pt.dvector()])

    def perform(self, node: Apply, inputs: Sequence[Any], outputs: list[list[Any]]) -> None:
        outputs[0][0] = self.function(*inputs)


class _PullBack(_Kernel):
    function = staticmethod(_pull_back)


class Inversion(_Kernel):
    """log theta from (effects, margin_of, n_levels). It is NaN unless the inversion converged."""

    function = staticmethod(_log_theta)

    def connection_pattern(self, node: Apply) -> list[list[bool]]:
        return [[True], [False], [False]]

    def pullback(
        self, inputs: Sequence[Tensor], outputs: Sequence[Tensor], cotangents: Sequence[Tensor]
    ) -> list[Tensor]:
        gradient = _PullBack()(outputs[0], *inputs[1:], cotangents[0])
        return [gradient, disconnected_type(), disconnected_type()]


@register_funcify_and_cache_key(_Kernel)  # type: ignore[untyped-decorator]
def _compile(op: _Kernel, **_: object) -> tuple[Callable[..., FloatArray], str]:
    # Unless it is turned off here, the kernels inherit PyTensor's fastmath.
    return numba.njit(op.function, fastmath=False), f"{type(op).__name__}_{SOURCE}"
