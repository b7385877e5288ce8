"""A density in whitened coordinates, as the function that NUTS calls for every step."""

import hashlib
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np

from bayestab.models.densities import inversion, kernels
from bayestab.models.densities.compiling import kernel
from bayestab.models.densities.inversion import log_linear_prior
from bayestab.models.densities.kernels import report_likelihood
from bayestab.models.densities.likelihoods import Ignorable
from bayestab.models.densities.posterior import Density, Posterior
from bayestab.models.densities.structures import MarginalForward
from bayestab.tables.arrays import FloatArray, IntArray

type Step = Callable[[FloatArray], tuple[float, FloatArray]]


def _compile_forward(sources: bytes) -> Callable[..., tuple[float, FloatArray]]:
    """numba's cache key holds a closure's values, so a change in the kernels recompiles this."""

    def forward(
        centre: FloatArray,
        root: FloatArray,
        margin_of: IntArray,
        n_levels: int,
        precision: FloatArray,
        starts: IntArray,
        cells: IntArray,
        counts: FloatArray,
        u: FloatArray,
    ) -> tuple[float, FloatArray]:
        _ = sources
        eta, d_prior, d_data = np.dot(root, u), np.empty(len(centre)), np.empty(len(centre))
        for j in range(len(eta)):
            eta[j] += centre[j]
        value = log_linear_prior(eta, margin_of, n_levels, precision, d_prior)
        value += report_likelihood(eta, starts, cells, counts, d_data)
        for j in range(len(eta)):
            d_prior[j] += d_data[j]
        return value, np.dot(d_prior, root)

    return kernel(forward)


_SOURCES = b"".join(Path(str(module.__file__)).read_bytes() for module in (inversion, kernels))
_forward = _compile_forward(hashlib.sha256(_SOURCES).digest())


def whitened(density: Density, centre: FloatArray, root: FloatArray | None) -> Step:
    """The density at centre + root @ u, and its gradient in u. No root is the identity."""
    if root is None:
        return lambda u: density(centre + u)
    match density:
        # The commonest model costs less than the Python that joins its parts, so numba joins them.
        case Posterior(structure=MarginalForward() as prior, likelihood=Ignorable() as data):
            to_eta = np.append(centre, 0), np.vstack([root, np.zeros(len(root))])
            marginal = prior.margin_of, prior.n_levels, prior.precision
            return partial(_forward, *to_eta, *marginal, *data.arrays)

    def step(u: FloatArray) -> tuple[float, FloatArray]:
        value, gradient = density(centre + root.dot(u))
        return value, gradient.dot(root)

    return step
