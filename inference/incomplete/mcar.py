"""The Bayes factor of MCAR against MAR.

Both give theta the same posterior, so its prior cancels, and only the rates of the incomplete
reports differ: one for each pattern, or one for each report. They are uniform over the values that
leave every cell a chance of a complete report, and the first prior is the second's conditional.
"""

import logging
import math
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import connected_components
from scipy.special import gammaln
from scipy.stats import multivariate_t

from bayestab.inference.classical import mcar_test
from bayestab.inference.incomplete.results import McarEvidence
from bayestab.inference.result import UnreliableResult
from bayestab.inference.sampling.draws import fresh_seed
from bayestab.inference.sampling.importance import LogEstimate, effective_size
from bayestab.models.censored import check_table
from bayestab.models.incomplete.reporting import Reporting, base_reporting
from bayestab.tables.arrays import FloatArray
from bayestab.tables.errors import InputError, positive
from bayestab.tables.table import Table

log = logging.getLogger("bayestab")

MAX_RATES = 2_000
MAX_LINKED_RATES = 100
BATCH, MAX_BATCHES, MIN_EFFECTIVE = 20_000, 100, 400
TAIL_DF = 30
PARTICLES, MIN_RUNS, MAX_MOVES = 2_000, 20, 200_000


@dataclass(frozen=True, eq=False)
class Rates:
    """The likelihood prod(rate ** incomplete) * prod((1 - loads @ rate) ** complete)."""

    loads: FloatArray
    """Whether a cell can give each rate's report, as (cell, rate). Like cells share a row."""
    incomplete: FloatArray
    complete: FloatArray

    @classmethod
    def of(cls, table: Table, reporting: Reporting) -> "Rates":
        reports, has_rate = table.reports, reporting.rate_of >= 0
        loads = np.zeros((reports.n_cells, reporting.n_rates))
        loads[reporting.cells[has_rate], reporting.rate_of[has_rate]] = 1
        bits = np.packbits(loads > 0, axis=1)  # which sort far sooner than the rows themselves
        _, firsts, row_of = np.unique(bits, axis=0, return_index=True, return_inverse=True)
        distinct = loads[firsts]
        firsts = reports.starts[:-1]
        rate = reporting.rate_of[reporting.entries(reports)[firsts]]
        rows, whole = row_of[reports.cells[firsts]], rate < 0
        incomplete = np.bincount(rate[~whole], reports.counts[~whole], reporting.n_rates)
        complete = np.bincount(rows[whole], reports.counts[whole], len(distinct))
        return cls(distinct, incomplete.astype(float), complete.astype(float))

    def blocks(self) -> Iterator["Rates"]:
        """The independent factors, as where some variables are always observed."""
        count, block = connected_components(csr_array(self.loads.T) @ csr_array(self.loads))
        for chosen in block == np.arange(count)[:, None]:
            rows = self.loads[:, chosen].any(axis=1)
            yield Rates(self.loads[rows][:, chosen], self.incomplete[chosen], self.complete[rows])

    @cached_property
    def centre(self) -> tuple[FloatArray, FloatArray]:
        """The mode and the covariance with one more unit in each count, by Newton's method."""
        forms = np.vstack([np.eye(len(self.incomplete)), -self.loads])
        counts = np.concatenate([self.incomplete, self.complete]) + 1
        rates = np.full(len(self.incomplete), 1 / (1 + self.loads.sum(axis=1).max()))
        for _ in range(200):
            factors = np.concatenate([rates, 1 - self.loads @ rates])
            covariance = np.linalg.inv(forms.T * (counts / factors**2) @ forms)
            step = covariance @ (counts / factors @ forms)
            if (change := np.abs(forms @ step / factors).max()) < 1e-6:
                break
            rates = rates + step / (1 + change)
        return rates, covariance

    def log_integral(self, mcse: float, rng: np.random.Generator) -> LogEstimate:
        """A Dirichlet integral if all cells are alike, and otherwise by importance sampling.

        The proposal is a t in the rates' cube roots, which are nearly normal. Their range is
        bounded, so the weights are too.
        """
        if len(self.loads) == 1:
            shapes = np.append(self.incomplete, self.complete) + 1
            return LogEstimate(float(gammaln(shapes).sum() - gammaln(shapes.sum())), 0.0)
        rates, covariance = self.centre
        mean, slope = np.cbrt(rates), rates ** (-2 / 3) / 3
        covariance = covariance * np.outer(slope, slope)
        for _ in range(12):  # move the proposal as far towards the weighted draws as they justify
            roots, log_weights = self._propose(mean, covariance, rng)
            if (size := effective_size(log_weights)) > BATCH / 5:
                break
            if size:
                weights = np.exp(log_weights - log_weights.max())
                trust = size / (size + 4 * mean.size)
                mean = mean + trust * (np.average(roots, 0, weights) - mean)
                covariance += trust * (np.cov(roots.T, aweights=weights, ddof=0) - covariance)
        log_weights, size = np.zeros(0), 0.0
        while size < max(mcse**-2, MIN_EFFECTIVE) and len(log_weights) < BATCH * MAX_BATCHES:
            log_weights = np.append(log_weights, self._propose(mean, covariance, rng)[1])
            size = effective_size(log_weights)
        if size < MIN_EFFECTIVE:
            raise UnreliableResult(
                f"The Bayes factor's integral over {mean.size} rates has {size:.0f} effective "
                f"draws, below {MIN_EFFECTIVE}. Name fewer variables with --variables."
            )
        value = np.logaddexp.reduce(log_weights) - math.log(len(log_weights))
        return LogEstimate(float(value), math.sqrt(1 / size - 1 / len(log_weights)))

    def _propose(
        self, mean: FloatArray, covariance: FloatArray, rng: np.random.Generator
    ) -> tuple[FloatArray, FloatArray]:
        """Cube roots of the rates as (draw, rate), and their log weights."""
        proposal = multivariate_t(mean, covariance, TAIL_DF)
        roots = proposal.rvs(BATCH, rng).reshape(BATCH, -1)
        left = 1 - (roots * roots * roots) @ self.loads.T
        inside = (roots > 0).all(axis=1) & (left > 0).all(axis=1)
        log_weights = np.full(BATCH, -np.inf)
        log_weights[inside] = (
            np.log(roots[inside]) @ (3 * self.incomplete + 2)
            + np.log(left[inside]) @ self.complete
            + mean.size * math.log(3)
            - proposal.logpdf(roots[inside])
        )
        return roots, log_weights


