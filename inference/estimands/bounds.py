"""Identification bounds: the least and the most that the reports allow, whatever the mechanism.

Below, `mass` is (draw, report): the units in each report, or any multiple of its probability.
"""

import numpy as np

from bayestab.inference.estimands.estimands import Difference, Estimand, Probability
from bayestab.inference.estimands.summaries import MASS
from bayestab.inference.sampling.exact import log_gammas
from bayestab.models.incomplete.priors import DEFAULT_WEIGHT
from bayestab.tables.arrays import BoolArray, FloatArray
from bayestab.tables.table import Table

type Interval = tuple[float, float]

# A cell is outside a probability's condition, inside it but not the event, or in the event.
OUT, FAIL, HIT = 0, 1, 2
FIRST, SECOND = np.divmod(np.arange(9), 3)
TINY = 1e-300


def cell_bounds(table: Table) -> tuple[FloatArray, FloatArray]:
    """The smallest and the largest share of its stratum that each cell could hold."""
    lower, upper = [], []
    for stratum in table.strata.values():
        reports, n = stratum.reports, stratum.n
        lower.append(reports.certain_counts / (n or 1))
        upper.append(reports.by_cell(reports.counts[reports.owners]) / (n or 1) + (not n))
    return np.concatenate(lower), np.concatenate(upper)


def estimand_bounds(
    estimand: Estimand, table: Table, rng: np.random.Generator
) -> tuple[Interval, Interval] | None:
    """Sharp bounds in the sample, and an interval for the population's bounds.

    They exist for probabilities and differences. The exception is a difference between unequal
    conditions that overlap and are themselves incompletely observed.
    """
    if isinstance(estimand, Probability):
        first, condition = estimand.cells(table)
        second = np.zeros_like(first), condition
    elif isinstance(estimand, Difference):
        (first, condition), second = estimand.first.cells(table), estimand.second.cells(table)
    else:
        return None
    # Reports matter only through the kinds of cell that they hold, of which there are nine.
    kinds = 3 * (first.astype(int) + condition) + second[0] + second[1]
    reports = table.reports
    held = np.bitwise_or.reduceat(1 << kinds[reports.cells], reports.starts[:-1])
    groups, group_of = np.unique(np.concatenate([held, 1 << kinds]), return_inverse=True)
    counts = np.bincount(group_of[: len(held)], reports.counts, len(groups))[None]
    prior = np.bincount(group_of[len(held) :], minlength=len(groups)) / len(kinds)
    shapes = counts[0] + prior * DEFAULT_WEIGHT * len(table.strata)
    options = (groups[:, None] >> np.arange(9) & 1).astype(bool)
    swapped = options[:, 3 * SECOND + FIRST]
    if any(not (counts[0] * options[:, side > OUT].any(axis=1)).any() for side in (FIRST, SECOND)):
        return None  # no unit can meet the condition
    mass = np.vstack([counts, np.exp(log_gammas(rng, shapes, 4000)) + TINY])
    upper, lower = _largest_difference(options, mass), _largest_difference(swapped, mass)
    if upper is None or lower is None:
        return None
    high, low = np.quantile([upper[1:], lower[1:]], (1 + MASS) / 2, axis=1)
    return (0.0 - float(lower[0]), float(upper[0])), (0.0 - float(low), float(high))


def _largest_difference(options: BoolArray, mass: FloatArray) -> FloatArray | None:
    """The most that the first probability can pass the second by, given each report's kinds."""
    present = options.any(axis=0)
    ones, twos = FIRST > OUT, SECOND > OUT
    gain = (FIRST == HIT).astype(float) - (SECOND == HIT)
    if (ones == twos)[present].all():
        return _largest_ratio(options, mass, gain, ones)
    if not (ones & twos)[present].any():
        return _largest_between(options, mass)
    known = [(options & side).any(axis=1) != (options & ~side).any(axis=1) for side in (ones, twos)]
    if not np.all(known):
        return None
    sizes = [mass @ (options & side).any(axis=1) for side in (ones, twos)]
    values = np.outer(1 / sizes[0], FIRST == HIT) - np.outer(1 / sizes[1], SECOND == HIT)
    return np.asarray(
        np.sum(mass * np.where(options, values[:, None], -np.inf).max(axis=2), axis=1)
    )


def _largest_ratio(
    options: BoolArray, mass: FloatArray, gain: FloatArray, inside: BoolArray
) -> FloatArray:
    """With one condition, by Dinkelbach's iteration: a unit enters it if that raises the ratio."""
    best = np.where(options & inside, gain, -np.inf).max(axis=1)
    can_enter, can_leave = np.isfinite(best), (options & ~inside).any(axis=1)
    best, ratio = np.where(can_enter, best, 0), np.full(len(mass), -1.0)
    for _ in range(4):  # the gains take three values, so the ratio settles in as many steps
        entered = mass * (can_enter & (~can_leave | (best >= ratio[:, None] - 1e-12)))
        ratio = entered @ best / entered.sum(axis=1)
    return ratio


def _largest_between(options: BoolArray, mass: FloatArray) -> FloatArray:
    """With disjoint conditions, where a unit may have to choose between the two.

    A unit helps as a hit of the first or a failure of the second. If it cannot help it stays out,
    and otherwise it must harm one of them. The difference is concave in how the helpers that have
    a choice divide, and convex in how the harmers do, so the harmers all go one way.
    """
    hit1, fail1, hit2, fail2 = (options[:, kind] for kind in (3 * HIT, 3 * FAIL, HIT, FAIL))
    harms = ~(hit1 | fail2 | options[:, OUT])
    a, d, either = (mass @ chosen for chosen in (hit1 & ~fail2, fail2 & ~hit1, hit1 & fail2))
    b, c, forced = (mass @ (harms & x) for x in (fail1 & ~hit2, hit2 & ~fail1, fail1 & hit2))
    # Where nothing forces a unit into a condition, the best one that can enter sets the ratio.
    empty1, empty2 = (mass @ hit1 > 0).astype(float), (mass @ fail2 == 0).astype(float)
    results = []
    for fails, hits in ((b + forced, c), (b, c + forced)):
        weights = np.sqrt(fails), np.sqrt(hits)
        total = a + fails + d + hits + either
        size = total * (weights[0] + TINY) / (weights[0] + weights[1] + 2 * TINY)
        moved = np.clip(size - a - fails, 0, either)
        n1, n2 = a + moved + fails, d + (either - moved) + hits
        first = np.where(n1 > 0, (a + moved) / (n1 + TINY), empty1)
        results.append(first - np.where(n2 > 0, hits / (n2 + TINY), empty2))
    return np.asarray(np.max(results, axis=0))
