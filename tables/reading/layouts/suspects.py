"""Signs that a column is not a variable, or that a row is not data.

Each check refuses, and none repairs. An option that the message names overrules it.
"""

import math
import re
from collections.abc import Mapping, Sequence

import numpy as np

from bayestab.tables.errors import listing
from bayestab.tables.reading.options import Options
from bayestab.tables.reading.sheet import (
    MAX_VALUES,
    SHORT,
    Column,
    Records,
    Sheet,
    distinct_rows,
    first,
    too_many_values,
)
from bayestab.tables.reading.spelling import TOTALS, UNOBSERVED, key, name_key, spelled_count

MANY_LEVELS = 20

_COUNT_NAME = re.compile(
    r"n|nn|n obs|counts?|freqs?|frequenc(y|ies)|cnt|fweights?|(n|num|number) of .*"
)
_IDENTIFIER_NAME = re.compile(
    r"(.*[ .-])?(id|identifier)|id[ .-].*|[pus]?id|mrn|name|index|row|obs|#|unnamed: \d+"
    r"|(patient|subject|participant|respondent|person|pair|record|case|unit)( ?(id|no|number))?"
)


def is_count_name(name: str) -> bool:
    return bool(_COUNT_NAME.fullmatch(name_key(name)))


def is_identifier_name(name: str) -> bool:
    return bool(_IDENTIFIER_NAME.fullmatch(name_key(name)))


def all_differ(column: Column) -> bool:
    """Whether no value stands in two rows."""
    return len(column.seen - {""}) == np.count_nonzero(~column.empty())


def check(records: Records, ids: Sequence[int], options: Options) -> None:
    sheet = records.sheet
    variables = [sheet.columns[i] for i in records.variables.values()]
    for column in variables:
        if np.count_nonzero(column.tally) > MAX_VALUES:
            raise too_many_values(sheet.source, column.name)
    guessed = [c for c in variables if not options.names(c.name) and not options.levels_of(c.name)]
    _check_header(sheet, variables, guessed, options)
    if records.counts is not None:
        _check_count_rows(records, variables)
    elif options.layout is None:
        _check_for_counts(sheet, variables, ids, options)
        _check_unit_rows(sheet, variables, guessed, options)
    for column in guessed:
        _check_category(sheet, column, variables, counted=records.counts is not None)
    if ids and len(sheet) <= SHORT:
        _check_identifiers(sheet, [sheet.columns[i] for i in ids], records, options)


def _levels(column: Column) -> set[str]:
    return column.seen - UNOBSERVED


def _shares_scale(column: Column, variables: Sequence[Column]) -> bool:
    """Whether most of a column's values are those of another variable."""
    ours = _levels(column)
    return any(2 * len(ours & v.seen) > len(ours) for v in variables if v is not column)


def _tells_rows_apart(columns: Sequence[Column], n: int) -> bool:
    return bool(columns) and len(distinct_rows((c.merged for c in columns), n)[1]) == n


def _check_header(
    sheet: Sheet, variables: list[Column], guessed: list[Column], options: Options
) -> None:
    if sheet.lines is None:
        return
    for column in variables:
        if not column.name and len(sheet.columns) > 2:
            raise sheet.error(
                f"the column that holds {listing(sorted(_levels(column)), most=3)} has no name. "
                "Name it in the header, or choose the columns with --variables."
            )
    if len(guessed) < len(variables):
        return
    values = {key for column in variables for key in column.seen} | UNOBSERVED
    if options.header_line is None and all(key(c.name) in values for c in variables):
        raise sheet.error(
            f"the header {listing(sheet.names)} reads like a row of data. Add a row of column "
            "names, or confirm the variables with --variables."
        )
    if len(sheet.columns) == 1 and options.delimiter is None:
        (column,) = variables
        for mark in "| ":
            fields = {text.count(mark) for text in [column.name, *column.texts] if text}
            if len(fields) == 1 and fields != {0}:
                raise sheet.error(
                    f"the file has one column, {column.name!r}. Give --delimiter {mark!r} if "
                    "that separates fields, or confirm the variable with --variables."
                )


