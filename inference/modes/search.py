"""The maximum of a likelihood that sums over what was not observed, where EM has no closed step.

A *path* is one way in which a report can come about. Its probability is a product with one entry
from each *factor*: the true cell, any errors of recording, and the report given the cell.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import scipy

from bayestab.inference.result import UnreliableResult
from bayestab.models.matched.space import slices
from bayestab.tables.arrays import FloatArray, IntArray

ACCURACY = 1e-5
"""Maxima whose logs are this close are equally high."""
MAX_STEPS = 200


@dataclass(frozen=True, eq=False)
class Factor:
    """Probabilities softmax(log(base + linear @ x) + design @ x + offset) within groups of entries.

    The log prior of x is pseudo_counts . log(probabilities) - precision . x ** 2 / 2.
    """

    starts: IntArray
    """Where each group starts, followed by where the last one ends."""
    base: FloatArray
    linear: FloatArray
    design: FloatArray
    offset: FloatArray
    pseudo_counts: FloatArray
    precision: FloatArray

    @cached_property
    def groups(self) -> IntArray:
        return np.repeat(np.arange(len(self.starts) - 1), np.diff(self.starts))

    def by_group(self, values: FloatArray) -> FloatArray:
        return np.add.reduceat(values, self.starts[:-1], axis=0)

    def start(self, rng: np.random.Generator) -> FloatArray:
        """A random point at which every probability is positive."""
        most_rates = np.abs(self.linear).sum(axis=1).max()
        rates = rng.uniform(0.1, 1, len(self.precision)) / (1 + most_rates)
        spread = np.sqrt((self.design**2).sum(axis=1).max()) or 1.0
        return np.where(self.linear.any(axis=0), rates, rng.normal(0, 2 / spread, len(rates)))

    def log_probabilities(self, x: FloatArray) -> FloatArray:
        logits = np.log(self.base + self.linear @ x) + self.design @ x + self.offset
        return np.asarray(logits - np.logaddexp.reduceat(logits, self.starts[:-1])[self.groups])

    def derivatives(self, x: FloatArray, counts: FloatArray) -> tuple[FloatArray, FloatArray]:
        """The Jacobian of the log probabilities, and minus the Hessian of counts . those logs."""
        probabilities = np.exp(self.log_probabilities(x))
        bend = self.linear / (self.base + self.linear @ x)[:, None]
        slopes = bend + self.design
        jacobian = slopes - self.by_group(probabilities[:, None] * slopes)[self.groups]
        expected = self.by_group(counts)[self.groups] * probabilities
        return jacobian, (jacobian.T * expected) @ jacobian + (bend.T * (counts - expected)) @ bend


class PathModel:
    """The log posterior of the factors' parameters, with a barrier of pseudo-counts added."""

    def __init__(
        self,
        factors: Sequence[Factor],
        entries: Sequence[IntArray],
        owners: IntArray,
        counts: FloatArray,
    ) -> None:
        """Each path has an entry in each factor, and a report. The reports are in rising order."""
        self.factors, self.owners, self.counts = factors, owners, counts
        self.starts = np.searchsorted(owners, np.arange(len(counts) + 1))
        self.parameters = slices([len(factor.precision) for factor in factors])
        self.entries = slices([len(factor.base) for factor in factors])
        self.pseudo_counts = np.concatenate([factor.pseudo_counts for factor in factors])
        self.precision = np.concatenate([factor.precision for factor in factors])
        columns = np.column_stack(
            [own + all_.start for own, all_ in zip(entries, self.entries, strict=True)]
        )
        self.uses = scipy.sparse.csr_array(
            (np.ones(columns.size), columns.ravel(), np.arange(0, columns.size + 1, len(factors))),
            shape=(len(owners), len(self.pseudo_counts)),
        )

    def log_probabilities(self, x: FloatArray) -> FloatArray:
        parts = zip(self.factors, self.parameters, strict=True)
        return np.concatenate([factor.log_probabilities(x[own]) for factor, own in parts])

    def log_reports(self, log_probabilities: FloatArray) -> FloatArray:
        return np.logaddexp.reduceat(self.uses @ log_probabilities, self.starts[:-1])

    @np.errstate(all="ignore")
    def value(self, x: FloatArray, barrier: FloatArray | float = 0.0) -> float:
        """NaN where a probability is negative."""
        logs = self.log_probabilities(x)
        prior = (self.pseudo_counts + barrier) @ logs - self.precision @ x**2 / 2
        return float(self.counts @ self.log_reports(logs) + prior)

    def derivatives(self, x: FloatArray, barrier: FloatArray) -> tuple[FloatArray, FloatArray]:
        """The gradient, and the complete information less the missing information (Louis)."""
        logs = self.log_probabilities(x)
        shares = np.exp(self.uses @ logs - self.log_reports(logs)[self.owners])
        units = self.counts[self.owners] * shares
        filled = self.uses.T @ units + self.pseudo_counts + barrier
        parts = zip(self.factors, self.parameters, self.entries, strict=True)
        blocks = [factor.derivatives(x[own], filled[rows]) for factor, own, rows in parts]
        jacobian, complete = (scipy.linalg.block_diag(*each) for each in zip(*blocks, strict=True))
        averaging = scipy.sparse.csr_array((shares, np.arange(len(shares)), self.starts))
        means = (averaging @ self.uses) @ jacobian
        squares = jacobian.T @ (((self.uses.T * units) @ self.uses) @ jacobian)
        missing = squares - (means.T * self.counts) @ means
        gradient = filled @ jacobian - self.precision * x
        return gradient, complete + np.diag(self.precision) - missing


