"""Whether a sheet is a crosstab."""

import re
from collections.abc import Sequence

from bayestab.tables.errors import listing
from bayestab.tables.reading.layouts.counts import thousands_mark
from bayestab.tables.reading.layouts.crosstabs import ZEROS
from bayestab.tables.reading.layouts.suspects import is_count_name, is_identifier_name
from bayestab.tables.reading.layouts.tidy import count_column
from bayestab.tables.reading.options import Options
from bayestab.tables.reading.sheet import Column, Sheet, distinct_rows
from bayestab.tables.reading.spelling import (
    MAYBE_TOTALS,
    MAYBE_UNOBSERVED,
    TOTALS,
    UNOBSERVED,
    key,
    name_key,
    spelled_count,
)

_MOST_ROWS = 1000
"""A sheet of more rows is a crosstab only if the user says so."""

_MOST_LEVELS = 50
_OCCASIONS = {"occasion", "t", "time", "timepoint", "wave", "visit", "period", "round", "rater"}
_SHARE = re.compile(r"%|pct|percent(age)?|prop(ortion)?|share", re.IGNORECASE)
_NOT_LEVELS = TOTALS | UNOBSERVED | MAYBE_UNOBSERVED


def label_columns(sheet: Sheet, options: Options) -> int | None:
    """How many leading columns label the rows of a crosstab, or None if the sheet is not one."""
    declared = options.layout == "crosstab"
    if not declared and (
        options.layout
        or options.id
        or len(sheet) > _MOST_ROWS
        or count_column(sheet, options) is not None
    ):
        return None
    if not declared and sheet.blank is not None:
        sheet = sheet.take(~sheet.blank)
    columns, mark = sheet.columns, thousands_mark(sheet, options)
    labelling = [
        i + 1
        for i, column in enumerate(columns)
        if column.is_index or not _holds_counts(column, mark)
    ]
    strata = [i + 2 for name in options.strata for i in sheet.matches(name) if sheet.frame is None]
    depth = max([1, *labelling, *strata])
    if declared:
        if depth >= len(columns):
            raise sheet.error(
                f"column {columns[-1].name!r} does not hold counts. A crosstab has its labels in "
                "the first columns, and counts in all the others."
            )
        return depth
    labels, body = columns[:depth], columns[depth:]
    if len(body) < (1 if sheet.heads else 2):
        return None
    if len(distinct_rows((c.codes for c in labels), len(sheet))[1]) < len(sheet):
        return None
    names = [column.name for column in body]
    if any(is_count_name(x) or is_identifier_name(x) or _SHARE.fullmatch(x) for x in names):
        return None
    return depth if _is_crosstab(sheet, labels, body, options) else None


def _holds_counts(column: Column, mark: str) -> bool:
    """Whether most of a column is numbers. A slip among them is reported with its line."""
    numbers = column.rows(spelled_count(text, mark) is not None for text in column.texts)
    words = ~numbers & column.rows(key not in ZEROS for key in column.keys)
    return not column.labels and bool(numbers.sum() >= words.sum())


def _is_crosstab(
    sheet: Sheet, labels: Sequence[Column], body: Sequence[Column], options: Options
) -> bool:
    """Tell a crosstab from rows of units with numbered levels, or refuse where it may be either."""
    side, heads = labels[-1], {key(column.name) for column in body}
    down, across = side.seen - _NOT_LEVELS, heads - _NOT_LEVELS
    identified = is_identifier_name(side.name) and side.name != "row"
    totalled = all(keys & (TOTALS | MAYBE_TOTALS) for keys in (side.seen, heads))
    if identified and not totalled:
        return False
    matched = 2 * len(down & across) >= max(len(down | across), 1)
    varied = _varied(body, thousands_mark(sheet, options), options)
    few = len(sheet) <= _MOST_LEVELS
    worded = few and not any(label[-1].isdecimal() for label in down)
    headed = few and bool(sheet.heads) and all(c.is_index for c in labels[1:])

    if named := [column for column in body if options.names(column.name)]:
        listed = all(options.levels_of(column.name) for column in named)
        doubtful = matched or totalled or (varied and worded) or (not listed and (varied or worded))
    elif matched and all(label.isdecimal() for label in down):
        # Numbered occasions down the side can pass for numbered levels.
        doubtful = (down != across and not headed) or name_key(side.name) in _OCCASIONS
        if not doubtful:
            return True
    elif matched or totalled or (worded and headed):
        return True
    elif not headed and (len(labels) > 1 or options.names(side.name)):
        return False
    elif worded and varied:
        return True
    else:
        doubtful = varied or headed or worded or (few and all(map(str.isdecimal, across)))
    if doubtful:
        raise sheet.error(
            f"{listing(c.name for c in body)} may hold counts or levels. Give --layout crosstab "
            "if they are counts, or --layout units if each row is one unit. Counts for each "
            "occasion alone are margins, and a matched test needs the pairs."
        )
    return False


def _varied(body: Sequence[Column], mark: str, options: Options) -> bool:
    """Whether the cells read as counts, which seldom recur. Numbered levels are few and small."""
    absent = UNOBSERVED | options.missing_keys
    texts = [c.texts[i] for c in body for i in c.codes if c.keys[i] not in absent]
    cells = [spelled_count(text, mark) or 0 for text in texts]
    return max(cells, default=0) > 10 and 2 * len(set(cells)) > len(cells)
