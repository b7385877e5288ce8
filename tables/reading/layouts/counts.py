"""Rows of counts: their numbers, and the totals among them."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from bayestab.tables.arrays import BoolArray, IntArray
from bayestab.tables.reading.options import Options
from bayestab.tables.reading.sheet import Column, Records, Sheet, first
from bayestab.tables.reading.spelling import (
    MAYBE_TOTALS,
    MAYBE_UNOBSERVED,
    TOTALS,
    UNOBSERVED,
    spelled_count,
)

MAX_UNITS = 10**15
_LIMIT = f"the limit of {MAX_UNITS:.0e}. Check that the column holds numbers of units."


def counted(sheet: Sheet, variables: dict[str, int], at: int, options: Options) -> Records:
    """The records of a sheet whose column `at` holds counts. Totals are checked and left out."""
    counts = parse_counts(sheet, sheet.columns[at], options)
    keep = ~_totals(sheet, counts, list(variables.values()), at, options)
    return Records(sheet.take(keep), variables, at, counts[keep])


def thousands_mark(sheet: Sheet, options: Options) -> str:
    """Semicolons separate the fields where the decimal mark is a comma."""
    return options.thousands or ("." if sheet.delimiter == ";" else ",")


def parse_counts(sheet: Sheet, column: Column, options: Options) -> IntArray:
    mark = thousands_mark(sheet, options)
    counts = np.zeros(len(column.values))
    for i in np.flatnonzero(column.tally).tolist():
        text = column.texts[i]
        # The point of a number that is stored as one is always a decimal point.
        count = spelled_count(text, mark if isinstance(column.values[i], str) else ",")
        if fault := _fault(text, count):
            raise sheet.error(fault, first(column.codes == i))
        counts[i] = round(count or 0)
    texts = [text for text, n in zip(column.texts, column.tally, strict=True) if n and text != "0"]
    grouped = texts and all(text.count(mark) == 1 and text[-4:-3] == mark for text in texts)
    if grouped and sheet.delimiter in {";", "\t"} and not options.thousands:
        raise sheet.error(
            f"in counts such as {texts[0]!r}, {mark!r} may mark thousands or decimals. Give "
            f"--thousands {mark!r} if it marks thousands."
        )
    if counts @ column.tally > MAX_UNITS:
        raise sheet.error(f"the counts add up to more than {_LIMIT}")
    return counts.astype(np.int64)[column.codes]


def _fault(text: str, count: float | None) -> str | None:
    if not text:
        return "the count is empty. Write 0 if there are no such units."
    if count is None:
        cure = ", or name the mark of thousands with --thousands" * text[0].isdigit()
        return f"the count {text!r} is not a number. Write it in digits{cure}."
    if count < 0:
        return f"the count {text} is negative. Give the number of units."
    if count > MAX_UNITS:
        return f"the count {text} is above {_LIMIT}"
    if abs(count - round(count)) > 1e-9:
        cure = ", or name the mark of thousands with --thousands" * (text[-4:-3] in {".", ","})
        return f"the count {text} is not a whole number. Give units, not shares or weights{cure}."
    return None


def _totals(
    sheet: Sheet, counts: IntArray, variables: list[int], at: int, options: Options
) -> BoolArray:
    """Which rows are totals of the others."""
    certain = _labelled(sheet, TOTALS, at, options)
    possible = _labelled(sheet, TOTALS | MAYBE_TOTALS, at, options)
    totals = np.zeros(len(sheet), dtype=bool)
    # A total's label is taken at its word. Other labels need most of their rows to add up.
    for marks in filter(None, [possible, certain]):
        columns = [sheet.columns[i] for i in sorted({*variables, *marks})]
        flags = np.column_stack([marks.get(i, totals) for i in sorted({*variables, *marks})])
        rows = flags.any(axis=1)
        wrong = _wrong_sums(columns, flags, counts, options)
        doubted = rows & ~np.any([totals, *certain.values()], axis=0) & (counts > 0)
        agreeing = sum(row not in wrong for row in np.flatnonzero(doubted))
        if marks is possible and agreeing * 2 < doubted.sum():
            continue
        row = min(wrong, default=first(rows))
        label = columns[first(flags[row])].text(row)
        if wrong:
            raise sheet.error(
                f"the total {counts[row]:,} is not the sum of its counts, which is {wrong[row]:,}. "
                f"Correct it, or list {label!r} with --levels if it is a level.",
                row,
            )
        if marks is possible and not certain and (agreeing < 2 or counts[rows].sum() < 10):
            raise sheet.error(
                f"{label!r} may be a level or a total, since the other counts add up to it. "
                "Label it Total, or list it with --levels.",
                row,
            )
        return rows
    return totals


def _labelled(
    sheet: Sheet, words: frozenset[str], at: int, options: Options
) -> dict[int, BoolArray]:
    """The rows that hold one of the words, for each column in which some do."""
    marks = {
        i: column.rows(key in words and not options.lists(column.name, key) for key in column.keys)
        for i, column in enumerate(sheet.columns)
        if i != at and column.seen & words
    }
    return {i: rows for i, rows in marks.items() if rows.any()}


def _wrong_sums(
    columns: Sequence[Column], flags: BoolArray, counts: IntArray, options: Options
) -> dict[int, int]:
    """The true sum for each row of totals that is wrong. `flags` marks its summed columns.

    A total may leave out the unclassified units, and an empty label beside it may mean "any".
    """
    absent = UNOBSERVED | MAYBE_UNOBSERVED | options.missing_keys
    keys = [["" if key in absent else key for key in column.keys] for column in columns]
    rows = list(
        zip(
            *(np.take(k, c.codes).tolist() for k, c in zip(keys, columns, strict=True)), strict=True
        )
    )
    is_total = flags.any(axis=1)
    plain = [(rows[row], int(counts[row])) for row in np.flatnonzero(~is_total)]
    # Columns that are summed over can split one total into several rows.
    stated: dict[tuple[tuple[int, ...], tuple[int, ...]], dict[tuple[str, ...], list[int]]] = {}
    for row in np.flatnonzero(is_total).tolist():
        summed = tuple(np.flatnonzero(flags[row]).tolist())
        empty = tuple(i for i, key in enumerate(rows[row]) if not key)
        stated.setdefault((summed, empty), {}).setdefault(rows[row], []).append(row)

    wrong: dict[int, int] = {}
    for (summed, empty), totals in stated.items():
        classified = [(labels, n) for labels, n in plain if all(labels[i] for i in summed)]
        readings = [(summed, plain), (summed + empty, plain), (summed, classified)]
        sums = [(over, _sums(parts, over)) for over, parts in readings]
        for labels, group in totals.items():
            true = [found[_without(labels, over)] for over, found in sums]
            misses = np.abs(np.array(true) - counts[group].sum())
            if misses.all():
                wrong |= dict.fromkeys(group, true[misses.argmin()])
    return wrong


def _sums(
    parts: list[tuple[tuple[str, ...], int]], over: tuple[int, ...]
) -> Counter[tuple[str, ...]]:
    sums: Counter[tuple[str, ...]] = Counter()
    for labels, count in parts:
        sums[_without(labels, over)] += count
    return sums


def _without(labels: tuple[str, ...], positions: tuple[int, ...]) -> tuple[str, ...]:
    return tuple(label for i, label in enumerate(labels) if i not in positions)
