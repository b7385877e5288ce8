"""Posterior modes and maximum likelihood estimates of incomplete tables."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np
import scipy

from bayestab.inference.modes.factors import Exponents, path_model
from bayestab.inference.modes.mar import (
    mar_mode,
    pooled_by_pattern,
    report_log_likelihood,
    reporting_log_likelihood,
)
from bayestab.inference.modes.search import highest_points
from bayestab.inference.result import Result
from bayestab.models.censored import CensoredModel, Stratum
from bayestab.models.incomplete.latent import stages
from bayestab.models.incomplete.mechanisms import Mcar
from bayestab.models.incomplete.priors import GeneralisedPrior
from bayestab.tables.arrays import FloatArray
from bayestab.tables.errors import InputError, position
from bayestab.tables.reports import Reports

type Scale = Literal["probability", "log-odds"]

RESOLUTION = 2e-4
"""Searches whose probabilities end this close together have found the same mode."""


@dataclass(frozen=True, repr=False, eq=False)
class Mode(Result):
    """The most probable, or the most likely, cell probabilities."""

    model: CensoredModel
    theta: FloatArray
    """In the shape of `model.theta_table`. It sums to one in each stratum."""
    log_likelihood: float
    """The sum of count * log(probability) over the observed reports, the mechanism included."""
    unique: bool
    """False if another theta does as well. This one is then arbitrary, and not an estimate."""
    maximum_likelihood: bool
    scale: Scale


class _Peak(NamedTuple):
    theta: FloatArray
    log_likelihood: float
    unique: bool


def mode(
    model: CensoredModel, *, maximum_likelihood: bool = False, scale: Scale = "probability"
) -> Mode:
    """theta at the joint posterior mode of all the parameters, or at their maximum likelihood.

    A mode depends on the scale. By default each Dirichlet prior is a density of its probabilities,
    which under the informative mechanism are the joint mu[r, j], so a prior count of one adds
    nothing. With a smaller count the density can be unbounded, and then there is no mode. On the
    "log-odds" scale there always is one; under the informative mechanism it is the posterior mean.
    On either scale, normal effects are taken as they are and the rates of a mechanism are flat.

    The mode may lie on the boundary, where a zero comes back negligibly small. A structure, a
    selection model or misclassification can have local maxima: the result is the best of several
    searches, and `unique` says whether all those that reached it agree.

    Raises:
        InputError: If the posterior density is unbounded.
        UnreliableResult: If the search does not converge.
    """
    if not isinstance(model, CensoredModel):
        raise InputError(f"mode takes a CensoredModel, not a {type(model).__name__}.")
    position(scale, ["probability", "log-odds"], "scale")
    peaks = [_peak(stratum, maximum_likelihood, scale) for stratum in model.strata]
    return Mode(
        model,
        model.theta_table.spread(np.concatenate([peak.theta for peak in peaks])),
        sum(peak.log_likelihood for peak in peaks),
        all(peak.unique for peak in peaks),
        maximum_likelihood,
        scale,
    )


def _peak(stratum: Stratum, maximum_likelihood: bool, scale: Scale) -> _Peak:
    model, table = stratum.model, stratum.data
    lost = 1.0 if scale == "probability" else 0.0

    def exponents(a: FloatArray, known: FloatArray | float) -> FloatArray:
        return 0 * a if maximum_likelihood else _bounded(a - lost + known) - known

    if model.is_paulino_pereira:
        return _informative_peak(stratum, None if maximum_likelihood else lost)
    ignorable = model.mechanism.ignorable or not table.n_incomplete
    if ignorable and model.structure is None and not stratum.recording:
        peak = _mar_peak(
            table.reports, exponents(stratum.cell_counts, table.reports.certain_counts)
        )
    else:
        n_starts = 3 if ignorable and not stratum.recording else 12
        peak = _searched_peak(stratum, exponents, not maximum_likelihood, n_starts)
    if not ignorable:
        return peak
    rated = pooled_by_pattern(table) if isinstance(model.mechanism, Mcar) else table.reports
    return peak._replace(log_likelihood=peak.log_likelihood + reporting_log_likelihood(rated))


def _bounded(exponents: FloatArray) -> FloatArray:
    if (exponents < -1e-9).any():
        raise InputError(
            "A prior count below 1 makes the density unbounded where a probability is zero, so "
            "there is no mode on that scale. Use --prior-count 1 or more, --scale log-odds, or "
            "--maximum-likelihood."
        )
    return np.where(exponents > 1e-9, exponents, 0.0)


def _informative_peak(stratum: Stratum, lost: float | None) -> _Peak:
    """EM's fixed point in closed form: each stage in proportion to its exponents in mu's density.

    Every pair takes `lost` off its stages' Dirichlet parameters. None leaves the prior out.
    """
    prior = stratum.model.prior
    by_stage = prior if isinstance(prior, GeneralisedPrior) else GeneralisedPrior(prior)
    stage = stages(stratum.table, by_stage)
    reports, groups = stage.reports, stage.groups
    units = np.bincount(groups, reports.counts).astype(float)
    if lost is None:
        of_groups, of_reports, of_pairs = units, reports.counts, 0 * stage.split_shapes
    else:
        pairs_lost = 0 if stage.group_prior is None else lost * np.bincount(groups, reports.sizes)
        of_groups = _bounded(stage.group_shapes - pairs_lost)
        of_reports = _bounded(stage.report_shapes - lost * reports.sizes)
        of_pairs = _bounded(
            np.where(reports.sizes[reports.owners] > 1, stage.split_shapes - lost, 1)
        )
    chances, unique = np.ones(1), True
    parents_by_stage = np.zeros(len(units), np.int64), groups, reports.owners
    for weights, parents in zip((of_groups, of_reports, of_pairs), parents_by_stage, strict=True):
        flat = np.bincount(parents, weights) == 0
        unique &= not (flat & (chances > 0) & (np.bincount(parents) > 1)).any()
        weights = weights + flat[parents]
        chances = chances[parents] * weights / np.bincount(parents, weights)[parents]
    seen = reports.counts > 0
    log_likelihood = reports.counts[seen] @ np.log(reports.by_report(chances)[seen])
    return _Peak(reports.by_cell(chances), float(log_likelihood), unique)


def _mar_peak(reports: Reports, exponents: FloatArray) -> _Peak:
    """The mode is unique unless mass can move between unpinned cells and change no report."""
    theta = mar_mode(reports, exponents)
    loose = (exponents + reports.certain_counts == 0) & (theta > 1e-6)
    pairs = loose[reports.cells]
    rows = np.unique(reports.owners[pairs], return_inverse=True)[1]
    columns = np.cumsum(loose)[reports.cells[pairs]] - 1
    holds = scipy.sparse.csr_array(
        (np.ones(len(rows)), (rows, columns)), shape=(len(reports), int(loose.sum()))
    )
    gram = (holds.T @ holds).toarray() + 1
    unique = not loose.any() or np.linalg.matrix_rank(gram, hermitian=True) == len(gram)
    return _Peak(theta, report_log_likelihood(reports, theta), bool(unique))


def _searched_peak(
    stratum: Stratum, exponents: Exponents, normal_priors: bool, n_starts: int
) -> _Peak:
    model = path_model(stratum, exponents, normal_priors=normal_priors)
    logs = [model.log_probabilities(x) for x in highest_points(model, n_starts)]
    thetas = np.exp(np.array(logs)[:, model.entries[0]])
    log_likelihood = float(model.counts @ model.log_reports(logs[0]))
    return _Peak(thetas[0], log_likelihood, bool(np.ptp(thetas, axis=0).max() < RESOLUTION))
