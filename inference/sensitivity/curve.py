"""A Bayes factor over many variances, from few sets of draws.

The variance enters the posterior only through a normal density. Draws made at one variance, the
anchor, therefore serve a narrower one when weighted by the ratio of the two normals, which is
bounded. Each anchor serves the variances below it until the weights fail, and the first that it
cannot serve becomes the next anchor.
"""

import math
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache

import numpy as np
from arviz_stats.base import array_stats

from bayestab.inference.evidence.calibration import with_variance
from bayestab.inference.evidence.comparison import LOG_SQRT_TAU, Comparison
from bayestab.inference.regions.posterior import COMMON, weigh_region
from bayestab.inference.regions.prior import log_prior_probability
from bayestab.inference.result import UnreliableResult
from bayestab.inference.sampling.draws import Draws, Run
from bayestab.inference.sampling.importance import (
    MAX_PARETO_K,
    PILOT,
    SAFE_PARETO_K,
    Importance,
    LogEstimate,
    log_mean,
    unsuited,
)
from bayestab.inference.sampling.marginal import SubspaceSampler
from bayestab.inference.sensitivity.results import CurvePoint
from bayestab.models.marginal import MarginalModel
from bayestab.models.matched.hypotheses import Hypothesis
from bayestab.models.matched.regions import Region
from bayestab.tables.arrays import FloatArray

MAX_POOL = 40_000
CHAIN_DRAWS = 2500
MISSING = LogEstimate(math.nan, math.inf)


@dataclass(frozen=True, eq=False)
class Pool:
    """Weighted draws, and their squared length in the `size` standard normals being rescaled."""

    log_weights: FloatArray
    squares: FloatArray
    size: int

    @classmethod
    def of(cls, x: FloatArray, log_weights: FloatArray, size: int) -> "Pool":
        """The rescaled coordinates are the last of x."""
        return cls(log_weights, np.sum(x[..., x.shape[-1] - size :] ** 2, axis=-1), size)

    def at(self, factor: float) -> FloatArray:
        """The log weights when the variance is multiplied by this factor."""
        return (
            self.log_weights - (self.size * math.log(factor) + self.squares * (1 / factor - 1)) / 2
        )

    def log_mass(self, factor: float) -> LogEstimate:
        return log_mean(self.at(factor))


@dataclass(frozen=True, eq=False)
class Anchor:
    """The log Bayes factor at one variance, and at any multiple of it by reweighting."""

    log: LogEstimate
    method: str
    scaled: Callable[[float], LogEstimate] = lambda _: MISSING


