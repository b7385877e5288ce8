"""The marginal prior on a 2x2 table, integrated on a grid. Nothing here comes from bayestab.

The margins' first levels have probabilities expit(2a) and expit(2b), and the log odds ratio is
4c. A likelihood maps the four cell probabilities, as (cell, node), to its log at each node.
"""

import numpy as np
from scipy.signal import fftconvolve
from scipy.special import expit, gammaln, log_expit, logit, logsumexp, xlogy
from scipy.stats import norm


def cells(a, b, c):
    """Plackett's closed form for the table with given margins and odds ratio."""

    def corner(p, q, odds):
        s = 1 + (odds - 1) * (p + q)
        root = np.sqrt(np.maximum(s**2 - 4 * odds * (odds - 1) * p * q, 0))
        with np.errstate(divide="ignore", invalid="ignore"):
            return np.where(s > 0, 2 * odds * p * q / (s + root), (s - root) / (2 * (odds - 1)))

    signs = [(1, 1), (1, -1), (-1, 1), (-1, -1)]
    return np.array(
        [corner(expit(2 * i * a), expit(2 * j * b), np.exp(4 * i * j * c)) for i, j in signs]
    )


def _legendre(low, high, nodes):
    x, weights = np.polynomial.legendre.leggauss(nodes)
    half = (high - low) / 2
    return low + half * (x + 1), half * weights


def log_evidence(likelihood, variance=1.0, *, equal=False, limits=None, reach=3.0, nodes=70):
    """The log prior mean of the likelihood: given a = b, or times 1 if b is within limits(a)."""
    grid, step = np.linspace(-reach, reach, nodes, retstep=True)
    a, c, sd = grid[:, None, None], grid[:, None], np.sqrt(variance)
    if equal:
        b, log_weights = a, norm.logpdf(a, scale=sd / np.sqrt(2))
    else:
        ends = np.clip(limits(a) if limits else (-reach, reach), -reach - step, reach + step)
        b, weights = _legendre(*ends, nodes)
        log_weights = norm.logpdf(a, scale=sd) + norm.logpdf(b, scale=sd) + np.log(weights)
    a, b, c, log_weights = (x.ravel() for x in np.broadcast_arrays(a, b, c, log_weights))
    log_weights = log_weights + norm.logpdf(c, scale=sd) + 2 * np.log(step)
    return logsumexp(log_weights + likelihood(cells(a, b, c)))


def log_homogeneity(likelihood, variance=1.0, **grid):
    null = log_evidence(likelihood, variance, equal=True, **grid)
    return null - log_evidence(likelihood, variance, **grid)


def increasing(a):
    """The second occasion has less of the first level."""
    return np.full_like(a, -np.inf), a


def within(tolerance):
    return lambda a: [logit(np.clip(expit(2 * a) + d, 0, 1)) / 2 for d in (-tolerance, tolerance)]


def ignorable(complete, rows=(0, 0), columns=(0, 0)):
    """Complete pairs, and units seen on the first or the second occasion alone."""
    counts = np.r_[np.ravel(complete), rows, columns][:, None]
    sums = np.vstack([np.eye(4), np.kron(np.eye(2), [1, 1]), np.kron([1, 1], np.eye(2))])
    return lambda theta: xlogy(counts, sums @ theta).sum(axis=0)


def drop_out(complete, rows, scale=2.0):
    """The second occasion is missing with odds that depend on its own level.

    The central rate is uniform, and the log odds ratio is normal with this sd.
    """
    rates, rate_weights = _legendre(0.0, 1.0, 20)
    z, z_weights = np.polynomial.hermite_e.hermegauss(24)
    logits = np.array([(logit(rates)[:, None] + s * scale * z / 2).ravel() for s in (1, -1)])
    log_weights = np.log(np.outer(rate_weights, z_weights).ravel())
    log_weights = log_weights + np.sum(complete, axis=0) @ log_expit(-logits)

    def likelihood(theta):
        first, second = (row.T @ expit(logits) for row in theta.reshape(2, 2, -1))
        lost = (first ** rows[0] * second ** rows[1]) @ np.exp(log_weights)
        return ignorable(complete)(theta) + xlogy(1, lost)

    return likelihood


def informative(complete, rows, columns, neither, a):
    """Each cell's four reports are Dirichlet(a). This sums over every way to classify the units."""

    def ways(z):
        return np.where(z >= 0, np.exp(gammaln(a + np.abs(z)) - gammaln(1 + np.abs(z))), 0)

    # weights[i, j, k] totals the ways to add i units to the cell 11, j to row 1 and k to cell 21.
    i, j, k = np.ogrid[: neither + 1, : neither + 1, : neither + 1]
    weights = ways(i) * ways(j - i) * ways(k) * ways(neither - j - k)
    i, j, k = np.ogrid[: columns[0] + 1, : sum(columns) + 1, : columns[0] + 1]
    split = ways(i) * ways(k) * ways(j - i) * ways(columns[1] - j + i) * (i + k == columns[0])
    weights = fftconvolve(weights, split)
    i, _, k = np.ogrid[: rows[0] + 1, :1, : rows[1] + 1]
    weights = fftconvolve(weights, ways(i) * ways(rows[0] - i) * ways(k) * ways(rows[1] - k))
    added = sum(rows) + sum(columns) + neither
    n, extra = added + np.sum(complete), np.arange(added + 1)

    def chunk(theta):
        powers = [  # scaled as Poisson probabilities are, to stay within the range of a float
            np.exp(xlogy(m + extra, n * t[:, None]) - n * t[:, None] - gammaln(4 * a + m + extra))
            for m, t in zip(np.ravel(complete), theta, strict=True)
        ]
        total = 0
        for j in range(weights.shape[1]):
            top, bottom = rows[0] + j, added - rows[0] - j
            w = weights[: top + 1, j, : bottom + 1]
            upper = powers[0][:, : len(w)] * powers[1][:, top::-1][:, : len(w)]
            lower = powers[2][:, : w.shape[1]] * powers[3][:, bottom::-1][:, : w.shape[1]]
            total = total + np.einsum("nk,nk->n", upper @ w, lower)
        return xlogy(1, np.maximum(total, 0))

    return lambda theta: np.concatenate([chunk(t) for t in np.array_split(theta, 50, axis=1)])
