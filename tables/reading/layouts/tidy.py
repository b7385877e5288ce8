"""A column per variable, and a row per unit or per count."""

from collections.abc import Sequence

import numpy as np

from bayestab.tables.reading.layouts import suspects
from bayestab.tables.reading.layouts.counts import counted
from bayestab.tables.reading.options import Options
from bayestab.tables.reading.sheet import Column, Records, Sheet, first, warn
from bayestab.tables.reading.spelling import UNOBSERVED, name_key


def tidy(sheet: Sheet, options: Options) -> Records:
    at = count_column(sheet, options)
    unread = set(map(name_key, sheet.unread))
    ids = [sheet.find(name) for name in options.id if name_key(name) not in unread]
    if at is not None:
        sheet = without_empty_rows(sheet)
    others = [i for i in range(len(sheet.columns)) if i != at and i not in ids]
    default = [i for i in others if not _labels_rows(sheet, i, others, counted=at is not None)]
    variables = choose(sheet, _informative(sheet, default, options), options)
    if at in variables.values():
        raise sheet.error(
            f"column {sheet.names[at or 0]!r} holds the counts. Leave it out of the variables, or "
            "give --layout units if each row is one unit."
        )
    if at is None:
        sheet = _settle_blank_rows(sheet, list(variables.values()), options)
        records = Records(sheet, variables)
    else:
        records = counted(sheet, variables, at, options)
    suspects.check(records, ids, options)
    return records


def count_column(sheet: Sheet, options: Options) -> int | None:
    if options.count:
        return sheet.find(options.count)
    return sheet.find("count") if sheet.matches("count") and not options.layout else None


def choose(sheet: Sheet, default: Sequence[int], options: Options) -> dict[str, int]:
    """The name and the column of each variable, strata first."""
    strata = {name: sheet.find(name) for name in options.strata}
    if options.variables:
        named = [(name, sheet.find(name)) for name in options.variables]
    else:
        named = [(sheet.names[i] or "variable", i) for i in default]
    rest = [(name, i) for name, i in named if i not in strata.values()]
    if not rest:
        raise sheet.error(
            "no column is left to be a variable. Name the variables with --variables, or give "
            "--delimiter if the fields are not told apart."
        )
    variables = strata | dict(rest)
    if len(set(variables.values())) < len(strata) + len(rest):
        raise sheet.error(
            "two variables have one name or one column. Give each column its own name in a "
            "header row, and name each once."
        )
    return variables


def without_empty_rows(sheet: Sheet) -> Sheet:
    """The rows with anything in them, where each row of data must have a count or a label."""
    columns = [column for column in sheet.columns if column.name or not column.is_index]
    return sheet.take(~np.all([column.empty() for column in columns or sheet.columns], axis=0))


def _labels_rows(sheet: Sheet, i: int, others: list[int], counted: bool) -> bool:
    """Whether a column is an index that only tells the rows apart."""
    column = sheet.columns[i]
    if not column.is_index or others == [i]:
        return False
    if not column.name:
        return sheet.frame is not None or suspects.all_differ(column)
    alone = sum(other.is_index for other in sheet.columns) == 1
    return alone and not counted and suspects.all_differ(column)


def _informative(sheet: Sheet, columns: list[int], options: Options) -> list[int]:
    """Leave out a column that says one thing of all the units, such as the study's name."""
    if options.variables:
        return columns

    def is_constant(column: Column) -> bool:
        held = np.flatnonzero(column.tally)
        if len(held) > 1 or column.order or options.levels_of(column.name):
            return False
        others = (sheet.columns[i] for i in columns if sheet.columns[i] is not column)
        return not column.seen & UNOBSERVED.union(*(other.seen for other in others))

    kept = [i for i in columns if not is_constant(sheet.columns[i])]
    return kept if len(kept) > 1 else columns


def _settle_blank_rows(sheet: Sheet, variables: list[int], options: Options) -> Sheet:
    """Among unit rows, a blank one is either spacing or a unit of which nothing is known."""
    if sheet.blank is None or options.blank_rows == "units":
        return sheet
    filled = sheet.take(~sheet.blank)
    others = [column for i, column in enumerate(filled.columns) if i not in variables]
    if options.blank_rows == "skip" or any("" not in column.seen for column in others):
        return filled
    written = {key for i in variables for key in filled.columns[i].seen & UNOBSERVED}
    blank = sheet.blank
    if len(sheet.columns) + len(sheet.unread) == 1:
        # Blank lines that end a file are never meant as data.
        blank = blank[: len(blank) - first(~blank[::-1])]
        if not blank.any():
            return filled
        if not written:
            raise sheet.error(
                "a blank line in a single column may be an unobserved unit or mere spacing. Give "
                "--blank-rows units or --blank-rows skip.",
                first(blank),
            )
    elif "" in written:
        warn(
            f"{sheet.locate(first(blank))}: the empty rows ({blank.sum():,} in all) were counted "
            "as units of which nothing is observed. Give --blank-rows units or --blank-rows skip."
        )
        return sheet
    warn(
        f"{sheet.locate(first(blank))}: the empty rows ({blank.sum():,} in all) were not counted "
        "as units. Give --blank-rows units or --blank-rows skip."
    )
    return filled
