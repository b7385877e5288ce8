"""Effective draws a second: bayestab against the best variant of each peer."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from statistics import median
from typing import Any

from benchmarks.markdown import figure, spread
from benchmarks.peers import nutpie_runs, ours, stan_runs
from benchmarks.peers.judging import (
    MAX_ERRORS,
    Outcome,
    disagreement,
    largest_r_hat,
    ratio,
    smallest_ess,
)
from benchmarks.peers.problems import Problem, Sample, Unavailable

SAMPLERS: dict[str, Callable[..., Sample]] = {
    "nutpie": nutpie_runs.sample,
    "Stan": stan_runs.sample,
}


@dataclass(frozen=True)
class Settings:
    seed: int
    repeats: int
    draws: int
    cap: float
    """The most seconds that a peer may take over one run."""


@dataclass(frozen=True)
class Variant:
    library: str
    metric: Any
    warmup: int

    def __str__(self) -> str:
        return f"{self.library}, {self.metric}, {self.warmup} warm-up"

    def run(self, problem: Problem, settings: Settings, seed: int) -> Sample:
        sample = SAMPLERS[self.library]
        return sample(problem, self.metric, self.warmup, settings.draws, seed, settings.cap)


# Each library's metrics, with a short warm-up and with a full one.
DIAGONAL = [
    *(Variant("nutpie", "diag", warmup) for warmup in (150, 400)),
    *(Variant("Stan", "diag_e", warmup) for warmup in (150, 1000)),
]
LOW_RANK = [Variant("nutpie", "low_rank", warmup) for warmup in (150, 400, 800)]
DENSE = [Variant("Stan", "dense_e", warmup) for warmup in (300, 1000)]


def _rate(run: Sample) -> float:
    return smallest_ess(run) / run.seconds


def _described(run: Sample) -> str:
    chains, draws, _ = run.theta.shape
    time = f"capped, with {chains} x {draws} draws at" if run.capped else "in"
    r_hat = f", R-hat {largest_r_hat(run):.3f}" if chains > 1 else ""
    found = f"ESS {smallest_ess(run):,.0f} {time} {figure(run.seconds)} s"
    return f"{found}{r_hat}, {run.divergences} divergences"


def _trials(
    problem: Problem, variants: Sequence[Variant], reference: Sample | None, settings: Settings
) -> tuple[dict[Variant, Sample], list[str]]:
    """One run of each variant, less those that miss our answer, and a line about each."""
    passed, lines = {}, []
    for variant in variants:
        try:
            run = variant.run(problem, settings, settings.seed)
        except Unavailable as reason:
            lines.append(f"{variant}: {reason}.")
            continue
        if reference is None:
            reference, passed[variant] = run, run
            verdict = "bayestab gave no answer, so the rest are checked against this one"
        elif (errors := disagreement(reference, run)) <= MAX_ERRORS:
            passed[variant] = run
            verdict = f"agrees within {errors:.1f} Monte Carlo errors"
        else:
            verdict = f"**disagrees by {errors:.1f} Monte Carlo errors, so it is left out**"
        lines.append(f"{variant}: {_described(run)}; {verdict}.")
    return passed, lines


def race(problem: Problem, variants: Sequence[Variant], settings: Settings) -> Outcome:
    """Try every variant. Then time each library's best afresh, in turns with bayestab."""
    reference = ours.sample(problem, settings.draws, settings.seed)
    passed, lines = _trials(problem, variants, reference, settings)
    best = {v.library: v for v in sorted(passed, key=lambda v: _rate(passed[v]))}
    own: list[Sample] = []
    rates: dict[Variant, list[float]] = {variant: [] for variant in best.values()}
    for seed in range(settings.seed + 1, settings.seed + 1 + settings.repeats):
        own.append(ours.sample(problem, settings.draws, seed))
        for variant, found in rates.items():
            found.append(_rate(variant.run(problem, settings, seed)))
    lines = [f"bayestab: {_described(own[0])}.", *(f"Trial of {line}" for line in lines)]
    lines += [f"Timed, {variant}: {spread(found, ' ESS/s')}." for variant, found in rates.items()]
    own_rates = [_rate(run) for run in own]
    said = f"{spread(own_rates, ' ESS/s')}, {sum(run.divergences for run in own)} divergences"
    if not rates:
        return Outcome(said, "none ran and agreed", "", lines)
    winner = max(rates, key=lambda variant: median(rates[variant]))
    peer = f"{winner.library} {spread(rates[winner], ' ESS/s')}"
    faster = ratio(own_rates, rates[winner])
    if any(run.checking for run in own):
        checked = [smallest_ess(run) / (run.seconds + run.checking) for run in own]
        faster += f"; with our checks, {figure(median(checked) / median(rates[winner]))}x"
    return Outcome(said, peer, faster, lines)


def against_the_clock(problem: Problem, variants: Sequence[Variant], settings: Settings) -> Outcome:
    """One run each, for a problem so hard that some will not finish."""
    try:
        own = ours.sample_within(problem, settings.draws, settings.seed, 1.5 * settings.cap)
        said = _described(own)
    except Unavailable as reason:
        own, said = None, str(reason)
    passed, lines = _trials(problem, variants, own, settings)
    cap = f"each capped at {settings.cap:.0f} s"
    if not passed:
        return Outcome(said, f"none ran and agreed, {cap}", "", lines)
    winner = max(passed, key=lambda variant: _rate(passed[variant]))
    faster = ratio([_rate(own)], [_rate(passed[winner])]) if own else ""
    return Outcome(said, f"{winner.library}: {_described(passed[winner])}; {cap}", faster, lines)