def _check_count_rows(records: Records, variables: list[Column]) -> None:
    sheet, counts = records.sheet, records.counts
    assert counts is not None
    n = len(sheet)
    if sheet.lines is None or n < 3:
        return
    if all(not c.text(n - 1) for c in variables) and 0 < counts[-1] == counts[:-1].sum():
        raise sheet.error(
            f"this row has no levels, and its count {counts[-1]:,} is the sum of the others. "
            "Label it Total, or write NA for each variable if it counts unobserved units.",
            n - 1,
        )
    # Reports print a label once and leave it out below, which would read as unobserved.
    for column in variables[:-1]:
        empty = column.empty()
        once = all_differ(column) and len(_levels(column)) > 1
        if once and not empty[0] and (empty[:-1] & ~empty[1:]).any():
            raise sheet.error(
                f"column {column.name!r} gives each level once and is empty below it. Repeat the "
                "level in every row, or write NA where it is unobserved.",
                first(empty),
            )


def _check_for_counts(
    sheet: Sheet, variables: list[Column], ids: Sequence[int], options: Options
) -> None:
    """Refuse to take rows for units when some column seems to count them."""
    listed = options.levels if isinstance(options.levels, Mapping) else ()
    columns = [
        column
        for i, column in enumerate(sheet.columns)
        if i not in ids
        and column.name
        and not options.names(column.name)
        and column.name not in listed
    ]
    found = [name for name in sheet.unread if is_count_name(name)]
    found += [c.name for c in columns if is_count_name(c.name) and _mostly_numbers(c)]
    if len(sheet) <= SHORT and not ids:
        numeric = filter(_mostly_numbers, reversed(columns))
        found += [column.name for column in numeric if _tallies(column, sheet, variables)]
    if found:
        crosstab = ", --layout crosstab if all but the first columns are" * (len(set(found)) > 1)
        raise sheet.error(
            f"column {found[0]!r} looks like counts. Give --count {found[0]!r} if it is"
            f"{crosstab}, or --layout units if each row is one unit."
        )


def _mostly_numbers(column: Column) -> bool:
    numbers = column.rows(spelled_count(text, ",") is not None for text in column.texts)
    return not column.labels and bool(2 * numbers.sum() > len(numbers))


def _tallies(column: Column, sheet: Sheet, variables: list[Column]) -> bool:
    """Whether the other columns list each combination once, as they do beside counts."""
    n, last = len(sheet), column is sheet.columns[-1]
    signs = is_identifier_name(column.name) + _is_serial(column)
    if column.is_index or (all_differ(column) and signs > last):
        return False
    chosen = [c for c in variables if c is not column]
    if len(chosen) > 1:
        chosen = [c for c in chosen if not _is_serial(c) or _shares_scale(c, chosen)]
    repeating = [c for c in sheet.columns if c is not column and not all_differ(c)]
    for others in chosen, repeating:
        cells = math.prod(len(_levels(c)) for c in others)
        on_their_scale = _levels(column) <= {key for c in others for key in c.seen}
        # So many units would seldom fall in different cells by chance.
        crowded = n >= max(4, cells) or n >= max(6, min(cells / 2, math.sqrt(8 * cells)))
        doubtful = others is chosen and (not on_their_scale or _small_counts(column, others, last))
        if (crowded or doubtful) and _tells_rows_apart(others, n):
            return True
    return False


def _small_counts(column: Column, others: list[Column], last: bool) -> bool:
    """Whether numbers that pass for the others' levels may as well count a few units each."""
    numbers = column.numbers[column.codes]
    if not (numbers >= 0).all() or numbers.max() < 2 or any(_in_series(column, c) for c in others):
        return False
    # Units of many variables often all differ, but counts so thinly spread are mostly ones.
    return bool(len(others) <= 2 or numbers.sum() <= 16 or (last and np.mean(numbers == 1) >= 0.5))


def _in_series(first: Column, second: Column) -> bool:
    """Whether two columns are named alike, as are wave1 and wave2, or x and y."""
    ours, theirs = (re.sub(r"\d+", "#", name_key(column.name)) for column in (first, second))
    return ours == theirs or (len(ours) == len(theirs) == 1 and abs(ord(ours) - ord(theirs)) == 1)


