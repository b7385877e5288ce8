"""A structure and a likelihood, joined into the density that every sampler takes."""

from typing import Protocol

import numpy as np

from bayestab.models.censored import Stratum
from bayestab.models.densities.likelihoods import Likelihood, likelihood_of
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
        k, values, etas = self.n_mechanism, [], []
        for x in np.ascontiguousarray(points).reshape(np.prod(points.shape[:-1]), -1):
            log_prior, eta, _ = self.structure(x[k:])
            values.append(log_prior + self.likelihood(eta, x[:k])[0])
            etas.append(eta)
        return np.reshape(values, points.shape[:-1]), np.reshape(etas, (*points.shape[:-1], -1))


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
    return Posterior(Marginal(model.space, basis), likelihood)


def forward_posterior(model: MarginalModel, basis: FloatArray) -> Posterior | None:
    """The same posterior in ordinary log-linear coordinates, if it is unrestricted."""
    if len(model.data) > 1 or basis.shape[1] < len(basis):
        return None
    likelihood = likelihood_of(model.data, model.mechanism, model.prior)
    return Posterior(MarginalForward(model.parameters, basis), likelihood)
