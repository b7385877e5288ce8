"""Labels for posterior draws: from arrays to the DataTree that ArviZ reads."""

import json
from collections.abc import Callable, Iterator, Sequence
from importlib.metadata import version
from typing import TYPE_CHECKING, Any

import numpy as np
import xarray as xr
from numpy.typing import NDArray

from bayestab.inference.record import encode
from bayestab.inference.sampling.draws import Draws
from bayestab.models.censored import CensoredModel
from bayestab.models.marginal import MarginalModel
from bayestab.tables.arrays import FloatArray
from bayestab.tables.errors import InputError
from bayestab.tables.table import Table

if TYPE_CHECKING:
    from bayestab.inference.fit import Fit

type Axes = dict[str, Sequence[str]]
type Named = tuple[str, NDArray[Any], Axes]

RESERVED = {"chain", "draw", "sample", "theta"}

# How the statistics of the strata's independent runs combine. For the rest the largest is worst.
COMBINED: dict[str, Callable[..., Any]] = {
    **dict.fromkeys(["energy", "lp", "n_steps"], np.sum),
    **dict.fromkeys(["acceptance_rate", "step_size"], np.min),
}


def free_name(name: str, table: Table) -> str:
    """A name of ours, with underscores added if one of the user's variables has taken it."""
    while name in table.variables:
        name += "_"
    return name


def table_axes(table: Table, count: int | None = None) -> Axes:
    return dict(zip(table.variables[:count], table.levels, strict=False))


def dataset(variables: Sequence[Named], table: Table, leading: int = 2) -> xr.Dataset:
    """Arrays whose first axes are chain and draw, and whose others are flattened over `Axes`."""
    if taken := RESERVED & set(table.variables):
        raise InputError(f"ArviZ keeps the name {taken.pop()!r} for itself. Rename that variable.")
    arrays = {}
    for name, values, axes in variables:
        sizes = dict(zip(("chain", "draw"), values.shape[:leading], strict=False))
        coords = {dim: np.arange(size) for dim, size in sizes.items()}
        coords |= {dim: np.array(labels, dtype=str) for dim, labels in axes.items()}
        shaped = values.reshape([len(labels) for labels in coords.values()])
        arrays[free_name(name, table)] = xr.DataArray(shaped, coords, list(coords))
    return xr.Dataset(arrays)


def report_axis(table: Table, reports: Sequence[Any]) -> Axes:
    return {free_name("report", table): [table.spell(report) for report in reports]}


def theta_by_cell(tree: xr.DataTree, table: Table) -> FloatArray:
    """A fit's theta as (chain, draw, cell). It goes by the labels, which a user may have sorted."""
    try:
        theta = (
            tree["posterior"]
            .dataset["theta"]
            .sel({k: list(v) for k, v in table_axes(table).items()})
        )
        return theta.transpose("chain", "draw", *table.variables).values[..., table.support]
    except (KeyError, ValueError):
        raise InputError(
            "This needs theta in every cell, as fit returned it. Select draws, but no levels."
        ) from None


def to_datatree(fit: "Fit") -> xr.DataTree:
    model, table = fit.model, fit.model.table
    for name in (name for name in table.variables if "/" in name):
        raise InputError(f"ArviZ allows no '/' in a name. Rename the variable {name!r}.")
    cells = model.theta_table
    posterior: list[Named] = [("theta", cells.spread(fit.theta), table_axes(cells))]
    if isinstance(model, CensoredModel):
        posterior += _censored_variables(model, fit.parts)
    else:
        posterior += _marginal_variables(model, fit.parts[0])
    if fit.mechanism_parameters.size:
        posterior.append(_reporting(model, fit.mechanism_parameters))
    observed = [("count", table.reports.counts, report_axis(table, table.observed))]
    groups = {
        "posterior": dataset(posterior, table),
        "observed_data": dataset(observed, table, leading=0),
    }
    if sampled := [part.stats for part in fit.parts if part.stats]:
        stats: list[Named] = []
        for name in sampled[0]:
            each = np.array([part[name] for part in sampled])
            stats.append((name, COMBINED.get(name, np.max)(each, axis=0), {}))
        groups["sample_stats"] = dataset(stats, table)
    tree = xr.DataTree.from_dict(groups)
    tree.attrs = {
        "bayestab_version": version("bayestab"),
        "model": json.dumps(encode(model)),
        "method": fit.method,
        "seed": fit.seed,
    }
    return tree


def _censored_variables(model: CensoredModel, parts: Sequence[Draws]) -> Iterator[Named]:
    table = model.table
    for name, kind in ("latent_counts", np.int64), ("theta_recorded", np.float64):
        if name in parts[0].extras:
            each = [part.extras[name] for part in parts]
            values: NDArray[Any] = np.concatenate(each, axis=-1, dtype=kind, casting="unsafe")
            yield name, table.spread(values), table_axes(table)
    for i, error in enumerate(model.misclassification):
        rates = np.stack([part.extras[f"error_rate_{i}"] for part in parts], axis=2)
        levels = table_axes(table)
        axes = {name: levels[name] for name in (*table.by, *error.depends_on)} | {
            free_name(f"true_{error.variable}", table): levels[
                error.validated_by or error.variable
            ],
            free_name(f"recorded_{error.variable}", table): levels[error.variable],
        }
        if not error.known:
            yield f"error_rate_{error.variable}", rates, axes


def _reporting(model: CensoredModel | MarginalModel, z: FloatArray) -> Named:
    """Each cell's probability of each pattern, from the mechanism's parameters in all strata."""
    from bayestab.models.densities.likelihoods import report_probabilities, reporting_of

    table, first_cell = model.table, 0
    names = table.pattern_names
    chances = np.zeros((*z.shape[:2], len(names), len(table.cells)))
    for stratum in table.strata.values():
        if reporting := reporting_of(stratum, model.mechanism, model.prior):
            own, z = np.split(z, [reporting.size], axis=-1)
            rows = np.array([names.index(name) for name in stratum.pattern_names])
            chances[..., rows[reporting.patterns], first_cell + reporting.cells] = (
                report_probabilities(reporting, own)
            )
        else:
            chances[..., 0, first_cell : first_cell + len(stratum.cells)] = 1
        first_cell += len(stratum.cells)
    axes: Axes = {free_name("pattern", table): names}
    return "reporting", table.spread(chances), axes | table_axes(table)


def _marginal_variables(model: MarginalModel, draws: Draws) -> Iterator[Named]:
    table, space = model.table, model.space
    strata = table_axes(table, len(table.by))
    axes = strata | {
        free_name("occasion", table): space.occasions,
        free_name("level", table): space.levels,
    }
    margins = space.margins(draws.theta)
    yield "margin", margins, axes
    logs = np.log(margins)
    yield "marginal_parameter", logs - logs.mean(axis=-1, keepdims=True), axes
    if not table.structural_zeros:
        each = draws.theta.reshape(*draws.theta.shape[:2], len(space.strata), -1)
        names = {free_name("parameter", table): model.parameters.names}
        beta = np.empty((*each.shape[:-1], len(model.parameters.names)))
        for chain, theta in zip(beta, each, strict=True):  # which keeps the working memory small
            chain[:] = model.parameters.beta(theta)
        yield "beta", beta, strata | names
