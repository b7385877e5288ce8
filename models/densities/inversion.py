"""Kernels for the map between theta and its marginal log-linear parameters."""

import numpy as np

from bayestab.models.densities.compiling import inlined, kernel
from bayestab.tables.arrays import FloatArray, IntArray
from bayestab.tables.errors import InputError

CONVERGED, INFEASIBLE, FAILED = 0, 1, 2
TOLERANCE = 2e-13
MAX_STEPS = 300
LEAST_LOG_MARGIN = -690.0  # as good as zero, but safe from underflow


@kernel
def _sum_margins(theta: FloatArray, margin_of: IntArray, margins: FloatArray) -> None:
    margins.fill(0.0)
    for j in range(len(theta)):
        for v in range(margin_of.shape[1]):
            margins[margin_of[j, v]] += theta[j]


@kernel
def _factor(
    theta: FloatArray, margin_of: IntArray, margins: FloatArray, s: int, lower: FloatArray
) -> None:
    """The Cholesky factor of E[T T'], for the indicators T of every level.

    The likeliest level of each later occasion is redundant, and gets a zero row and column.
    What is left has the determinant of Cov(T) in any coding of the levels.
    """
    size, k = len(margins), margin_of.shape[1]
    lower.fill(0.0)
    for j in range(len(theta)):
        for v in range(k):
            for w in range(v + 1):
                lower[margin_of[j, v], margin_of[j, w]] += theta[j]
    for v in range(1, k):
        pinned = v * s
        for a in range(v * s, (v + 1) * s):
            if margins[a] > margins[pinned]:
                pinned = a
        lower[pinned, pinned] = -1.0
    for a in range(size):
        if lower[a, a] < 0:
            for b in range(a + 1):
                lower[a, b] = 0.0
            continue
        for b in range(a + 1):
            rest = lower[a, b]
            if a >= s:  # the first occasion's block is diagonal
                for c in range(b if b >= s else 0):
                    rest -= lower[a, c] * lower[b, c]
            if b == a:
                lower[a, a] = np.sqrt(max(rest, 1e-15 * lower[a, a]))
            else:
                lower[a, b] = rest / lower[b, b] if lower[b, b] > 0 else 0.0


@kernel
def _solve(lower: FloatArray, x: FloatArray) -> None:
    """Overwrite x with the solution of lower lower' y = x, which is zero at pinned levels."""
    for a in range(len(x)):
        rest = x[a]
        for b in range(a):
            rest -= lower[a, b] * x[b]
        x[a] = rest / lower[a, a] if lower[a, a] > 0 else 0.0
    for a in range(len(x) - 1, -1, -1):
        x[a] = x[a] / lower[a, a] if lower[a, a] > 0 else 0.0
        for b in range(a):
            x[b] -= lower[a, b] * x[a]


@kernel
def _step_length(theta: FloatArray, margin_of: IntArray, step: FloatArray, descent: float) -> float:
    """Backtrack along a Newton step until the convex objective has fallen enough."""
    longest = 1e-300
    for a in range(len(step)):
        longest = max(longest, abs(step[a]))
    if longest < 0.1:
        return 1.0
    length = min(1.0, 8.0 / longest)
    for _ in range(40):
        excess = 0.0
        for j in range(len(theta)):
            move = 0.0
            for v in range(margin_of.shape[1]):
                move += length * step[margin_of[j, v]]
            excess += theta[j] * (np.expm1(move) - move)
        if excess <= 0.9 * length * descent:
            return length
        length /= 2
    return 0.0


@kernel
def _separates(scores: FloatArray, wanted: FloatArray, margin_of: IntArray) -> bool:
    """Whether the margins' mean score is above every cell's, which proves that no table fits."""
    highest, mean, scale = -np.inf, 0.0, 0.0
    for j in range(len(margin_of)):
        score = 0.0
        for v in range(margin_of.shape[1]):
            score += scores[margin_of[j, v]]
        highest = max(highest, score)
    for a in range(len(scores)):
        mean += scores[a] * wanted[a]
        scale = max(scale, abs(scores[a]))
    return mean > highest + 1e-13 * scale


