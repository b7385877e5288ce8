"""The log prior and log likelihood at each draw, and ArviZ's power-scaling diagnostic.

A power of a density depends on its coordinates. Each prior here is the density that the model
states: a Dirichlet of the probabilities themselves, or a normal of the log-linear parameters.
No sampler's coordinates, Jacobian or helper variable enters. Constants are left out.
"""

from collections.abc import Iterator, Sequence

import numpy as np
from arviz_stats.base import array_stats
from scipy.special import xlogy

from bayestab.inference.fit import Fit, sample
from bayestab.inference.record import Model
from bayestab.inference.result import UnreliableResult
from bayestab.inference.sampling.draws import Run
from bayestab.inference.sampling.importance import MAX_PARETO_K, smooth
from bayestab.inference.sensitivity.results import PowerScaling
from bayestab.models.censored import CensoredModel, Stratum, units_used
from bayestab.models.densities.likelihoods import reporting_of
from bayestab.models.incomplete.latent import stages
from bayestab.models.incomplete.mechanisms import Informative
from bayestab.models.incomplete.priors import GeneralisedPrior
from bayestab.models.marginal import MarginalModel
from bayestab.models.matched.space import slices
from bayestab.tables.arrays import FloatArray
from bayestab.tables.table import Table

POWERS = (0.99, 1.01)


def _dirichlet(shapes: FloatArray, chances: FloatArray) -> FloatArray:
    """Entries whose shape is zero cannot occur, and are no part of the density."""
    return np.asarray(xlogy(np.where(shapes > 0, shapes - 1, 0), chances).sum(axis=-1))


def _normal(x: FloatArray) -> FloatArray:
    return np.asarray(-0.5 * np.sum(x**2, axis=-1))


@np.errstate(all="ignore")
def log_prior_of_theta(model: Model, theta: FloatArray) -> FloatArray:
    """At theta of shape (..., cell). It is not finite where a cell has underflowed to zero."""
    if isinstance(model, MarginalModel):
        return _normal(model.space.x(np.log(theta)))

    def term(stratum: Stratum, own: FloatArray) -> FloatArray:
        if model.structure is None:
            return _dirichlet(stratum.cell_counts, own)
        root = stratum.log_linear_root
        return _normal(np.log(own) @ np.linalg.pinv(root - root.mean(axis=0), rtol=1e-10).T)

    cells = slices([len(stratum.theta_table.cells) for stratum in model.strata])
    return np.sum(
        [term(s, theta[..., c]) for s, c in zip(model.strata, cells, strict=True)], axis=0
    )


def _log_prior_of_pairs(model: Model, table: Table, joint: FloatArray) -> FloatArray:
    """Paulino and Pereira's Dirichlet of mu, or the three stages of its generalisation."""
    a = model.prior.pair_counts(table).at(table.possible_reports)
    if not isinstance(model.prior, GeneralisedPrior):
        return _dirichlet(a, joint)
    latent, joint = stages(table, model.prior, every_report=True), joint[..., a > 0]
    mass = latent.reports.by_report(joint)
    groups = np.add.reduceat(mass, latent.group_starts[:-1], axis=-1)
    total = _dirichlet(latent.split_shapes, latent.reports.shares(joint))
    total += _dirichlet(latent.report_prior, mass / groups[..., latent.groups])
    return total if latent.group_prior is None else total + _dirichlet(latent.group_prior, groups)


