"""From rows of cells, in a text file or a workbook, to a sheet."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import chain, count
from operator import itemgetter
from typing import Any

import numpy as np

from bayestab.tables.errors import InputError
from bayestab.tables.reading.limits import MAX_REPORTS, MAX_VARIABLES, limit_first_rows
from bayestab.tables.reading.options import Options
from bayestab.tables.reading.sheet import (
    MAX_VALUES,
    SHORT,
    Codes,
    Column,
    Sheet,
    too_many_values,
)
from bayestab.tables.reading.sources.header import find_header, footnotes_start
from bayestab.tables.reading.spelling import number, text_of

BLOCK = 500
"""Rows are taken this many at a time: few enough to stay in the processor's cache."""

GLANCE = 1000
"""A source of many columns is judged by this many rows, if it is too long to be a crosstab."""

type Row = list[Any]
type Block = tuple[list[Row], Codes]
"""Rows, and the line on which each starts."""


def read_grid(blocks: Iterator[Block], source: str, options: Options, whole: bool) -> Sheet:
    """Find the header, and code the columns below it."""
    rows, lines = _top(blocks, 2 * GLANCE + (options.header_line or 0))
    at, width, spanner = find_header(rows, lines, source, options.header_line)
    header = [*rows[at], *[""] * width][:width]
    names = [text_of(cell) for cell in header]
    if width > MAX_VARIABLES and len(rows) > at + 1.5 * GLANCE:
        full = [row for row in rows[at + 1 : at + GLANCE] if len(row) >= width]
        limit_first_rows(source, map(Column.of, header, zip(*full, strict=False)), options)
    rows, lines = _top(chain([(rows, lines)], blocks), SHORT)
    short = len(rows) <= SHORT
    kept = [i for i in range(width) if whole or short or options.needs(names[i])] or [0]
    end = footnotes_start(rows, at) if short else len(rows)

    values: dict[int, dict[Any, int]] = {i: defaultdict(count().__next__) for i in kept}
    codes: dict[int, list[Codes]] = {i: [] for i in kept}
    categories = [i for i in kept if not short and options.is_category(names[i])]
    all_lines, blank_lines, n_rows, next_look = [], [], 0, 0
    for n, (block, starts) in enumerate(chain([(rows[at + 1 : end], lines[at + 1 : end])], blocks)):
        if n == 0 or set(map(len, block)) != {width} or not all(map(any, block)) or header in block:
            block, starts, blank = _squared(block, starts, header, source)
            blank_lines += blank
        all_lines.append(starts)
        for i in kept:
            cells = map(itemgetter(i), block)
            codes[i].append(np.fromiter(map(values[i].__getitem__, cells), np.int32, len(block)))
        for i in categories:
            if len(values[i]) > MAX_VALUES:
                raise too_many_values(source, names[i])
        if (n_rows := n_rows + len(block)) > next_look:
            so_far = (Column(header[i], [*values[i]], np.concatenate(codes[i])) for i in categories)
            limit_first_rows(source, so_far, options)
            next_look = 2 * n_rows + MAX_REPORTS

    lines = np.concatenate(all_lines)
    if len(lines) == len(blank_lines):
        raise InputError(f"{source}: there are no rows of data below the header.")
    kept = [i for i in kept if names[i] or any(map(text_of, values[i]))]
    columns = [
        Column(header[i], list(values[i]), np.concatenate(codes.pop(i)), is_index=not names[i])
        for i in kept
    ]
    return Sheet(
        source,
        columns or [Column.of("", [""] * len(lines))],
        lines,
        blank=np.isin(lines, blank_lines) if blank_lines else None,
        unread=[name for i, name in enumerate(names) if i not in values],
        heads=[Column.of(spanner, [header[i] for i in kept])] if spanner else (),
    )


def _top(blocks: Iterator[Block], most: int) -> Block:
    """All the rows, or enough blocks to show that there are more than `most`."""
    rows: list[Row] = []
    lines: list[Codes] = [np.zeros(0, dtype=np.int32)]
    for block, starts in blocks:
        rows += block
        lines.append(starts)
        if len(rows) > most:
            break
    return rows, np.concatenate(lines)


def _squared(
    block: list[Row], lines: Codes, header: Row, source: str
) -> tuple[list[Row], Codes, list[int]]:
    """Rows that have a cell for each column, their lines, and the lines of the blank ones."""
    width = len(header)
    rows, kept, blank = [], [], []
    for row, line in zip(block, lines.tolist(), strict=True):
        # A lone empty field was written as "", to say that it is a value.
        if not any(map(_filled, row)) and (width > 1 or row != [""]):
            if len(row) < 2 <= width:
                continue
            row = [*row, *[""] * width][:width]
            blank.append(line)
        elif len(row) < width:
            raise InputError(
                f"{source}, line {line}: the row has {len(row)} of the header's {width} fields. "
                "Write NA for each unobserved value, or remove the line if it is not data."
            )
        elif len(row) > width and any(map(_filled, row[width:])):
            raise InputError(
                f"{source}, line {line}: the row has more fields than the header's {width}. Name "
                "every column, quote values that hold the delimiter, or give --header-line."
            )
        elif width > 1 and row[:width] == header and not _numbered(header):
            raise InputError(
                f"{source}, line {line}: the row repeats the one taken for the header. The file "
                "needs exactly one row of column names, above its data."
            )
        rows.append(row)
        kept.append(line)
    return rows, np.array(kept, dtype=np.int32), blank


def _filled(cell: object) -> bool:
    return not isinstance(cell, str) or bool(cell.strip())


def _numbered(header: Row) -> bool:
    """Whether the header has an empty corner and numbers, as a row of a crosstab might too."""
    return not _filled(header[0]) and number(text_of(header[1])) is not None
