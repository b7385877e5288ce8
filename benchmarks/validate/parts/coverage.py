"""The coverage of 95% intervals for a margin that drop-out hides in part."""

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np
from numpy.random import Generator
from scipy.stats import binom

import bayestab as bt
from bayestab.inference.estimands.summaries import hdi
from bayestab.inference.fit import sample
from benchmarks.markdown import header, row
from benchmarks.validate.running import LEVEL, Runner
from benchmarks.validate.truth.reports import Array, draw_units
from benchmarks.validate.worlds import DROP_OUT, table_of

THETA = np.array([0.4, 0.1, 0.15, 0.35])
SIZES = (50, 500, 50_000)
DATA_SETS = 300
LEAST_COVERAGE = 0.93
ANALYSES = {"Default": None, "MAR": "mar", "Complete cases": "complete-cases"}

# Each cell's drop-out rate, and the analyses whose assumptions it meets.
TRUTHS = {
    "MCAR": ([0.3, 0.3, 0.3, 0.3], set(ANALYSES)),
    "MAR": ([0.1, 0.1, 0.5, 0.5], {"Default", "MAR"}),
    "not MAR, odds ratio 2.7": ([0.2, 0.4, 0.2, 0.4], {"Default"}),
    "not MAR, odds ratio 29": ([0.05, 0.6, 0.05, 0.6], {"Default"}),
}


def _trial(rates: Sequence[float], n: int, rng: Generator) -> Array:
    """Whether each analysis covers the second occasion's first level, and its interval's width."""
    units = draw_units(rng, n, THETA * np.array([1 - np.array(rates), rates]))
    table, chosen = table_of(DROP_OUT.shape, DROP_OUT.observe(units)), DROP_OUT.cells[:, 1] == 0
    found = []
    for mechanism in ANALYSES.values():
        fitted = sample(bt.CensoredModel(table, mechanism), seed=int(rng.integers(2**31)))
        low, high = hdi((fitted.theta @ chosen).ravel())
        found.append((low <= THETA @ chosen <= high, high - low))
    return np.array(found)


def run(runner: Runner, sizes: Sequence[int] = SIZES) -> Iterator[str]:
    level = LEVEL / len(SIZES) / sum(len(valid) for _, valid in TRUTHS.values())
    yield header("Drop-out", "n", "Data sets", "Refused", *ANALYSES, "CPU s", "Result")
    for truth, (rates, valid) in TRUTHS.items():
        for n in sizes:
            name = f"coverage, {truth}, n = {n:,}"
            trials = runner.repeat(partial(_trial, rates, n), name, DATA_SETS)
            count, (covered, widths) = len(trials.answers), np.sum(trials.answers, axis=0).T
            enough = binom.cdf(covered, count, LEAST_COVERAGE) > level
            passed = all(ok for name, ok in zip(ANALYSES, enough, strict=True) if name in valid)
            yield row(
                *(truth, f"{n:,}", count, trials.refused),
                *(f"{c:.0%} ({w:.3f})" for c, w in np.c_[covered, widths] / count),
                round(trials.seconds),
                runner.verdict(name, passed and trials.mostly_answered),
            )
