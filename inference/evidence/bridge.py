"""The ratio of two normalising constants, from NUTS draws.

The `full` density has coordinates (psi, omega), and the `null` one has psi alone. The ratio of
their integrals is the posterior density of omega at 0, which Savage and Dickey turn into a Bayes
factor. The same code compares any two densities whose leading coordinates are alike.
"""

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from arviz_stats.base import array_stats

from bayestab.inference.result import UnreliableResult
from bayestab.inference.sampling.draws import Draws, Run
from bayestab.inference.sampling.gaussian import Gaussian
from bayestab.inference.sampling.importance import SAFE_PARETO_K, LogEstimate, log_mean
from bayestab.inference.sampling.marginal import Sampler
from bayestab.tables.arrays import FloatArray

MAX_MCSE = 0.3
HALVES = (slice(0, 2), slice(2, 4))


class _Sample:
    """Four chains of one density, with a Gaussian for each half that the other half chose."""

    def __init__(self, sampler: Sampler, draws: int, rng: np.random.Generator) -> None:
        self.sampler = sampler
        self.draws = sampler.sample(Run(rng, draws))
        self.x = self.draws.extras["x"]
        known = self.draws.extras.get("log_density")
        self.log_density = sampler.log_density(self.x) if known is None else known
        size = self.x.shape[-1]
        self.guides = [
            sampler.guide.refit(self.x[half].reshape(2 * draws, size)) for half in HALVES[::-1]
        ]

    @property
    def affordable(self) -> int:
        """The draws per chain that about a minute of gradients, and the memory, allow."""
        size, steps = self.x.shape[-1], np.mean(self.draws.stats.get("n_steps", 1))
        return int(min(8e6 / (steps * (20 + size**2 / 1000)), 4e6 / max(size, 40)))


def _log_normal(u: FloatArray) -> FloatArray:
    return np.asarray(-0.5 * np.sum(u**2, axis=-1) - u.shape[-1] / 2 * np.log(2 * np.pi))


def _ratios_at_full(full: _Sample, null: Sampler, guides: list[Gaussian]) -> Iterator[FloatArray]:
    """log(null * g / full) at the full draws, with psi carried over by the two Gaussians."""
    for half, own, other in zip(HALVES, full.guides, guides, strict=True):
        u, k = own.whiten(full.x[half]), len(other.mean)
        extended = null.log_density(other.colour(u[..., :k])) + _log_normal(u[..., k:])
        yield extended + other.log_det - full.log_density[half] - own.log_det


def _ratios_at_null(full: _Sample, null: _Sample, rng: np.random.Generator) -> Iterator[FloatArray]:
    """The same ratio at the null draws, with omega drawn from g."""
    for half, other, own in zip(HALVES, full.guides, null.guides, strict=True):
        u = own.whiten(null.x[half])
        rest = rng.standard_normal((*u.shape[:-1], len(other.mean) - u.shape[-1]))
        at_full = full.sampler.log_density(other.colour(np.concatenate([u, rest], axis=-1)))
        yield null.log_density[half] + _log_normal(rest) + own.log_det - at_full - other.log_det


def _conditional_density(full: _Sample, null: Sampler) -> LogEstimate:
    """Chen's estimator: the mean of g(omega | psi) q(psi, 0) / q(psi, omega).

    In the numerator, psi is first carried to where it lies given omega = 0, by the map between
    the two Laplace approximations. Far in the tail, most runs would otherwise miss the largest
    weights, and just those would pass their checks.
    """
    size = len(null.density.start)
    guides = [guide.leading(size) for guide in full.guides]
    if size:
        source, target = full.sampler.guide.leading(size), null.guide
        stretch = target.root @ np.linalg.inv(source.root)
        guides = [Gaussian(target.colour(source.whiten(g.mean)), stretch @ g.root) for g in guides]
    estimate = log_mean(np.concatenate(list(_ratios_at_full(full, null, guides))))
    # Each half chose the other's g, so the error that the noise in g causes is the same in both.
    # The MCSE counts its variance once, and the gap between the two gs gives the second count.
    first, second = (_log_normal(guide.whiten(full.x)[..., size:]) for guide in full.guides)
    shared = array_stats.mcse(first - second) / math.sqrt(2)
    return replace(estimate, mcse=math.hypot(estimate.mcse, shared))


def _bridge(at_full: FloatArray, at_null: FloatArray) -> LogEstimate:
    """Meng and Wong's optimal bridge, from the log ratio of the densities at both samples."""
    if np.isnan(at_full).any() or np.isnan(at_null).any():
        raise UnreliableResult("The inversion from beta to theta did not converge at some draws.")
    finite = np.concatenate([ratios[np.isfinite(ratios)] for ratios in (at_full, at_null)])
    low, high = finite.min() - 10, finite.max() + 10
    for _ in range(60):  # the two terms cross once
        value = (low + high) / 2
        terms = [np.exp(-np.logaddexp(0, gap)) for gap in (value - at_full, at_null - value)]
        low, high = (value, high) if terms[0].mean() > terms[1].mean() else (low, value)
    if min(term.sum() for term in terms) < 10:
        return LogEstimate(np.nan, np.inf)
    errors = [array_stats.mcse(t) / t.mean() if t.std() > 1e-9 else 0.0 for t in terms]
    return LogEstimate(float(value), math.hypot(*errors))


def _needed(draws: int, estimate: LogEstimate, mcse: float) -> int:
    return int(draws * np.clip(1.3 * (estimate.mcse / mcse) ** 2, 1.5, 100))


def log_mass_ratio(
    null: Sampler, full: Sampler, mcse: float, rng: np.random.Generator
) -> tuple[LogEstimate, str, Draws]:
    """log(null's integral / full's), the estimator's name, and the full density's draws.

    Draws are added until the error is `mcse`, or until more would be too costly.
    """
    draws = 1000
    sample = _Sample(full, draws, rng)
    # A mechanism's parameters lie on a curved ridge, where Chen's weights hide a heavy tail.
    while len(null.density.start) < len(full.density.start) and not full.model.models_reports:
        estimate = _conditional_density(sample, null)
        if (estimate.pareto_k or 0) > SAFE_PARETO_K:
            break
        if estimate.mcse <= mcse:
            return estimate, "conditional density", sample.draws
        if (wanted := _needed(draws, estimate, mcse)) > min(4000, sample.affordable):
            break
        sample = _Sample(full, draws := wanted, rng)
    while True:
        other = _Sample(null, draws, rng)
        estimate = _bridge(
            np.concatenate(list(_ratios_at_full(sample, null, other.guides))),
            np.concatenate(list(_ratios_at_null(sample, other, rng))),
        )
        wanted = min(_needed(draws, estimate, mcse), sample.affordable, other.affordable)
        if estimate.mcse <= mcse or wanted < 1.4 * draws:
            break
        sample = _Sample(full, draws := wanted, rng)
    if not estimate.mcse < MAX_MCSE:
        raise UnreliableResult(
            "The two posteriors overlap too little for their Bayes factor to be estimated. "
            "Merge levels, choose fewer occasions, or use a less diffuse prior."
        )
    return estimate, "bridge", sample.draws
