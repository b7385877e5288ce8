"""Choosing and running the sampler for one stratum of a censored model."""

import numpy as np

from bayestab.inference.exact.draws import allocate, normalise, sample_stages
from bayestab.inference.exact.moments import StageMoments, TreeMoments, closed_form
from bayestab.inference.exact.nested import sample_by_rejection, sample_nested
from bayestab.inference.result import UnreliableResult
from bayestab.inference.sampling.draws import Draws, Run
from bayestab.models.censored import Stratum
from bayestab.models.incomplete.latent import Stages
from bayestab.tables.arrays import FloatArray
from bayestab.tables.errors import InputError
from bayestab.tables.reports import starts_of
from bayestab.tables.table import Table


def sample_censored(stratum: Stratum, method: str | None, run: Run) -> Draws:
    """By default independent draws where they can be had, and else a Markov chain."""
    exact = closed_form(stratum) if method in (None, "exact") else None
    if isinstance(exact, StageMoments):
        return sample_stages(exact.stages, run)
    if isinstance(exact, TreeMoments):
        return sample_nested(exact.shapes, exact.nest, run)
    if method == "exact":
        raise InputError("This posterior has no closed form. Leave --method at its default.")
    is_staged = stratum.model.is_paulino_pereira and method == "nuts"
    if stratum.is_dirichlet_mar and method != "importance" and not is_staged:
        return _under_mar(stratum, method, run)
    if method in ("rejection", "gibbs"):
        raise InputError(f"The method {method!r} needs MAR or MCAR, and a Dirichlet prior.")
    if stratum.model.is_paulino_pereira:
        if method == "importance":
            raise InputError("This posterior has a closed form. Choose 'exact' or 'nuts'.")
        return _stages_by_nuts(stratum.stages, stratum.table, run)
    return _by_density(stratum, method, run)


def _under_mar(stratum: Stratum, method: str | None, run: Run) -> Draws:
    reports, prior_counts = stratum.data.reports, stratum.cell_counts
    if method in (None, "rejection"):
        if draws := sample_by_rejection(reports, prior_counts, run):
            return draws
        if method:
            raise InputError(
                "The method 'rejection' would accept too few draws for this table. Leave --method "
                "at its default."
            )
    is_filled = (prior_counts + reports.certain_counts).min() >= 1
    if method != "gibbs" and is_filled and 16 < reports.n_cells <= 1000:
        return _filled_by_nuts(stratum, run)
    if method != "nuts":
        from bayestab.inference.sampling.gibbs import sample_gibbs

        try:
            return sample_gibbs(stratum.data, prior_counts, run)
        except UnreliableResult:
            if method or reports.n_cells > 500:
                raise
    return _by_density(stratum, method, run)


def _filled_by_nuts(stratum: Stratum, run: Run) -> Draws:
    """NUTS is quickest on a MAR table of middling size with no nearly empty cell."""
    from bayestab.inference.sampling.nuts import LADDER, NEARLY_INDEPENDENT, Nuts
    from bayestab.models.densities.likelihoods import Ignorable
    from bayestab.models.densities.posterior import Posterior, filled_posterior

    density = filled_posterior(stratum)
    prior = Posterior(density.structure, Ignorable.empty(len(density.start)))

    def read(x: FloatArray) -> tuple[FloatArray, dict[str, FloatArray]]:
        log_theta = prior.evaluate(x)[1]
        return np.exp(log_theta, out=log_theta), {}

    return Nuts(density, stratum.theta_table, read, None, (NEARLY_INDEPENDENT, *LADDER)).sample(run)


def _stages_by_nuts(stages: Stages, table: Table, run: Run) -> Draws:
    """NUTS on the continuous stages. The latent counts are summed out, and then drawn."""
    from bayestab.inference.sampling.nuts import Nuts
    from bayestab.models.densities.posterior import gammas

    reports = stages.reports
    shapes = [stages.report_shapes, stages.split_shapes]
    if random_groups := stages.group_prior is not None:
        shapes.append(stages.group_shapes)
    density = gammas(np.concatenate(shapes))

    def read(x: FloatArray) -> tuple[FloatArray, dict[str, FloatArray]]:
        log_gammas = density.evaluate(x)[1].reshape(run.total, -1)
        ends = starts_of(np.array([len(part) for part in shapes]))[1:3]
        within, split, groups = np.split(log_gammas, ends, axis=1)
        sizes = softmax(groups) if random_groups else stages.group_shapes[None]
        mass = normalise(within, stages.group_starts) * sizes[:, stages.groups]
        mass /= sizes.sum(axis=1, keepdims=True)
        splits = normalise(split, reports.starts)
        counts = reports.by_cell(allocate(run.rng, reports, splits))
        theta = reports.by_cell(mass[:, reports.owners] * splits)
        return run.by_chain(theta), {"latent_counts": run.by_chain(counts)}

    return Nuts(density, table, read).sample(run)


def _by_density(stratum: Stratum, method: str | None, run: Run) -> Draws:
    from bayestab.inference.sampling.importance import Importance, sample_independently
    from bayestab.models.densities.posterior import censored_posterior
    from bayestab.models.densities.structures import Misclassified

    density, table = censored_posterior(stratum), stratum.theta_table
    structure, k = density.structure, density.n_mechanism

    def read(x: FloatArray) -> tuple[FloatArray, dict[str, FloatArray]]:
        theta, extras = np.exp(density.evaluate(x)[1]), {"mechanism": x[..., :k]}
        if not isinstance(structure, Misclassified):
            return theta, extras
        points = np.ascontiguousarray(x[..., k:]).reshape(run.total, -1)
        for i, rates in enumerate(zip(*map(structure.rates, points), strict=True)):
            extras[f"error_rate_{i}"] = run.by_chain(np.array(rates))
        true = np.array([structure.true.forward(point[structure.rest])[2] for point in points])
        return run.by_chain(true), extras | {"theta_recorded": theta}

    if method == "importance":
        return sample_independently(Importance(density, run.rng).propose, read, table, run)
    from bayestab.inference.sampling.nuts import Nuts

    return Nuts(density, table, read).sample(run)


def softmax(eta: FloatArray) -> FloatArray:
    return normalise(eta, np.array([0, eta.shape[-1]]))
