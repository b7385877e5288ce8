"""The probability of the reports given theta, with the prior of any mechanism."""

from collections.abc import Sequence
from typing import Protocol

import numpy as np

from bayestab.models.densities import kernels
from bayestab.models.incomplete.mechanisms import Mechanism
from bayestab.models.incomplete.priors import Prior
from bayestab.models.incomplete.reporting import Reporting
from bayestab.models.matched.space import slices
from bayestab.tables.arrays import FloatArray
from bayestab.tables.errors import InputError
from bayestab.tables.reports import Reports
from bayestab.tables.table import Table

MAX_UNITS = 2e10


class Likelihood(Protocol):
    start: FloatArray
    """Where to start looking for the mode of the mechanism's parameters z."""

    def __call__(self, eta: FloatArray, z: FloatArray) -> tuple[float, FloatArray, FloatArray]:
        """The log likelihood plus the log prior of z, and its gradients in eta and in z."""


class Ignorable:
    """The likelihood of complete data, or of data that are missing at random."""

    start = np.zeros(0)

    def __init__(self, reports: Reports) -> None:
        self.arrays = reports.starts, reports.cells, reports.counts

    def __call__(self, eta: FloatArray, z: FloatArray) -> tuple[float, FloatArray, FloatArray]:
        d_eta = np.empty(len(eta))
        return kernels.report_likelihood(eta, *self.arrays, d_eta), d_eta, z


class Selected:
    """The likelihood under a model of the reports."""

    def __init__(self, reports: Reports, reporting: Reporting) -> None:
        self.reporting = reporting
        self.arrays = reports.starts, reporting.entries(reports), reports.counts
        self.start = np.zeros(reporting.size)

    def __call__(self, eta: FloatArray, z: FloatArray) -> tuple[float, FloatArray, FloatArray]:
        d_eta, d_z = np.empty(len(eta)), np.empty(len(z))
        value = kernels.selection_likelihood(eta, z, self.reporting, *self.arrays, d_eta, d_z)
        return value, d_eta, d_z


class Stratified:
    """The product of each stratum's likelihood."""

    def __init__(self, likelihoods: Sequence[Likelihood], n_cells: list[int]) -> None:
        self.start = np.concatenate([likelihood.start for likelihood in likelihoods])
        parameters = slices([len(likelihood.start) for likelihood in likelihoods])
        self.strata = list(zip(likelihoods, slices(n_cells), parameters, strict=True))

    def __call__(self, eta: FloatArray, z: FloatArray) -> tuple[float, FloatArray, FloatArray]:
        total, d_eta, d_z = 0.0, np.empty(len(eta)), np.empty(len(z))
        for likelihood, cells, own in self.strata:
            value, d_eta[cells], d_z[own] = likelihood(eta[cells], z[own])
            total += value
        return total, d_eta, d_z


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
        parts.append(Selected(table.reports, reporting) if reporting else Ignorable(table.reports))
    return parts[0] if len(parts) == 1 else Stratified(parts, [t.reports.n_cells for t in strata])


def report_probabilities(reporting: Reporting, z: FloatArray) -> FloatArray:
    """lambda as (..., entry), for parameters of shape (..., parameter)."""
    log_lambda = np.empty((*z.shape[:-1], len(reporting.offset)))
    load = np.empty(len(reporting.cell_starts) - 1)
    for draw in np.ndindex(z.shape[:-1]):
        kernels.log_reporting(np.ascontiguousarray(z[draw]), reporting, log_lambda[draw], load)
    return np.exp(log_lambda)
