"""The long form: a row per unit and occasion."""

from dataclasses import replace

import numpy as np

from bayestab.tables.arrays import IntArray
from bayestab.tables.errors import listing
from bayestab.tables.reading.layouts.tidy import choose, count_column, without_empty_rows
from bayestab.tables.reading.options import Options
from bayestab.tables.reading.sheet import Column, Records, Sheet, distinct_rows, first
from bayestab.tables.reading.spelling import UNOBSERVED

MAX_OCCASIONS = 100


def widened(sheet: Sheet, occasion: str, value: str, options: Options) -> Records:
    """A row per unit and a column per occasion. An absent row is an unobserved occasion."""
    sheet = without_empty_rows(sheet)
    roles = [sheet.find(name) for name in (occasion, value, *options.id)]
    if len(set(roles)) < len(roles):
        raise sheet.error("--id, --occasion and --value must name different columns.")
    if count_column(sheet, options) not in {None, *roles}:
        raise sheet.error(
            "the long form takes no counts, and there is a column 'count'. Give --layout units if "
            "each identifier is one unit."
        )
    when, what, *ids = (sheet.columns[i] for i in roles)
    for column in when, *ids:
        if (absent := column.rows(key in UNOBSERVED for key in column.keys)).any():
            raise sheet.error(
                f"{column.name!r} is missing, so the row cannot be placed. Fill it in.",
                first(absent),
            )
    units, starts = distinct_rows((column.merged for column in ids), len(sheet))
    visits, visit_starts = distinct_rows([units, when.merged], len(sheet))
    if (repeated := visit_starts[visits] != np.arange(len(sheet))).any():
        row = first(repeated)
        raise sheet.error(
            f"{listing(c.text(row) for c in ids)} has a second row for {when.text(row)!r}. Remove "
            "one, or name all the columns that identify a unit with --id.",
            row,
        )
    kept = _constant_columns(sheet, roles[:2], starts[units], options)
    occasions = []
    for row in _occasion_rows(sheet, when):
        here = when.merged == when.merged[row]
        codes = np.full(len(starts), len(what.values))
        codes[units[here]] = what.codes[here]
        occasions.append(
            replace(what, header=when.text(row), values=[*what.values, None], codes=codes)
        )
    columns = [replace(column, codes=column.codes[starts]) for column in kept] + occasions
    wide = Sheet(sheet.source, columns, None if sheet.lines is None else sheet.lines[starts])
    return Records(wide, choose(wide, range(len(kept), len(columns)), options))


def _constant_columns(
    sheet: Sheet, skip: list[int], leads: IntArray, options: Options
) -> list[Column]:
    """The columns that describe a unit. `leads` gives the first row of each row's unit."""
    strata = [sheet.find(name) for name in options.strata]
    constant = []
    for i, column in enumerate(sheet.columns):
        changes = column.merged != column.merged[leads]
        if i in strata and changes.any():
            raise sheet.error(
                f"the stratum {column.name!r} changes within a unit. Correct it, or add it to "
                "--id if each stratum numbers its own units.",
                first(changes),
            )
        if i not in skip and column.name and not changes.any():
            constant.append(column)
    return constant


def _occasion_rows(sheet: Sheet, when: Column) -> list[int]:
    """A row of each occasion: in their declared or numeric order, or else as they appear."""
    rows: list[int] = distinct_rows([when.merged], len(sheet))[1].tolist()
    if len(rows) > MAX_OCCASIONS:
        raise sheet.error(
            f"{when.name!r} has {len(rows):,} different values, and the limit is {MAX_OCCASIONS}. "
            "Give the column that names the visits as --occasion."
        )
    if when.order:
        return sorted(rows, key=lambda row: int(when.codes[row]))
    numbers = when.numbers[when.codes[rows]]
    return rows if np.isnan(numbers).any() else [rows[i] for i in np.argsort(numbers)]
