"""Matched binary pairs in closed form."""

from dataclasses import dataclass

import numpy as np
import scipy

from bayestab.inference.result import Result
from bayestab.models.censored import check_table
from bayestab.tables.errors import InputError, listing, positive
from bayestab.tables.matching import matched
from bayestab.tables.table import Table


@dataclass(frozen=True, repr=False)
class BinaryPairs(Result):
    """What the discordant pairs of a 2x2 table say, under a Dirichlet prior on its cells.

    theta12 is the probability of the first level on the first occasion and the second level on the
    second, in the order of `table.levels`.
    """

    table: Table
    prior_count: float
    discordant: tuple[float, float]
    """The counts n12 and n21."""
    probability: float
    """Altham's posterior probability that theta12 > theta21."""
    log_odds: float
    """The log odds of `probability`, which stay accurate where it rounds to 0 or 1."""
    log_bf01: float
    """The log beta-binomial Bayes factor for theta12 = theta21."""


def binary_pairs(table: Table, prior_count: float = 1.0) -> BinaryPairs:
    """Compare the two margins of a complete matched 2x2 table.

    The share theta12 / (theta12 + theta21) is Beta(prior_count, prior_count), and one half under
    homogeneity. That is not the prior of `MarginalModel`, so the Bayes factors differ.
    """
    a = positive(prior_count, "The prior count")
    table = _two_by_two(table)
    counts = table.to_array()
    n12, n21 = float(counts[0, 1]), float(counts[1, 0])
    log_odds = _log_below_half(n21 + a, n12 + a) - _log_below_half(n12 + a, n21 + a)
    log_alternative = scipy.special.betaln(n12 + a, n21 + a) - scipy.special.betaln(a, a)
    log_bf01 = float(-(n12 + n21) * np.log(2) - log_alternative)
    probability = float(scipy.special.expit(log_odds))
    return BinaryPairs(table, a, (n12, n21), probability, log_odds, log_bf01)


def _log_below_half(a: float, b: float) -> float:
    """log P(Beta(a, b) < 1/2), by its hypergeometric series where the probability underflows."""
    if (probability := scipy.special.betainc(a, b, 0.5)) > 1e-200 or b > a:
        return float(np.log(probability))
    largest_ratio = max((a + b) / (2 * a + 2), 0.5)
    k = np.arange(40 / (1 - largest_ratio))
    series = np.cumprod((a + b + k) / (2 * (a + 1 + k))).sum()
    return float(np.log1p(series) - (a + b) * np.log(2) - np.log(a) - scipy.special.betaln(a, b))


def _two_by_two(table: Table) -> Table:
    check_table(table)
    if table.by:
        raise InputError(
            f"{table.source}: binary pairs take no strata. Analyse each of table.strata in turn."
        )
    table = matched(table)
    if table.shape != (2, 2):
        raise InputError(
            f"{table.source}: binary pairs need two occasions and two levels, and the table has "
            f"{listing(table.variables)} with the levels {listing(table.levels[0])}. Use the Bayes "
            "factor of a MarginalModel."
        )
    if table.n_incomplete:
        raise InputError(
            f"{table.source}: the closed form needs complete pairs, and {table.n_incomplete:,.0f} "
            "are incomplete. Use a MarginalModel with a mechanism, or table.complete_cases()."
        )
    if not (table.support[0, 1] and table.support[1, 0]):
        raise InputError(
            f"{table.source}: a discordant cell is a structural zero, so the pairs can change in "
            "one direction at most and there is nothing to compare."
        )
    return table