def _is_serial(column: Column) -> bool:
    steps = np.diff(column.numbers[column.codes])
    return len(steps) > 1 and bool((steps == 1).all())


def _check_unit_rows(
    sheet: Sheet, variables: list[Column], guessed: list[Column], options: Options
) -> None:
    n = len(sheet)
    for column in sheet.columns if n <= SHORT else variables:
        last = column.codes[-1]
        is_total = column.keys[last] in TOTALS and column.tally[last] == 1
        if is_total and not options.lists(column.name, column.texts[last]):
            raise sheet.error(
                "this is a row of totals, not a unit. Remove it, or give --layout units if "
                f"{column.texts[last]!r} is a level.",
                n - 1,
            )
    if sheet.lines is None or options.header_line is not None or n < 6:
        return
    if any(options.levels_of(column.name) for column in variables):
        return
    tops = [column.keys[column.codes[0]] for column in variables]
    words = all(any(map(str.isalpha, key)) and key not in UNOBSERVED for key in tops)
    below = {k for c in variables for k, times in zip(c.keys, c.tally, strict=True) if times > 1}
    unique = all(c.tally[c.codes[0]] == 1 for c in variables) and not below & set(tops)
    alike = len(set(tops)) < len(tops) and tops[0][:1].isalnum()
    titled = len(variables) > 1 or (guessed and " " in variables[0].name)
    if words and unique and titled and not alike and all(c.tally.max() > 1 for c in variables):
        raise sheet.error(
            f"{listing(c.text(0) for c in variables)} stand in no other row, so this may be a "
            "header. Remove what is not data, or give the header's line as --header-line.",
            0,
        )


def _check_category(sheet: Sheet, column: Column, variables: list[Column], counted: bool) -> None:
    """Refuse a column that the user did not name, and that seems to hold no levels."""
    levels, n = _levels(column), len(sheet)
    numbers = column.numbers[column.tally > 0]
    numeric = np.count_nonzero(~np.isnan(numbers)) >= len(levels)
    alone = len(variables) == 1
    named = is_identifier_name(column.name)
    if _shares_scale(column, variables) and not named and (counted or len(levels) < max(n, 9)):
        return
    if counted and alone:
        return
    if len(levels) == n > 1 and (n > 4 or named or (not alone and _is_serial(column))):
        fault = f"has a different value in all {n:,} rows"
    elif named and not counted and len(levels) > 2 and all(re.search(r"\d", x) for x in levels):
        fault = "looks like identifiers"
    elif not counted and len(levels) > MANY_LEVELS and (numeric or 10 * len(levels) > n):
        fault = f"has {len(levels):,} different values"
    elif counted and _is_derived(column, variables, n):
        fault = "looks like counts or shares"
    else:
        return
    rest = ",".join(v.name for v in variables if v is not column) or column.name
    raise sheet.error(
        f"column {column.name!r} {fault}, so it is not taken for a category. Name the variables "
        f"with --variables {rest!r}, counts with --count, or identifiers with --id."
    )


def _is_derived(column: Column, variables: list[Column], n: int) -> bool:
    """Whether a column beside the counts holds numbers that the other variables determine."""
    levels = {level.rstrip("% ") for level in _levels(column)}
    if len(levels) < 2 or any(spelled_count(level, ",") is None for level in levels):
        return False
    others = [v for v in variables if v is not column]
    full_grid = len(others) > 1 and math.prod(len(_levels(v)) for v in others) <= n
    shares = any("." in key or "%" in key for key in _levels(column))
    return (full_grid or shares) and _tells_rows_apart(others, n)


def _check_identifiers(sheet: Sheet, ids: list[Column], records: Records, options: Options) -> None:
    strata = [sheet.columns[i] for i in list(records.variables.values())[: len(options.strata)]]
    units, starts = distinct_rows((c.merged for c in [*strata, *ids]), len(sheet))
    repeated = (starts[units] != np.arange(len(sheet))) & ~ids[0].empty()
    if repeated.any():
        row = first(repeated)
        raise sheet.error(
            f"{ids[0].name!r} {ids[0].text(row)!r} has more than one row. Remove the repeat, or "
            "give --occasion and --value if each row is one measurement.",
            row,
        )
