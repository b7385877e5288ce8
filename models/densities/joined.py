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

from bayestab.models.densities.kernels.compiling import inlined, kernel
from bayestab.tables.arrays import FloatArray

type Step = Callable[[FloatArray], tuple[float, FloatArray]]
type Point = tuple[float, FloatArray, FloatArray, Any]

NO_ROWS = np.zeros((0, 0))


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


def _density(
    structure: Structure,
    likelihood: Likelihood,
    centre: FloatArray,
    root: FloatArray,
    values: FloatArray,
    log_thetas: FloatArray,
    u: FloatArray,
) -> tuple[float, FloatArray]:
    """`step`, or `rows` if there are `values` to fill in, for points that lie end to end in u.

    They are one function because a second would take as long again to compile.
    """
    k, size = len(likelihood.start), len(centre)
    value, gradient = 0.0, np.empty(size)
    for row in range(max(len(values), 1)):
        own = u[row * size : (row + 1) * size]
        x = np.dot(root, own) if len(root) else own.copy()
        for i in range(size):
            x[i] += centre[i]
        value, log_theta, theta, memo = forward(structure, x[k:])
        slope = np.empty(len(theta))
        value += at(likelihood, log_theta, theta, x[:k], slope, gradient[:k])
        if len(values):
            values[row] = value
            for j in range(len(theta)):
                log_thetas[row, j] = log_theta[j]
        else:
            backward(structure, x[k:], memo, slope, gradient[k:])
    return value, np.dot(gradient, root) if len(root) else gradient


def _with_methods(function: Any, structures: tuple[type, ...], likelihood: type) -> Any:
    """A copy of a function that calls the methods of these kinds. The structures nest."""
    methods = {"at": inlined(vars(likelihood)["at"])}
    for name in ("forward", "backward") if structures else ():
        method = vars(structures[0])[name]
        methods[name] = inlined(_with_methods(method, structures[1:], likelihood))
    copy = FunctionType(function.__code__, function.__globals__ | methods)
    copy.__qualname__ += "".join(f"_{kind.__name__}" for kind in (*structures, likelihood))
    return copy


@cache
def _kernel(structures: tuple[type, ...], likelihood: type) -> Any:
    return kernel(_with_methods(_density, structures, likelihood))


def compiles(*parts: object) -> bool:
    return all(isinstance(part, tuple) for part in parts)


def _joined(structure: Structure, likelihood: Likelihood) -> Any:
    if not compiles(structure, likelihood):
        return _density
    inner = [structure.inner] if hasattr(structure, "inner") else []
    return _kernel(tuple(map(type, [structure, *inner])), type(likelihood))


def step(
    structure: Structure, likelihood: Likelihood, centre: FloatArray, root: FloatArray | None
) -> Step:
    """The log density at centre + root @ u, and its gradient in u. No root is the identity.

    u must be a contiguous array of floats. Its type is not checked, which would cost as much as
    a small table's gradient.
    """
    root = NO_ROWS if root is None else np.ascontiguousarray(root)
    fixed = structure, likelihood, np.ascontiguousarray(centre), root, np.zeros(0), NO_ROWS
    function = _joined(structure, likelihood)
    if compiles(structure, likelihood):
        function = function.compile((*map(numba.typeof, fixed), numba.float64[::1]))
    return partial(function, *fixed)


def rows(
    structure: Structure, likelihood: Likelihood, x: FloatArray, n_cells: int
) -> tuple[FloatArray, FloatArray]:
    """The log density and log theta at each row of x."""
    found = np.empty(len(x)), np.empty((len(x), n_cells))
    if len(x):
        fixed = structure, likelihood, np.zeros(x.shape[1]), NO_ROWS
        _joined(structure, likelihood)(*fixed, *found, x.ravel())
    return found
