"""Model checks: prior and posterior predictive counts of the reports, and leave-one-out fit."""

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from bayestab.inference.exact.draws import dirichlets
from bayestab.inference.fit import Fit
from bayestab.inference.incomplete.joint import (
    rates_sampler,
    require_all_units,
    sample_joint,
    without_data,
)
from bayestab.inference.labelling import dataset, free_name, report_axis, table_axes
from bayestab.inference.record import Model
from bayestab.inference.result import UnreliableResult
from bayestab.inference.sampling.draws import MAX_VALUES, Run, fresh_seed
from bayestab.inference.sampling.importance import MAX_PARETO_K, smooth
from bayestab.inference.sensitivity.power import log_prior_of
from bayestab.models.densities.structures import Marginal
from bayestab.models.incomplete.priors import GeneralisedPrior
from bayestab.models.marginal import MarginalModel
from bayestab.tables.arrays import FloatArray, IntArray
from bayestab.tables.table import Table

if TYPE_CHECKING:
    import xarray as xr


def _prior_theta(model: MarginalModel, run: Run) -> FloatArray:
    structure = Marginal.of(model.space, model.basis)
    kept: list[FloatArray] = []
    for _ in range(200):
        x = run.rng.standard_normal((run.total, len(structure.start)))
        log_prior, log_theta = structure.at_each(x)
        if np.isnan(log_prior).any():
            raise UnreliableResult("The inversion from beta to theta failed at a prior draw.")
        kept.extend(log_theta[np.isfinite(log_prior)])  # structural zeros rule out the rest
        if len(kept) >= run.total:
            return run.by_chain(np.exp(kept[: run.total]))
    raise UnreliableResult("The structural zeros rule out almost all that the prior allows.")


def prior_cells(model: Model, run: Run) -> FloatArray:
    """theta before any data, as (chain, draw, cell)."""
    if isinstance(model, MarginalModel):
        return _prior_theta(model, run)
    if model.structure is not None or isinstance(model.prior, GeneralisedPrior):
        return _prior_joint(model, run)[0]
    shapes = [stratum.cell_counts for stratum in model.strata]
    starts = np.cumsum([0, *map(len, shapes)])
    return run.by_chain(dirichlets(run.rng, np.concatenate(shapes), starts, run.total))


def _prior_joint(model: Model, run: Run) -> tuple[FloatArray, list[FloatArray]]:
    """theta, and mu in each stratum, before any data."""
    if not isinstance(model, MarginalModel):
        empty = replace(model, table=without_data(model.table))
        fitted, joints = sample_joint(
            empty, None, run.draws, run.chains, int(run.rng.integers(2**31))
        )
        return fitted.theta, joints
    theta, joints = _prior_theta(model, run), []
    for table, cells in zip(model.data, model.space.cell_slices, strict=True):
        pairs, chances = table.possible_reports, np.ones((1, 1, 1))
        if table.n_incomplete:
            reporting = model.mechanism.reporting(table, model.prior)
            if model.is_informative:
                a, starts = reporting.pseudo_counts, reporting.cell_starts
                chances = run.by_chain(dirichlets(run.rng, a, starts, run.total))
            else:
                chances = rates_sampler(without_data(table), reporting).sample(run).theta
            chances = chances[..., reporting.entries(pairs)]
        joints.append(theta[..., cells][..., pairs.cells] * chances)
    return theta, joints


def _designs(model: Model, table: Table) -> list[IntArray]:
    """The groups of possible reports whose total the design fixed."""
    patterns = table.possible_reports.patterns
    fixed = isinstance(model.prior, GeneralisedPrior) and model.prior.fixed_patterns
    groups = patterns if fixed else 0 * patterns
    return [np.flatnonzero(groups == group) for group in np.unique(groups)]