@dataclass(frozen=True, eq=False)
class Curve:
    """One rule's Bayes factors, each to within `mcse` where the draws allow."""

    model: MarginalModel
    hypothesis: Hypothesis | Region
    rule: str
    method: str
    mcse: float

    def trace(self, variances: Sequence[float], seed: Sequence[int]) -> list[CurvePoint]:
        """The points at these variances, in rising order."""
        rng, waiting, points = np.random.default_rng(seed), sorted(variances), []
        while waiting:
            widest = waiting.pop()
            try:
                anchor = self._anchor(widest, rng)
            except UnreliableResult as failure:
                points.append(CurvePoint(self.rule, widest, failure=str(failure)))
                continue
            points.append(self._point(widest, anchor.log, anchor.method))
            allowed = max(self.mcse, 1.2 * anchor.log.mcse)
            with suppress(UnreliableResult):
                while waiting and (log := anchor.scaled(waiting[-1] / widest)).mcse <= allowed:
                    if (log.pareto_k or 0) > max(SAFE_PARETO_K, anchor.log.pareto_k or 0):
                        break
                    points.append(self._point(waiting.pop(), log, "reweighted"))
        return points[::-1]

    def _point(self, variance: float, log: LogEstimate, method: str) -> CurvePoint:
        return CurvePoint(self.rule, variance, float(log.value), log.mcse, method, log.pareto_k)

    def _anchor(self, variance: float, rng: np.random.Generator) -> Anchor:
        if isinstance(self.hypothesis, Region):
            return self._of_region(replace(self.model, variance=variance), self.hypothesis, rng)
        comparison = with_variance(Comparison(self.model, self.hypothesis), self.rule, variance)
        # With structural zeros the prior's own constant moves with the variance. Under informative
        # censoring a refit costs far less than the null model's draws.
        exact = self.model.is_informative and self.method != "nuts"
        if self.model.table.structural_zeros or (exact and self.rule == "common"):
            evidence = comparison.log_bf01(self.method, self.mcse, rng)
            return Anchor(evidence.log, evidence.method)
        if self.method != "nuts" and not self.model.is_informative:
            with suppress(UnreliableResult):
                return self._by_proposals(comparison, rng)
        return self._by_chains(comparison, rng)

    def _sizes(self, comparison: Comparison) -> tuple[int, int]:
        """How many coordinates the rule rescales, under the hypothesis and in the wider model."""
        shared = comparison.bases[0].shape[1] if self.rule == "common" else 0
        return shared, shared + comparison.n_constraints

    def _by_proposals(self, comparison: Comparison, rng: np.random.Generator) -> Anchor:
        """Both evidences by importance sampling, whose proposals serve the other variances too."""
        null, full = (
            _proposals(sampler, size, self.mcse / 2, rng)
            for sampler, size in zip(
                (comparison.null, comparison.full), self._sizes(comparison), strict=True
            )
        )
        constant = LogEstimate(comparison.n_constraints * LOG_SQRT_TAU, 0.0)

        def scaled(factor: float) -> LogEstimate:
            return constant + null.log_mass(factor) - full.log_mass(factor)

        return Anchor(scaled(1.0), "importance", scaled)

    def _by_chains(self, comparison: Comparison, rng: np.random.Generator) -> Anchor:
        """Each evidence changes by the posterior mean of the ratio of the priors."""
        evidence = comparison.log_bf01(self.method, 0.7 * self.mcse, rng)
        n_null, n_full = self._sizes(comparison)
        method = evidence.method if self.model.is_informative else self.method

        @cache
        def pool(sampler: SubspaceSampler, size: int) -> Pool:
            return _posterior(sampler, sampler.by_method(method, Run(rng, CHAIN_DRAWS)), size)

        def scaled(factor: float) -> LogEstimate:
            log = evidence.log - pool(comparison.full, n_full).log_mass(factor)
            if n_null and log.mcse <= self.mcse:  # else sampling the null would be in vain
                return log + pool(comparison.null, n_null).log_mass(factor)
            return MISSING if n_null else log

        return Anchor(evidence.log, evidence.method, scaled)

    def _of_region(self, model: MarginalModel, region: Region, rng: np.random.Generator) -> Anchor:
        """A region that holds many of the draws is weighed by their weighted share."""
        evidence, _, posterior = weigh_region(model, region, self.method, self.mcse, rng)
        if posterior.value < COMMON:
            return Anchor(evidence.log, evidence.method)

        @cache
        def sampled() -> tuple[Pool, FloatArray]:
            sampler = SubspaceSampler(model, model.basis)
            draws = sampler.by_method(self.method, Run(rng, CHAIN_DRAWS))
            inside = region.contains(model.space, model.space.margins(draws.theta))
            return _posterior(sampler, draws, model.basis.shape[1]), inside.astype(float)

        def scaled(factor: float) -> LogEstimate:
            pool, inside = sampled()
            after = _log_share(pool.at(factor), inside)
            return after - log_prior_probability(model.scaled(factor), region, self.mcse / 3, rng)

        return Anchor(evidence.log, evidence.method, scaled)


def _proposals(sampler: SubspaceSampler, size: int, mcse: float, rng: np.random.Generator) -> Pool:
    if not len(sampler.density.start):
        raise unsuited("the hypothesis leaves nothing to sample")
    proposal = Importance(sampler.density, rng, sampler.guide)
    proposal.require_efficiency(0.05)
    needed = 1.3 * (1 / proposal.efficiency - 1) / mcse**2
    pool = Pool.of(*proposal.propose(int(np.clip(needed, PILOT, MAX_POOL))), size)
    found = pool.log_mass(1.0)
    if (found.pareto_k or 0) > MAX_PARETO_K or found.mcse > 1.3 * mcse:
        raise unsuited("it needs more draws than a curve keeps")
    return pool


def _posterior(sampler: SubspaceSampler, draws: Draws, size: int) -> Pool:
    x = draws.extras.get("x")
    if x is None:
        x = sampler.model.space.x(np.log(draws.theta)) @ np.linalg.pinv(sampler.basis).T
    return Pool.of(x, np.zeros(x.shape[:2]), size)


def _log_share(log_weights: FloatArray, inside: FloatArray) -> LogEstimate:
    """The log of the weighted share of (chain, draw) values that are 1, by the delta method."""
    total = log_mean(log_weights)
    if total.mcse > 0.02:  # the effective draws are too few to show a rare outside
        return MISSING
    weights = np.exp(log_weights - log_weights.max())
    share = float(np.average(inside, weights=weights))
    if share < COMMON:
        return MISSING
    influence = weights / weights.mean() * (inside / share - 1)
    error = float(array_stats.mcse(influence)) if np.ptp(inside) else 0.0
    return LogEstimate(math.log(share), max(error, 1 / inside.size, total.mcse**2), total.pareto_k)
