"""Choosing what to vary, and running it."""

import re
from collections.abc import Iterable, Mapping
from concurrent.futures import Executor
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import chain
from typing import Any

from bayestab.inference.estimands.estimate import Estimands, named_estimands
from bayestab.inference.evidence.bayes_factor import wider_model
from bayestab.inference.evidence.calibration import calibrate_variance
from bayestab.inference.evidence.comparison import default_mcse
from bayestab.inference.evidence.results import Calibration
from bayestab.inference.record import Model
from bayestab.inference.result import UnreliableResult
from bayestab.inference.sampling.draws import fresh_seed, one_blas_thread
from bayestab.inference.sampling.marginal import resolve_method
from bayestab.inference.sensitivity import power, sweeps
from bayestab.inference.sensitivity.curve import Curve
from bayestab.inference.sensitivity.frame import SensitivityFrame
from bayestab.inference.sensitivity.jobs import Runner
from bayestab.inference.sensitivity.results import (
    PowerScaling,
    PriorSensitivity,
    Setting,
    VarianceSensitivity,
)
from bayestab.inference.sensitivity.settings import Quantities, sample_in_turn
from bayestab.models.incomplete.mechanisms import Mechanism
from bayestab.models.incomplete.priors import Prior
from bayestab.models.marginal import MarginalModel
from bayestab.models.matched.hypotheses import Hypothesis
from bayestab.models.matched.regions import Region, resolve_claim
from bayestab.tables.errors import InputError, position

RULES = ["common", "contrast"]
VARIANCES = (0.0005, 0.001, 0.002, 0.005, 0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1, 2, 4, 10, 20)
LEAST_IF_INFORMATIVE = 0.1  # each point is a run of its own there, so the grid is shorter
MAX_POWER_SCALED = 1000


@one_blas_thread()
def sensitivity(
    model: Model,
    of: Hypothesis | Region | Estimands | None = None,
    *,
    variances: Iterable[float] | None = None,
    rules: str | Iterable[str] | None = None,
    against: Hypothesis | str | None = None,
    calibrate: bool = True,
    target: float | None = None,
    mcse: float | None = None,
    weights: Iterable[float] | None = None,
    mechanisms: Iterable[str | Mechanism] | None = None,
    priors: Mapping[str, Prior | Model] | None = None,
    power_scaling: bool = True,
    method: str | None = None,
    draws: int = 1000,
    seed: int | None = None,
    executor: Executor | None = None,
    progress: bool = True,
) -> SensitivityFrame:
    """How a Bayes factor or an estimand moves with the prior.

    Args:
        model: A `CensoredModel` or a `MarginalModel`.
        of: A hypothesis or a region, for its Bayes factor against the variance; estimands, as for
            `estimate`; or "cells". The default is "homogeneity" for a marginal model, and "cells"
            for a censored one or where `weights`, `mechanisms` or `priors` are given.
        variances: The prior variances to try.
        rules: For a Bayes factor, "common", "contrast" or by default both: whether the variance
            is that of every block, or only of what the hypothesis sets to zero.
        against: As for `bayes_factor`.
        calibrate: Whether to find each rule's calibrated variance, and the Bayes factor there.
        target: As for `bayes_factor`.
        mcse: The Monte Carlo error of log BF01 to reach: 0.02, or 0.1 past 100 cells.
        weights: The totals to which the prior counts are scaled.
        mechanisms: The mechanisms to try, under the model's prior.
        priors: Priors, or whole models of the same cells, by name.
        power_scaling: Whether to add ArviZ's power-scaling diagnostics.
        method: As for `fit`. For a marginal model, importance sampling is tried first by default.
        draws: The number of draws in each of four chains, for estimands and power-scaling.
        seed: Makes the result repeatable, whatever the executor.
        executor: Any `concurrent.futures.Executor`, such as Dask's `client.get_executor()`.
        progress: Whether a terminal or a notebook shows a progress bar.

    Returns:
        A tidy DataFrame with a `sentence`, `power_scaling` and the frozen `result`. Whatever could
        not be estimated is missing, with the reason in the column `failure`.
    """
    named_estimands((), model)  # refuses what is no model
    if executor is not None and not hasattr(executor, "submit"):
        raise InputError(f"Expected a concurrent.futures.Executor, not {executor!r}.")
    runner, seed = Runner(executor, progress), fresh_seed(seed)
    if method is None and isinstance(model, MarginalModel):
        method = "quickest"
    of_estimands = {"weights": weights, "mechanisms": mechanisms, "priors": priors}
    if of is None:
        plain = all(value is None for value in of_estimands.values())
        of = "homogeneity" if plain and isinstance(model, MarginalModel) else "cells"

    def diagnose(quantities: Quantities) -> tuple[PowerScaling, ...]:
        if power_scaling and len(names := quantities.names) <= MAX_POWER_SCALED:
            with suppress(UnreliableResult, InputError):  # the result says that there are none
                job = partial(power.log_terms, model, method, draws, seed)
                ((fitted, *terms),) = runner.run("Power-scaling", [job])
                return power.power_scaling(names, quantities.values(fitted.theta), *terms)
        return ()

    if (hypothesis := _as_hypothesis(of, model)) is not None:
        _refuse(of_estimands, "estimands, and not to a Bayes factor. Name an estimand, or 'cells'")
        model = wider_model(model, against)  # type: ignore[arg-type]
        mcse = default_mcse(model, mcse) * (2 if mcse is None else 1)
        curves = [
            Curve(model, hypothesis, rule, resolve_method(model, method), mcse)
            for rule in _rules(model, hypothesis, rules)
        ]
        grid = None if variances is None else sweeps.variances_of(variances)
        if target is not None and (not calibrate or isinstance(hypothesis, Region)):
            raise InputError("A calibration target applies only where the variance is calibrated.")
        traced = _trace(curves, grid, calibrate, target, seed, runner)
        diagnosed = diagnose(Quantities(model.table))
        return SensitivityFrame.of(replace(traced, power_scaling=diagnosed))

    of_tests = {"rules": rules, "against": against, "target": target, "mcse": mcse}
    _refuse(of_tests, "a Bayes factor. Name a hypothesis")
    wanted: Any = () if isinstance(of, str) and of == "cells" else of
    quantities = Quantities(model.theta_table, named_estimands(wanted, model))
    settings = sweeps.settings_of(model, variances, weights, mechanisms, priors)
    given = Setting("nothing", "as given", None, model)
    baseline, *found = _fit([given, *settings], quantities, method, draws, seed, runner)
    if not any(setting.summaries for setting in found):
        raise UnreliableResult(f"No setting could be fitted. {found[0].failure}")
    return SensitivityFrame.of(
        PriorSensitivity(
            model, quantities.names, baseline, tuple(found), diagnose(quantities), seed
        )
    )


