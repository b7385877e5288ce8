"""The normal prior of the marginal log-linear parameters, as a density of log theta."""

import numpy as np

from bayestab.models.densities.kernels.compiling import kernel
from bayestab.models.densities.kernels.margins import factorise, sum_margins
from bayestab.tables.arrays import FloatArray, IntArray


@kernel
def log_jacobian(
    theta: FloatArray, margin_of: IntArray, s: int
) -> tuple[float, FloatArray, FloatArray]:
    """The log-Jacobian of the map from log theta to the effects, the margins, and `factorise`.

    Up to a constant, it is logdet Cov(T) less the sum of the log margins.
    """
    size = s * margin_of.shape[1]
    margins, lower, value = np.empty(size), np.empty((size, size)), 0.0
    sum_margins(theta, margin_of, margins)
    factorise(theta, margin_of, margins, s, lower)
    for a in range(s, size):  # the first occasion's terms cancel
        value += np.log((lower[a, a] ** 2 if lower[a, a] > 0 else 1.0) / margins[a])
    return value, margins, lower


@kernel
def _inverse(lower: FloatArray) -> FloatArray:
    """`solve` for every column of the identity at once."""
    size = len(lower)
    x = np.zeros((size, size))
    for a in range(size):
        if lower[a, a] > 0:
            x[a, a] = 1.0
            for b in range(a):
                factor = lower[a, b]
                if factor != 0:
                    for c in range(size):
                        x[a, c] -= factor * x[b, c]
            factor = 1 / lower[a, a]
            for c in range(size):
                x[a, c] *= factor
    return np.dot(x.T, x)


@kernel
def pull_jacobian(
    theta: FloatArray,
    margin_of: IntArray,
    margins: FloatArray,
    lower: FloatArray,
    pull: FloatArray,
    slope: FloatArray,
) -> None:
    """Add to a slope in log theta that of `log_jacobian`, less that of pull . effects."""
    size, k = len(margins), margin_of.shape[1]
    inverse = _inverse(lower)
    for a in range(size):
        inverse[a, a] -= (1 + pull[a]) / margins[a]
    for j in range(len(theta)):
        total = 0.0
        for v in range(k):
            for w in range(k):
                total += inverse[margin_of[j, v], margin_of[j, w]]
        slope[j] += theta[j] * total - pull[size + j]


@kernel
def _weigh_interaction(eta: FloatArray, margin_of: IntArray, s: int, weight: float) -> None:
    """Multiply a full table by the precision of its interaction, whose variance is 1 / weight.

    Without the main effects, that is a Kronecker product. Along each axis it scales the mean by
    1 / s and the rest by (s - 1) / s.
    """
    n_cells, k = margin_of.shape
    sums, grand = np.empty(s * k), 0.0
    sum_margins(eta, margin_of, sums)
    for a in range(s):
        grand += sums[a] / n_cells
    for j in range(n_cells):
        main = (1 - k) * grand
        for v in range(k):
            main += sums[margin_of[j, v]] * (s / n_cells)
        eta[j] = weight * ((s - 1) / s) ** k * (eta[j] - main)
    stride, lift = 1, (1 / (s - 1) - 1) / s
    for _ in range(k if k > 2 else 0):  # with two occasions, every mean is now zero
        for block in range(0, n_cells, stride * s):
            for first in range(block, block + stride):
                total = 0.0
                for j in range(first, first + stride * s, stride):
                    total += eta[j]
                for j in range(first, first + stride * s, stride):
                    eta[j] += lift * total
        stride *= s


@kernel
def weigh_effects(
    log_theta: FloatArray,
    margins: FloatArray,
    margin_of: IntArray,
    s: int,
    precision: FloatArray,
    weight: float,
) -> tuple[float, FloatArray]:
    """The normal log prior of the effects, and the effects times their precision.

    With a `weight`, `precision` covers only the margins, and `_weigh_interaction` does the rest.
    """
    size, value = len(margins), 0.0
    effects, pull = np.empty(size + len(log_theta)), np.empty(size + len(log_theta))
    for a in range(size):
        effects[a] = np.log(margins[a])
    for j in range(len(log_theta)):
        effects[size + j] = pull[size + j] = log_theta[j]
    for a, each in enumerate(np.dot(precision, effects[: len(precision)])):
        pull[a] = each
    if weight:
        _weigh_interaction(pull[size:], margin_of, s, weight)
    for a in range(len(effects)):
        value -= 0.5 * pull[a] * effects[a]
    return value, pull
