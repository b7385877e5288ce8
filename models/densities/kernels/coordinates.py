"""Maps from unconstrained coordinates towards theta, each with its pull on a gradient."""

import numpy as np

from bayestab.models.densities.kernels.compiling import kernel
from bayestab.tables.arrays import FloatArray

BEND_LIMIT = 0.6


@kernel
def _log_product(values: FloatArray) -> float:
    """One log serves many values."""
    total, product = 0.0, 1.0
    for j in range(len(values)):
        product *= values[j]
        if not 1e-100 < product < 1e100:
            total, product = total + np.log(product), 1.0
    return float(total + np.log(product))


@kernel
def softmax(eta: FloatArray) -> tuple[FloatArray, FloatArray, float]:
    """log theta and theta in proportion to exp(eta), and the log of the sum of exp(eta)."""
    log_theta, theta, top, total = np.empty(len(eta)), np.empty(len(eta)), -np.inf, 0.0
    for j in range(len(eta)):
        top = max(top, eta[j])
    for j in range(len(eta)):
        theta[j] = np.exp(eta[j] - top)
        total += theta[j]
    log_total, share = np.log(total), 1 / total
    for j in range(len(eta)):
        log_theta[j] = (eta[j] - top) - log_total
        theta[j] *= share
    return log_theta, theta, top + log_total


@kernel
def pull_softmax(
    theta: FloatArray, slope: FloatArray, d_log_total: float, d_eta: FloatArray
) -> None:
    """Fill in the gradient in eta, from those in log theta and in `softmax`'s log sum."""
    for j in range(len(theta)):
        d_log_total -= slope[j]
    for j in range(len(theta)):
        d_eta[j] = slope[j] + d_log_total * theta[j]


@kernel
def from_normals(root: FloatArray, x: FloatArray) -> tuple[float, FloatArray]:
    """The standard normal log density of x, up to a constant, and root @ x."""
    value = 0.0
    for i in range(len(x)):
        value -= 0.5 * x[i] * x[i]
    return value, np.dot(root, x)


@kernel
def pull_normals(root: FloatArray, x: FloatArray, slope: FloatArray, gradient: FloatArray) -> None:
    """Fill in the gradient of that log density plus a function with this slope in root @ x."""
    pull = np.dot(slope, root)
    for i in range(len(x)):
        gradient[i] = pull[i] - x[i]


@kernel
def gamma_density(
    u: FloatArray, shapes: FloatArray, log_gamma: FloatArray, stretch: FloatArray
) -> float:
    """The log density of gamma variables G with log G = u - exp(-u), less the term -sum(G).

    On the log scale a tiny shape has a tail of length 1 / shape that ends at a wall, where NUTS
    diverges. In u it is a Gumbel of unit scale. Fills in log G and its derivative.
    """
    value = 0.0
    for j in range(len(u)):
        stretch[j] = 1 + np.exp(-u[j])
        log_gamma[j] = u[j] + 1 - stretch[j]
        value += shapes[j] * log_gamma[j]
    return value + _log_product(stretch)


@kernel
def pull_gammas(
    shapes: FloatArray, stretch: FloatArray, slope: FloatArray, gradient: FloatArray
) -> None:
    """Fill in the gradient in u of `gamma_density` plus a function with this slope in log G."""
    for j in range(len(shapes)):
        gradient[j] = (shapes[j] + slope[j]) * stretch[j] + 1 / stretch[j] - 1


@kernel
def bend(v: FloatArray, bends: FloatArray) -> tuple[FloatArray, FloatArray]:
    """v - bends * v**2 / 2 near zero, with a slope that stays within BEND_LIMIT of one.

    The second result is what `bend_slopes` needs.
    """
    ease = np.sqrt(1 + (bends * v * (1 / BEND_LIMIT)) ** 2)
    return v - bends * v * v / (1 + ease), ease


@kernel
def bend_slopes(v: FloatArray, bends: FloatArray, ease: FloatArray) -> tuple[float, FloatArray]:
    """The log-Jacobian of `bend`, and its slopes."""
    slopes = np.empty(len(v))
    for j in range(len(v)):
        slopes[j] = 1 - bends[j] * v[j] / ease[j]
    return _log_product(slopes), slopes


@kernel
def pull_bend(
    bends: FloatArray, ease: FloatArray, slopes: FloatArray, gradient: FloatArray
) -> None:
    """Carry a gradient back through `bend`, and add that of its log-Jacobian."""
    for j in range(len(bends)):
        gradient[j] = gradient[j] * slopes[j] - bends[j] / (ease[j] ** 3 * slopes[j])
