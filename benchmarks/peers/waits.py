"""The rows that compare seconds: a Bayes factor, a whole process, and a change of table."""

import json
import math
import sys
from collections.abc import Sequence
from pathlib import Path
from statistics import mean, pstdev
from tempfile import TemporaryDirectory

from numba.core import event

from benchmarks.markdown import spread
from benchmarks.peers import ours, stan_runs
from benchmarks.peers.judging import MAX_ERRORS, Outcome, ratio
from benchmarks.peers.problems import Problem, Unavailable
from benchmarks.peers.races import Settings, Variant
from benchmarks.processes import BAYESTAB, empty_caches, measure

MCSE = 0.01

type Runs = list[dict[str, float]]


def _seconds(runs: Runs) -> list[float]:
    return [run["seconds"] for run in runs]


def _answers(runs: Runs) -> str:
    return ", ".join(f"{run['log_bf01']:.3f} ± {run['mcse']:.3f}" for run in runs)


def _pooled(runs: Runs) -> tuple[float, float]:
    """The mean log BF01 and its error, from the stated errors or the scatter if that is more."""
    values = [run["log_bf01"] for run in runs]
    error = max(mean(run["mcse"] for run in runs), pstdev(values))
    return mean(values), error / math.sqrt(len(runs))


def bayes_factor(problem: Problem, settings: Settings) -> Outcome:
    seeds = range(settings.seed, settings.seed + 1 + settings.repeats)
    own = {
        method + " in full" * whole: [
            ours.bayes_factor(problem, method, MCSE, seed, whole) for seed in seeds
        ][1:]
        for whole in (False, True)
        for method in ("importance", "nuts")
    }
    said = "; ".join(f"{method} {spread(_seconds(runs), ' s')}" for method, runs in own.items())
    lines = [f"bayestab by {method}: log BF01 {_answers(runs)}." for method, runs in own.items()]
    try:
        peer = stan_runs.bridge(problem, MCSE, settings.repeats, settings.seed)
    except Unavailable as reason:
        return Outcome(said, str(reason), "", lines)
    lines.append(f"rstan and bridgesampling, {peer[0]['draws']} draws a chain: {_answers(peer)}.")
    theirs, error = _pooled(peer)
    if any(
        abs(value - theirs) > MAX_ERRORS * math.hypot(own_error, error)
        for value, own_error in map(_pooled, own.values())
    ):
        return Outcome(said, "**disagrees, so it is left out**", "", lines)
    ratios = "; ".join(f"{name} {ratio(_seconds(peer), _seconds(r))}" for name, r in own.items())
    return Outcome(said, f"Stan and bridgesampling {spread(_seconds(peer), ' s')}", ratios, lines)


def whole_process(problem: Problem, settings: Settings) -> Outcome:
    """Cold runs start from empty caches, and warm ones use what the first of those left."""
    script = str(Path(__file__).with_name("pymc_models.py"))
    commands = [
        [BAYESTAB, "test", "vision_women", "--method", "nuts", "--seed", str(settings.seed)],
        [sys.executable, script, json.dumps(problem.counts.tolist())],
    ]
    with TemporaryDirectory() as folder:

        def turn(cache: int) -> list[float]:
            return [measure(c, empty_caches(f"{folder}/{cache}")).seconds for c in commands]

        cold = list(zip(*map(turn, range(max(1, settings.repeats // 2))), strict=True))
        warm = list(zip(*map(turn, [0] * settings.repeats), strict=True))
    own, peer = (
        f"{spread(c, ' s')} cold; {spread(w, ' s')} warm" for c, w in zip(cold, warm, strict=True)
    )
    ratios = f"{ratio(cold[1], cold[0])} cold; {ratio(warm[1], warm[0])} warm"
    line = "The script samples the marginal model at v = 1. bayestab also calibrates and tests."
    return Outcome(own, f"nutpie script {peer}", ratios, [line])


def new_tables(first: Problem, others: Sequence[Problem], settings: Settings) -> Outcome:
    """After one fit, fit tables of other sizes under other priors."""
    ours.sample(first, settings.draws, settings.seed)
    with event.install_recorder("numba:compiler_lock") as recorder:
        runs = [ours.sample(problem, settings.draws, settings.seed) for problem in others]
    own = [run.seconds + run.checking for run in runs]
    said = f"{'**compiled**' if recorder.buffer else 'no compilation'}, {spread(own, ' s')}"
    sizes = ", ".join(f"{len(p.counts)}x{len(p.counts)} at v = {p.variance:g}" for p in others)
    lines = [f"Fits by NUTS of {sizes}. PyMC compiles again for a new size, and Stan does not."]
    try:
        stan = Variant("Stan", "diag_e", 150)
        peer = [stan.run(problem, settings, settings.seed).seconds for problem in others]
    except Unavailable as reason:
        return Outcome(said, str(reason), "", lines)
    return Outcome(said, f"Stan, no compilation, {spread(peer, ' s')}", "", lines)
