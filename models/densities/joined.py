"""A structure and a likelihood as one function, which numba compiles for each pair of kinds.

Parts that are named tuples of arrays are compiled with their methods. Any other part runs in
Python, through the same functions.
"""

from collections.abc import Callable
from functools import cache, partial
from types import FunctionType
from typing import Any, Protocol

import numba
import numpy as np

from bayestab.models.densities.compiling import inlined, kernel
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


# Compiled code has no methods. In it, each of these three is replaced by the part's own.
def forward(structure: Structure, x: FloatArray) -> Point:
    return structure.forward(x)


def backward(structure: Structure, x: FloatArray, memo: Any, *arrays: FloatArray) -> None:
    structure.backward(x, memo, *arrays)


def at(likelihood: Likelihood, *arrays: FloatArray) -> float:
    return likelihood.at(*arrays)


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
    value, log_theta, theta, memo = forward(structure, x[k:])
    slope = np.empty(len(theta))
    value += at(likelihood, log_theta, theta, x[:k], slope, gradient[:k])
    backward(structure, x[k:], memo, slope, gradient[k:])
    return value, np.dot(gradient, root) if len(root) else gradient


def _rows(
    structure: Structure, likelihood: Likelihood, x: FloatArray, log_thetas: FloatArray
) -> FloatArray:
    k = len(likelihood.start)
    values, slope, d_z = np.empty(len(x)), np.empty(log_thetas.shape[1]), np.empty(k)
    for i in range(len(x)):
        value, log_theta, theta, _ = forward(structure, x[i, k:])
        values[i] = value + at(likelihood, log_theta, theta, x[i, :k], slope, d_z)
        for j in range(len(theta)):
            log_thetas[i, j] = log_theta[j]
    return values


def compiles(*parts: object) -> bool:
    return all(isinstance(part, tuple) for part in parts)


def _with_methods(function: Any, kinds: tuple[type, ...], likelihood: type) -> Any:
    """A copy of a function that calls the methods of these nested structures and this likelihood."""
    methods = {"at": inlined(vars(likelihood)["at"])}
    for name in ("forward", "backward") if kinds else ():
        methods[name] = inlined(_with_methods(vars(kinds[0])[name], kinds[1:], likelihood))
    names = "_".join([function.__name__, *(kind.__name__ for kind in (*kinds, likelihood))])
    copy = FunctionType(function.__code__, function.__globals__ | methods)
    copy.__qualname__ = names
    return copy


@cache
def _kernel(function: Any, kinds: tuple[type, ...], likelihood: type) -> Any:
    return kernel(_with_methods(function, kinds, likelihood))


def _compiled(function: Any, structure: Structure, likelihood: Likelihood) -> Any:
    inner = [structure.inner] if hasattr(structure, "inner") else []
    return _kernel(function, tuple(map(type, [structure, *inner])), type(likelihood))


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
        return partial(_step, *fixed)
    types = *map(numba.typeof, fixed), numba.float64[::1]
    return partial(_compiled(_step, structure, likelihood).compile(types), *fixed)


def rows(
    structure: Structure, likelihood: Likelihood, x: FloatArray, log_thetas: FloatArray
) -> FloatArray:
    """The log density at each row of x. Fills in each row's log theta."""
    function = _compiled(_rows, structure, likelihood) if compiles(structure, likelihood) else _rows
    return np.asarray(function(structure, likelihood, np.ascontiguousarray(x), log_thetas))