def log_volume(loads: FloatArray, mcse: float, rng: np.random.Generator) -> LogEstimate:
    """The volume of the rates that leave no cell short, from independent particle runs."""
    n_rates = loads.shape[1]
    if len(loads) == 1:
        return LogEstimate(-math.lgamma(n_rates + 1), 0.0)
    most, runs = max(MIN_RUNS, MAX_MOVES // n_rates**2), np.zeros(0)
    while True:
        runs = np.append(runs, [_grow(loads, rng) for _ in range(MIN_RUNS)])
        volumes = np.exp(runs - runs.max())
        error = float(volumes.std(ddof=1) / volumes.mean() / math.sqrt(len(runs)))
        if error <= mcse or len(runs) >= most:
            return LogEstimate(float(runs.max() + np.log(volumes.mean())), error)


def _grow(loads: FloatArray, rng: np.random.Generator) -> float:
    """Add one rate at a time. Each multiplies the volume by the mean room that is left for it."""
    cells = [np.flatnonzero(column) for column in loads.T]
    rates, left = np.zeros((len(cells), PARTICLES)), np.ones((len(loads), PARTICLES))
    total = 0.0
    for new, own in enumerate(cells):
        room = left[own].min(axis=0)
        total += math.log(room.mean())
        kept = np.repeat(np.arange(PARTICLES), rng.multinomial(PARTICLES, room / room.sum()))
        rates, left = rates.take(kept, axis=1), left.take(kept, axis=1)
        for r in range(new, -1, -1):  # a Gibbs sweep, since each rate is uniform given the rest
            change = rng.random(PARTICLES) * (rates[r] + left[cells[r]].min(axis=0)) - rates[r]
            rates[r] += change
            left[cells[r]] -= change
    return total


def _too_many(rates: int, limit: int) -> InputError:
    return InputError(
        f"The Bayes factor of MCAR would integrate over {rates:,} rates, and the limit is "
        f"{limit:,}. Name fewer variables with --variables."
    )


def _log_evidence(blocks: list[Rates], mcse: float, rng: np.random.Generator) -> LogEstimate:
    """The mean likelihood under the uniform prior. Blocks of one shape share its volume."""
    alike: dict[tuple[object, ...], list[Rates]] = defaultdict(list)
    for rates in blocks:
        alike[rates.loads.shape, rates.loads.tobytes()].append(rates)
    total, each = LogEstimate(0.0, 0.0), mcse / math.sqrt(2 * len(blocks) or 1)
    for group in alike.values():
        first, k = group[0], len(group)
        log.info("Integrating over %d rates", len(first.incomplete))
        total = sum((rates.log_integral(each, rng) for rates in group), total)
        volume = log_volume(first.loads, each / math.sqrt(k), rng)
        total -= LogEstimate(k * volume.value, k * volume.mcse)
    return total


def mcar_bayes_factor(table: Table, *, mcse: float = 0.02, seed: int | None = None) -> McarEvidence:
    """The evidence that the data are missing completely at random, given that they are MAR.

    The G-squared test of the same hypothesis comes with it. Neither can test MAR itself.
    """
    check_table(table)
    seed, mcse = fresh_seed(seed), positive(mcse, "The MCSE")
    null: list[Rates] = []
    wider: list[Rates] = []
    for stratum in table.strata.values():
        mcar, mar = base_reporting(stratum, "pattern"), base_reporting(stratum, "report")
        if mar.n_rates > MAX_RATES:
            raise _too_many(mar.n_rates, MAX_RATES)
        if mar.n_rates > mcar.n_rates:
            null.extend(Rates.of(stratum, mcar).blocks())
            wider.extend(Rates.of(stratum, mar).blocks())
    for rates in wider:
        if len(rates.loads) > 1 and len(rates.incomplete) > MAX_LINKED_RATES:
            raise _too_many(len(rates.incomplete), MAX_LINKED_RATES)
    classical, rng, each = mcar_test(table), np.random.default_rng(seed), mcse / math.sqrt(2)
    total = _log_evidence(null, each, rng) - _log_evidence(wider, each, rng)
    return McarEvidence(table, total.value, total.mcse, classical, seed)
