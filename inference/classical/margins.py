"""Tests of marginal homogeneity in closed form. Each takes the complete tables of some strata."""

from collections.abc import Sequence

import numpy as np
import scipy

from bayestab.inference.classical.outcome import ClassicalTest, fewer_df
from bayestab.tables.arrays import FloatArray
from bayestab.tables.table import Table


def homogeneity_tests(strata: Sequence[Table]) -> dict[str, ClassicalTest]:
    """The tests that every occasion has the same margin, in each of these strata."""
    shape = strata[0].shape
    tests = _quadratic_tests(strata)
    if shape == (2, 2):
        tests |= _mcnemar_tests(strata, tests["stuart_maxwell"])
    elif shape[0] == 2:
        tests["cochran_q"] = mean_score_test(strata, np.arange(2.0), "Cochran's Q")
    return tests


def _quadratic_tests(strata: Sequence[Table]) -> dict[str, ClassicalTest]:
    """Stuart-Maxwell, and Bhapkar unless the changes have no variance, which makes it infinite."""
    scores, ranks = np.array([_stuart_maxwell(table) for table in strata]).T
    sizes = np.array([table.n for table in strata])
    df, n = int(ranks.sum()), sizes.sum()
    occasions, levels = len(strata[0].shape), strata[0].shape[0]
    note = fewer_df(df, len(strata) * (occasions - 1) * (levels - 1))
    name = "Stuart-Maxwell" if occasions == 2 else "Generalised Stuart-Maxwell"
    tests = {"stuart_maxwell": ClassicalTest.chi_squared(name, scores.sum(), df, n, note)}
    unexplained = 1 - scores[sizes > 0] / sizes[sizes > 0]
    if (unexplained > 1e-12).all():
        wald = (scores[sizes > 0] / unexplained).sum()
        tests["bhapkar"] = ClassicalTest.chi_squared("Bhapkar", wald, df, n, note)
    return tests


def _stuart_maxwell(table: Table) -> tuple[float, int]:
    """d' V^- d and the rank of V, for the changes d in the margins and their null covariance V.

    That is the sum of squares explained by regressing a constant on each unit's changes.
    """
    counts = table.reports.certain_counts
    levels = np.eye(table.shape[0])[table.codes[counts > 0]]
    changes = np.diff(levels, axis=1).reshape(len(levels), (len(table.shape) - 1) * table.shape[0])
    if not changes.any():
        return 0.0, 0
    rank, weights = np.linalg.matrix_rank(changes), np.sqrt(counts[counts > 0])
    basis = np.linalg.svd(changes * weights[:, None], full_matrices=False)[0][:, :rank]
    return float(np.sum((weights @ basis) ** 2)), int(rank)


def _mcnemar_tests(strata: Sequence[Table], score: ClassicalTest) -> dict[str, ClassicalTest]:
    """McNemar's test with no continuity correction. One table also has the binomial versions."""
    n = score.n
    tests = {"mcnemar": ClassicalTest("McNemar", score.statistic, score.df, score.p, n, score.note)}
    counts = strata[0].to_array()
    fewer, more = sorted([float(counts[0, 1]), float(counts[1, 0])])
    if len(strata) > 1 or not (fewer.is_integer() and more.is_integer()):
        return tests
    at_most = float(scipy.special.betainc(more, fewer + 1, 0.5)) if more else 1.0
    below = float(scipy.special.betainc(more + 1, fewer, 0.5)) if fewer else 0.0
    exact, mid_p = min(2 * at_most, 1.0), min(at_most + below, 1.0)
    return tests | {
        "mcnemar_exact": ClassicalTest("McNemar exact", fewer, None, exact, n),
        "mcnemar_mid_p": ClassicalTest("McNemar mid-p", fewer, None, mid_p, n),
    }


def mean_score_test(strata: Sequence[Table], scores: FloatArray, name: str) -> ClassicalTest:
    """The test of equal mean scores, with the variance from permuting each unit's occasions."""
    statistic, df = 0.0, 0
    for table in strata:
        counts, values = table.reports.certain_counts, scores[table.codes]
        if (counts @ np.ptp(values, axis=1)) > 0:
            centred, free = values - values.mean(axis=1, keepdims=True), values.shape[1] - 1
            statistic += free * np.sum((counts @ centred) ** 2) / np.sum(counts @ centred**2)
            df += free
    note = fewer_df(df, len(strata) * (len(strata[0].shape) - 1))
    return ClassicalTest.chi_squared(name, statistic, df, sum(t.n for t in strata), note)


def bowker_test(strata: Sequence[Table]) -> ClassicalTest:
    """Pearson's test of symmetry. Cells that mirror each other count only if they have units."""
    statistic, df, nominal = 0.0, 0, 0
    for table in strata:
        counts = table.reports.certain_counts
        orbit = np.unique(np.sort(table.codes), axis=0, return_inverse=True)[1].ravel()
        sizes, totals = np.bincount(orbit), np.bincount(orbit, counts)
        expected = (totals / sizes)[orbit]
        statistic += np.sum((counts - expected)[expected > 0] ** 2 / expected[expected > 0])
        df += int((sizes - 1)[totals > 0].sum())
        nominal += int((sizes - 1).sum())
    name = "Bowker" if len(strata[0].shape) == 2 else "Generalised Bowker"
    n = sum(table.n for table in strata)
    return ClassicalTest.chi_squared(name, statistic, df, n, fewer_df(df, nominal))
