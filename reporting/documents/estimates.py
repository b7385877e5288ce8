"""Estimates of cells, estimands and effects."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict
from typing import Any

import numpy as np

from bayestab.inference.estimands.effects import Effect
from bayestab.inference.estimands.estimate import Estimate
from bayestab.inference.estimands.summaries import Summary
from bayestab.inference.modes.mode import Mode
from bayestab.inference.record import Model
from bayestab.models.incomplete.priors import EvenPrior
from bayestab.models.marginal import MarginalModel
from bayestab.reporting.documents import phrases as say
from bayestab.reporting.documents.blocks import Block, Document, Grid, as_json, document
from bayestab.tables.table import Table


def prior_json(model: Model) -> dict[str, Any]:
    prior: dict[str, Any] = {"description": model.assumptions["prior"]}
    if isinstance(model, MarginalModel):
        prior |= {"variance": model.common_variance, "variances": model.variances}
        if not model.is_informative:
            return prior
    elif model.structure is not None:
        prior |= {"structure": list(model.structure), "variance": model.variance}
    if isinstance(model.prior, EvenPrior):
        count = model.prior.count
        prior |= {"prior_count": count, "prior_weight": None if count else model.prior.weight}
    return prior


def model_json(model: Model) -> dict[str, Any]:
    return say.table_json(model.table) | {
        "mechanism": model.mechanism.name,
        "prior": prior_json(model),
    }


def _cell_grid(result: Estimate) -> Grid:
    table, d = result.table, say.decimals_for(result.sd)
    columns = {
        "mean": [say.number(x, d) for x in result.mean],
        "sd": [say.number(x, d) for x in result.sd],
        "95% HDI": [say.interval(x, d) for x in zip(result.hdi_low, result.hdi_high, strict=True)],
    }
    if result.mar is not None:
        columns["MAR mode"] = [say.number(x, d) for x in result.mar]
    if table.n_incomplete:
        bounds = zip(result.lower_bound, result.upper_bound, strict=True)
        columns["bounds"] = [say.interval(x, d) for x in bounds]
    rows = [[*cell, *row] for cell, *row in zip(table.cells, *columns.values(), strict=True)]
    title = "Cell probabilities" + " within each stratum" * bool(table.by)
    return Grid(title, [*table.variables, *columns], rows, len(table.variables))


def estimand_blocks(summaries: Sequence[Summary], incomplete: bool) -> Iterator[Block]:
    """Each estimand as a list of facts, since its name alone can fill a line."""
    for summary in summaries:
        d = say.decimals_for([summary.sd])
        mean, sd, hdi = say.summary_cells(summary, d)
        centre = f"mean {mean}, sd {sd}"
        if summary.mean is None:
            centre = f"median {say.number(summary.median, d)} (too skewed for a mean)"
        facts = {"estimand": summary.name, "posterior": f"{centre}, 95% HDI {hdi}"}
        if summary.p_positive is not None:
            facts["posterior"] += f", P(> {summary.null:g}) {say.chance(summary.p_positive)}"
        if incomplete:
            facts["bounds"] = bounds_phrase(summary.bounds, summary.bounds_interval, d)
        yield facts


def bounds_phrase(
    bounds: tuple[float, float] | None, around: tuple[float, float] | None, d: int
) -> str:
    if bounds is None:
        return "not given: they need a probability or a difference whose conditions a unit can meet"
    return (
        f"{say.interval(bounds, d)} under any mechanism; {say.interval(around, d)} with their own "
        "95% uncertainty"
    )


def effect_blocks(table: Table, effects: Sequence[Effect], note: str = "") -> Iterator[Block]:
    """A grid for each stratum and pair of occasions."""
    groups: dict[tuple[tuple[str, ...], tuple[str, str]], list[Effect]] = {}
    for effect in effects:
        groups.setdefault((effect.stratum, effect.occasions), []).append(effect)
    for (stratum, (first, second)), group in groups.items():
        where = "".join(
            f", {name} = {level}" for name, level in zip(table.by, stratum, strict=True)
        )
        rows = [
            [
                effect.kind,
                ("up to " * effect.kind.startswith("cumulative")) + (effect.level or ""),
                *say.summary_cells(effect.summary, say.decimals_for([effect.summary.sd])),
                say.chance(effect.summary.p_positive),
            ]
            for effect in group
        ]
        header = ["effect", "level", *say.SUMMARY_HEADER, "P(> 0)"]
        yield from say.shortened(Grid(f"{first} less {second}{where}{note}", header, rows, 2))


def _explanations(result: Estimate) -> Iterator[str]:
    if result.table.n_incomplete:
        mar = " MAR mode is the estimate if the data were missing at random." * (
            result.mar is not None
        )
        yield f"The bounds are the least and the most of the sample that a cell could hold.{mar}"
    if result.lasting_share is not None:
        share = f"{result.lasting_share:.0%}" if result.lasting_share < 0.995 else "Over 99%"
        yield (
            f"{share} of the posterior variance would remain however many more such units were "
            "seen. The data cannot tell how incomplete reports divide over their cells, so that "
            "part rests on the prior."
        )


@document.register
def _(result: Estimate) -> Document:
    model, fit = result.model, result.fit
    method = say.sampling(fit.method, fit.diagnostics, fit.seed)
    facts = say.what_was_read(model.table) | model.assumptions
    facts["method"] = "closed-form means and sds; HDIs from " * result.exact + method
    return Document(
        f"Estimates for {say.joined(result.table.variables)}",
        [
            facts,
            *say.shortened(_cell_grid(result)),
            *estimand_blocks(result.estimands, bool(result.table.n_incomplete)),
            *effect_blocks(result.table, result.effects),
            *_explanations(result),
        ],
    )


def _cells_json(table: Table, columns: dict[str, Any]) -> list[dict[str, Any]]:
    lists = {name: values.tolist() for name, values in columns.items() if values is not None}
    return [
        {"levels": dict(zip(table.variables, cell, strict=True))}
        | dict(zip(lists, row, strict=True))
        for cell, *row in zip(table.cells, *lists.values(), strict=True)
    ]


def effects_json(table: Table, effects: Sequence[Effect]) -> list[dict[str, Any]]:
    return [
        {"kind": e.kind, "occasions": list(e.occasions), "level": e.level}
        | {"stratum": dict(zip(table.by, e.stratum, strict=True))}
        | {
            k: v
            for k, v in asdict(e.summary).items()
            if k not in ("name", "bounds", "bounds_interval")
        }
        for e in effects
    ]


@as_json.register
def _(result: Estimate) -> dict[str, Any]:
    names = ("mean", "sd", "hdi_low", "hdi_high", "lower_bound", "upper_bound")
    columns = {name: getattr(result, name) for name in names} | {"mar_mode": result.mar}
    fit = result.fit
    return model_json(result.model) | {
        "method": fit.method,
        "exact_moments": result.exact,
        "seed": fit.seed,
        "diagnostics": fit.diagnostics and asdict(fit.diagnostics),
        "lasting_share": result.lasting_share,
        "cells": _cells_json(result.table, columns),
        "estimands": [asdict(summary) for summary in result.estimands],
        "effects": effects_json(result.table, result.effects),
    }


@document.register
def _(result: Mode) -> Document:
    model, table = result.model, result.model.theta_table
    facts = say.what_was_read(model.table) | model.assumptions
    if result.maximum_likelihood:
        del facts["prior"]
    facts["log likelihood"] = f"{result.log_likelihood:.3f}"
    title = (
        "Maximum likelihood"
        if result.maximum_likelihood
        else f"Posterior mode ({result.scale} scale)"
    )
    if not result.unique:
        return Document(
            title, [facts, "Many values of theta do equally well, so there is no one estimate."]
        )
    rows = [[*c, f"{x:.6f}"] for c, x in zip(table.cells, result.theta[table.support], strict=True)]
    grid = Grid("Cell probabilities", [*table.variables, "theta"], rows, len(table.variables))
    return Document(title, [facts, *say.shortened(grid)])


@as_json.register
def _(result: Mode) -> dict[str, Any]:
    table = result.model.theta_table
    theta = result.theta[table.support] if result.unique else np.full(len(table.cells), None)
    return model_json(result.model) | {
        "maximum_likelihood": result.maximum_likelihood,
        "scale": result.scale,
        "log_likelihood": result.log_likelihood,
        "unique": result.unique,
        "cells": _cells_json(table, {"theta": theta}),
    }
