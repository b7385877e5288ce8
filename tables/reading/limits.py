"""Limits on the size of a table, and a look at a long source's first rows that spares the rest."""

import math
from collections.abc import Iterable, Sequence

import numpy as np

from bayestab.tables.errors import InputError, listing
from bayestab.tables.reading.options import Options
from bayestab.tables.reading.sheet import Column, distinct_rows
from bayestab.tables.reading.spelling import MAYBE_TOTALS, TOTALS, UNOBSERVED
from bayestab.tables.table import MAX_CELLS

MAX_VARIABLES = 30
MAX_REPORTS = 500_000


def limit_shape(source: str, names: Iterable[str], shape: Sequence[int]) -> None:
    if len(shape) > MAX_VARIABLES or math.prod(shape) > MAX_CELLS:
        raise InputError(
            f"{source}: {listing(names)} make a table past the limit of {MAX_VARIABLES} "
            f"variables or {MAX_CELLS:,} cells. Name fewer with --variables, or merge levels."
        )


def limit_reports(source: str, n_reports: int) -> None:
    if n_reports > MAX_REPORTS:
        raise InputError(
            f"{source}: the different rows pass the limit of {MAX_REPORTS:,}. Name fewer "
            "variables with --variables."
        )


def limit_first_rows(source: str, columns: Iterable[Column], options: Options) -> None:
    """Refuse a source whose first rows already pass a limit.

    Only values that are sure to be levels count, so the whole table cannot be smaller.
    """
    if options.occasion or options.layout == "crosstab":
        return
    doubtful = UNOBSERVED | TOTALS | MAYBE_TOTALS | options.missing_keys
    varying = []
    for column in (column for column in columns if options.is_category(column.name)):
        levels = {key for key in column.seen - doubtful if "|" not in key}
        if len(levels) > 1:
            varying.append((column, {key: i for i, key in enumerate(levels, start=1)}))
    shape = [len(codes) for _, codes in varying]
    limit_shape(source, (column.name for column, _ in varying), shape)
    if math.prod(size + 1 for size in shape) > MAX_REPORTS:
        coded = (np.array([codes.get(key, 0) for key in c.keys])[c.codes] for c, codes in varying)
        limit_reports(source, len(distinct_rows(coded, len(varying[0][0].codes))[1]))
