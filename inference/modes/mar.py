"""The mode of theta when the reports are missing at random.

This is the fixed point of EM. Newton's method finds it, since EM crawls, and seems to have
stopped, when almost all the information is missing or a cell is on its way to zero.
"""

from collections.abc import Callable

import numpy as np

from bayestab.inference.result import UnreliableResult
from bayestab.tables.arrays import FloatArray
from bayestab.tables.reports import Reports, starts_of
from bayestab.tables.table import Table

BARRIER = 1e-13
"""The share of the units that is still added to each cell at the end."""
MAX_STEPS = 200


def mar_mode(reports: Reports, prior_counts: FloatArray) -> FloatArray:
    """The theta that maximises prod(theta ** prior_counts) times the likelihood of the reports.

    Prior counts of zero give the maximum likelihood estimate. Every probability is positive: one
    whose mode is zero comes back negligibly small. Of several modes, this is a central one.
    """
    known = prior_counts + reports.certain_counts
    partial = reports.select(
        (reports.sizes > 1) & (reports.sizes < reports.n_cells) & (reports.counts > 0)
    )
    total = known.sum() + partial.counts.sum()
    if not total:
        return np.full(reports.n_cells, 1 / reports.n_cells)
    if len(partial):
        theta = _interior_point(partial, partial.counts / total, known / total)
    else:
        theta = np.maximum(known / total, BARRIER)
    return np.asarray(theta / theta.sum())


def report_log_likelihood(reports: Reports, theta: FloatArray) -> float:
    """The part of the log likelihood under MAR that depends on theta."""
    return float(reports.counts @ np.log(reports.by_report(theta[reports.cells])))


def saturated_log_likelihood(reports: Reports) -> float:
    """The log likelihood of a model that gives each report its observed share."""
    return float(reports.counts @ np.log(reports.counts / reports.counts.sum()))


def reporting_log_likelihood(reports: Reports) -> float:
    """The other part of the log likelihood under MAR, at the best rate for each report.

    Fitting the rates is the convex dual of fitting theta, so the two maxima add up to the
    saturated log likelihood.
    """
    theta = mar_mode(reports, np.zeros(reports.n_cells))
    return saturated_log_likelihood(reports) - report_log_likelihood(reports, theta)


def pooled_by_pattern(table: Table) -> Reports:
    """The reports with each incomplete pattern's merged into one. MAR for these is MCAR."""
    reports = table.reports
    complete = reports.select(reports.patterns == 0)
    pooled = [table.cells_under(pattern) for pattern in table.patterns[1:]]
    return Reports(
        reports.n_cells,
        starts_of(np.array([*complete.sizes, *map(len, pooled)], dtype=np.int64)),
        np.concatenate([complete.cells, *pooled]),
        np.concatenate([complete.counts, np.bincount(reports.patterns, reports.counts)[1:]]),
        np.concatenate([complete.patterns, np.arange(1, len(table.patterns))]),
    )


def _interior_point(reports: Reports, shares: FloatArray, known: FloatArray) -> FloatArray:
    """Maximise the concave known . log(theta) + shares . log(report totals) - sum(theta).

    At the maximum theta * slack = known, where slack is one less the pull of the reports on a cell.
    Primal-dual steps solve for both, with a vanishing barrier added to `known`.
    """

    def gather(values: FloatArray) -> FloatArray:
        return reports.by_report(values[reports.cells])

    def scatter(values: FloatArray) -> FloatArray:
        return np.bincount(reports.cells, values.repeat(reports.sizes), len(known)).astype(float)

    def newton(gradient: FloatArray, curvature: FloatArray, own: FloatArray) -> FloatArray:
        return _conjugate_gradients(
            lambda v: scatter(curvature * gather(v)) + own * v, gradient, scatter(curvature) + own
        )

    barrier = 0.1 / len(known)
    theta = known + barrier + scatter(shares / reports.sizes)
    slack = (known + barrier) / theta
    for _ in range(MAX_STEPS):
        totals, wanted = gather(theta), (known + barrier) / theta
        gradient = wanted + scatter(shares / totals) - 1
        step = newton(gradient, shares / totals**2, slack / theta)
        slack_step = wanted - slack * (1 + step / theta)
        length = _within_bounds(theta, step)
        theta = theta + length * step
        slack = slack + _within_bounds(slack, slack_step) * slack_step
        if barrier == BARRIER and gradient @ step < 0.01 * BARRIER:
            return theta
        barrier = max(barrier * max(0.03, 1 - length), BARRIER)
    raise UnreliableResult("The search for the mode under MAR did not converge.")


def _within_bounds(values: FloatArray, step: FloatArray) -> float:
    """The longest part of a step that leaves each value at least a hundredth of its size."""
    return 0.99 / max(0.99, float((-step / values).max()))


def _conjugate_gradients(
    multiply: Callable[[FloatArray], FloatArray], target: FloatArray, diagonal: FloatArray
) -> FloatArray:
    """Solve a positive definite system roughly, given its product and its diagonal."""
    solution, residual = np.zeros(len(target)), target.copy()
    direction = residual / diagonal
    size = first = residual @ direction
    for _ in range(2 * len(target) + 20):
        if size <= 1e-5 * first:
            break
        image = multiply(direction)
        length = size / (direction @ image)
        solution += length * direction
        residual -= length * image
        size, previous = residual @ (residual / diagonal), size
        direction = residual / diagonal + size / previous * direction
    return solution
