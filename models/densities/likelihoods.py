"""The probability of the reports given theta, with the prior of any mechanism."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple, Self

import numpy as np

from bayestab.models.densities.joined import Likelihood
from bayestab.models.densities.kernels.reports import (
    log_reporting,
    report_likelihood,
    selection_likelihood,
)
from bayestab.models.densities.kernels.sums import Sums, side_by_side, sums_of
from bayestab.models.incomplete.mechanisms import Mechanism
from bayestab.models.incomplete.priors import Prior
from bayestab.models.incomplete.reporting import Reporting
from bayestab.models.matched.space import slices
from bayestab.tables.arrays import FloatArray
from bayestab.tables.errors import InputError
from bayestab.tables.reports import Reports
from bayestab.tables.table import Table

MAX_UNITS = 2e10


class Ignorable(NamedTuple):
    """The likelihood of complete data, or of data that are missing at random."""

    sums: Sums
    start: FloatArray = np.zeros(0)

    @classmethod
    def of(cls, reports: Reports) -> Self:
        return cls(sums_of(reports))

    @classmethod
    def empty(cls, n_cells: int) -> Self:
        """The likelihood of no data."""
        return cls((np.zeros(n_cells), np.zeros(1, np.uint32), np.zeros(0, np.uint32), np.zeros(0)))

    def at(
        self,
        log_theta: FloatArray,
        theta: FloatArray,
        z: FloatArray,
        slope: FloatArray,
        d_z: FloatArray,
    ) -> float:
        return report_likelihood(log_theta, theta, self.sums, slope)


class Selected(NamedTuple):
    """The likelihood under a model of the reports, whose entries take the place of the cells."""

    reporting: Reporting
    sums: Sums
    start: FloatArray

    @classmethod
    def of(cls, reports: Reports, reporting: Reporting) -> Self:
        entries = replace(reports, n_cells=len(reporting.offset), cells=reporting.entries(reports))
        return cls(reporting, sums_of(entries), np.zeros(reporting.size))

    def at(
        self,
        log_theta: FloatArray,
        theta: FloatArray,
        z: FloatArray,
        slope: FloatArray,
        d_z: FloatArray,
    ) -> float:
        return selection_likelihood(log_theta, theta, z, self.reporting, self.sums, slope, d_z)


class Stratified:
    """The product of each stratum's likelihood."""

    def __init__(self, likelihoods: Sequence[Likelihood], n_cells: list[int]) -> None:
        self.start = np.concatenate([likelihood.start for likelihood in likelihoods])
        parameters = slices([len(likelihood.start) for likelihood in likelihoods])
        self.strata = list(zip(likelihoods, slices(n_cells), parameters, strict=True))

    def at(
        self,
        log_theta: FloatArray,
        theta: FloatArray,
        z: FloatArray,
        slope: FloatArray,
        d_z: FloatArray,
    ) -> float:
        return sum(
            likelihood.at(log_theta[cells], theta[cells], z[own], slope[cells], d_z[own])
            for likelihood, cells, own in self.strata
        )


def reporting_of(table: Table, mechanism: Mechanism, prior: Prior) -> Reporting | None:
    """The model of the reports, or None if theta's posterior does not depend on it."""
    if mechanism.ignorable or not table.n_incomplete:
        return None
    return mechanism.reporting(table, prior)


def likelihood_of(strata: Sequence[Table], mechanism: Mechanism, prior: Prior) -> Likelihood:
    parts: list[Likelihood] = []
    for table in strata:
        if table.n > MAX_UNITS:
            raise InputError(
                f"{table.source} has {table.n:.3g} units. Past {MAX_UNITS:g}, rounding would "
                "swamp this model's log density. Only closed-form estimates remain."
            )
        reporting = reporting_of(table, mechanism, prior)
        reports = table.reports
        parts.append(Selected.of(reports, reporting) if reporting else Ignorable.of(reports))
    if len(parts) > 1 and all(isinstance(part, Ignorable) for part in parts):
        return Ignorable.of(side_by_side([table.reports for table in strata]))
    return parts[0] if len(parts) == 1 else Stratified(parts, [t.reports.n_cells for t in strata])


def report_probabilities(reporting: Reporting, z: FloatArray) -> FloatArray:
    """lambda as (..., entry), for parameters of shape (..., parameter)."""
    log_lambda = np.empty((*z.shape[:-1], len(reporting.offset)))
    load = np.empty(len(reporting.cell_starts) - 1)
    for draw in np.ndindex(z.shape[:-1]):
        log_reporting(np.ascontiguousarray(z[draw]), reporting, log_lambda[draw], load)
    return np.exp(log_lambda)
