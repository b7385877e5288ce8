"""The prior and posterior probability of a region. Their ratio is its Bayes factor."""

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np
import scipy
from arviz_stats.base import array_stats

from bayestab.inference.evidence.comparison import LOG_SQRT_TAU, Evidence, integral_ratio
from bayestab.inference.evidence.results import Probability
from bayestab.inference.result import UnreliableResult
from bayestab.inference.sampling.draws import MAX_VALUES, Run
from bayestab.inference.sampling.importance import MAX_DRAWS, Importance, LogEstimate
from bayestab.inference.sampling.marginal import Sampler, SubspaceSampler
from bayestab.models.densities.charted import Charted
from bayestab.models.densities.posterior import StandardNormal
from bayestab.models.densities.structures import Marginal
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


def _count(draw: Callable[[int], BoolArray], mcse: float, most: int, least: float) -> LogEstimate:
    """Count draws in the region, taking more if at least this share of them lies in it."""
    estimate = _share(draw(1000))
    if estimate.mcse <= mcse or math.exp(estimate.value) < least:
        return estimate
    return _share(draw(int(min(1300 * (estimate.mcse / mcse) ** 2, most))))


def _too_rare(region: Region) -> UnreliableResult:
    return UnreliableResult(
        f"Too few draws show {region} for its probability to be estimated. Rare regions need an "
        "otherwise unrestricted model with no structural zeros."
    )


def _can_chart(model: MarginalModel) -> bool:
    return model.hypothesis is None and not model.table.structural_zeros


def log_prior_probability(
    model: MarginalModel, region: Region, mcse: float, rng: np.random.Generator
) -> LogEstimate:
    space = model.space
    root = space.root[space.margin_rows.ravel()] @ model.basis
    structure = Marginal(space, model.basis)

    def draw(n: int) -> BoolArray:
        if model.table.structural_zeros:
            x = rng.standard_normal((4 * n, root.shape[1]))
            effects = x[[np.isfinite(structure(row)[0]) for row in x]] @ root.T
        else:
            effects = rng.multivariate_normal(np.zeros(len(root)), root @ root.T, 4 * n)
        margins = scipy.special.softmax(effects.reshape(-1, *space.margin_rows.shape), axis=-1)
        return region.contains(space, margins)[None]

    most = MAX_VALUES // 100 // (root.shape[1] if model.table.structural_zeros else len(root))
    estimate = _count(draw, mcse, most, 0.02 * _can_chart(model))
    if estimate.mcse > 1.5 * mcse and _can_chart(model):
        size = len(space.margin_coordinates)
        charted = Charted(StandardNormal(size), space, region)
        try:
            mass = Importance(charted, rng).log_mass(mcse) - LogEstimate(size * LOG_SQRT_TAU, 0)
            estimate = min(estimate, mass, key=lambda candidate: candidate.mcse)
        except UnreliableResult:
            if not np.isfinite(estimate.mcse):
                raise
    if not np.isfinite(estimate.mcse):
        raise _too_rare(region)
    return estimate


def log_posterior_probability(
    model: MarginalModel, region: Region, method: str, mcse: float, rng: np.random.Generator
) -> Evidence:
    """By counting draws, or for a rare region by the ratio of its integral to the whole."""
    space = model.space
    last = space.margin_coordinates
    margins_last = np.eye(space.size)[:, [*np.setdiff1d(np.arange(space.size), last), *last]]
    whole = SubspaceSampler(model, margins_last if model.hypothesis is None else model.basis)
    used = []

    def draw(n: int) -> BoolArray:
        draws = whole.by_method(method, Run(rng, n))
        used.append(draws.method)
        return region.contains(space, space.margins(draws.theta))

    most = min(40_000, 2_000_000 // space.size)
    estimate = _count(draw, mcse, most, COMMON * _can_chart(model))
    if estimate.value >= math.log(COMMON) or not _can_chart(model):
        if not np.isfinite(estimate.mcse):
            raise _too_rare(region)
        return Evidence(estimate, used[-1], "share of draws")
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
