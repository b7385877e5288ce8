"""Small tables, and log Bayes factors to compare within their Monte Carlo errors."""

import math

import numpy as np

import bayestab as bt
from bayestab.inference.evidence.comparison import Comparison
from bayestab.inference.regions.posterior import weigh_region
from bayestab.models.matched.hypotheses import resolve_hypothesis
from bayestab.models.matched.regions import Region

METHODS = ["nuts", "importance"]


def table_of(counts, **options):
    """Levels are "0", "1", ..., and the variables "a", "b", ..."""
    counts = np.asarray(counts, dtype=float)
    return bt.Table(
        tuple("abcd"[: counts.ndim]),
        tuple(tuple(map(str, range(size))) for size in counts.shape),
        {tuple(map(str, cell)): count for cell, count in np.ndenumerate(counts)},
        **options,
    )


def weigh(model, hypothesis="homogeneity", method="importance", mcse=0.01, seed=1):
    """The log Bayes factor alone, without the rest of what `bayes_factor` reports."""
    rng = np.random.default_rng(seed)
    if isinstance(hypothesis, Region):
        found = weigh_region(model, hypothesis, method, mcse, rng)[0].log
    else:
        found = Comparison(model, resolve_hypothesis(hypothesis)).log_bf01(method, mcse, rng).log
    assert found.mcse <= 2 * mcse  # or else agreement within the error would show nothing
    return found


def assert_agrees(found, expected, error=0.0):
    """Within four errors, where `error` is that of the expected value."""
    assert abs(found.value - expected) <= 4 * math.hypot(found.mcse, error), (found, expected)
