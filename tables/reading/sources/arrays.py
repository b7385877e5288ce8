"""Counts that are already laid out by variable: arrays, xarray arrays and tables."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from bayestab.tables.errors import InputError, listing
from bayestab.tables.patterns import spell
from bayestab.tables.reading.options import Options
from bayestab.tables.reading.sheet import Column, Sheet
from bayestab.tables.reading.spelling import key, text_of
from bayestab.tables.table import MAX_CELLS, Table

_SOURCE = "the array"


def is_array(source: object) -> bool:
    return isinstance(source, np.ndarray | list | tuple) or hasattr(type(source), "coords")


def read_array(source: Any, options: Options) -> Sheet:
    """A column for each axis, and then the counts."""
    counts = _numbers(source)
    labelled = hasattr(source, "coords")
    default = [f"variable_{i + 1}" for i in range(counts.ndim)]
    names = list(map(text_of, source.dims if labelled else options.variables or default))
    if len(names) != counts.ndim:
        raise InputError(
            f"{_SOURCE} has {counts.ndim} axes, and the variables are {listing(names)}. Name one "
            "for each axis. Rows of units must come as a data frame."
        )
    columns = []
    for axis, (name, size) in enumerate(zip(names, counts.shape, strict=True)):
        inner = math.prod(counts.shape[axis + 1 :])
        codes = np.arange(counts.size) // inner % size
        if labelled and source.dims[axis] in source.coords:
            levels: Sequence[Any] = source.coords[source.dims[axis]].values.tolist()
            columns.append(Column(name, levels, codes, "listed"))
            continue
        levels = options.levels_of(name) or range(1, size + 1)
        if len(levels) != size:
            raise InputError(
                f"{_SOURCE} has {size} entries along {name!r}, and its levels are "
                f"{listing(levels)}. Name one for each entry."
            )
        columns.append(Column(name, levels, codes, "declared"))
    return Sheet(_SOURCE, [*columns, Column.of("count", counts.ravel().tolist())])


def _numbers(source: Any) -> np.ndarray[Any, Any]:
    wanted = f"{_SOURCE} must hold counts in a regular shape. Give rows of units as a data frame."
    try:
        counts = np.asanyarray(source)
    except ValueError as error:
        raise InputError(wanted) from error
    if counts.dtype.kind not in "iuf" or not counts.size or not counts.ndim:
        raise InputError(wanted)
    if counts.size > MAX_CELLS:
        raise InputError(
            f"{_SOURCE} has {counts.size:,} cells, and the limit is {MAX_CELLS:,}. Sum over some "
            "variables, or give rows of units as a data frame."
        )
    return counts if np.ma.isMaskedArray(counts) else np.asarray(counts)


def read_reports(table: Table, options: Options) -> tuple[Sheet, Options]:
    """A table as a row per count, with the options under which its levels stay as they are."""
    counts = table.counts or {tuple(levels[0] for levels in table.levels): 0}
    by = table.by if options.by is None else options.by
    options = replace(options, by=by)
    columns, known = [], {}
    for axis, (name, levels) in enumerate(zip(table.variables, table.levels, strict=True)):
        cells = (None if r[axis] is None else spell(r[axis], levels) for r in counts)
        columns.append(Column.of(name, cells))
        known[name] = options.levels_of(name) or tuple(
            level for level in levels if key(level) not in options.missing_keys
        )
    lines = np.array([table.lines.get(report, 0) for report in counts])
    sheet = Sheet(
        table.source,
        [*columns, Column.of("count", counts.values())],
        lines if lines.all() else None,
    )
    extra = options.levels if isinstance(options.levels, dict) else {}
    return sheet, replace(options, levels=extra | known)
