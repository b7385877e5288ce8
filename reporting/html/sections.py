"""The parts of a report that hold pictures: the data, estimates, sensitivity and diagnostics."""

from collections.abc import Callable, Iterator

from matplotlib.figure import Figure

from bayestab.inference.estimands.estimate import Estimate, moments_if_any
from bayestab.inference.evidence.binary import BinaryPairs
from bayestab.inference.evidence.results import BayesFactor, Ranking
from bayestab.inference.incomplete.results import SideBySide, TippingPoint
from bayestab.inference.modes.mode import Mode
from bayestab.inference.result import Result, UnreliableResult
from bayestab.inference.sensitivity.results import Sensitivity, VarianceSensitivity
from bayestab.inference.sensitivity.sensitivity import sensitivity
from bayestab.models.marginal import MarginalModel
from bayestab.reporting.documents import Grid, document
from bayestab.reporting.html.rendering import Item, Picture
from bayestab.reporting.html.repeating import is_built_in, is_readable
from bayestab.reporting.plots import checks, data, plot, posterior
from bayestab.tables import datasets
from bayestab.tables.errors import InputError
from bayestab.tables.table import Table

# The most cells for which a report runs its own sensitivity analysis.
MOST_EXACT, MOST_COMPLETE, MOST_INCOMPLETE = 400, 64, 16
QUICK_VARIANCES = (0.001, 0.003, 0.01, 0.03, 0.1, 0.3, 1, 4, 10)
QUICK_MCSE = 0.05
MAX_TABLE_ROWS = 24

CAPTIONS: dict[type, str] = {
    BayesFactor: "The Bayes factor is the posterior value divided by the prior one.",
    Ranking: "The probability of each hypothesis, before and after the data.",
    Mode: "The estimate of each cell.",
    SideBySide: "The estimand under each assumption about the incomplete units.",
    TippingPoint: "The estimand as the mechanism tilts away from missing at random.",
}


def picture(caption: str, draw: Callable[[], Figure]) -> Item:
    """A plot, or the reason why there is none. One plot's failure does not cost the report."""
    try:
        return Picture.of(draw(), caption)
    except (InputError, UnreliableResult) as error:
        return f"A plot is left out. {error}"


def data_items(table: Table) -> Iterator[Item]:
    if is_built_in(table):
        yield f"{datasets.description(table.source)}. Source: {datasets.citation(table.source)}."
    caption = "The counts." + " Those of incomplete units are in orange." * bool(table.n_incomplete)
    caption += " A cross marks a cell that cannot occur." * bool(table.structural_zeros)
    yield picture(caption, lambda: data.table(table))
    if table.n_incomplete:
        caption = "What is known of the units, a row for each pattern."
        yield picture(caption, lambda: data.missingness(table))


def estimate_pictures(result: Result) -> Iterator[Item]:
    if caption := CAPTIONS.get(type(result)):
        yield picture(caption, lambda: plot(result))
    if isinstance(result, Estimate):
        caption = "What the data did to the prior."
        yield picture(caption, lambda: posterior.prior_posterior(result))
        if names := _estimands(result):
            caption = "The same for the estimands."
            yield picture(caption, lambda: posterior.prior_posterior(result, names))
    if isinstance(result, Estimate | BayesFactor) and isinstance(result.model, MarginalModel):
        caption = "How the probability of each level differs between the occasions."
        yield picture(caption, lambda: posterior.differences(result))


def _estimands(result: Estimate) -> list[str]:
    return [each.name for each in result.estimands if is_readable(each.name, result.model)]


def _quick_run(result: Estimate | BayesFactor) -> Sensitivity | str:
    model = result.fit.model
    most = MOST_INCOMPLETE if model.table.n_incomplete else MOST_COMPLETE
    if len(model.theta_table.cells) > (MOST_EXACT if moments_if_any(model) else most):
        return "A sensitivity run is left out, since it would be slow for a table of this size."
    if isinstance(result, BayesFactor) and model.table.structural_zeros:
        return "A curve is left out, since structural zeros make each of its points slow."
    try:
        if isinstance(result, Estimate):
            of = _estimands(result) or "cells"
            run = sensitivity(model, of, power_scaling=False, seed=result.fit.seed, progress=False)
        else:
            used = result.contrast_variance or result.model.common_variance or 1
            run = sensitivity(
                model,
                result.hypothesis,
                variances=[*QUICK_VARIANCES, *[used / 3] * (used < QUICK_VARIANCES[0]), used],
                calibrate=result.calibration is not None,
                target=result.calibration.stated_target if result.calibration else None,
                mcse=QUICK_MCSE,
                method="importance",
                power_scaling=False,
                seed=result.seed,
                progress=False,
            )
    except (InputError, UnreliableResult) as error:
        return f"A quick sensitivity run failed, and is left out. {error}"
    return run.result


def sensitivity_of(result: Result, wanted: Sensitivity | bool) -> Sensitivity | str:
    """A sensitivity run to go with a result, or the reason why there is none."""
    if isinstance(wanted, Sensitivity):
        return wanted
    if isinstance(result, Sensitivity):
        return result
    if isinstance(result, SideBySide | TippingPoint):
        return "The estimates above vary the mechanism. The prior was not varied."
    if wanted and isinstance(result, Estimate | BayesFactor):
        return _quick_run(result)
    return "No sensitivity run was made."


def sensitivity_items(run: Sensitivity, with_tables: bool) -> Iterator[Item]:
    curve = isinstance(run, VarianceSensitivity)
    caption = "The Bayes factor, with Jeffreys' grades," if curve else "The estimates,"
    yield picture(f"{caption} under other assumptions.", lambda: plot(run))
    if with_tables:
        blocks = document(run).blocks
        grids = [block for block in blocks if isinstance(block, Grid)]
        yield from grids if sum(len(grid.rows) for grid in grids) <= MAX_TABLE_ROWS else ()
        yield from (block for block in blocks if isinstance(block, str) and "blank" in block)


def diagnostic_items(result: Result) -> Iterator[Item]:
    if isinstance(result, BayesFactor):
        error = (
            f"{result.log_bf01_mcse:.2g} in log BF01, against a target of {result.mcse_target:g}"
        )
        yield {"Monte Carlo error": error} | (
            {} if result.pareto_k is None else {"Pareto k": f"{result.pareto_k:.2f}"}
        )
    if isinstance(result, Estimate) and result.fit.diagnostics is None:
        yield "The draws are independent, so they need no check of convergence."
    elif isinstance(result, Estimate | BayesFactor) and result.fit.diagnostics:
        caption = (
            "The draws behind the intervals. The chains should overlap, and their ranks should "
            "mostly stay in the grey band."
        )
        yield picture(caption, lambda: checks.diagnostics(result))
    elif isinstance(result, Mode | BinaryPairs):
        yield "Nothing was sampled, so there is no Monte Carlo error."
    else:
        yield "A computation that fails its checks is withheld, so each figure here passed them."
