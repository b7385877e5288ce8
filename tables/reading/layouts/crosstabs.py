"""Crosstabs: levels down the side and along the top, and counts between them."""

import re
from dataclasses import replace

import numpy as np

from bayestab.tables.arrays import IntArray
from bayestab.tables.errors import listing
from bayestab.tables.reading.layouts.counts import counted, parse_counts
from bayestab.tables.reading.layouts.suspects import all_differ
from bayestab.tables.reading.layouts.tidy import choose
from bayestab.tables.reading.options import Options
from bayestab.tables.reading.sheet import Column, Records, Sheet, distinct_rows, first
from bayestab.tables.reading.spelling import MAYBE_TOTALS, MAYBE_UNOBSERVED, TOTALS, key

ZEROS = frozenset({"", "-"})
"""What a crosstab shows in a cell without units, beside 0."""


def melted(sheet: Sheet, depth: int, options: Options) -> Records:
    """A row for each cell of a crosstab, whose first `depth` columns label its rows."""
    sheet = sheet.take(~np.all([column.empty() for column in sheet.columns], axis=0))
    side, body = list(sheet.columns[:depth]), sheet.columns[depth:]
    if depth > 1 and not side[0].name and all_differ(side[0]):
        del side[0]  # row numbers
    heads = sheet.heads or [Column.of(None, [column.header for column in body])]
    top = [head.take(np.arange(len(head.codes))[-len(body) :]) for head in heads]
    n, width = len(sheet), len(body)
    rows, across = np.divmod(np.arange(n * width), width)
    cells = Column.of("count", (c.values[c.codes[row]] for row in range(n) for c in body))
    empty = cells.rows(key in ZEROS for key in cells.keys)
    zeroed = [0 if k in ZEROS else x for x, k in zip(cells.values, cells.keys, strict=True)]
    cells = replace(cells, values=zeroed)
    tall = Sheet(
        sheet.source,
        [cells],
        None if sheet.lines is None else sheet.lines[rows],
        delimiter=sheet.delimiter,
    )
    counts = parse_counts(tall, cells, options).reshape(n, width)

    names = _names(side, top, options)
    axes = [replace(c, header=name) for c, name in zip([*side, *top], names, strict=True)]
    if len(axes) == 2:
        axes = _with_totals_named(sheet, axes, counts, options)
    _check_labels(sheet, axes[: len(side)], axes[len(side) :])
    axes = [
        replace(
            _with_margin(c, options),
            codes=c.codes[rows if i < len(side) else across],
            is_index=False,
        )
        for i, c in enumerate(axes)
    ]
    is_total = np.any([c.rows(key in TOTALS for key in c.keys) for c in axes], axis=0)
    tall = replace(tall, columns=[*axes, cells]).take(~(is_total & empty))
    return counted(tall, choose(tall, range(len(axes)), options), len(axes), options)


def _check_labels(sheet: Sheet, side: list[Column], top: list[Column]) -> None:
    for labels in side, top:
        n = len(labels[0].codes)
        numbers, starts = distinct_rows((column.merged for column in labels), n)
        if len(starts) < n:
            i = first(starts[numbers] != np.arange(n))
            raise sheet.error(
                f"the crosstab has the label {listing(c.text(i) for c in labels)} twice. Label "
                "each row and column in full, and once.",
                i if labels is side else None,
            )


def _names(side: list[Column], top: list[Column], options: Options) -> list[str]:
    """The variables' names: from the sheet, or from the user if those are others."""
    names = [column.name for column in [*side, *top]]
    corner = re.split(r" ?[\\/] ?", names[len(side) - 1])
    if not names[-1] and len(corner) == 2 and all(corner):
        names[len(side) - 1], names[-1] = corner
    defaults = ["row"] * len(side) + ["column"] * len(top)
    names = [name or default for name, default in zip(names, defaults, strict=True)]
    free = [i for i, name in enumerate(names) if name not in options.strata]
    given = [name for name in options.variables if name not in options.strata]
    if len(given) == len(free):
        unnamed = [i for i in free if not options.names(names[i])]
        unused = [name for name in given if key(name) not in map(key, names)]
        for i, name in zip(unnamed, unused, strict=False):
            names[i] = name
    return names


def _with_totals_named(
    sheet: Sheet, axes: list[Column], counts: IntArray, options: Options
) -> list[Column]:
    """Label as totals a last row and a last column that hold sums, whatever they are called."""
    lasts = [axis.text(-1) for axis in axes]
    known = [key(label) in TOTALS | MAYBE_TOTALS for label in lasts]
    agreement = [
        np.mean(lines[-1] == lines[:-1].sum(axis=0))
        if len(lines) > 2 and lines[-1].sum() > 9
        else 0
        for lines in (counts, counts.T)
    ]
    named = []
    for i, axis in enumerate(axes):
        if agreement[i] <= 0.5 or options.lists(axis.name, lasts[i]):
            named.append(axis)
        elif key(lasts[i]) in TOTALS or known[1 - i] or agreement[1 - i] > 0.5:
            named.append(replace(axis, labels={axis.values[axis.codes[-1]]: "Total"}))
        elif known[i] or agreement[i] < 1:
            named.append(axis)
        else:
            raise sheet.error(
                f"the last {('row', 'column')[i]}, {lasts[i]!r}, holds the sums of the others. "
                "Label it Total, or list it with --levels if it is a level."
            )
    return named


def _with_margin(axis: Column, options: Options) -> Column:
    """A crosstab's labels as a scale. A last one such as "Missing" heads the unclassified units."""
    labels = dict(axis.labels)
    for last in [i for i in axis.codes if axis.keys[i] not in TOTALS | MAYBE_TOTALS][-1:]:
        if axis.keys[last] in MAYBE_UNOBSERVED and not options.lists(axis.name, axis.texts[last]):
            labels[axis.values[last]] = ""
    return replace(axis, labels=labels, order=axis.order or "listed")
