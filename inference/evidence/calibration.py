"""The poster's rule: choose the variance at which perfect data would give a target BF01."""

import logging
import math
from collections import Counter
from dataclasses import replace

import numpy as np

from bayestab.inference.evidence.comparison import Comparison, Evidence
from bayestab.inference.evidence.rescaling import reweighted
from bayestab.inference.evidence.results import DECISIVE, Calibration
from bayestab.inference.result import UnreliableResult
from bayestab.models.marginal import DEFAULT_VARIANCE, VARIANCE_RANGE, MarginalModel
from bayestab.models.matched.hypotheses import Hypothesis
from bayestab.models.matched.space import slices
from bayestab.tables.arrays import FloatArray
from bayestab.tables.errors import InputError, position, positive
from bayestab.tables.patterns import Report
from bayestab.tables.table import Table

log = logging.getLogger("bayestab")

LEAST_TARGET = 5.0  # at 3, four discordant pairs in 20 are strong evidence against homogeneity
WIDEST_COMMON = 1000.0
TOLERANCE = 0.005


def _telling_units(model: MarginalModel, hypothesis: Hypothesis) -> float:
    """The units seen on the occasion that has fewest, in the strata that are under test."""
    strata = model.data
    if len(strata) > 1:
        omega = np.abs(model.split_nested(hypothesis)[1])
        rows = slices([stratum.root.shape[1] for stratum in model.space.strata])
        strata = [table for table, own in zip(strata, rows, strict=True) if omega[own].sum() > 1e-6]
    return min(
        sum(n for table in strata for report, n in table.counts.items() if report[v] is not None)
        for v in range(len(model.space.occasions))
    )


def default_target(model: MarginalModel, hypothesis: Hypothesis, rule: str) -> float:
    """The poster's 100 for the poster's rule, and else a tenth of the units, from 5 to 100.

    A small sample can reach 100 only against an alternative of huge differences, and would then
    strongly support a hypothesis that is false by a merely large one.
    """
    if rule == "common":
        return DECISIVE
    return min(max(round(_telling_units(model, hypothesis)) / 10, LEAST_TARGET), DECISIVE)


def _expected_reports(table: Table, theta: FloatArray) -> dict[Report, float]:
    """The counts that theta predicts in one stratum, with each pattern as large as it is."""
    reports = table.possible_reports
    shares = reports.by_report(theta[reports.cells])
    rates = np.bincount(reports.patterns, reports.counts) / np.bincount(reports.patterns, shares)
    incomplete = rates[reports.patterns] * (reports.patterns > 0)
    complete = np.maximum(table.n - reports.by_cell(incomplete[reports.owners]), 0)
    counts = shares * np.concatenate([complete, incomplete[len(complete) :]])
    return dict(zip(table.possible, counts.tolist(), strict=True))


def perfect_data(model: MarginalModel, hypothesis: Hypothesis) -> Table:
    """The counts that the null model expects at its mode, for as many units as there are."""
    null = Comparison(model, hypothesis).null
    theta = null.read(null.guide.mean)[0]
    counts: Counter[Report] = Counter()
    for key, table, cells in zip(
        model.table.strata, model.data, model.space.cell_slices, strict=True
    ):
        expected = _expected_reports(table, theta[cells])
        counts.update({(*key, *report): count for report, count in expected.items()})
    return replace(model.table, counts=counts)


def with_variance(base: Comparison, rule: str, variance: float) -> Comparison:
    """The comparison with this variance on the contrast alone, or in common."""
    if rule == "contrast":
        return replace(base, contrast_variance=variance)
    return Comparison(replace(base.model, variance=variance), base.hypothesis)


def calibrate_variance(
    model: MarginalModel,
    hypothesis: Hypothesis,
    rule: str,
    target: float | None = None,
    tolerance: float = TOLERANCE,
) -> Calibration:
    """Search for the variance, and check it on the perfect data. The seed plays no part.

    Incomplete data are calibrated as if they were missing at random, so that every mechanism gets
    one prior. A mechanism that blurs the margins would otherwise widen the prior until any table
    within the blur gave decisive evidence for the hypothesis.
    """
    position(rule, ["contrast", "common"], "calibration")
    by_default = target is None
    if target is None:
        target = default_target(model, hypothesis, rule)
    if positive(target, "The calibration target") <= 1:
        raise InputError("The calibration target is a Bayes factor, and must be above 1.")
    log.info("Calibrating the prior")
    model = model if model.mechanism.ignorable else model.under("mar")
    perfect = Comparison(replace(model, table=perfect_data(model, hypothesis)), hypothesis)
    widest = DEFAULT_VARIANCE if rule == "contrast" else WIDEST_COMMON

    # If omega's likelihood were normal, log BF01 would be the sum of log(1 + v * information) / 2.
    k = perfect.n_constraints
    spread = np.linalg.svd(perfect.full.guide.root[-k:], compute_uv=False)
    information = np.maximum(1 / spread**2 - 1, 1e-6) / DEFAULT_VARIANCE
    grid = np.geomspace(VARIANCE_RANGE[0], widest, 4000)
    guesses = np.log1p(grid[:, None] * information).sum(axis=1) / 2

    goal = math.log(target)
    last: tuple[float, Comparison, Evidence] | None = None
    tried: list[tuple[float, float]] = []
    guess = min(goal, guesses[-1])
    for _ in range(12):
        capped = bool(guess >= guesses[-1])
        variance = widest if capped else float(np.exp(np.interp(guess, guesses, np.log(grid))))
        found = None if last is None else reweighted(*last[1:], variance / last[0])
        if found is None:
            comparison = with_variance(perfect, rule, variance)
            last = variance, comparison, _evidence(comparison, goal, tolerance)
            found = last[2].log
        miss = goal - found.value
        if abs(miss) <= max(tolerance, 2 * found.mcse) or (capped and miss > 0):
            short = capped and miss > max(tolerance, 2 * found.mcse)
            return Calibration(rule, target, variance, math.exp(found.value), short, by_default)
        slope = 1.0
        if tried and guess != tried[-1][0]:
            slope = np.clip((found.value - tried[-1][1]) / (guess - tried[-1][0]), 0.05, 20)
        tried.append((guess, found.value))
        guess = float(np.clip(guess + miss / slope, guess / 4, guesses[-1]))
    raise UnreliableResult(
        f"No variance was found at which perfect data give BF01 = {target:g}. State one with "
        "--variance."
    )


def _evidence(comparison: Comparison, goal: float, tolerance: float) -> Evidence:
    """As precise as it needs to be: roughly far from the goal, or where only NUTS will do."""
    rng = np.random.default_rng(0)
    rough = comparison.log_bf01("quickest", 0.05, rng)
    if rough.method == "nuts" or rough.log.mcse <= tolerance:
        return rough
    if abs(rough.log.value - goal) > 4 * rough.log.mcse:
        return rough
    try:
        return comparison.log_bf01("importance", tolerance, rng, most=40_000)
    except UnreliableResult:
        return rough
