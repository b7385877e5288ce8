"""The latent structure of informative censoring, in which the posterior has a closed form."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from bayestab.models.incomplete.priors import GeneralisedPrior, Prior
from bayestab.tables.arrays import FloatArray, IntArray
from bayestab.tables.errors import InputError
from bayestab.tables.reports import Reports, starts_of
from bayestab.tables.table import Table


@dataclass(frozen=True, eq=False)
class Stages:
    """Independent Dirichlet stages: a group of reports, a report in it, and a cell in that.

    theta sums the product of the three over the pairs of each cell (Paulino and Pereira, 3.14).
    The data update the first two stages and never the third (their 3.13). Under a Dirichlet
    prior there is one group; under a generalised one the groups are the patterns.
    """

    reports: Reports
    groups: IntArray
    """The group of each report, in rising order."""
    group_prior: FloatArray | None
    """None if the design fixed the size of each group."""
    report_prior: FloatArray
    split_shapes: FloatArray

    @cached_property
    def group_starts(self) -> IntArray:
        return starts_of(np.bincount(self.groups))

    @cached_property
    def group_shapes(self) -> FloatArray:
        """The posterior Dirichlet parameters of the groups, or their fixed sizes."""
        sizes = np.add.reduceat(self.reports.counts, self.group_starts[:-1])
        return sizes if self.group_prior is None else sizes + self.group_prior

    @cached_property
    def report_shapes(self) -> FloatArray:
        """The posterior Dirichlet parameters of the reports within their groups."""
        return self.report_prior + self.reports.counts


def stages(table: Table, prior: Prior, every_report: bool = False) -> Stages:
    """The stages of a table without strata. Pairs whose prior count is zero are left out.

    The reports that no unit gave matter to theta only through their total in each cell. Unless
    `every_report` is asked for, they are merged into one report for each cell.
    """
    counts = prior.pair_counts(table)
    observed = table.reports
    for report in np.flatnonzero(observed.by_report(counts.at(observed)) == 0)[:1]:
        row = table.observed[report]
        raise InputError(
            f"{table.locate(row)}: the prior rules out the report {table.spell(row)!r}, which "
            f"{table.counts[row]:,.0f} units gave. Give it a positive prior count, or set the "
            "incomplete units aside with the mechanism 'complete-cases'."
        )
    if isinstance(prior, GeneralisedPrior):
        return _by_pattern(table, prior)
    if every_report:
        return _in_one_group(table.possible_reports, counts.at(table.possible_reports))
    a = counts.at(observed)
    rest = counts.totals - observed.by_cell(a)
    rest[rest < 1e-12 * counts.totals] = 0
    cells = np.arange(observed.n_cells)
    merged = Reports(
        observed.n_cells,
        starts_of(np.concatenate([observed.sizes, np.ones_like(cells)])),
        np.concatenate([observed.cells, cells]),
        np.concatenate([observed.counts, np.zeros(len(cells))]),
        np.concatenate([observed.patterns, np.full_like(cells, -1)]),
    )
    return _in_one_group(merged, np.concatenate([a, rest]))


def _in_one_group(reports: Reports, a: FloatArray) -> Stages:
    reports, a = without_zeros(reports, a)
    return Stages(reports, np.zeros(len(reports), np.int64), np.ones(1), reports.by_report(a), a)


def _by_pattern(table: Table, prior: GeneralisedPrior) -> Stages:
    possible = table.possible_reports
    reports, a = without_zeros(possible, prior.pair_counts(table).at(possible))
    report_prior = prior.report_counts(table)
    used, groups = np.unique(reports.patterns, return_inverse=True)
    if prior.fixed_patterns and not table.n:
        raise InputError(f"{table.source} has no units, so it has no pattern sizes to fix.")
    group_prior = None if prior.fixed_patterns else prior.pattern_counts(table)[used]
    return Stages(reports, groups, group_prior, report_prior[report_prior > 0], a)


def without_zeros(reports: Reports, a: FloatArray) -> tuple[Reports, FloatArray]:
    """The reports without the pairs whose prior count is zero, and the counts that remain."""
    sizes = np.bincount(reports.owners[a > 0], minlength=len(reports))
    kept = replace(reports, starts=starts_of(sizes), cells=reports.cells[a > 0])
    return kept.select(sizes > 0), a[a > 0]
