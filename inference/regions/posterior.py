"""The prior and posterior probability of a region. Their ratio is its Bayes factor."""

import math
from dataclasses import replace

import numpy as np
from arviz_stats.base import array_stats

from bayestab.inference.evidence.comparison import Evidence, integral_ratio
from bayestab.inference.evidence.results import Probability
from bayestab.inference.regions.prior import log_prior_probability
from bayestab.inference.result import UnreliableResult
from bayestab.inference.sampling.draws import Run
from bayestab.inference.sampling.importance import MAX_DRAWS, LogEstimate
from bayestab.inference.sampling.marginal import Sampler, SubspaceSampler
from bayestab.models.densities.charted import Charted
from bayestab.models.marginal import MarginalModel
from bayestab.models.matched.regions import Region
from bayestab.tables.arrays import BoolArray

COMMON = 0.2
MIN_HITS = 30


def _share(inside: BoolArray) -> LogEstimate:
    """The log of the share of (chain, draw) values that are true."""
    hits, n = int(inside.sum()), inside.size
    size = array_stats.ess(inside.astype(float), method="mean") if 0 < hits < n else n
    if hits * min(size / n, 1) < MIN_HITS:
        return LogEstimate(-np.inf, np.inf)
    return LogEstimate(math.log(hits / n), math.sqrt(max(n - hits, 1) / hits / size))


def log_posterior_probability(
    model: MarginalModel, region: Region, method: str, mcse: float, rng: np.random.Generator
) -> Evidence:
    """By counting draws, or for a rare region by the ratio of its integral to the whole."""
    space = model.space
    last = space.margin_coordinates
    margins_last = np.eye(space.size)[:, [*np.setdiff1d(np.arange(space.size), last), *last]]
    whole = SubspaceSampler(model, margins_last if model.hypothesis is None else model.basis)
    draws = whole.by_method(method, Run(rng))
    estimate = _share(region.contains(space, space.margins(draws.theta)))
    # With fewer units than levels a region can have several modes, and a chart would find one.
    peaked = all(table.n - table.n_incomplete >= len(space.levels) for table in model.data)
    if estimate.value >= math.log(COMMON) or not (model.is_unrestricted and peaked):
        if estimate.mcse > mcse:
            more = min(1300 * (estimate.mcse / mcse) ** 2, 40_000, 2_000_000 / space.size)
            draws = whole.by_method(draws.method, Run(rng, max(int(more), 1000)))
            estimate = _share(region.contains(space, space.margins(draws.theta)))
        if not np.isfinite(estimate.mcse):
            raise UnreliableResult(
                f"Too few draws show {region} for its probability to be estimated. A rare region "
                "needs as many complete units as levels, no structural zeros and no --against."
            )
        return Evidence(estimate, draws.method, "share of draws", draws)
    within = Sampler(model, Charted(whole.density, space, region))
    return integral_ratio(within, whole, method, mcse, rng, MAX_DRAWS)


def weigh_region(
    model: MarginalModel, region: Region, method: str, mcse: float, rng: np.random.Generator
) -> tuple[Evidence, Probability, Probability]:
    """The log Bayes factor, and the prior and the posterior probability."""
    before = log_prior_probability(model, region, 0.4 * mcse, rng)
    after = log_posterior_probability(model, region, method, 0.85 * mcse, rng)
    return (
        replace(after, log=after.log - before),
        Probability(before.value, before.mcse),
        Probability(min(after.log.value, 0), after.log.mcse),
    )
