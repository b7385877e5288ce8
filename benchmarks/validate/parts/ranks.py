"""Simulation-based calibration: the truth's rank among the posterior draws is uniform."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
from arviz_stats.ecdf_utils import compute_ecdf, get_pointwise_confidence_band
from numpy.random import Generator

import bayestab as bt
from bayestab.inference.fit import sample
from benchmarks.markdown import header, row
from benchmarks.validate import worlds
from benchmarks.validate.running import LEVEL, Runner, Trials
from benchmarks.validate.truth import priors, reports
from benchmarks.validate.truth.reports import Array, Counts, Design
from benchmarks.validate.worlds import ANY, DROP_OUT, EITHER, Simulator, censored, matched

KEPT = 200
POINTS = np.array([0.025, 0.05, *np.arange(1, 10) / 10, 0.95, 0.975])


@dataclass(frozen=True)
class Case:
    model: str
    method: str
    simulate: Simulator

    @property
    def name(self) -> str:
        return f"{self.model}, {self.method}"

    @property
    def simulations(self) -> int:
        return 200 if self.method == "nuts" else 500


def _cases(model: str, methods: str, simulate: Simulator) -> list[Case]:
    return [Case(model, method, simulate) for method in methods.split()]


_WIDE = Design((2, 3), ANY.patterns)
_SETS = Design((3, 2), ((), (1,)), sets=(frozenset({0, 1}), frozenset({1, 2})))
_GAP = Design((2, 3), EITHER.patterns, zeros=((0, 2),))
_CHAIN = partial(priors.log_linear, terms=[[0], [1], [2], [0, 1], [1, 2]], v=1)
_TILT = partial(reports.tilt, variable=1, level=0, odds_ratio=4)
_OWN_LEVEL = partial(reports.selection, causes={1: 1})
CASES = [
    *_cases("informative 2x3", "exact", censored(_WIDE, reports.informative, "informative")),
    *_cases("informative 2x2", "nuts", censored(DROP_OUT, reports.informative, "informative")),
    *_cases("generalised prior", "exact", worlds.generalised),
    *_cases("MAR drop-out", "exact", censored(DROP_OUT, reports.mar, "mar")),
    *_cases("MAR 2x3", "gibbs nuts", censored(_WIDE, reports.mar, "mar")),
    *_cases("MAR 2x2", "default", censored(EITHER, reports.mar, "mar")),
    *_cases("MAR 3x3x2, prior count 1", "nuts", worlds.filled),
    *_cases("sets, informative", "exact", censored(_SETS, reports.informative, "informative")),
    *_cases("sets, MAR", "gibbs", censored(_SETS, reports.mar, "mar")),
    *_cases("a zero, informative", "exact", censored(_GAP, reports.informative, "informative")),
    *_cases("strata, informative", "exact", worlds.censored_strata),
    *_cases("MCAR", "gibbs", censored(EITHER, reports.mcar, "mcar")),
    *_cases("complete cases", "exact", censored(ANY, reports.mcar, "complete-cases")),
    *_cases("brd1 to brd9", "nuts", worlds.any_brd),
    *_cases("hierarchical", "nuts", censored(DROP_OUT, reports.hierarchical, "hierarchical")),
    *_cases("tilt", "nuts", censored(DROP_OUT, _TILT, bt.Tilt("b", "0", 4))),
    *_cases(
        "log-linear 2x2x2, MAR",
        "importance",
        censored(
            Design((2, 2, 2), ((), (2,), (0,))),
            reports.mar,
            "mar",
            _CHAIN,
            structure=["a:b", "b:c"],
            variance=1,
        ),
    ),
    *_cases("misclassification", "nuts", worlds.misclassified),
    *_cases("validation design", "nuts", worlds.validated),
    *_cases("matched 3x3", "nuts", matched(Design((3, 3)), 12, 4)),
    *_cases("matched 7x7", "nuts", matched(Design((7, 7)), 300, 0.5)),
    *_cases("matched 3x3, n = 300", "nuts importance", matched(Design((3, 3)), 300, 1)),
    *_cases("matched 4x4, one unit", "nuts", matched(Design((4, 4)), 1, 6)),
    *_cases("matched 3x3, zero diagonal", "default", matched(worlds.MOVERS, 30, 1)),
    *_cases("matched 3x3, a zero", "nuts", matched(Design((3, 3), zeros=((0, 2),)), 30, 1)),
    *_cases("matched strata, same shift", "nuts", worlds.matched_strata),
    *_cases("matched 2x2x2", "nuts", matched(Design((2, 2, 2)), 40, 1)),
    *_cases("matched 2x2, MAR", "nuts importance", matched(EITHER, 30, 1)),
    *_cases(
        "matched 3x3, homogeneous", "nuts", matched(Design((3, 3)), 30, 1, hypothesis="homogeneity")
    ),
    *_cases("matched 2x2, brd4", "nuts", matched(DROP_OUT, 30, 1, _OWN_LEVEL, "brd4")),
    *_cases("matched 2x2, informative", "nuts", worlds.mildly_informative),
    *_cases(
        "matched 2x2, informative",
        "importance",
        matched(DROP_OUT, 30, 1, reports.informative, "informative"),
    ),
]
BY_NAME = {case.name: case for case in CASES}


def _wilks(design: Design, theta: Array) -> Array:
    """Wilks' lambda of the last two variables: the marginal prior's Jacobian, if there are two."""
    rows, columns = (np.eye(design.shape[v])[design.cells[:, v]] for v in (-2, -1))
    joint = np.einsum("dc,ci,cj->dij", np.maximum(theta, 1e-100), rows, columns)
    joint /= joint.sum(axis=(1, 2), keepdims=True)
    independent = joint.sum(axis=1, keepdims=True) * joint.sum(axis=2, keepdims=True)
    correlations = np.linalg.svd((joint - independent) / np.sqrt(independent), compute_uv=False)
    return np.prod(1 - correlations**2, axis=1)


def _quantities(
    design: Design, counts: Counts, theta: Array, extras: dict[str, Array]
) -> dict[str, Array]:
    """The test quantities at draws of shape (draw, ...)."""
    log_theta = np.log(np.maximum(theta, 1e-300))
    recorded = extras.get("theta_recorded", theta)
    first, second = (design.cells[:, :2] == 0).T
    return {
        "log likelihood": design.log_likelihood(counts, recorded),
        "spread of log theta": log_theta.std(axis=1),
        "difference of margins": recorded @ first - recorded @ second,
        "Wilks' lambda": _wilks(design, recorded),
        **{f"theta[{cell}]": values for cell, values in enumerate(theta.T)},
        **{f"{name}[0]": values.reshape(len(theta), -1)[:, 0] for name, values in extras.items()},
    }


def _trial(case: Case, rng: Generator) -> dict[str, float]:
    """The truth's rank in each quantity, as a share that is uniform if all is well."""
    while not (world := case.simulate(rng)).shows_every_pattern:
        pass
    model = world.model(world.table)
    draws = KEPT // 2 if case.method == "exact" else 800
    method = None if case.method == "default" else case.method
    fitted = sample(model, method, draws, 2, int(rng.integers(2**31)))

    def truth_then_draws(truth: Array, values: Array) -> Array:
        thinned = values[:, :: 2 * draws // KEPT].reshape(KEPT, -1)
        return np.vstack([truth.ravel(), thinned])

    sampled = fitted.parts[0].extras
    extras = {k: truth_then_draws(v, sampled[k]) for k, v in world.extras.items() if k in sampled}
    counts = world.counts
    if model.mechanism.name == "complete-cases":  # a quantity may use only the data that are fitted
        counts = {report: count for report, count in counts.items() if None not in report}
    quantities = _quantities(
        world.design, counts, truth_then_draws(world.theta, fitted.theta), extras
    )
    if getattr(model, "hypothesis", None):  # it is zero, and only rounding would be ranked
        del quantities["difference of margins"]
    return {
        name: (np.sum(x < x[0]) + rng.random() * np.sum(x == x[0])) / len(x)
        for name, x in quantities.items()
    }


def excursion(shares: Array, level: float) -> float:
    """How far the ECDF strays, as a share of the way to a band that it leaves with this chance."""
    low, high = get_pointwise_confidence_band(1 - level / len(POINTS), len(shares), POINTS)
    gap, half_step = compute_ecdf(shares, POINTS) - POINTS, 0.5 / len(shares)
    edge = np.where(gap > 0, high + half_step, np.nan_to_num(low) - half_step)
    return float(np.max(gap / (edge - POINTS)))


def worst(runner: Runner, case: Case) -> tuple[Trials[dict[str, float]], str, float]:
    """The trials, the quantity that strays furthest, and its excursion. Past 1 it fails."""
    trials = runner.repeat(partial(_trial, case), case.name, case.simulations)
    names = list(trials.answers[0]) if trials.answers else []
    level = LEVEL / len(CASES) / max(len(names), 1)
    found = {n: excursion(np.array([a[n] for a in trials.answers]), level) for n in names}
    return trials, *max(found.items(), key=lambda item: item[1], default=("none", np.nan))


def run(runner: Runner, cases: Sequence[Case] = CASES) -> Iterator[str]:
    yield header(
        "Model", "Sampler", "Fits", "Refused", "Worst quantity", "Excursion", "CPU s", "Result"
    )
    for case in cases:
        trials, quantity, far = worst(runner, case)
        verdict = runner.verdict(case.name, far < 1 and trials.mostly_answered)
        counts = len(trials.answers), trials.refused
        yield row(
            case.model, case.method, *counts, quantity, f"{far:.2f}", round(trials.seconds), verdict
        )
