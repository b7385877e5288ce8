"""A structure and a likelihood as one function, which numba compiles for each pair of kinds.

Parts that are named tuples of arrays are compiled with their methods. Any other part runs in
Python, through the same functions.
"""

from collections.abc import Callable
from functools import partial, wraps
from typing import Any, Protocol, cast

import numba
import numpy as np
from numba.extending import overload_method

from bayestab.models.densities.compiling import kernel
from bayestab.tables.arrays import FloatArray

type Step = Callable[[FloatArray], tuple[float, FloatArray]]
type Point = tuple[float, FloatArray, FloatArray, Any]


class Structure(Protocol):
    """A prior on theta, as a density of unconstrained coordinates x."""

    @property
    def start(self) -> FloatArray:
        """Where to start looking for the mode."""

    def forward(self, x: FloatArray) -> Point:
        """The log prior, log theta, theta, and whatever `backward` needs."""

    def backward(self, x: FloatArray, memo: Any, slope: FloatArray, gradient: FloatArray) -> None:
        """Fill in the gradient of the log prior plus a function with this slope in log theta."""


class Likelihood(Protocol):
    """The probability of the reports, with the prior of the mechanism's parameters z."""

    @property
    def start(self) -> FloatArray:
        """Where to start looking for the mode of z."""

    def at(
        self,
        log_theta: FloatArray,
        theta: FloatArray,
        z: FloatArray,
        slope: FloatArray,
        d_z: FloatArray,
    ) -> float:
        """Its log. Fills in the gradients in log theta and in z."""


def _compile_method(method: Callable[..., Any]) -> None:
    """Let compiled code call this method of a protocol on any named tuple that has it."""
    name = method.__name__
    options: dict[str, Any] = {"jit_options": {"error_model": "numpy"}}

    @overload_method(numba.types.BaseNamedTuple, name, **options)
    @wraps(method)
    def implementation(part: Any, *_: Any) -> Any:
        return getattr(part.instance_class, name, None)


for _method in (Structure.forward, Structure.backward, Likelihood.at):
    _compile_method(_method)


@kernel
def _step(
    structure: Structure,
    likelihood: Likelihood,
    centre: FloatArray,
    root: FloatArray,
    u: FloatArray,
) -> tuple[float, FloatArray]:
    k = len(likelihood.start)
    x, gradient = np.dot(root, u) if len(root) else u.copy(), np.empty(len(u))
    for i in range(len(x)):
        x[i] += centre[i]
    value, log_theta, theta, memo = structure.forward(x[k:])
    slope = np.empty(len(theta))
    value += likelihood.at(log_theta, theta, x[:k], slope, gradient[:k])
    structure.backward(x[k:], memo, slope, gradient[k:])
    return value, np.dot(gradient, root) if len(root) else gradient


@kernel
def _rows(
    structure: Structure, likelihood: Likelihood, x: FloatArray, log_thetas: FloatArray
) -> FloatArray:
    k = len(likelihood.start)
    values, slope, d_z = np.empty(len(x)), np.empty(log_thetas.shape[1]), np.empty(k)
    for i in range(len(x)):
        value, log_theta, theta, _ = structure.forward(x[i, k:])
        values[i] = value + likelihood.at(log_theta, theta, x[i, :k], slope, d_z)
        for j in range(len(theta)):
            log_thetas[i, j] = log_theta[j]
    return values


def compiles(*parts: object) -> bool:
    return all(isinstance(part, tuple) for part in parts)


def step(
    structure: Structure, likelihood: Likelihood, centre: FloatArray, root: FloatArray | None
) -> Step:
    """The log density at centre + root @ u, and its gradient in u. No root is the identity.

    u must be a contiguous array of floats. Its type is not checked, which would cost as much as
    a small table's gradient.
    """
    root = np.zeros((0, 0)) if root is None else np.ascontiguousarray(root)
    fixed = structure, likelihood, np.ascontiguousarray(centre), root
    if not compiles(structure, likelihood):
        return partial(cast(Any, _step).py_func, *fixed)
    types = *map(numba.typeof, fixed), numba.float64[::1]
    return partial(cast(Any, _step).compile(types), *fixed)


def rows(
    structure: Structure, likelihood: Likelihood, x: FloatArray, log_thetas: FloatArray
) -> FloatArray:
    """The log density at each row of x. Fills in each row's log theta."""
    function = _rows if compiles(structure, likelihood) else cast(Any, _rows).py_func
    return np.asarray(function(structure, likelihood, np.ascontiguousarray(x), log_thetas))
