"""Sampling a marginal model within one subspace."""

from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from bayestab.inference.exact.draws import normalise
from bayestab.inference.informative.posterior import sample_informative
from bayestab.inference.result import UnreliableResult
from bayestab.inference.sampling.draws import Draws, Run
from bayestab.inference.sampling.gaussian import Gaussian, laplace
from bayestab.inference.sampling.importance import Importance, sample_independently
from bayestab.models.densities.posterior import Density, forward_posterior, marginal_posterior
from bayestab.models.marginal import MarginalModel
from bayestab.tables.arrays import FloatArray
from bayestab.tables.errors import position

if TYPE_CHECKING:
    from bayestab.inference.sampling.nuts import Nuts

type Reading = tuple[FloatArray, dict[str, FloatArray]]


class Sampler:
    """Draws of a matched table's density. Their extra "x" holds the density's coordinates."""

    def __init__(self, model: MarginalModel, density: Density) -> None:
        self.model, self.density = model, density

    @cached_property
    def guide(self) -> Gaussian:
        return laplace(self.density)

    def theta(self, eta: FloatArray) -> FloatArray:
        cells = self.model.space.cell_slices
        return normalise(eta, np.array([0, *(stratum.stop for stratum in cells)]))

    def read(self, x: FloatArray) -> Reading:
        log_density, eta = self.density.evaluate(x)
        return self.theta(eta), {"x": x, "log_density": log_density}

    @cached_property
    def _nuts(self) -> "Nuts":
        from bayestab.inference.sampling.nuts import Nuts

        return Nuts(self.density, self.model.table, self.read, self.guide)

    def sample(self, run: Run) -> Draws:
        return self._nuts.sample(run)


class SubspaceSampler(Sampler):
    """The posterior of standard normal coordinates that `basis` maps to the model's x."""

    def __init__(self, model: MarginalModel, basis: FloatArray) -> None:
        self.posterior = marginal_posterior(model, basis)
        super().__init__(model, self.posterior)
        self.basis = basis

    @cached_property
    def _forward(self) -> "Nuts | None":
        from bayestab.inference.sampling.nuts import LADDER, Nuts

        if (forward := forward_posterior(self.model, self.basis)) is None:
            return None
        k = forward.n_mechanism

        def read(points: FloatArray) -> Reading:
            eta = np.concatenate([points[..., k:], np.zeros((*points.shape[:-1], 1))], axis=-1)
            own = self.model.space.x(eta) @ np.linalg.inv(self.basis).T
            return self.theta(eta), {"x": np.concatenate([points[..., :k], own], axis=-1)}

        return Nuts(forward, self.model.table, read, ladder=LADDER[:1])

    def sample(self, run: Run) -> Draws:
        """Ordinary log-linear coordinates are quickest. The marginal ones are the more robust."""
        try:
            if self._forward:
                return self._forward.sample(run)
        except UnreliableResult:
            self._forward = None
        return super().sample(run)

    def importance(self, run: Run) -> Draws:
        if self.model.is_informative:
            return sample_informative(self.model, self.basis, run)
        proposal = Importance(self.density, run.rng, self.guide)
        proposal.require_efficiency(0.02)
        return sample_independently(proposal.propose, self.read, self.model.table, run)

    def by_method(self, method: str, run: Run) -> Draws:
        """The method "quickest" is importance sampling, and NUTS where that fails its checks."""
        try:
            if method != "nuts":
                return self.importance(run)
        except UnreliableResult:
            if method == "importance" or self.model.is_informative:  # there NUTS fares worse
                raise
        return self.sample(run)


def resolve_method(model: MarginalModel, method: str | None) -> str:
    """By default NUTS, unless the posterior has a ridge (informative) or an edge (zeros)."""
    if method is None:
        return "quickest" if model.is_informative or model.table.structural_zeros else "nuts"
    position(method, ["nuts", "importance", "quickest"], "matched-table method")
    return method


def sample_marginal(model: MarginalModel, method: str | None, run: Run) -> Draws:
    return SubspaceSampler(model, model.basis).by_method(resolve_method(model, method), run)