def _report_chances(model: Model, joints: list[FloatArray]) -> list[tuple[FloatArray, FloatArray]]:
    """For each fixed total, its reports' counts and their (chain, draw, report) probabilities."""
    groups = []
    for table, joint in zip(model.table.strata.values(), joints, strict=True):
        reports = table.possible_reports
        chances = reports.by_report(joint)
        for chosen in _designs(model, table):
            totals = chances[..., chosen].sum(axis=-1, keepdims=True)
            groups.append(
                (reports.counts[chosen], chances[..., chosen] / np.maximum(totals, 1e-300))
            )
    return groups


def _simulate(model: Model, joints: list[FloatArray], rng: np.random.Generator) -> FloatArray:
    groups = _report_chances(model, joints)
    return np.concatenate([rng.multinomial(round(n.sum()), p) for n, p in groups], axis=-1)


def _observed(model: Model, joints: list[FloatArray]) -> tuple[FloatArray, FloatArray]:
    """The count of each possible report, and the log probability of each that was observed."""
    counts, chances = (
        np.concatenate(x, axis=-1) for x in zip(*_report_chances(model, joints), strict=True)
    )
    return counts, np.log(chances[..., counts > 0])


def predictive(
    model: Model,
    *,
    method: str | None = None,
    draws: int = 1000,
    chains: int = 4,
    seed: int | None = None,
) -> "xr.DataTree":
    """As `fit`, with the groups that ArviZ's model checks need.

    `prior` holds theta. `prior_predictive`, `posterior_predictive` and `observed_data` hold the
    `count` of every possible report. `log_likelihood` holds the log probability of each unit's
    report, the mechanism included, so that `az.loo` leaves out one unit at a time. It is left out
    if it would pass 100 million values; `compare` gives the same LOO for any number of units.
    `log_prior` is for `az.psense`, and is left out if a cell has underflowed to zero.
    """
    require_all_units(model, "predict them")
    seed = fresh_seed(seed)
    fitted, joints = sample_joint(model, method, draws, chains, seed)
    run, table = Run(np.random.default_rng([seed, 2]), draws, chains), model.table
    prior_theta, prior_joints = _prior_joint(model, run)
    counts, log_chances = _observed(model, joints)
    rows = [(*key, *report) for key, stratum in table.strata.items() for report in stratum.possible]
    reports, cells, tree = report_axis(table, rows), model.theta_table, fitted.idata
    tree["prior"] = dataset([("theta", cells.spread(prior_theta), table_axes(cells))], table)
    tree["observed_data"] = dataset([("count", counts.astype(int), reports)], table, leading=0)
    for group, source in (("prior_predictive", prior_joints), ("posterior_predictive", joints)):
        tree[group] = dataset([("count", _simulate(model, source, run.rng), reports)], table)
    if np.isfinite(log_prior := log_prior_of(fitted, joints)).all():
        tree["log_prior"] = dataset([("theta", log_prior, {})], table)
    if table.n * run.total <= MAX_VALUES:
        units = np.repeat(log_chances, counts[counts > 0].astype(int), axis=-1)
        unit = free_name("unit", table)
        by_unit = dataset([("count", units, {unit: [""] * units.shape[-1]})], table)
        tree["log_likelihood"] = by_unit.assign_coords({unit: np.arange(units.shape[-1])})
    return tree


def leave_one_out(fitted: Fit, joints: list[FloatArray]) -> tuple[FloatArray, FloatArray] | None:
    """Each observed report's count, and the log predictive density of one of its units.

    All units of a report share one value, so this costs nothing per unit. It is None if Pareto k
    fails for any report, as it does for a lone unit under a diffuse prior.
    """
    counts, log_chances = _observed(fitted.model, joints)
    densities = []
    for values in log_chances.reshape(-1, log_chances.shape[-1]).T:
        log_weights, k = smooth(-values)
        if k > MAX_PARETO_K:
            return None
        densities.append(
            np.logaddexp.reduce(log_weights + values) - np.logaddexp.reduce(log_weights)
        )
    return counts[counts > 0], np.array(densities)