def highest_points(model: PathModel, n_starts: int) -> list[FloatArray]:
    """Where the searches that reached the highest value ended.

    Each has its own weights in the barrier, so on a flat ridge they end apart. The last two set
    out from the best of the random starts, in case no other reached its ridge.
    """
    rng, n = np.random.default_rng(0), max(model.counts.sum(), 1.0)
    ends = []
    for mass in n * np.geomspace(0.1, 1e-3, n_starts):
        start = np.concatenate([factor.start(rng) for factor in model.factors])
        ends.append(_search(model, start, mass, rng))
    leader = max((x for x, _ in ends), key=model.value)
    ends += [_search(model, leader, 1e-4 * n, rng) for _ in range(2)]
    least = max(model.value(x) for x, _ in ends) - max(ACCURACY, 1e-11 * n)
    if best := [x for x, converged in ends if converged and model.value(x) > least]:
        return best
    raise UnreliableResult("The search for the mode did not converge.")


def _search(
    model: PathModel, x: FloatArray, first_mass: float, rng: np.random.Generator
) -> tuple[FloatArray, bool]:
    """Follow a maximum while the barrier fades, so that one on the boundary is reached safely."""
    weights = np.exp(rng.standard_normal(len(model.pseudo_counts)))
    for mass in np.geomspace(first_mass, max(ACCURACY / 10, 1e-12 * model.counts.sum()), 7):
        x, converged = _climb(model, x, mass * weights / weights.sum(), tolerance=mass / 100)
    return x, converged


def _climb(
    model: PathModel, x: FloatArray, barrier: FloatArray, tolerance: float
) -> tuple[FloatArray, bool]:
    """Newton's method with every curvature taken as downward, and a backtracking line search."""
    value = model.value(x, barrier)
    for _ in range(MAX_STEPS):
        gradient, information = model.derivatives(x, barrier)
        scale = np.sqrt(np.abs(information.diagonal()) + tolerance)
        curvatures, axes = np.linalg.eigh(information / np.outer(scale, scale))
        step = axes @ ((gradient / scale) @ axes / (np.abs(curvatures) + 1e-14)) / scale
        gain, length = gradient @ step, 5 / np.abs(step).max(initial=5)
        while not (higher := model.value(x + length * step, barrier)) >= value + length * gain / 10:
            if (length := length / 2) < 1e-12 or gain < tolerance:
                return x, bool(gain < tolerance)
        x, value = x + length * step, higher
        if gain < tolerance:
            return x, True
    return x, False
