"""The maximum likelihood fit of a matched table under a hypothesis, and its G-squared."""

import numpy as np
import scipy

from bayestab.inference.classical.outcome import ClassicalTest, joined, small_counts
from bayestab.inference.classical.path import ACCURACY, Restriction, follow_path
from bayestab.inference.result import UnreliableResult
from bayestab.models.marginal import MarginalModel
from bayestab.models.matched.hypotheses import (
    Homogeneity,
    Hypothesis,
    QuasiSymmetry,
    Symmetry,
    resolve_hypothesis,
)
from bayestab.models.matched.parameters import column_space, complement
from bayestab.models.matched.space import Space
from bayestab.tables.arrays import FloatArray
from bayestab.tables.errors import InputError

N_STARTS = 6
ONE_MAXIMUM = (Homogeneity(), Symmetry(), QuasiSymmetry())
"""Each of these, and each intersection of them, is linear in theta or in log theta."""


def constrained_fit(model: MarginalModel, hypothesis: Hypothesis | str) -> FloatArray:
    """The maximum likelihood counts of the complete cases under a hypothesis, in the table's shape.

    The prior plays no part. An empty cell can get a positive count, and how several empty cells
    share theirs need not be unique. A count whose estimate is zero comes back negligibly small.

    Raises:
        UnreliableResult: If no maximum is found, as when the hypothesis rules out the data.
    """
    hypothesis = resolve_hypothesis(hypothesis)
    model.split(hypothesis)
    return model.table.spread(np.exp(_fit(model, hypothesis)[1]))


def g_squared_test(
    model: MarginalModel, hypothesis: Hypothesis, df: int, n: float
) -> ClassicalTest:
    """The likelihood-ratio test against `model.hypothesis`, or against the saturated model."""
    statistic, eta = _fit(model, hypothesis)
    if model.hypothesis is not None:
        statistic -= _fit(model, model.hypothesis)[0]
    if statistic < -10 * ACCURACY:
        raise UnreliableResult(f"The fit under {model.hypothesis} is only a local maximum.")
    against = f"against {model.hypothesis}" if model.hypothesis else ""
    note = joined(against, small_counts(np.exp(eta)))
    statistic = statistic if statistic > 2 * ACCURACY else 0.0
    return ClassicalTest.chi_squared("G-squared", statistic, df, n, note)


def _fit(model: MarginalModel, hypothesis: Hypothesis) -> tuple[float, FloatArray]:
    """G-squared against the saturated model, and the log fitted count of each cell."""
    counts = model.table.to_array()[model.table.support]
    if not counts.any():
        raise InputError(f"{model.table.source} has no complete unit to fit.")
    space = Space(model.table, dict.fromkeys(model.variances, 1.0))
    restriction = _restriction(space, hypothesis)
    weights = np.exp(2 * np.random.default_rng(0).standard_normal((N_STARTS, len(counts))))
    weights = weights / weights.mean(axis=1, keepdims=True)
    weights[0] = 1
    if not len(restriction.on_margins) or all(part in ONE_MAXIMUM for part in hypothesis.parts):
        weights = weights[:1]
    paths = (follow_path(restriction, counts, row) for row in weights)
    fits = [(_deviance(counts, eta), eta) for eta in paths if eta is not None]
    if not fits:
        raise UnreliableResult(f"No maximum of the likelihood was found under {hypothesis}.")
    least = min(deviance for deviance, _ in fits)
    return next(fit for fit in fits if fit[0] <= least + 2 * ACCURACY)


def _deviance(counts: FloatArray, eta: FloatArray) -> float:
    """The Poisson form, in which an error in the fitted total is of second order."""
    seen = counts > 0
    excess = np.exp(eta).sum() - counts.sum()
    return float(2 * (counts[seen] @ (np.log(counts[seen]) - eta[seen]) + excess))


def _restriction(space: Space, hypothesis: Hypothesis) -> Restriction:
    """Separate the constraints that are log-linear from those that involve the margins."""
    whitener = scipy.linalg.block_diag(*[stratum.whitener for stratum in space.strata])
    constraints = hypothesis.contrasts(space).T @ whitener
    on_margins = constraints[:, space.margin_rows.ravel()]
    on_cells = np.delete(constraints, space.margin_rows.ravel(), axis=1)
    marginal = column_space(on_margins)
    mixed = marginal.T @ on_cells
    return Restriction(
        design=complement(column_space(on_cells.T @ complement(marginal))),
        indicators=scipy.linalg.block_diag(*[stratum.indicators.T for stratum in space.strata]),
        on_margins=marginal.T @ on_margins,
        on_cells=np.where(np.abs(mixed) > 1e-12, mixed, 0.0),
    )
