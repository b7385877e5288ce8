"""Draws of mu, the probability of lying in a cell and giving a report, under any mechanism."""

from dataclasses import replace

import numpy as np

from bayestab.inference.exact.draws import dirichlets, report_probabilities
from bayestab.inference.fit import Fit, sample
from bayestab.inference.record import Model
from bayestab.inference.sampling.draws import Draws, Run
from bayestab.inference.sampling.nuts import Nuts
from bayestab.models.censored import CensoredModel
from bayestab.models.densities import likelihoods
from bayestab.models.densities.posterior import Posterior
from bayestab.models.densities.structures import LogLinear
from bayestab.models.incomplete.latent import stages
from bayestab.models.incomplete.mechanisms import CompleteCases
from bayestab.models.incomplete.reporting import Reporting
from bayestab.models.matched.space import slices
from bayestab.tables.arrays import FloatArray
from bayestab.tables.errors import InputError
from bayestab.tables.table import Table


def require_all_units(model: Model, purpose: str) -> None:
    if isinstance(model.mechanism, CompleteCases) and model.table.n_incomplete:
        raise InputError(
            f"'complete-cases' sets the incomplete units aside, so it cannot {purpose}. Choose "
            "another mechanism, such as 'mcar'."
        )


def recorded_theta(fitted: Fit) -> list[FloatArray]:
    """The probabilities of the table's own cells in each stratum, as (chain, draw, cell)."""
    if "theta_recorded" in fitted.parts[0].extras:
        return [part.extras["theta_recorded"] for part in fitted.parts]
    sizes = [len(table.cells) for table in fitted.model.table.strata.values()]
    return [fitted.theta[..., cells] for cells in slices(sizes)]


def rates_posterior(table: Table, reporting: Reporting) -> Posterior:
    """The posterior of an ignorable mechanism's rates, which does not involve theta."""
    even = LogLinear.of(np.zeros((table.reports.n_cells, 0)))
    return Posterior(even, likelihoods.Selected.of(table.reports, reporting))


def rates_sampler(table: Table, reporting: Reporting) -> Nuts:
    """NUTS on those rates. Its draws hold lambda in place of theta."""

    def read(z: FloatArray) -> tuple[FloatArray, dict[str, FloatArray]]:
        return likelihoods.report_probabilities(reporting, z), {"x": z}

    return Nuts(rates_posterior(table, reporting), None, read)


def sample_joint(
    model: Model, method: str | None, draws: int, chains: int, seed: int
) -> tuple[Fit, list[FloatArray]]:
    """A fit, and mu in each stratum as (chain, draw, pair of `possible_reports`)."""
    tables = list(model.table.strata.values())
    run = Run(np.random.default_rng([seed, 1]), draws, chains)
    run.limit(sum(len(table.patterns) * len(table.cells) for table in tables))
    if isinstance(model, CensoredModel) and model.is_paulino_pereira:
        joints = [_exact_joint(table, model, run) for table in tables]
        thetas = [t.possible_reports.by_cell(mu) for t, mu in zip(tables, joints, strict=True)]
        return Fit(model, tuple(Draws("exact", theta) for theta in thetas), seed), joints
    fitted = sample(model, method, draws, chains, seed)
    return fitted, joint_of(fitted, run)


def _exact_joint(table: Table, model: CensoredModel, run: Run) -> FloatArray:
    latent = stages(table, model.prior, every_report=True)
    mass = report_probabilities(run.rng, latent, run.total)[:, latent.reports.owners]
    allowed = model.prior.pair_counts(table).at(table.possible_reports) > 0
    joint = np.zeros((run.total, len(allowed)))
    joint[:, allowed] = mass * dirichlets(
        run.rng, latent.split_shapes, latent.reports.starts, run.total
    )
    return run.by_chain(joint)


def joint_of(fitted: Fit, run: Run) -> list[FloatArray]:
    model, tables = fitted.model, list(fitted.model.table.strata.values())
    if "joint" in (extras := fitted.parts[0].extras):
        return [
            extras["joint"][..., s] for s in slices([len(t.possible_reports.cells) for t in tables])
        ]
    z = fitted.mechanism_parameters
    joints = []
    for table, theta in zip(tables, recorded_theta(fitted), strict=True):
        pairs = table.possible_reports
        if not table.n_incomplete:
            joints.append(theta)
            continue
        reporting = model.mechanism.reporting(table, model.prior)
        if model.mechanism.ignorable:
            chances = rates_sampler(table, reporting).sample(run).theta
        else:
            own, z = np.split(z, [reporting.size], axis=-1)
            chances = likelihoods.report_probabilities(reporting, own)
        joints.append(theta[..., pairs.cells] * chances[..., reporting.entries(pairs)])
    return joints


def without_data(table: Table) -> Table:
    """The table with counts too small to matter. They keep its patterns, and so its prior."""
    return replace(
        table, counts={report: 1e-12 * count / table.n for report, count in table.counts.items()}
    )
