"""The likelihood-ratio test of MCAR against MAR."""

import numpy as np

from bayestab.inference.classical.margins import fewer_df
from bayestab.inference.classical.outcome import ClassicalTest
from bayestab.inference.incomplete.em import (
    mar_mode,
    pooled_by_pattern,
    reporting_log_likelihood,
)
from bayestab.models.censored import check_table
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
    statistic, df, nominal = 0.0, 0, 0
    for stratum in table.strata.values():
        mar, mcar = stratum.reports, pooled_by_pattern(stratum)
        statistic += 2 * (reporting_log_likelihood(mar) - reporting_log_likelihood(mcar))
        possible = stratum.possible_reports
        units = stratum.n * possible.by_report(mar_mode(mar, np.zeros(mar.n_cells))[possible.cells])
        incomplete, n_patterns = possible.patterns > 0, len(stratum.patterns) - 1
        df += int(np.sum(incomplete & ((units > 0.01) | (possible.counts > 0)))) - n_patterns
        nominal += int(incomplete.sum()) - n_patterns
    note = fewer_df(df, nominal) if nominal else "with these patterns MCAR and MAR are one model"
    return ClassicalTest.chi_squared("G-squared", statistic, df, table.n, note)
