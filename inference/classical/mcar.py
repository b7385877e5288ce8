"""The likelihood-ratio test of MCAR against MAR."""

import numpy as np

from bayestab.inference.classical.outcome import ClassicalTest, fewer_df, joined, small_counts
from bayestab.inference.modes.mar import (
    mar_mode,
    pooled_by_pattern,
    reporting_log_likelihood,
)
from bayestab.models.censored import check_table
from bayestab.tables.arrays import FloatArray
from bayestab.tables.errors import InputError
from bayestab.tables.table import Table


def mcar_test(table: Table) -> ClassicalTest:
    """G-squared for one rate per incomplete pattern (MCAR) against one per report (MAR).

    MAR can fit the share of every report exactly, so this is also the goodness of fit of MCAR, and
    it says nothing about whether MAR holds. The df are the incomplete reports less their patterns,
    without the reports whose cells are all estimated to be empty. Each stratum has its own rates.
    """
    check_table(table)
    if not table.n_incomplete:
        raise InputError(f"{table.source} has no incomplete unit, so it has no mechanism to test.")
    strata = [stratum for stratum in table.strata.values() if stratum.n_incomplete]
    statistic = 2 * sum(
        reporting_log_likelihood(s.reports) - reporting_log_likelihood(pooled_by_pattern(s))
        for s in strata
    )
    expected = np.concatenate([_expected_counts(stratum) for stratum in strata])
    n_rates = sum(len(stratum.patterns) - 1 for stratum in strata)
    df, nominal = int(np.count_nonzero(expected)) - n_rates, len(expected) - n_rates
    if nominal:
        note = joined(fewer_df(df, nominal), small_counts(expected[expected > 0]))
    else:
        note = "with these patterns MCAR and MAR are one model"
    return ClassicalTest.chi_squared("G-squared", statistic, df, table.n, note)


def _expected_counts(table: Table) -> FloatArray:
    """Each incomplete pattern's units, shared among its possible reports in proportion to theta."""
    reports = table.possible_reports.select(table.possible_reports.patterns > 0)
    theta = mar_mode(table.reports, np.zeros(reports.n_cells))
    chances = reports.by_report(theta[reports.cells])
    chances[(table.n * chances < 0.01) & (reports.counts == 0)] = 0
    units, totals = (np.bincount(reports.patterns, x) for x in (reports.counts, chances))
    return chances * units[reports.patterns] / totals[reports.patterns]