def _refuse(options: Mapping[str, object], their_use: str) -> None:
    for name, value in options.items():
        if value is not None:
            raise InputError(f"The option {name!r} applies to {their_use}.")


def _as_hypothesis(of: object, model: Model) -> Hypothesis | Region | None:
    if isinstance(of, Hypothesis | Region):
        return of
    if not isinstance(of, str) or re.search(r"^cells$|[(=]", of):
        return None
    if isinstance(model, MarginalModel):
        return resolve_claim(of, model.table)
    with suppress(InputError):  # then it is a mistyped estimand
        return resolve_claim(of, model.table)
    return None


def _rules(
    model: MarginalModel, hypothesis: Hypothesis | Region, given: str | Iterable[str] | None
) -> list[str]:
    has_contrast = isinstance(hypothesis, Hypothesis) and model.common_variance is not None
    if given is None:
        return RULES if has_contrast else RULES[:1]
    rules = list(dict.fromkeys([given] if isinstance(given, str) else given))
    for rule in rules or [""]:
        position(rule, RULES, "rule")
    if "contrast" in rules and not has_contrast:
        raise InputError(
            "The contrast rule needs a linear hypothesis, and one variance for the rest of the "
            "model. Choose the rule 'common'."
        )
    return rules


def _calibrate(
    model: MarginalModel, hypothesis: Hypothesis, rule: str, target: float | None
) -> Calibration | None:
    with suppress(UnreliableResult):
        free = replace(model, variance=None) if rule == "common" else model
        return calibrate_variance(free, hypothesis, rule, target)
    return None


def _default_grid(model: MarginalModel, calibrated: Iterable[float]) -> list[float]:
    """The usual variances, continued downwards by factors of two to below the calibrated ones."""
    least = LEAST_IF_INFORMATIVE if model.is_informative else 0
    grid = [float(variance) for variance in VARIANCES if variance >= least]
    for variance in calibrated:
        while grid[0] > max(variance / 2, 1e-9):
            grid.insert(0, grid[0] / 2)
    return grid


def _trace(
    curves: list[Curve],
    grid: list[float] | None,
    calibrate: bool,
    target: float | None,
    seed: int,
    runner: Runner,
) -> VarianceSensitivity:
    """Each job takes the points of one rule that may share draws."""
    model, hypothesis, calibrations = curves[0].model, curves[0].hypothesis, []
    if isinstance(hypothesis, Hypothesis):
        model.split_nested(hypothesis)  # refuses bad input before any job starts
        if calibrate:
            searches = [partial(_calibrate, model, hypothesis, c.rule, target) for c in curves]
            calibrations = [found for found in runner.run("Calibrating", searches) if found]
    chosen = {each.rule: each.variance for each in calibrations}
    grid, jobs = grid or _default_grid(model, chosen.values()), []
    for curve in curves:
        rule, mark = RULES.index(curve.rule), chosen.get(curve.rule, grid[0])
        if not grid[0] <= mark <= grid[-1]:  # a mark off the curve is not worth a NUTS run
            quick = replace(curve, method="importance") if curve.method == "quickest" else curve
            jobs.append(partial(quick.trace, [mark], [seed, rule]))
            mark = grid[0]
        wanted = sorted({*grid, mark})
        spans = [wanted] if curve.shares_draws else [[variance] for variance in wanted]
        jobs += [partial(curve.trace, span, [seed, rule, i]) for i, span in enumerate(spans, 1)]
    found = list(chain.from_iterable(runner.run("Varying the prior", jobs)))
    points = tuple(point for point in found if point.variance in grid)
    if all(point.failure for point in points):
        raise UnreliableResult(f"No point of the curve could be estimated. {points[0].failure}")
    marked = tuple(point for point in found if point.variance == chosen.get(point.rule))
    return VarianceSensitivity(
        model, hypothesis, points, tuple(calibrations), marked, (), curves[0].mcse, seed
    )


def _fit(
    settings: list[Setting],
    quantities: Quantities,
    method: str | None,
    draws: int,
    seed: int,
    runner: Runner,
) -> list[Setting]:
    """The jobs only sample, so an estimand that is a function never has to leave this process."""
    batches = list(sweeps.batches(settings))
    jobs = [partial(sample_in_turn, [settings[i] for i in b], method, draws, seed) for b in batches]
    sampled = chain.from_iterable(runner.run("Varying the prior", jobs))
    found = dict(zip(chain(*batches), map(quantities.summarise, sampled), strict=True))
    return [found[i] for i in range(len(settings))]
