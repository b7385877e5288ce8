"""A stratum of a censored model, as the factors and paths that the search for modes takes."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from bayestab.inference.modes.search import Factor, PathModel
from bayestab.models.censored import Stratum
from bayestab.models.incomplete.reporting import Reporting
from bayestab.tables.arrays import FloatArray, IntArray
from bayestab.tables.errors import InputError
from bayestab.tables.reports import starts_of

MAX_PARAMETERS = 600

type Exponents = Callable[[FloatArray, FloatArray | float], FloatArray]
"""From Dirichlet parameters, and the units known to lie in each part, to the prior's exponents."""


def path_model(stratum: Stratum, exponents: Exponents, *, normal_priors: bool) -> PathModel:
    """The first factor is theta. An ignorable mechanism has no factor."""
    model, table, recording = stratum.model, stratum.data, stratum.recording
    reports = table.reports
    factors = [_theta_factor(stratum, exponents)]
    pairs, entries = np.arange(len(reports.cells)), [reports.cells]
    if recording:
        sources, targets, places = recording.paths
        allowed = [matrix.ravel() > 0 for matrix in recording.matrices]
        possible = np.all([a[place] for a, place in zip(allowed, places, strict=True)], axis=0)
        pairs, paths = _matches(reports.cells, np.where(possible, targets, -1))
        entries = [sources[paths]]
        for error, matrix, place in zip(recording.errors, recording.matrices, places, strict=True):
            factors.append(_error_factor(matrix, None if error.known else exponents))
            entries.append(np.cumsum(matrix > 0)[place[paths]] - 1)
    if table.n_incomplete and not model.mechanism.ignorable:
        reporting = model.mechanism.reporting(table, model.prior)
        factors.append(_reporting_factor(reporting, exponents))
        entries.append(reporting.entries(reports)[pairs])
    for report in np.setdiff1d(np.arange(len(reports)), reports.owners[pairs])[:1]:
        raise InputError(
            f"{table.locate(table.observed[report])}: the error rates rule out this row. Give "
            "its recorded levels a positive rate."
        )
    _limit(sum(len(factor.precision) for factor in factors))
    factors = [replace(f, precision=f.precision * normal_priors) for f in factors]
    return PathModel(factors, entries, reports.owners[pairs], reports.counts)


def _matches(wanted: IntArray, keys: IntArray) -> tuple[IntArray, IntArray]:
    """Every i and j with wanted[i] == keys[j], by rising i."""
    order = np.argsort(keys, kind="stable")
    first, last = np.searchsorted(keys[order], [wanted, wanted + 1])
    i = np.repeat(np.arange(len(wanted)), last - first)
    return i, order[np.arange(len(i)) + (first - starts_of(last - first)[:-1])[i]]


def _theta_factor(stratum: Stratum, exponents: Exponents) -> Factor:
    known = (stratum.theta_table if stratum.recording else stratum.data).reports
    starts = np.array([0, known.n_cells])
    if stratum.model.structure is None:
        return _dirichlet(starts, exponents(stratum.cell_counts, known.certain_counts))
    root = stratum.log_linear_root
    return replace(_softmax(starts, root), precision=np.ones(root.shape[1]))


def _error_factor(matrix: FloatArray, exponents: Exponents | None) -> Factor:
    """The rates that are not zero. Without exponents they are known."""
    starts, values = starts_of((matrix > 0).sum(axis=1)), matrix[matrix > 0]
    if exponents is None:
        return replace(_softmax(starts, np.zeros((len(values), 0))), base=values)
    return _dirichlet(starts, exponents(values, 0.0))


def _reporting_factor(reporting: Reporting, exponents: Exponents) -> Factor:
    """The rates are linear parameters, unless every cell has them all and so shares their odds."""
    _limit(reporting.size)
    starts, n_rates = reporting.cell_starts, reporting.n_rates
    rates = (reporting.rate_of[:, None] == np.arange(reporting.size)).astype(float)
    effects = np.zeros_like(rates)
    places = reporting.design_rows, n_rates + reporting.design_columns
    effects[places] = reporting.design_values
    loads = np.add.reduceat(rates, starts[:-1])
    if loads[:, :n_rates].all():
        factor = _softmax(starts, rates + effects)
    else:
        rates[starts[:-1]] = -loads
        factor = replace(
            _softmax(starts, effects), base=(reporting.rate_of < 0).astype(float), linear=rates
        )
    a = reporting.pseudo_counts
    return replace(
        factor,
        offset=reporting.offset,
        pseudo_counts=exponents(a, 0.0) if a.any() else a,
        precision=np.repeat([0.0, reporting.precision], [n_rates, reporting.n_effects]),
    )


def _dirichlet(starts: IntArray, pseudo_counts: FloatArray) -> Factor:
    _limit(int(starts[-1]) - len(starts) + 1)
    log_odds = np.delete(np.eye(starts[-1]), starts[:-1], axis=1)
    return replace(_softmax(starts, log_odds), pseudo_counts=pseudo_counts)


def _softmax(starts: IntArray, design: FloatArray) -> Factor:
    """Log-linear probabilities with a flat prior."""
    zeros = np.zeros(len(design))
    flat = np.zeros(design.shape[1])
    return Factor(starts, zeros + 1, np.zeros_like(design), design, zeros, zeros, flat)


def _limit(n_parameters: int) -> None:
    if n_parameters > MAX_PARAMETERS:
        raise InputError(
            f"The model has over {MAX_PARAMETERS} parameters in one stratum, too many to search "
            "for a mode. Name fewer variables, or choose a simpler structure or mechanism."
        )
