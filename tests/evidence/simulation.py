"""Evidence as a plain mean over draws from the prior. Nothing here comes from bayestab.

beta is the poster's: for each stratum, each margin's effects and then each interaction's, at all
levels but the last. A hypothesis is a matrix C, and its prior is the normal given C beta = 0.
"""

from functools import reduce
from itertools import combinations

import numpy as np
from scipy.linalg import block_diag
from scipy.special import softmax, xlogy


def _terms(k):
    return [term for order in range(1, k + 1) for term in combinations(range(k), order)]


def covariance(s, margins, association):
    """Every effect has its block's variance, and the effects sum to zero over each variable."""
    one = (s * np.eye(s - 1) - 1) / (s - 1)
    joint = [reduce(np.kron, [one] * len(t)) for t in _terms(len(margins)) if len(t) > 1]
    return block_diag(*[v * one for v in margins], *[association * block for block in joint])


def tables(beta, support):
    """The (cell..., draw) tables of (component, draw) betas, by iterative proportional fitting."""
    k, s = support.ndim, len(support)
    coding, effects, start = np.vstack([np.eye(s - 1), -np.ones(s - 1)]), [], 0
    for term in _terms(k):
        design = reduce(np.kron, [coding] * len(term))
        shape = [s if v in term else 1 for v in range(k)]
        effects.append((design @ beta[start : start + design.shape[1]]).reshape(*shape, -1))
        start += design.shape[1]
    margins = [softmax(effect, axis=v) for v, effect in enumerate(effects[:k])]
    theta = np.exp(sum(effects[k:])) * support[..., None]
    for _ in range(80):
        for v, margin in enumerate(margins):
            theta *= margin / theta.sum(axis=tuple(set(range(k)) - {v}), keepdims=True)
    return theta, margins


def log_evidence(counts, prior, constraint=None, *, diagonal=True, draws=40_000):
    """The log evidence of (stratum, cell...) counts, and its Monte Carlo error."""
    counts, rng = np.asarray(counts), np.random.default_rng(0)
    prior = block_diag(*[prior] * len(counts))
    beta = np.linalg.cholesky(prior) @ rng.standard_normal((len(prior), draws))
    if constraint is not None:
        c = np.atleast_2d(constraint)
        beta -= prior @ c.T @ np.linalg.solve(c @ prior @ c.T, c @ beta)
    support = np.ones(counts.shape[1:]) if diagonal else 1 - np.eye(counts.shape[1])
    log_likelihood, possible = 0, np.full(draws, True)
    for n, own in zip(counts, np.split(beta, len(counts)), strict=True):
        theta, margins = tables(own, support)
        log_likelihood += xlogy(n[..., None], theta).reshape(-1, draws).sum(axis=0)
        if not diagonal:  # no level can then hold more than one unit's worth of the two margins
            possible &= (margins[0][:, 0] + margins[1][0] < 1).all(axis=0)
    values = np.exp(log_likelihood[possible])
    return np.log(values.mean()), values.std() / values.mean() / np.sqrt(len(values))
