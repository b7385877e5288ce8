"""`CensoredModel` as a PyMC model."""

from itertools import product

import numpy as np
import pymc as pm
import pytensor.tensor as pt

from bayestab.models.censored import CensoredModel, Stratum
from bayestab.models.graphs.informative import Categorisation
from bayestab.models.graphs.observation import observe
from bayestab.models.graphs.ragged import dirichlet, dirichlets, sum_by
from bayestab.models.graphs.scope import Scope, Tensor, labelled_table, new_graph
from bayestab.models.incomplete.misclassification import Misclassification, Recording
from bayestab.tables.arrays import FloatArray
from bayestab.tables.errors import InputError
from bayestab.tables.reports import starts_of

# Keeps the gradient finite in a recorded cell that the error rates rule out.
FLOOR = 1e-300


def censored_graph(model: CensoredModel) -> pm.Model:
    """The model with its latent counts summed out, so that NUTS can sample all of it.

    `theta` has the table's dims, and `counts` is the observed multinomial over the possible
    reports. Under MAR the reports have no probabilities, so a potential, `likelihood`, takes its
    place. A stratum's own variables carry its levels, as in `counts[north]`.
    """
    with new_graph(model.theta_table) as graph:
        if model.is_paulino_pereira:
            thetas = [Categorisation(stratum).theta for stratum in model.strata]
        else:
            thetas = [_theta_and_reports(stratum) for stratum in model.strata]
        labelled_table("theta", model.theta_table, thetas)
    return graph


def completed_graph(model: CensoredModel) -> pm.Model:
    """The informative model with `latent_counts`, the table of all units fully classified.

    Draw them given a posterior sample of `censored_graph`, or of an extension of it:

        pm.sample_posterior_predictive(idata, completed_graph(model), var_names="latent_counts")
    """
    if not model.is_paulino_pereira:
        raise InputError(
            "Only the informative mechanism, with no structure and no misclassification, has "
            "latent counts in its PyMC model. Complete other tables with impute."
        )
    with new_graph(model.table) as graph:
        strata = [Categorisation(stratum) for stratum in model.strata]
        labelled_table("theta", model.table, [stratum.theta for stratum in strata])
        labelled_table("latent_counts", model.table, [stratum.complete() for stratum in strata])
    return graph


def _theta_and_reports(stratum: Stratum) -> Tensor:
    model, scope = stratum.model, Scope(stratum.key)
    if model.structure is None:
        dim = scope.cell_dim(stratum.theta_table, "true_cell" if stratum.recording else "cell")
        theta = dirichlet(scope, "cell_probs", stratum.cell_counts, dim)
    else:
        root = stratum.log_linear_root
        dim = scope.dim("log_linear_effect", range(root.shape[1]))
        theta = pt.special.softmax(pt.dot(root, pm.Normal(scope.name("log_linear"), dims=dim)))
    recorded = _recorded(scope, theta, stratum.recording) if stratum.recording else theta
    observe(scope, recorded, stratum.data, model.mechanism, model.prior)
    return theta


def _recorded(scope: Scope, theta: Tensor, recording: Recording) -> Tensor:
    """The probability of each recorded cell."""
    sources, targets, places = recording.paths
    flows = theta[sources]
    for error, matrix, place in zip(recording.errors, recording.matrices, places, strict=True):
        rates = matrix if error.known else _error_rates(scope, recording, error, matrix)
        flows = flows * rates.ravel()[place]
    return sum_by(targets, flows, len(recording.table.cells)) + FLOOR


def _error_rates(
    scope: Scope, recording: Recording, error: Misclassification, shapes: FloatArray
) -> Tensor:
    """One variable's uncertain rates, as (condition, recorded level)."""
    scope = scope.within(error.variable)
    levels = dict(zip(recording.table.variables, recording.table.levels, strict=True))
    given = [*error.depends_on, error.validated_by or error.variable]
    conditions = [",".join(cell) for cell in product(*[levels[name] for name in given])]
    possible = shapes > 0
    starts = starts_of(possible.sum(axis=1))
    shares = dirichlets(scope, "error_rates", shapes[possible], starts, conditions)
    rates = pt.zeros(shapes.shape)[np.nonzero(possible)].set(shares)
    dims = scope.dim("condition", conditions), scope.dim("recorded", levels[error.variable])
    return pm.Deterministic(scope.name("error_rates"), rates, dims=dims)
