"""How often the default Bayes factor for homogeneity passes 10 the wrong way."""

import math
from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np
from numpy.random import Generator
from scipy.stats import binom

import bayestab as bt
from bayestab.inference.evidence.calibration import calibrate_variance
from bayestab.inference.evidence.comparison import Comparison
from benchmarks.markdown import header, row
from benchmarks.validate.running import LEVEL, Runner, Trials
from benchmarks.validate.truth.reports import draw_units
from benchmarks.validate.worlds import table_of

SYMMETRIC = {
    "2x2": [[0.4, 0.1], [0.1, 0.4]],
    "3x3": [[0.24, 0.06, 0.06], [0.06, 0.2, 0.06], [0.06, 0.06, 0.2]],
}
SIZES = (20, 50, 100, 150, 200, 300, 500, 1000, 10_000, 100_000)
SHIFTS = (0.0, 0.05, 0.1, 0.2)
MCSE = 0.05
STRONG = math.log(10)
EACH_LEVEL = LEVEL / (len(SYMMETRIC) * len(SIZES) * len(SHIFTS))


def most_misleading(shift: float, n: int) -> float | None:
    """The bound on the rate. There is none for a shift that the sample is too small to show."""
    if shift == 0.05 and n <= 1000:
        return None
    return 0.15 if shift == 0.1 else 0.05


def default_log_bf01(table: bt.Table, rng: Generator) -> float:
    """The steps of `bt.bayes_factor` that decide its value, each to a rougher error."""
    model, hypothesis = bt.MarginalModel(table), bt.Homogeneity()
    variance = calibrate_variance(model, hypothesis, "contrast", tolerance=MCSE).variance
    return Comparison(model, hypothesis, variance).log_bf01("quickest", MCSE, rng).log.value


def _trial(shape: str, shift: float, n: int, rng: Generator) -> float:
    """The shift is the share of all units who move from the first level to the last."""
    theta = np.array(SYMMETRIC[shape])
    theta[0, [0, -1]] += -shift, shift
    units = draw_units(rng, n, theta)
    log_bf01 = default_log_bf01(table_of(units.shape, dict(np.ndenumerate(units))), rng)
    return -log_bf01 if shift else log_bf01


def for_the_truth(runner: Runner, shape: str, shift: float, n: int) -> Trials[float]:
    """Log Bayes factors in favour of whichever side is true."""
    name = f"default Bayes factor, {shape}, shift {shift:g}, n = {n:,}"
    return runner.repeat(partial(_trial, shape, shift, n), name, 100 if n <= 1000 else 30)


def misleading(logs: Sequence[float], shift: float, n: int) -> tuple[int, bool]:
    """How many pass 10 the wrong way, and whether that is significantly above the bound."""
    wrong, bound = sum(log < -STRONG for log in logs), most_misleading(shift, n)
    return wrong, bound is not None and binom.sf(wrong - 1, len(logs), bound) < EACH_LEVEL


def run(runner: Runner, sizes: Sequence[int] = SIZES) -> Iterator[str]:
    shifts = (f"Shift {shift:g}" for shift in SHIFTS)
    yield header("Table", "n", "Data sets each", "Refused", *shifts, "CPU s", "Result")
    for shape in SYMMETRIC:
        for n in sizes:
            found = [for_the_truth(runner, shape, shift, n) for shift in SHIFTS]
            rates, passed = [], all(trials.mostly_answered for trials in found)
            for shift, trials in zip(SHIFTS, found, strict=True):
                wrong, too_many = misleading(trials.answers, shift, n)
                right, count = sum(log > STRONG for log in trials.answers), len(trials.answers) or 1
                mark = "†" * (most_misleading(shift, n) is None)
                rates.append(f"{wrong / count:.0%}{mark} ({right / count:.0%})")
                passed &= not too_many
            yield row(
                *(shape, f"{n:,}", len(found[0].answers) + found[0].refused),
                *(sum(trials.refused for trials in found), *rates),
                round(sum(trials.seconds for trials in found)),
                runner.verdict(f"default Bayes factor, {shape}, n = {n:,}", passed),
            )
