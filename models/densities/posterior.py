"""A structure and a likelihood, joined into the density that every sampler takes."""

import math
from collections.abc import Callable
from typing import Protocol

import numpy as np

from bayestab.models.censored import Stratum
from bayestab.models.densities.kernels import report_likelihoods
from bayestab.models.densities.likelihoods import Ignorable, Likelihood, likelihood_of
from bayestab.models.densities.structures import (
    Dirichlet,
    LogLinear,
    Marginal,
    MarginalForward,
    Misclassified,
    Structure,
)
from bayestab.models.marginal import MarginalModel
from bayestab.tables.arrays import FloatArray


class Density(Protocol):
    """An unnormalised log density of unconstrained coordinates."""

    start: FloatArray

    def __call__(self, x: FloatArray) -> tuple[float, FloatArray]:
        """The log density and its gradient."""

    def evaluate(self, points: FloatArray) -> tuple[FloatArray, FloatArray]:
        """The log density and eta = log theta + constant, at points of shape (..., coordinate)."""


class Posterior:
    """The coordinates are the mechanism's parameters, and then the structure's."""

    def __init__(self, structure: Structure, likelihood: Likelihood) -> None:
        self.structure, self.likelihood = structure, likelihood
        self.n_mechanism = len(likelihood.start)
        self.start = np.concatenate([likelihood.start, structure.start])

    def __call__(self, x: FloatArray) -> tuple[float, FloatArray]:
        k = self.n_mechanism
        log_prior, eta, pullback = self.structure(x[k:])
        log_likelihood, d_eta, d_z = self.likelihood(eta, x[:k])
        gradient = pullback(d_eta)
        return log_prior + log_likelihood, np.concatenate((d_z, gradient)) if k else gradient

    def evaluate(self, points: FloatArray) -> tuple[FloatArray, FloatArray]:
        k, shape = self.n_mechanism, points.shape[:-1]
        if isinstance(self.structure, Marginal) and isinstance(self.likelihood, Ignorable):
            # Bayes factors evaluate this pair by the ten thousand, so its loop is compiled.
            values, eta = self.structure.at_each(points.reshape(math.prod(shape), points.shape[-1]))
            values += report_likelihoods(eta, *self.likelihood.arrays)
            return values.reshape(shape), eta.reshape(*shape, -1)

        def value(x: FloatArray) -> tuple[float, FloatArray]:
            log_prior, eta, _ = self.structure(x[k:])
            return log_prior + self.likelihood(eta, x[:k])[0], eta

        return _at_each(value, points)


class Gammas:
    """Independent gamma variables, whose logs take the place of eta."""

    def __init__(self, shapes: FloatArray) -> None:
        self.gammas = Dirichlet(shapes, 0)
        self.start = self.gammas.start

    def __call__(self, x: FloatArray) -> tuple[float, FloatArray]:
        value, _, pullback = self.gammas(x)
        return value, pullback(np.zeros(len(x)))

    def evaluate(self, points: FloatArray) -> tuple[FloatArray, FloatArray]:
        return _at_each(lambda x: self.gammas(x)[:2], points)


def _at_each(
    function: Callable[[FloatArray], tuple[float, FloatArray]], points: FloatArray
) -> tuple[FloatArray, FloatArray]:
    shape = points.shape[:-1]
    flat = np.ascontiguousarray(points).reshape(math.prod(shape), points.shape[-1])
    values, etas = zip(*map(function, flat), strict=True)
    return np.reshape(values, shape), np.reshape(etas, (*shape, -1))


def censored_posterior(stratum: Stratum) -> Posterior:
    model, table = stratum.model, stratum.data
    structure: Structure
    if model.structure is None:
        known = (stratum.theta_table if stratum.recording else table).reports
        evenly = known.by_cell((known.counts / known.sizes)[known.owners])
        structure = Dirichlet(stratum.cell_counts, table.n, evenly)
    else:
        structure = LogLinear(stratum.log_linear_root)
    if stratum.recording:
        structure = Misclassified(structure, stratum.recording)
    return Posterior(structure, likelihood_of([table], model.mechanism, model.prior))


def marginal_posterior(model: MarginalModel, basis: FloatArray) -> Posterior:
    """The posterior of standard normal coordinates that `basis` maps to the model's x."""
    likelihood = likelihood_of(model.data, model.mechanism, model.prior)
    structure = Marginal(model.space, basis)
    if model.table.structural_zeros:  # equal margins may be impossible, so start at a real table
        counts = np.concatenate([table.reports.certain_counts for table in model.data])
        structure.start_at(np.linalg.pinv(basis) @ model.space.x(np.log(counts + 0.5)))
    return Posterior(structure, likelihood)


def forward_posterior(model: MarginalModel, basis: FloatArray) -> Posterior | None:
    """The same posterior in ordinary log-linear coordinates, if it is unrestricted."""
    if len(model.data) > 1 or basis.shape[1] < len(basis):
        return None
    likelihood = likelihood_of(model.data, model.mechanism, model.prior)
    return Posterior(MarginalForward(model.parameters, basis), likelihood)
