"""Reference Bayes factors, by plain importance sampling with the simulators' own prior."""

import math
from collections.abc import Callable

import numpy as np
from numpy.random import Generator
from scipy.optimize import minimize
from scipy.special import betaln, comb, logsumexp, softmax
from scipy.stats import multivariate_t, norm

from benchmarks.validate.truth.priors import MarginalPrior
from benchmarks.validate.truth.reports import Array, Counts

type OfDraws = Callable[[Array], Array]
type Estimate = tuple[float, float]
"""A log, and its standard error."""

TAIL_DF = 8


def _weighted_draws(
    prior: MarginalPrior, likelihood: OfDraws, draws: int, rng: Generator
) -> tuple[Array, Array]:
    """Draws from a t around the mode, whose scale is the inverse curvature, and log weights."""

    def log_density(z: Array) -> Array:
        return norm.logpdf(z).sum(axis=1) + likelihood(prior.theta(z))

    def slope(z: Array, step: float = 1e-3) -> Array:
        steps = step * np.eye(len(z))
        return (log_density(z - steps) - log_density(z + steps)) / (2 * step)

    mode = minimize(lambda z: -log_density(z[None])[0], np.zeros(prior.size), jac=slope).x
    curvature = np.array([slope(mode + h) - slope(mode - h) for h in 0.01 * np.eye(len(mode))])
    mean, scale = mode, np.linalg.inv((curvature + curvature.T) / 0.04)
    for n in (draws // 10, draws):  # a pilot run moves the proposal to the weighted draws
        proposal = multivariate_t(mean, scale, TAIL_DF)
        z = proposal.rvs(n, rng).reshape(n, -1)
        parts = np.array_split(z, 1 + n // 5000)
        log_weights = np.concatenate([log_density(part) for part in parts]) - proposal.logpdf(z)
        weights = softmax(log_weights)
        mean, scale = weights @ z, np.cov(z.T, aweights=weights) * 0.9
    return z, log_weights


def _log_mean(log_weights: Array) -> Estimate:
    n, weights = len(log_weights), softmax(log_weights)
    return float(logsumexp(log_weights) - math.log(n)), math.sqrt(weights @ weights - 1 / n)


def log_bf01(
    null: MarginalPrior, wider: MarginalPrior, likelihood: OfDraws, draws: int, rng: Generator
) -> Estimate:
    (top, a), (bottom, b) = (
        _log_mean(_weighted_draws(prior, likelihood, draws, rng)[1]) for prior in (null, wider)
    )
    return top - bottom, math.hypot(a, b)


def log_bf_region(
    region: OfDraws, prior: MarginalPrior, likelihood: OfDraws, draws: int, rng: Generator
) -> Estimate:
    """The posterior probability of a region of margins, over its prior probability."""
    z, log_weights = _weighted_draws(prior, likelihood, draws, rng)
    weights, inside = softmax(log_weights), region(prior.margins(z))
    after = weights @ inside
    before = region(prior.margins(rng.standard_normal((4 * draws, prior.size)))).mean()
    variance = np.sum((weights * (inside / after - 1)) ** 2) + (1 / before - 1) / (4 * draws)
    return math.log(after / before), math.sqrt(variance)


def informative_drop_out(counts: Counts, theta: Array) -> Array:
    """The log likelihood of a 2x2 table whose cells' drop-out rates are each Beta(1/2, 1/2).

    It sums over the ways to split each row's drop-outs between its two cells.
    """
    total = np.zeros(len(theta))
    for row in range(2):
        lost, terms = int(counts[row, None]), 0
        first = np.arange(lost + 1)
        for column, added in enumerate((first, lost - first)):
            seen = counts[row, column]
            terms += (seen + added) * np.log(theta[:, [2 * row + column]])
            terms += betaln(0.5 + seen, 0.5 + added)
        total += logsumexp(terms + np.log(comb(lost, first)), axis=1)
    return total
