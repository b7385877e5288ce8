"""Posterior probabilities from Bayes factors: a hypothesis given 80% is true 80% of the time."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial, reduce
from itertools import pairwise

import numpy as np
from numpy.random import Generator
from scipy.special import expit

import bayestab as bt
from bayestab.inference.evidence.comparison import Comparison
from bayestab.inference.regions.posterior import weigh_region
from bayestab.models.matched.hypotheses import resolve_hypothesis
from bayestab.models.matched.regions import Region
from benchmarks.markdown import header, row
from benchmarks.validate.running import LEVEL, Runner, Trials
from benchmarks.validate.truth import priors, reports
from benchmarks.validate.truth.reports import Array, Design
from benchmarks.validate.worlds import (
    DROP_OUT,
    EITHER,
    MOVERS,
    PAIRS,
    Simulator,
    World,
    censored,
    matched,
)

DATA_SETS = 160
MCSE = 0.1
EDGES = (0, 0.01, 0.1, 0.3, 0.5, 0.7, 0.9, 0.99, 1)


def log_bf01(
    hypothesis: str | Region, method: str, mcse: float, model: bt.MarginalModel, rng: Generator
) -> tuple[float, float, str]:
    """bayestab's log Bayes factor, its MCSE, and the estimator that it chose."""
    if isinstance(hypothesis, Region):
        found = weigh_region(model, hypothesis, method, mcse, rng)[0]
    else:
        found = Comparison(model, resolve_hypothesis(hypothesis)).log_bf01(method, mcse, rng)
    return found.log.value, found.log.mcse, found.estimator


@dataclass(frozen=True)
class Scenario:
    name: str
    null: Simulator
    wider: Simulator
    weigh: Callable[[World, Generator], float]


def _weigh(hypothesis: str | Region, world: World, rng: Generator) -> float:
    wider = world.model(world.table, hypothesis=None)
    return log_bf01(hypothesis, "quickest", MCSE, wider, rng)[0]


def _weigh_mcar(world: World, rng: Generator) -> float:
    return bt.mcar_bayes_factor(world.table, mcse=MCSE, seed=int(rng.integers(2**31))).log_bf01


def _subspace(hypothesis: str, design: Design, n: int, v: float, *mechanism: object) -> Scenario:
    name = f"{hypothesis}, {'x'.join(map(str, design.shape))}, n = {n:,}, v = {v:g}"
    name += ", zero diagonal" * bool(design.zeros)
    name += f", {mechanism[1]}" if mechanism else ""
    null = matched(design, n, v, *mechanism, hypothesis=hypothesis)
    return Scenario(name, null, matched(design, n, v, *mechanism), partial(_weigh, hypothesis))


def _while_increasing(simulate: Simulator, rng: Generator) -> World:
    while True:
        table = (world := simulate(rng)).theta.reshape(world.design.shape)
        if priors.increasing(np.array([table.sum(axis=1), table.sum(axis=0)])):
            return world


_SQUARE = Design((3, 3))
_ORDERED = matched(PAIRS, 20, 1)
SCENARIOS = [
    _subspace("homogeneity", PAIRS, 20, 1),
    _subspace("homogeneity", PAIRS, 10_000, 0.002),
    _subspace("homogeneity", _SQUARE, 100, 0.25),
    _subspace("homogeneity", Design((2, 2, 2)), 50, 0.25),
    _subspace("symmetry", _SQUARE, 50, 0.25),
    _subspace("quasi-symmetry", _SQUARE, 1000, 0.25),
    _subspace("independence", PAIRS, 200, 0.25),
    _subspace("uniform-association", _SQUARE, 100, 0.25),
    _subspace("linear-shift", _SQUARE, 300, 0.25),
    Scenario(
        "increasing, 2x2, n = 20, v = 1",
        partial(_while_increasing, _ORDERED),
        _ORDERED,
        partial(_weigh, bt.Increasing()),
    ),
    Scenario(
        "MCAR against MAR, 2x2, n = 30",
        censored(EITHER, reports.mcar, "mcar"),
        censored(EITHER, reports.mar, "mar"),
        _weigh_mcar,
    ),
    _subspace("homogeneity", EITHER, 100, 1, reports.mar, "mar"),
    _subspace("homogeneity", DROP_OUT, 50, 1, reports.informative, "informative"),
    _subspace("homogeneity", MOVERS, 50, 0.25),
]
EACH_LEVEL = LEVEL / (len(SCENARIOS) + len(EDGES) - 1)


def _trial(scenario: Scenario, rng: Generator) -> tuple[bool, float]:
    """Whether the hypothesis is true, and its posterior probability from even odds."""
    while True:  # the coin is tossed again with the data, so that discarding favours neither side
        true = bool(rng.integers(2))
        world = (scenario.null if true else scenario.wider)(rng)
        if world.shows_every_pattern:
            break
    return true, float(expit(scenario.weigh(world, rng)))


def outcomes(runner: Runner, scenario: Scenario) -> tuple[Trials[tuple[bool, float]], Array]:
    """The trials, and their answers as (data set, 2)."""
    trials = runner.repeat(partial(_trial, scenario), scenario.name, DATA_SETS)
    return trials, np.array(trials.answers).reshape(-1, 2)


def p_value(pairs: Array) -> float:
    """The exact two-sided test of the number that are true, if each has its stated chance."""
    true, probabilities = pairs.T
    chances = reduce(np.convolve, ([1 - p, p] for p in probabilities), np.ones(1))
    count = int(true.sum())
    return min(1.0, 2 * chances[: count + 1].sum(), 2 * chances[count:].sum())


def run(runner: Runner, scenarios: Sequence[Scenario] = SCENARIOS) -> Iterator[str]:
    def judged(name: str, pairs: Array, sound: bool = True) -> tuple[object, ...]:
        p = p_value(pairs)
        true, expected = pairs.sum(axis=0)
        verdict = runner.verdict(name, p > EACH_LEVEL and sound)
        return int(true), f"{expected:.1f}", f"{p:.2g}", verdict

    columns = "True", "Expected", "p", "Result"
    yield header("Hypothesis", "Data sets", "Refused", "CPU s", *columns)
    pooled = []
    for scenario in scenarios:
        trials, pairs = outcomes(runner, scenario)
        pooled.append(pairs)
        figures = judged(scenario.name, pairs, trials.mostly_answered)
        yield row(scenario.name, len(pairs), trials.refused, round(trials.seconds), *figures)
    yield header("Posterior probability", "Data sets", *columns)
    pairs = np.vstack(pooled)
    bins = np.digitize(pairs[:, 1], EDGES[1:-1])
    for i, (low, high) in enumerate(pairwise(EDGES)):
        name = f"{low:g} to {high:g}"
        yield row(name, np.sum(bins == i), *judged(f"probabilities of {name}", pairs[bins == i]))
