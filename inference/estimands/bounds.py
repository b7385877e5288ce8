"""Identification bounds: the least and the most that the reports allow, whatever the mechanism.

Below, `mass` is (draw, report): the units in each report, or any multiple of its probability.
"""

from functools import cache
from itertools import chain, combinations, product, starmap

import numpy as np

from bayestab.inference.estimands.estimands import Difference, Estimand, Probability
from bayestab.inference.estimands.summaries import MASS
from bayestab.inference.exact.draws import log_gammas
from bayestab.models.incomplete.priors import DEFAULT_WEIGHT
from bayestab.tables.arrays import BoolArray, FloatArray
from bayestab.tables.table import Table

type Interval = tuple[float, float]

# A cell is outside a probability's condition, inside it but not the event, or in the event.
OUT, FAIL, HIT = 0, 1, 2
FIRST, SECOND = np.divmod(np.arange(9), 3)
TALLIES = np.array([FIRST == HIT, FIRST > OUT, SECOND == HIT, SECOND > OUT], dtype=float).T
"""What a unit of each kind adds to the hits and the size of the first, and then of the second."""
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
    """Sharp bounds at the sample's shares of the reports, and an interval for the population's.

    They are given for probabilities and differences, if some unit could meet each condition.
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
    high, low = np.quantile([upper[1:], lower[1:]], (1 + MASS) / 2, axis=1)
    return (0.0 - float(lower[0]), float(upper[0])), (0.0 - float(low), float(high))


def _largest_difference(options: BoolArray, mass: FloatArray) -> FloatArray:
    """The most that the first probability can pass the second by, given each report's kinds.

    The tallies range over a polytope, and a difference of two ratios peaks on one of its edges.
    There every unit takes the kind that the gradient scores highest, so only the corners that
    some such scoring picks can matter.
    """
    choices = np.where(options, _scorings()[:, None], -np.inf).argmax(axis=2)
    corners = [mass @ TALLIES[choice] for choice in np.unique(choices, axis=0)]
    # Where nothing forces a unit into a condition, the best one that can enter sets the ratio.
    can_hit, can_fail = (
        mass @ options[:, kind].any(axis=1) > 0 for kind in (FIRST == HIT, SECOND == FAIL)
    )
    best = np.full(len(mass), -1.0)
    with np.errstate(all="ignore"):
        for tallies in chain(corners, starmap(_turning_point, combinations(corners, 2))):
            hits1, n1, hits2, n2 = tallies.T
            value = np.where(n1 > 0, hits1 / n1, can_hit) - np.where(n2 > 0, hits2 / n2, ~can_fail)
            best = np.where(n1 + n2 > 0, np.maximum(best, value), best)
    return best


@cache
def _scorings() -> FloatArray:
    """Every ranking of the nine kinds that a gradient can give, as (ranking, kind).

    Entering the first condition helps as a hit and harms as a failure, and the second is the
    reverse. Whole weights up to 8 give every order of the sums.
    """
    effects = np.array([FIRST == HIT, FIRST == FAIL, SECOND == FAIL, SECOND == HIT])
    scores = np.array([*product(range(1, 9), repeat=4)]) * [1, -1, 1, -1] @ effects
    ranks = np.argsort(np.argsort(scores, axis=1, kind="stable"), axis=1)
    return np.unique(ranks, axis=0).astype(float)


def _turning_point(start: FloatArray, end: FloatArray) -> FloatArray:
    """The tallies on a segment at which the two ratios change equally fast, or else at an end."""
    pace = np.sqrt(np.abs(end[:, ::2] * start[:, 1::2] - start[:, ::2] * end[:, 1::2]))
    before, after = (pace[:, 0] * x[:, 3] - pace[:, 1] * x[:, 1] for x in (start, end))
    share = np.clip(np.nan_to_num(before / (before - after)), 0, 1)[:, None]
    return np.asarray((1 - share) * start + share * end)
