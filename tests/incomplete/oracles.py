"""Second methods, written from the definitions with numpy alone, and Monte Carlo comparisons."""

from itertools import product

import numpy as np
from arviz_stats.base import array_stats

import bayestab as bt

BINARY = ("0", "1")


def table_of(counts, levels=BINARY, **options):
    k = len(next(iter(counts)))
    return bt.Table(tuple("abcdef"[:k]), (tuple(levels),) * k, counts, **options)


def holds(value, level):
    return value is None or value == level or (isinstance(value, frozenset) and level in value)


def incidence(table, reports=None):
    """Whether each report holds each cell, and the reports' counts."""
    reports = list(table.counts) if reports is None else reports
    inside = [[all(map(holds, report, cell)) for cell in table.cells] for report in reports]
    return np.array(inside, float), np.array([table.counts.get(r, 0) for r in reports], float)


def theta_of(model, name="theta", seed=1, **options):
    """Draws as (chain, draw, cell)."""
    values = bt.fit(model, seed=seed, **options)["posterior"][name].values
    return values[..., model.theta_table.support]


def mcse(draws):
    """Of the mean, for draws of shape (chain, draw, ...)."""
    return array_stats.mcse(np.moveaxis(np.asarray(draws, float), (0, 1), (-2, -1)))


def assert_mean(draws, expected, error=0.0):
    """Within 4.5 standard errors, which allows for the number of comparisons made."""
    gap = np.abs(np.mean(draws, axis=(0, 1)) - expected)
    np.testing.assert_array_less(gap, 4.5 * np.hypot(mcse(draws), error) + 1e-9)


def assert_moments(draws, mean, sd):
    assert_mean(draws, mean)
    assert_mean((draws - mean) ** 2, np.square(sd))


def assert_weighted(draws, values, log_weights):
    """The draws have the first two moments of these weighted (draw, ...) values."""
    weights = np.exp(log_weights - log_weights.max())
    weights /= weights.sum()
    assert 1 / (weights @ weights) > 1000
    centre = weights @ values
    for ours, theirs in ((draws, values), ((draws - centre) ** 2, (values - centre) ** 2)):
        mean = weights @ theirs
        assert_mean(ours, mean, np.sqrt(weights**2 @ (theirs - mean) ** 2))


def informative_moments(a, counts):
    """Means and covariances of theta, from a[r, j]: Dirichlet reports times Dirichlet splits."""
    counts, a = counts[a.any(axis=1)], a[a.any(axis=1)]
    totals = a.sum(axis=1)
    shapes, split = totals + counts, a / totals[:, None]
    second = (np.outer(shapes, shapes) + np.diag(shapes)) / (shapes.sum() * (shapes.sum() + 1))
    within = np.diag(second) / (totals + 1)
    raw = split.T @ second @ split + np.diag(within @ split) - split.T * within @ split
    mean = shapes @ split / shapes.sum()
    return mean, raw - np.outer(mean, mean)


def enumerated_mar(table, prior_count):
    """Means and sds under MAR, as a mixture of Dirichlets over every completion of the units."""
    weights = {(0,) * len(table.cells): 1.0}
    for inside, count in zip(*incidence(table), strict=True):
        for _ in range(int(count)):
            grown = {}
            for (filled, weight), j in product(weights.items(), np.flatnonzero(inside)):
                key = (*filled[:j], filled[j] + 1, *filled[j + 1 :])
                grown[key] = grown.get(key, 0) + weight * (filled[j] + prior_count)
            total = sum(grown.values())
            weights = {key: weight / total for key, weight in grown.items()}
    shapes, chances = np.array(list(weights)) + prior_count, np.array(list(weights.values()))
    n = shapes[0].sum()
    mean = chances @ shapes / n
    return mean, np.sqrt(chances @ (shapes * (shapes + 1)) / (n * (n + 1)) - mean**2)


def log_likelihood(table, theta, chances=None):
    """For (draw, cell) theta, and the (draw, cell) chances of each tuple of what is missing."""
    total = 0
    for report, inside, count in zip(table.counts, *incidence(table), strict=True):
        joint = theta if chances is None else theta * chances[tuple(x is None for x in report)]
        total = total + count * np.log(joint @ inside)
    return total
