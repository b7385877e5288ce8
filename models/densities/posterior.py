"""A structure and a likelihood, joined into the density that every sampler takes."""

import math
from functools import cached_property
from typing import Protocol

import numpy as np

from bayestab.models.censored import Stratum
from bayestab.models.densities import joined
from bayestab.models.densities.joined import Likelihood, Step, Structure
from bayestab.models.densities.likelihoods import Ignorable, likelihood_of
from bayestab.models.densities.structures import (
    Bent,
    Dirichlet,
    LogLinear,
    Marginal,
    MarginalForward,
    Misclassified,
)
from bayestab.models.marginal import MarginalModel
from bayestab.models.matched.parameters import ASSOCIATION
from bayestab.tables.arrays import FloatArray


class Density(Protocol):
    """An unnormalised log density of unconstrained coordinates."""

    start: FloatArray
    is_compiled: bool = False
    """Whether `whitened` runs without the GIL."""

    def __call__(self, x: FloatArray) -> tuple[float, FloatArray]:
        """The log density and its gradient."""

    def evaluate(self, points: FloatArray) -> tuple[FloatArray, FloatArray]:
        """The log density and log theta, at points of shape (..., coordinate)."""

    def whitened(self, centre: FloatArray, root: FloatArray | None) -> Step:
        """The log density at centre + root @ u, and its gradient in u. No root is the identity."""

        def step(u: FloatArray) -> tuple[float, FloatArray]:
            value, gradient = self(centre + (u if root is None else root.dot(u)))
            return value, gradient if root is None else gradient.dot(root)

        return step


class Posterior(Density):
    """The coordinates are the mechanism's parameters, and then the structure's."""

    def __init__(self, structure: Structure, likelihood: Likelihood) -> None:
        self.structure, self.likelihood = structure, likelihood
        self.n_mechanism = len(likelihood.start)
        self.is_compiled = joined.compiles(structure, likelihood)
        self.start = np.concatenate([likelihood.start, structure.start])

    def whitened(self, centre: FloatArray, root: FloatArray | None) -> Step:
        return joined.step(self.structure, self.likelihood, centre, root)

    @cached_property
    def _step(self) -> Step:
        return self.whitened(np.zeros(len(self.start)), None)

    @cached_property
    def _n_cells(self) -> int:
        return len(self.structure.forward(self.structure.start)[1])

    def __call__(self, x: FloatArray) -> tuple[float, FloatArray]:
        return self._step(np.ascontiguousarray(x, float))

    def evaluate(self, points: FloatArray) -> tuple[FloatArray, FloatArray]:
        shape = points.shape[:-1]
        flat = points.reshape(math.prod(shape), points.shape[-1])
        values, log_theta = joined.rows(self.structure, self.likelihood, flat, self._n_cells)
        return values.reshape(shape), log_theta.reshape(*shape, self._n_cells)


def gammas(shapes: FloatArray) -> Posterior:
    """Independent gamma variables, whose shares of their sum take the place of theta."""
    return Posterior(Dirichlet.of(shapes, 0), Ignorable.empty(len(shapes)))


def censored_posterior(stratum: Stratum) -> Posterior:
    model, table = stratum.model, stratum.data
    structure: Structure
    if model.structure is None:
        known = (stratum.theta_table if stratum.recording else table).reports
        structure = Dirichlet.of(stratum.cell_counts, table.n, known.even_counts)
    else:
        structure = LogLinear.of(stratum.log_linear_root)
    if stratum.recording:
        structure = Misclassified(structure, stratum.recording)
    return Posterior(structure, likelihood_of([table], model.mechanism, model.prior))


def filled_posterior(stratum: Stratum) -> Posterior:
    """The same posterior in nearly normal coordinates, under MAR with no nearly empty cell."""
    plain = censored_posterior(stratum)
    return Posterior(Bent.of(plain.structure, np.ones(len(plain.start))), plain.likelihood)


def marginal_posterior(model: MarginalModel, basis: FloatArray) -> Posterior:
    """The posterior of standard normal coordinates that `basis` maps to the model's x."""
    likelihood = likelihood_of(model.data, model.mechanism, model.prior)
    structure = Marginal.of(model.space, basis)
    if model.table.structural_zeros:  # equal margins may be impossible, so start at a real table
        counts = np.concatenate([table.reports.certain_counts for table in model.data])
        guess = np.linalg.pinv(basis) @ model.space.x(np.log(counts + 0.5))
        structure = structure.starting_near(guess)
    return Posterior(structure, likelihood)


def forward_posterior(model: MarginalModel, basis: FloatArray) -> Posterior:
    """The same posterior in log Poisson means, for one stratum and a square `basis`."""
    likelihood = likelihood_of(model.data, model.mechanism, model.prior)
    expected = model.data[0].reports.even_counts + 0.5
    structure = MarginalForward.of(model.parameters, basis, expected)
    strength = expected / (expected + 1 / model.variances[ASSOCIATION])
    return Posterior(Bent.of(structure, strength), likelihood)
