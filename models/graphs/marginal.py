"""`MarginalModel` as a PyMC model."""

import numpy as np
import pymc as pm
import pytensor.tensor as pt
import scipy

from bayestab.models.densities.posterior import marginal_posterior
from bayestab.models.graphs.inversion import Inversion
from bayestab.models.graphs.observation import observe
from bayestab.models.graphs.scope import Scope, Tensor, labelled_table, new_graph
from bayestab.models.marginal import MarginalModel
from bayestab.models.matched.hypotheses import Hypothesis, resolve_hypothesis
from bayestab.tables.arrays import FloatArray


def marginal_graph(model: MarginalModel, hypothesis: Hypothesis | str | None = None) -> pm.Model:
    """The poster's model: beta is linear in the standard normals `psi` and `omega`.

    The hypothesis is `omega = 0`. If none is given, it is homogeneity for an unrestricted model,
    and a null model has `psi` alone.

    Where structural zeros allow no table with the margins, the density is zero. A draw from the
    prior that lands there has a NaN `theta` and no units, and is to be left out.
    """
    space = model.space
    with new_graph(model.table) as graph:
        x = _whitened(model, hypothesis)
        _add_beta(model, x)
        effects, thetas = pt.dot(space.root, x), []
        strata = zip(model.table.strata, space.strata, space.effect_slices, model.data, strict=True)
        for key, parameters, rows, table in strata:
            log_theta = Inversion()(
                effects[rows], parameters.margin_of, np.int64(len(space.levels))
            )
            theta = pt.exp(pt.specify_shape(log_theta, len(parameters.margin_of)))
            thetas.append(theta)
            scope, exists = Scope(key), True
            if table.structural_zeros:
                # The prior is cut off where the structural zeros allow no table with the margins.
                exists = pt.isfinite(theta).all()
                pm.Potential(scope.name("feasible"), pt.switch(exists, 0, -np.inf))
                theta = pt.switch(exists, theta, 1 / len(table.cells))
            observe(scope, theta, table, model.mechanism, model.prior, exists)
        labelled_table("theta", model.table, thetas)
    return graph


def _whitened(model: MarginalModel, hypothesis: Hypothesis | str | None) -> Tensor:
    """x, which is beta whitened by its prior."""
    if hypothesis is None and model.hypothesis:
        bases = {"psi": model.basis}
    else:
        psi, omega = model.split_nested(resolve_hypothesis(hypothesis or "homogeneity"))
        bases = {"psi": psi, "omega": omega}
    scope, start, x = Scope(), _start(model), pt.zeros(model.space.size)
    for name, basis in bases.items():
        if basis.shape[1]:
            dim = scope.dim(f"{name}_coordinate", range(basis.shape[1]))
            x += pt.dot(
                basis, _normal(scope.name(name), dim, None if start is None else start @ basis)
            )
    return x


def _normal(name: str, dim: str, start: FloatArray | None) -> Tensor:
    """Standard normals. An `initval` would rule out `pm.do` and `pm.compute_log_likelihood`."""
    if start is None:
        return pm.Normal(name, dims=dim)
    return pm.CustomDist(
        name,
        start,
        dist=lambda start, size: pm.Normal.dist(size=size),
        support_point=lambda rv, size, start: start,
        dims=dim,
    )


def _start(model: MarginalModel) -> FloatArray | None:
    """The x of a real table, since structural zeros may allow none at the prior's mean."""
    if not model.table.structural_zeros:
        return None
    return model.basis @ marginal_posterior(model, model.basis).structure.start


def _add_beta(model: MarginalModel, x: Tensor) -> None:
    """beta by name. Structural zeros leave the interactions undefined, and so out of it."""
    table, names = model.table, model.parameters.names
    if table.structural_zeros:
        names = names[: model.parameters.n_margins - model.parameters.n_occasions]
    roots = [
        (each.A @ each.full_root @ each.identified)[: len(names)] for each in model.space.strata
    ]
    beta = pt.dot(scipy.linalg.block_diag(*roots), x).reshape((*table.shape[: len(table.by)], -1))
    scope = Scope()
    pm.Deterministic(scope.name("beta"), beta, dims=(*table.by, scope.dim("parameter", names)))
