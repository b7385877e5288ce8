"""The table or the draws behind whatever the user hands to a plot."""

from typing import Any

from bayestab.inference.fit import Fit
from bayestab.inference.labelling import theta_by_cell
from bayestab.inference.record import model_of
from bayestab.inference.sampling.draws import Draws
from bayestab.inference.sensitivity.results import Framed
from bayestab.tables.errors import InputError
from bayestab.tables.table import Table


def table_of(source: Any) -> Table:
    """The observed table of a model, a result, or the DataTree of a fit."""
    if "model" in getattr(source, "attrs", ()):
        return model_of(source).table
    source = source.result if isinstance(source, Framed) else source
    holder = getattr(source, "model", source)
    table = getattr(holder, "table", holder)
    if not isinstance(table, Table):
        raise InputError(f"Expected a table, a model or a result, not a {type(source).__name__}.")
    return table


def fit_of(source: Any) -> Fit:
    """The draws of an estimate, a Bayes factor, or the DataTree of a fit."""
    if "model" in getattr(source, "attrs", ()):
        model = model_of(source)
        theta = theta_by_cell(source, model.theta_table)
        sampled = source["sample_stats"].items() if "sample_stats" in source else ()
        draws = Draws(source.attrs["method"], theta, stats={k: v.values for k, v in sampled})
        return Fit(model, (draws,), int(source.attrs["seed"]))
    if isinstance(fitted := getattr(source, "fit", None), Fit):
        return fitted
    raise InputError(
        "This plot needs draws: the result of estimate, fit or bayes_factor, not a "
        f"{type(source).__name__}."
    )
