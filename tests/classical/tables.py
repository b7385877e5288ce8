"""Small tables for the classical tests."""

import numpy as np

from bayestab.inference.classical import classical_tests
from bayestab.models.marginal import MarginalModel
from bayestab.tables.table import Table


def table_of(counts, *, stratified=False):
    """A table with the levels "0", "1", ..., whose first axis may be its strata."""
    counts = np.asarray(counts, dtype=float)
    variables = tuple("abcd"[: counts.ndim])
    return Table(
        variables,
        tuple(tuple(map(str, range(size))) for size in counts.shape),
        {tuple(map(str, cell)): count for cell, count in np.ndenumerate(counts)},
        by=variables[:stratified],
    )


def run_tests(table, hypothesis="homogeneity", **options):
    table = table if isinstance(table, Table) else table_of(table)
    return classical_tests(MarginalModel(table, **options), hypothesis)


def sparse_counts(seed, shape):
    """Counts with many zeros, and at least one unit."""
    rng = np.random.default_rng(seed)
    counts = rng.poisson(rng.gamma(0.4, 8, shape)) * (rng.random(shape) < 0.7)
    counts.flat[1] += 1
    return counts