def _other_log_priors(fitted: Fit, joints: Sequence[FloatArray]) -> Iterator[FloatArray]:
    """Those of the mechanism and of any error rates. A mechanism's base rates are uniform."""
    model, z = fitted.model, fitted.mechanism_parameters
    for table, joint in zip(model.table.strata.values(), joints, strict=False):
        pairs = table.possible_reports
        if isinstance(model.mechanism, Informative):
            chances = joint / pairs.by_cell(joint)[..., pairs.cells]
            yield _dirichlet(model.prior.pair_counts(table).at(pairs), chances)
        elif reporting := reporting_of(table, model.mechanism, model.prior):
            own, z = np.split(z, [reporting.size], axis=-1)
            yield _normal(own[..., reporting.n_rates :])
    if isinstance(model, CensoredModel):
        for stratum, part in zip(model.strata, fitted.parts, strict=True):
            for i, shapes in enumerate(stratum.recording.matrices if stratum.recording else ()):
                if not model.misclassification[i].known:
                    yield _dirichlet(shapes, part.extras[f"error_rate_{i}"]).sum(axis=-1)


@np.errstate(all="ignore")
def log_terms(
    model: Model, method: str | None, draws: int, seed: int
) -> tuple[Fit, FloatArray, FloatArray]:
    """A fit, with the log prior and the log likelihood at each (chain, draw)."""
    from bayestab.inference.incomplete.joint import recorded_theta, sample_joint

    tables = list(model.table.strata.values())
    is_paper = isinstance(model, CensoredModel) and model.is_paulino_pereira
    if is_paper or (model.table.n_incomplete and not model.mechanism.ignorable):
        fitted, joints = sample_joint(model, method, draws, Run.chains, seed)
        given = [(t.possible_reports, mu) for t, mu in zip(tables, joints, strict=True)]
    else:
        fitted, joints = sample(model, method, draws, seed=seed), []
        used = [units_used(table, model.mechanism).reports for table in tables]
        given = [(r, t[..., r.cells]) for r, t in zip(used, recorded_theta(fitted), strict=True)]
    log_likelihood = sum(xlogy(r.counts, r.by_report(mu)).sum(axis=-1) for r, mu in given)
    return fitted, log_prior_of(fitted, joints), np.asarray(log_likelihood)


@np.errstate(all="ignore")
def log_prior_of(fitted: Fit, joints: Sequence[FloatArray]) -> FloatArray:
    """The whole log prior at each (chain, draw), given mu in each stratum."""
    model, tables = fitted.model, fitted.model.table.strata.values()
    if isinstance(model, CensoredModel) and model.is_paulino_pereira:
        terms = [_log_prior_of_pairs(model, t, mu) for t, mu in zip(tables, joints, strict=True)]
    else:
        terms = [log_prior_of_theta(model, fitted.theta), *_other_log_priors(fitted, joints)]
    return np.asarray(np.sum(terms, axis=0))


def _sense(values: FloatArray, log_term: FloatArray) -> FloatArray:
    """For values of shape (quantity, chain, draw). A constant has nothing to move."""
    found, varies = np.zeros(len(values)), np.ptp(values, axis=(1, 2)) > 1e-12
    if not np.isfinite(log_term).all():
        raise UnreliableResult("The prior counts are too small to be raised to a power.")
    if np.ptp(log_term) < 1e-9 or not varies.any():
        return found
    weights = []
    for power in POWERS:
        log_weights, k = smooth((power - 1) * (log_term - log_term.mean()))
        if k > MAX_PARETO_K:
            raise UnreliableResult(f"Power-scaling has Pareto k {k:.2f}, above {MAX_PARETO_K}.")
        weights.append(np.broadcast_to(np.exp(log_weights), values[varies].shape))
    found[varies] = array_stats.power_scale_sense(values[varies], *weights, *POWERS)
    return found


def power_scaling(
    names: Sequence[str], values: FloatArray, log_prior: FloatArray, log_likelihood: FloatArray
) -> tuple[PowerScaling, ...]:
    """The diagnostic of each quantity, from values of shape (chain, draw, quantity).

    A quantity with an infinite or undefined draw has none.
    """
    finite = np.isfinite(values).all(axis=(0, 1))
    values = np.moveaxis(values[..., finite], -1, 0)
    figures = (_sense(values, term).tolist() for term in (log_prior, log_likelihood))
    return tuple(
        map(PowerScaling, (n for n, ok in zip(names, finite, strict=True) if ok), *figures)
    )