@inlined
def _invert(effects: FloatArray, margin_of: IntArray, s: int, log_theta: FloatArray) -> int:
    """Fill in the log theta that has these margins and this interaction, and say how it went.

    theta[j] = exp(interaction[j] + the sum of u over j's levels), where u minimises the convex
    sum(theta) - u . margins. Each round scales every margin once, which settles tiny levels that
    the objective cannot see, and then takes a Newton step, which settles nearly diagonal tables.
    """
    n_cells, k = margin_of.shape
    size = s * k
    wanted, margins, step, u = np.empty(size), np.empty(size), np.empty(size), np.zeros(size)
    theta, lower = np.empty(n_cells), np.empty((size, size))
    floor = np.inf
    for j in range(n_cells):
        log_theta[j] = effects[size + j]
        floor = min(floor, log_theta[j])
    for v in range(k):
        top, total = -np.inf, 0.0
        for a in range(v * s, (v + 1) * s):
            top = max(top, effects[a])
            u[a] = np.inf
        for a in range(v * s, (v + 1) * s):
            wanted[a] = np.exp(max(effects[a] - top, LEAST_LOG_MARGIN))
            total += wanted[a]
        for a in range(v * s, (v + 1) * s):
            wanted[a] /= total
        # Start each level's largest cell at one, so that no level underflows.
        for j in range(n_cells):
            u[margin_of[j, v]] = min(u[margin_of[j, v]], -log_theta[j])
        for j in range(n_cells):
            log_theta[j] += u[margin_of[j, v]]
    for _ in range(MAX_STEPS):
        for j in range(n_cells):
            theta[j] = np.exp(log_theta[j])
        for v in range(k):
            margins.fill(0.0)
            for j in range(n_cells):
                margins[margin_of[j, v]] += theta[j]
            for j in range(n_cells):
                theta[j] *= wanted[margin_of[j, v]] / margins[margin_of[j, v]]
            for a in range(v * s, (v + 1) * s):
                step[a] = np.log(wanted[a] / margins[a])
        _sum_margins(theta, margin_of, margins)
        error, objective = 0.0, 0.0
        for a in range(size):
            u[a] += step[a]
            objective -= u[a] * wanted[a]
            error += abs(margins[a] / wanted[a] - 1) / size
        for j in range(n_cells):
            for v in range(k):
                log_theta[j] += step[margin_of[j, v]]
        if error < TOLERANCE:
            return CONVERGED
        if not np.isfinite(error):
            return FAILED
        # By duality the minimum is an entropy plus a mean interaction, if any table fits.
        if objective < floor - 1e-6:
            return INFEASIBLE
        _factor(theta, margin_of, margins, s, lower)
        for a in range(size):
            step[a] = wanted[a] - margins[a]
        _solve(lower, step)
        if n_cells < s**k and _separates(step, wanted, margin_of):
            return INFEASIBLE
        descent = 0.0
        for a in range(size):
            descent += step[a] * (wanted[a] - margins[a])
        length = _step_length(theta, margin_of, step, descent)
        for a in range(size):
            u[a] += length * step[a]
        for j in range(n_cells):
            for v in range(k):
                log_theta[j] += length * step[margin_of[j, v]]
    return FAILED


@kernel
def invert_strata(
    effects: FloatArray, margin_of: IntArray, s: int, starts: IntArray
) -> tuple[int, FloatArray, FloatArray]:
    """The status, log theta and theta of consecutive strata. After a failure, log theta is zero."""
    size, log_theta = s * margin_of.shape[1], np.empty(len(margin_of))
    theta, worst = np.empty(len(margin_of)), CONVERGED
    for i in range(len(starts) - 1):
        first, last = starts[i], starts[i + 1]
        own = effects[first + i * size : last + (i + 1) * size]
        worst = max(worst, _invert(own, margin_of[first:last], s, log_theta[first:last]))
    for j in range(len(theta)):
        log_theta[j] = 0.0 if worst else log_theta[j]
        theta[j] = np.exp(log_theta[j])
    return worst, log_theta, theta


@kernel
def pull_strata(
    theta: FloatArray, margin_of: IntArray, s: int, starts: IntArray, slope: FloatArray
) -> FloatArray:
    """`_pull_back` in consecutive strata."""
    size = s * margin_of.shape[1]
    result = np.empty(len(theta) + size * (len(starts) - 1))
    for i in range(len(starts) - 1):
        first, last, total = starts[i], starts[i + 1], 0.0
        for j in range(first, last):
            total += slope[j]
        for j in range(first, last):  # this part has no effect, but would swamp the rest
            slope[j] -= total * theta[j]
        own = _pull_back(theta[first:last], margin_of[first:last], s, slope[first:last])
        for a in range(len(own)):
            result[first + i * size + a] = own[a]
    return result


@inlined
def _pull_back(theta: FloatArray, margin_of: IntArray, s: int, gradient: FloatArray) -> FloatArray:
    """Carry a gradient in log theta back to the effects, by the implicit function theorem."""
    n_cells, k = margin_of.shape
    size = s * k
    margins, lower = np.empty(size), np.empty((size, size))
    _sum_margins(theta, margin_of, margins)
    _factor(theta, margin_of, margins, s, lower)
    dual, result = np.empty(size), np.empty(size + n_cells)
    _sum_margins(gradient, margin_of, dual)
    _solve(lower, dual)
    for j in range(n_cells):
        result[size + j] = gradient[j]
        for v in range(k):
            result[size + j] -= theta[j] * dual[margin_of[j, v]]
    for v in range(k):
        mean = 0.0
        for a in range(v * s, (v + 1) * s):
            mean += margins[a] * dual[a]
        for a in range(v * s, (v + 1) * s):
            result[a] = margins[a] * (dual[a] - mean)
    return result


@kernel
def log_jacobian(
    theta: FloatArray, margin_of: IntArray, s: int
) -> tuple[float, FloatArray, FloatArray]:
    """The log-Jacobian of the map from log theta to the effects, the margins, and `_factor`.

    Up to a constant, it is logdet Cov(T) less the sum of the log margins.
    """
    size = s * margin_of.shape[1]
    margins, lower, value = np.empty(size), np.empty((size, size)), 0.0
    _sum_margins(theta, margin_of, margins)
    _factor(theta, margin_of, margins, s, lower)
    for a in range(s, size):  # the first occasion's terms cancel
        value += np.log((lower[a, a] ** 2 if lower[a, a] > 0 else 1.0) / margins[a])
    return value, margins, lower


@kernel
def _inverse(lower: FloatArray) -> FloatArray:
    """`_solve` for every column of the identity at once."""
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
    _sum_margins(eta, margin_of, sums)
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


def log_theta_of(effects: FloatArray, margin_of: IntArray, s: int) -> FloatArray:
    """One stratum's, for callers that cannot go on without an answer."""
    status, log_theta, _ = invert_strata(effects, margin_of, s, np.array([0, len(margin_of)]))
    if status == INFEASIBLE:
        raise InputError("No table with these structural zeros has these margins.")
    if status == FAILED:
        raise FloatingPointError("The inversion from beta to theta did not converge.")
    return log_theta
