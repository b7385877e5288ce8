"""A Bayes factor over many variances, from few sets of draws.

Draws made at one variance, the anchor, serve narrower ones by importance weighting. Each anchor
serves the variances below it until the weights fail, and the first that it cannot serve becomes
the next anchor.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain

import numpy as np
from arviz_stats.base import array_stats

from bayestab.inference.evidence.calibration import with_variance
from bayestab.inference.evidence.comparison import Comparison
from bayestab.inference.regions.posterior import COMMON, weigh_region
from bayestab.inference.regions.prior import log_prior_probability
from bayestab.inference.result import UnreliableResult
from bayestab.inference.sampling.draws import Draws, Run
from bayestab.inference.sampling.importance import SAFE_PARETO_K, LogEstimate, log_mean
from bayestab.inference.sampling.marginal import SubspaceSampler
from bayestab.inference.sensitivity.results import CurvePoint
from bayestab.models.marginal import MarginalModel
from bayestab.models.matched.hypotheses import Hypothesis
from bayestab.models.matched.regions import Region
from bayestab.tables.arrays import FloatArray

FEW_DRAWS, DRAWS, MANY_DRAWS, REGION_DRAWS = 400, 1000, 4000, 2500
"""In each chain."""
MISSING = LogEstimate(math.nan, math.inf)


@dataclass(frozen=True, eq=False)
class Pool:
    """Posterior draws, made when first needed. Their last `size` coordinates are rescaled."""

    sampler: SubspaceSampler
    size: int
    method: str
    rng: np.random.Generator
    n: int = DRAWS

    @cached_property
    def draws(self) -> Draws:
        return self.sampler.by_method(self.method, Run(self.rng, self.n))

    @cached_property
    def _larger(self) -> "Pool":
        return replace(self, n=MANY_DRAWS)

    @cached_property
    def x(self) -> FloatArray:
        if "x" in self.draws.extras:
            return self.draws.extras["x"]
        x = self.sampler.model.space.x(np.log(self.draws.theta))
        return np.asarray(x @ np.linalg.pinv(self.sampler.basis).T)

    @cached_property
    def _log_density(self) -> FloatArray:
        known = self.draws.extras.get("log_density")
        return self.sampler.log_density(self.x) if known is None else known

    def at(self, factor: float) -> FloatArray:
        """The log ratio of the priors, which is bounded, when the variance shrinks by a factor."""
        own = self.x[..., -self.size :]
        squares: FloatArray = np.vecdot(own, own)
        return -(self.size * math.log(factor) + squares * (1 / factor - 1)) / 2

    def _carried(self, factor: float) -> Iterator[LogEstimate]:
        """From some and then all of the draws, moved as little as the Laplace approximation asks.

        What is not normal about the posterior moves with them, so their weights barely vary.
        """
        scales = np.ones(self.x.shape[-1])
        scales[-self.size :] = math.sqrt(factor)
        target = SubspaceSampler(self.sampler.model, self.sampler.basis * scales)
        old, new = self.sampler.guide, target.guide
        left, _, right = np.linalg.svd(np.linalg.solve(old.root, scales[:, None] * new.root))
        for n in (FEW_DRAWS, None) if self.n == DRAWS else (None,):
            there = target.log_density(new.colour(old.whiten(self.x[:, :n]) @ (left @ right)))
            yield log_mean(there + new.log_det - self._log_density[:, :n] - old.log_det)

    def log_change(self, factor: float, mcse: float) -> LogEstimate:
        """Of the evidence, by the cheapest weights that reach `mcse`, or else the best."""
        if not self.size:
            return LogEstimate(0.0, 0.0)
        best, carried = MISSING, self._carried(factor) if self.sampler.is_nearly_normal else ()
        for found in chain([log_mean(self.at(factor))], carried):
            if (found.pareto_k or 0) <= SAFE_PARETO_K and found.mcse < best.mcse:
                best = found
            if best.mcse <= mcse:
                return best
        within_reach = self.n == DRAWS and 1.5 * mcse < best.mcse < 4 * mcse
        return self._larger.log_change(factor, mcse) if within_reach else best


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

    @property
    def shares_draws(self) -> bool:
        """With structural zeros the prior's own constant moves with the variance.

        Under informative censoring a refit costs far less than the null model's draws.
        """
        if isinstance(self.hypothesis, Region):
            return True
        in_stages = self.model.is_informative and self.method != "nuts"
        return not (self.model.table.structural_zeros or (in_stages and self.rule == "common"))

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
            allowed = _allowed(anchor.log, self.mcse)
            with suppress(UnreliableResult):
                while waiting and (log := anchor.scaled(waiting[-1] / widest)).mcse <= allowed:
                    points.append(self._point(waiting.pop(), log, "reweighted"))
        return points[::-1]

    def _point(self, variance: float, log: LogEstimate, method: str) -> CurvePoint:
        return CurvePoint(self.rule, variance, float(log.value), log.mcse, method, log.pareto_k)

    def _anchor(self, variance: float, rng: np.random.Generator) -> Anchor:
        if isinstance(self.hypothesis, Region):
            return self._of_region(replace(self.model, variance=variance), self.hypothesis, rng)
        comparison = with_variance(Comparison(self.model, self.hypothesis), self.rule, variance)
        if not self.shares_draws:
            evidence = comparison.log_bf01(self.method, self.mcse, rng)
            return Anchor(evidence.log, evidence.method)
        evidence = comparison.log_bf01(self.method, 0.7 * self.mcse, rng)
        method = "nuts" if evidence.method == "nuts" else self.method
        shared = comparison.bases[0].shape[1] if self.rule == "common" else 0
        null = Pool(comparison.null, shared, method, rng)
        full = Pool(comparison.full, shared + comparison.n_constraints, method, rng)

        def scaled(factor: float) -> LogEstimate:
            log = evidence.log - full.log_change(factor, self.mcse / 3)
            if log.mcse > _allowed(evidence.log, self.mcse):  # sampling the null would be in vain
                return MISSING
            return log + null.log_change(factor, self.mcse / 3)

        return Anchor(evidence.log, evidence.method, scaled)

    def _of_region(self, model: MarginalModel, region: Region, rng: np.random.Generator) -> Anchor:
        """A region that holds many of the draws is weighed by their weighted share."""
        evidence, _, posterior = weigh_region(model, region, self.method, self.mcse, rng)
        if posterior.value < COMMON:
            return Anchor(evidence.log, evidence.method)
        sampler = SubspaceSampler(model, model.basis)
        pool = Pool(sampler, model.basis.shape[1], self.method, rng, REGION_DRAWS)

        def scaled(factor: float) -> LogEstimate:
            inside = region.contains(model.space, model.space.margins(pool.draws.theta))
            if (after := _log_share(pool.at(factor), inside.astype(float))) is MISSING:
                return after
            return after - log_prior_probability(model.scaled(factor), region, self.mcse / 3, rng)

        return Anchor(evidence.log, evidence.method, scaled)


def _allowed(anchor: LogEstimate, mcse: float) -> float:
    """Where an anchor misses the aim, a refit would miss it too."""
    return max(mcse, 1.2 * anchor.mcse)


def _log_share(log_weights: FloatArray, inside: FloatArray) -> LogEstimate:
    """The log of the weighted share of (chain, draw) values that are 1, by the delta method."""
    total = log_mean(log_weights)
    # Past this error, the effective draws are too few to show a rare outside.
    if total.mcse > 0.02 or (total.pareto_k or 0) > SAFE_PARETO_K:
        return MISSING
    weights = np.exp(log_weights - log_weights.max())
    share = float(np.average(inside, weights=weights))
    if share < COMMON:
        return MISSING
    influence = weights / weights.mean() * (inside / share - 1)
    error = float(array_stats.mcse(influence)) if np.ptp(inside) else 0.0
    return LogEstimate(math.log(share), max(error, 1 / inside.size, total.mcse**2), total.pareto_k)
