"""The reported MCSE is the spread over seeds, and the mean meets an independent reference."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache, partial

import numpy as np
from numpy.random import Generator

import bayestab as bt
from bayestab.models.matched.regions import Region
from benchmarks.markdown import header, row
from benchmarks.validate.parts.probabilities import log_bf01
from benchmarks.validate.running import Runner, Trials
from benchmarks.validate.truth import evidence, priors
from benchmarks.validate.truth.priors import MarginalPrior
from benchmarks.validate.truth.reports import Counts, Design
from benchmarks.validate.worlds import table_of

SEEDS = 100
TARGET = 0.03
MOST_RATIO, MOST_BIAS = 1.3, 0.02
METHODS = ("importance", "nuts")


@dataclass(frozen=True, eq=False)
class Problem:
    """A Bayes factor at a prior variance of 1."""

    name: str
    shape: tuple[int, ...]
    counts: Counts
    hypothesis: str | Region = "homogeneity"
    mechanism: str = "mar"


def _typed(name: str, rows: list, hypothesis: str | Region = "homogeneity") -> Problem:
    counts = np.array(rows, dtype=float)
    return Problem(name, counts.shape, dict(np.ndenumerate(counts)), hypothesis)


def _built_in(name: str, data: str, times: int = 1) -> Problem:
    table = bt.datasets.load(data)
    code = {level: i for i, level in enumerate(table.levels[0])} | {None: None}
    counts = {tuple(code[x] for x in report): times * n for report, n in table.counts.items()}
    return Problem(name, table.shape, counts)


_SMALL = [[9, 6], [2, 8]]
_LOST = {(0, 0): 12, (0, 1): 6, (1, 0): 3, (1, 1): 9, (0, None): 7, (1, None): 5}
PROBLEMS = [
    _typed("small 2x2, homogeneity", _SMALL),
    _typed("sparse 3x3, symmetry", [[7, 2, 0], [0, 5, 1], [0, 0, 3]], "symmetry"),
    _built_in("three_drugs", "three_drugs"),
    _built_in("vision_women", "vision_women"),
    _built_in("vision_women x 4", "vision_women", 4),
    _built_in("pm_approval x 10", "pm_approval", 10),
    _built_in("crime, MAR", "crime"),
    _typed("small 2x2, increasing", _SMALL, bt.Increasing()),
    _typed("small 2x2, within 0.05", _SMALL, bt.Equivalence(0.05)),
    Problem("2x2 drop-out, informative", (2, 2), _LOST, mechanism="informative"),
]


@cache
def reference(problem: Problem) -> evidence.Estimate:
    rng, wider = np.random.default_rng(0), MarginalPrior(problem.shape, 1)
    likelihood = partial(Design(problem.shape).log_likelihood, problem.counts)
    if problem.mechanism == "informative":
        likelihood = partial(evidence.informative_drop_out, problem.counts)
    match problem.hypothesis:
        case bt.Increasing():
            region = priors.increasing
        case bt.Equivalence(tolerance):
            region = partial(priors.equivalent, tolerance=tolerance)
        case hypothesis:
            null = MarginalPrior(problem.shape, 1, hypothesis)
            return evidence.log_bf01(null, wider, likelihood, 50_000, rng)
    return evidence.log_bf_region(region, wider, likelihood, 400_000, rng)


def _trial(problem: Problem, method: str, rng: Generator) -> tuple[float, float, str]:
    table = table_of(problem.shape, problem.counts)
    model = bt.MarginalModel(table, problem.mechanism, variance=1)
    return log_bf01(problem.hypothesis, method, TARGET, model, rng)


def over_seeds(runner: Runner, problem: Problem, method: str) -> Trials[tuple[float, float, str]]:
    return runner.repeat(partial(_trial, problem, method), f"{problem.name}, {method}", SEEDS)


def run(
    runner: Runner, problems: Sequence[Problem] = PROBLEMS, methods: Sequence[str] = METHODS
) -> Iterator[str]:
    yield header(
        *("Table", "Reference", "Method", "Estimator", "Refused", "Mean less reference"),
        *("MCSE", "Spread / MCSE", "CPU s", "Result"),
    )
    for problem in problems:
        expected, error = reference(problem)
        for method in methods:
            name = f"{problem.name}, {method}"
            trials = over_seeds(runner, problem, method)
            known = problem.name, f"{expected:.3f} ± {error:.3f}", method
            if len(trials.answers) < 2:
                yield row(*known, "", trials.refused, *[""] * 4, runner.verdict(name, False))
                continue
            values, errors, estimators = zip(*trials.answers, strict=True)
            spread, mcse = np.std(values, ddof=1), np.sqrt(np.mean(np.square(errors)))
            bias, ratio = np.mean(values) - expected, spread / mcse
            honest = abs(bias) < MOST_BIAS and 1 / MOST_RATIO < ratio < MOST_RATIO
            yield row(
                *known,
                " or ".join(name for name, _ in Counter(estimators).most_common()),
                trials.refused,
                f"{bias:+.4f} ± {np.hypot(error, spread / np.sqrt(len(values))):.4f}",
                *(f"{mcse:.4f}", f"{ratio:.2f}", round(trials.seconds)),
                runner.verdict(name, honest and trials.mostly_answered),
            )
