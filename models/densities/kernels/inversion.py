"""From the marginal log-linear parameters to theta, and from a gradient in theta back."""

import numpy as np

from bayestab.models.densities.kernels.compiling import inlined, kernel
from bayestab.models.densities.kernels.margins import factorise, solve, sum_margins
from bayestab.tables.arrays import FloatArray, IntArray
from bayestab.tables.errors import InputError

CONVERGED, INFEASIBLE, FAILED = 0, 1, 2
TOLERANCE = 2e-13
MAX_STEPS = 300
LEAST_LOG_MARGIN = -690.0  # as good as zero, but safe from underflow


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
        sum_margins(theta, margin_of, margins)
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
        factorise(theta, margin_of, margins, s, lower)
        for a in range(size):
            step[a] = wanted[a] - margins[a]
        solve(lower, step)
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


@inlined
def _pull_back(theta: FloatArray, margin_of: IntArray, s: int, gradient: FloatArray) -> FloatArray:
    """Carry a gradient in log theta back to the effects, by the implicit function theorem."""
    n_cells, k = margin_of.shape
    size = s * k
    margins, lower = np.empty(size), np.empty((size, size))
    sum_margins(theta, margin_of, margins)
    factorise(theta, margin_of, margins, s, lower)
    dual, result = np.empty(size), np.empty(size + n_cells)
    sum_margins(gradient, margin_of, dual)
    solve(lower, dual)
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


def log_theta_of(effects: FloatArray, margin_of: IntArray, s: int) -> FloatArray:
    """One stratum's, for callers that cannot go on without an answer."""
    status, log_theta, _ = invert_strata(effects, margin_of, s, np.array([0, len(margin_of)]))
    if status == INFEASIBLE:
        raise InputError("No table with these structural zeros has these margins.")
    if status == FAILED:
        raise FloatingPointError("The inversion from beta to theta did not converge.")
    return log_theta
