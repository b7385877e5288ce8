"""Sampling a marginal model within one subspace."""

from collections.abc import Callable
from contextlib import suppress
from functools import cached_property
from typing import TYPE_CHECKING, cast

import numpy as np

from bayestab.inference.exact.draws import normalise
from bayestab.inference.informative.posterior import sample_informative
from bayestab.inference.result import UnreliableResult
from bayestab.inference.sampling.draws import Draws, Run, in_threads, one_blas_thread
from bayestab.inference.sampling.gaussian import Gaussian, laplace
from bayestab.inference.sampling.importance import Importance, sample_independently
from bayestab.models.densities.posterior import (
    Density,
    Posterior,
    forward_posterior,
    marginal_posterior,
)
from bayestab.models.densities.structures import Bent, MarginalForward
from bayestab.models.marginal import MarginalModel
from bayestab.tables.arrays import FloatArray
from bayestab.tables.errors import position

if TYPE_CHECKING:
    from bayestab.inference.sampling.nuts import Nuts

GOOD_EFFICIENCY = 0.4
FEW = 40
"""Up to this many parameters, whitening costs next to nothing."""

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

    def log_density(self, x: FloatArray) -> FloatArray:
        """At points of shape (chain, draw, coordinate), with the chains shared among the cores."""
        if not self.density.is_compiled:
            return self.density.evaluate(x)[0]
        return np.array(in_threads(lambda chain: self.density.evaluate(chain)[0], list(x)))

    def read(self, x: FloatArray) -> Reading:
        log_density, log_theta = self.density.evaluate(x)
        return np.exp(log_theta), {"x": x, "log_density": log_density}

    @property
    def is_nearly_normal(self) -> bool:
        """A mechanism bends the posterior into a ridge, and structural zeros give it an edge."""
        curved = self.model.models_reports or self.model.table.structural_zeros
        return isinstance(self.density, Posterior) and not curved

    @cached_property
    def _nuts(self) -> "Nuts":
        from bayestab.inference.sampling.nuts import LADDER, NEARLY_NORMAL, Nuts

        ladder = (NEARLY_NORMAL, *LADDER) if self.is_nearly_normal else LADDER
        return Nuts(self.density, self.model.table, self.read, self.guide, ladder)

    def sample(self, run: Run) -> Draws:
        return self._nuts.sample(run)

    def with_proposal[T](
        self, rng: np.random.Generator, use: Callable[[Importance, "Sampler"], T]
    ) -> T:
        """Use an importance sampler, and the sampler whose coordinates it draws."""
        return use(Importance(self.density, rng, self.guide), self)

    @property
    def log_units(self) -> float:
        """What turns the log integral of the density into that of the posterior it stands for."""
        return 0.0


class ForwardSampler(Sampler):
    """An unrestricted posterior in log Poisson means. Its extra "x" is in terms of `basis`."""

    def __init__(self, model: MarginalModel, basis: FloatArray) -> None:
        posterior = forward_posterior(model, basis)
        super().__init__(model, posterior)
        self.structure, self.k = cast(Bent, posterior.structure), posterior.n_mechanism
        self.from_x = np.linalg.inv(basis).T

    def read(self, x: FloatArray) -> Reading:
        k, (size, _) = self.k, self.from_x.shape
        theta, own = np.empty((*x.shape[:-1], size + 1)), np.empty((*x.shape[:-1], k + size))
        for chain, points in enumerate(x):
            eta = self.structure.straighten(points[:, k:])
            theta[chain], own[chain, :, :k] = self.theta(eta), points[:, :k]
            own[chain, :, k:] = self.model.space.x(eta) @ self.from_x
        return theta, {"x": own}

    @cached_property
    def log_units(self) -> float:
        forward = cast(MarginalForward, self.structure.inner)
        return forward.log_units(self.from_x.T @ self.model.parameters.whitener)

    @cached_property
    def _nuts(self) -> "Nuts":
        from bayestab.inference.sampling import nuts

        first: tuple[nuts.Care, ...] = ()
        if self.is_nearly_normal:
            independent = len(self.from_x) > FEW and not self.model.table.n_incomplete
            first = (nuts.NEARLY_INDEPENDENT if independent else nuts.NEARLY_NORMAL,)
        return nuts.Nuts(self.density, self.model.table, self.read, None, (*first, nuts.LADDER[0]))


class SubspaceSampler(Sampler):
    """The posterior of standard normal coordinates that `basis` maps to the model's x.

    Where it is unrestricted, log Poisson means are tried first. They are the quicker
    coordinates, and the marginal ones are the more robust.
    """

    def __init__(self, model: MarginalModel, basis: FloatArray) -> None:
        self.posterior = marginal_posterior(model, basis)
        super().__init__(model, self.posterior)
        self.basis = basis

    @cached_property
    def _forward(self) -> ForwardSampler | None:
        unrestricted = len(self.model.data) == 1 and 0 < len(self.basis) == len(self.basis.T)
        return ForwardSampler(self.model, self.basis) if unrestricted else None

    def sample(self, run: Run) -> Draws:
        try:
            if self._forward:
                return self._forward.sample(run)
        except UnreliableResult:
            self._forward = None
        return super().sample(run)

    def with_proposal[T](
        self, rng: np.random.Generator, use: Callable[[Importance, Sampler], T]
    ) -> T:
        if self.is_nearly_normal and not self.model.table.n_incomplete and self._forward:
            with suppress(UnreliableResult):
                proposal = Importance(self._forward.density, rng, self._forward.guide)
                proposal.require_efficiency(GOOD_EFFICIENCY)
                return use(proposal, self._forward)
        return super().with_proposal(rng, use)

    def importance(self, run: Run) -> Draws:
        if self.model.is_informative:
            return sample_informative(self.model, self.basis, run)

        def draw(proposal: Importance, sampler: Sampler) -> Draws:
            proposal.require_efficiency(0.02)
            return sample_independently(proposal.propose, sampler.read, self.model.table, run)

        return self.with_proposal(run.rng, draw)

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


@one_blas_thread()
def sample_marginal(model: MarginalModel, method: str | None, run: Run) -> Draws:
    return SubspaceSampler(model, model.basis).by_method(resolve_method(model, method), run)
