"""A hypothesis against a wider model under one fixed prior, and its log Bayes factor."""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from bayestab.inference.informative import evidence as informative
from bayestab.inference.result import UnreliableResult
from bayestab.inference.sampling.draws import Draws
from bayestab.inference.sampling.importance import (
    LEAST_EFFICIENCY,
    MAX_DRAWS,
    Importance,
    LogEstimate,
    in_batches,
    refine,
)
from bayestab.inference.sampling.marginal import Sampler, SubspaceSampler
from bayestab.models.densities.structures import Marginal
from bayestab.models.marginal import MarginalModel
from bayestab.models.matched.hypotheses import Hypothesis
from bayestab.tables.arrays import FloatArray
from bayestab.tables.errors import InputError, positive

LOG_SQRT_TAU = 0.5 * math.log(math.tau)


@dataclass(frozen=True, eq=False)
class Evidence:
    """A log ratio, and how it was found."""

    log: LogEstimate
    method: str
    estimator: str
    draws: Draws | None = None
    """The wider model's NUTS draws, if it was sampled."""


def default_mcse(model: MarginalModel, mcse: float | None) -> float:
    if mcse is None:
        return 0.01 if model.table.support.size <= 100 else 0.05
    return positive(mcse, "The Monte Carlo error to reach")


def _by_importance(
    null: Sampler, full: Sampler, mcse: float, rng: np.random.Generator, most: int
) -> LogEstimate:
    """The two integrals share the error in the way that takes the fewest draws."""
    narrow = Importance(null.density, rng, null.guide)

    def spread(proposal: Importance) -> float:
        return math.sqrt(1.05 / max(proposal.efficiency, LEAST_EFFICIENCY) - 1)

    def weigh(wide: Importance, sampler: Sampler) -> tuple[LogEstimate, float]:
        share = spread(wide) / (spread(wide) + spread(narrow))
        units = LogEstimate(sampler.log_units, 0.0)
        return wide.log_mass(mcse * math.sqrt(share), most) + units, share

    narrow.require_efficiency(LEAST_EFFICIENCY)  # before any draws are spent on the other
    wide, share = full.with_proposal(rng, weigh)
    return narrow.log_mass(mcse * math.sqrt(1 - share), most) - wide


def integral_ratio(
    null: Sampler, full: Sampler, method: str, mcse: float, rng: np.random.Generator, most: int
) -> Evidence:
    """The log ratio of the integrals of two densities."""
    if method != "nuts":
        try:
            log = _by_importance(null, full, mcse, rng, most)
            return Evidence(log, "importance", "ratio of evidences")
        except UnreliableResult:
            if method == "importance":
                raise
    from bayestab.inference.evidence.bridge import log_mass_ratio  # nutpie is slow to import

    estimate, estimator, draws = log_mass_ratio(null, full, mcse, rng)
    return Evidence(estimate, "nuts", estimator, draws)


@dataclass(frozen=True, eq=False)
class Comparison:
    """The hypothesis omega = 0 within a model, whose prior on omega may be rescaled."""

    model: MarginalModel
    hypothesis: Hypothesis
    contrast_variance: float | None = None
    """The prior variance of omega, where it differs from the model's one common variance."""

    @cached_property
    def bases(self) -> tuple[FloatArray, FloatArray]:
        """Map standard normals to x under the hypothesis, and under the wider model."""
        psi, omega = self.model.split_nested(self.hypothesis)
        if self.contrast_variance is not None:
            if self.model.common_variance is None:
                raise InputError("A contrast variance needs one common variance for the rest.")
            variance = positive(self.contrast_variance, "The contrast variance")
            omega = omega * math.sqrt(variance / self.model.common_variance)
        return psi, np.hstack([psi, omega])

    @property
    def n_constraints(self) -> int:
        return int(self.bases[1].shape[1] - self.bases[0].shape[1])

    @cached_property
    def null(self) -> SubspaceSampler:
        return SubspaceSampler(self.model, self.bases[0])

    @cached_property
    def full(self) -> SubspaceSampler:
        return SubspaceSampler(self.model, self.bases[1])

    def scaled(self, factor: float) -> "Comparison":
        """With the contrast variance multiplied, or else every variance."""
        if self.contrast_variance is not None:
            return replace(self, contrast_variance=self.contrast_variance * factor)
        return replace(self, model=self.model.scaled(factor))

    def log_bf01(
        self, method: str, mcse: float, rng: np.random.Generator, most: int = MAX_DRAWS
    ) -> Evidence:
        """The log Bayes factor, to within `mcse` if `most` importance draws, or NUTS, can."""
        truncation = LogEstimate(0.0, 0.0)
        if self.model.table.structural_zeros:
            _ = self.null  # refuses a hypothesis that the zeros rule out
            narrow, wide = (log_possible(self.model, b, mcse / 2.5, rng) for b in self.bases)
            truncation = wide - narrow
            mcse = math.sqrt(max(mcse**2 - truncation.mcse**2, mcse**2 / 4))
        evidence = self._untruncated(method, mcse, rng, most)
        return replace(evidence, log=evidence.log + truncation)

    def _untruncated(
        self, method: str, mcse: float, rng: np.random.Generator, most: int
    ) -> Evidence:
        if self.model.is_informative and method != "nuts":
            log = informative.log_bf01(self.model, self.bases, mcse, rng, most / MAX_DRAWS)
            return Evidence(log, "importance", "sequential Monte Carlo")
        evidence = integral_ratio(self.null, self.full, method, mcse, rng, most)
        # The densities leave out the normal constant, so divide by omega's prior density at 0.
        prior_at_zero = LogEstimate(-self.n_constraints * LOG_SQRT_TAU, 0.0)
        return replace(evidence, log=evidence.log - prior_at_zero)


def log_possible(
    model: MarginalModel, basis: FloatArray, mcse: float, rng: np.random.Generator
) -> LogEstimate:
    """The log prior probability of margins that the structural zeros allow.

    The prior is cut off there, and this is its normalising constant.
    """
    structure = Marginal.of(model.space, basis)

    def weigh(n: int) -> FloatArray:
        log_priors = structure.at_each(rng.standard_normal((n, len(structure.start))))[0]
        return np.where(np.isfinite(log_priors), 0.0, log_priors)

    try:
        return refine(in_batches(weigh, len(structure.root)), mcse, bounded=True)
    except UnreliableResult:
        raise UnreliableResult(
            "The structural zeros rule out almost all the margins that the prior allows, so its "
            "normalising constant cannot be estimated."
        ) from None
