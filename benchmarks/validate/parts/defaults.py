"""How often the default Bayes factor for homogeneity passes 10 the wrong way."""

import math
from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np
from numpy.random import Generator
from scipy.stats import binom

import bayestab as bt
from bayestab.inference.evidence.calibration import DECISIVE, calibrate_variance
from bayestab.inference.evidence.comparison import Comparison
from benchmarks.markdown import header, row
from benchmarks.validate.running import LEVEL, Runner
from benchmarks.validate.truth.reports import Array, draw_units
from benchmarks.validate.worlds import table_of

SIZES = (20, 100, 1000, 10_000, 100_000)
SHIFTS = (0.0, 0.05, 0.2)
DATA_SETS = 40
STRONG = math.log(10)
MOST_MISLEADING = 0.1
"""If the truth is drawn from the prior, no Bayes factor passes 10 the wrong way more often."""


def shifted(shift: float) -> Array:
    """A symmetric table, but for this share of units who move from the first level to the last."""
    return np.array([[0.24 - shift, 0.06, 0.06 + shift], [0.06, 0.2, 0.06], [0.06, 0.06, 0.2]])


def default_log_bf01(table: bt.Table, rng: Generator) -> float:
    """The steps of `bt.bayes_factor` that decide its value."""
    model, hypothesis = bt.MarginalModel(table), bt.Homogeneity()
    variance = calibrate_variance(model, hypothesis, "contrast", DECISIVE).variance
    return Comparison(model, hypothesis, variance).log_bf01("quickest", 0.05, rng).log.value


def _trial(shift: float, n: int, rng: Generator) -> float:
    units = draw_units(rng, n, shifted(shift))
    return default_log_bf01(table_of(units.shape, dict(np.ndenumerate(units))), rng)


def run(runner: Runner, sizes: Sequence[int] = SIZES) -> Iterator[str]:
    yield header(
        *("True shift", "n", "Data sets", "Refused", "Median BF01", "BF01 > 10", "BF01 < 0.1"),
        *("Misleading", "CPU s", "Result"),
    )
    for shift in SHIFTS:
        for n in sizes:
            name = f"default Bayes factor, shift {shift:g}, n = {n:,}"
            trials = runner.repeat(partial(_trial, shift, n), name, DATA_SETS)
            logs = np.array(trials.answers)
            favour, oppose = np.sum(logs > STRONG), np.sum(logs < -STRONG)
            wrong = favour if shift else oppose
            # A fixed shift can be too small for any test to see, so only the null has a bound.
            rare = binom.sf(wrong - 1, len(logs), MOST_MISLEADING) > LEVEL / len(SIZES)
            verdict = runner.verdict(name, (rare or shift > 0) and trials.mostly_answered)
            median = math.exp(np.median(logs))
            yield row(
                *(f"{shift:g}", f"{n:,}", len(logs), trials.refused),
                f"{median:.2g}" if median > 1e-4 else "< 0.0001",
                *(favour, oppose, f"{wrong / len(logs):.0%}", round(trials.seconds)),
                "no bound" if shift and trials.mostly_answered else verdict,
            )
