"""Where a table starts and ends among the titles and notes of a file."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np

from bayestab.tables.errors import InputError
from bayestab.tables.reading.sheet import Codes, warn
from bayestab.tables.reading.spelling import key, number, text_of

_SAMPLE_ROWS = 500
_MOST_TITLE_ROWS = 30
_NOTE = re.compile(r"(sources?|notes?)\b.*:|[*#†]+ ?\w.* |```", re.IGNORECASE)

type Cells = dict[int, str]
"""The text of a row's filled cells, by column."""


def find_header(
    rows: Sequence[Sequence[Any]], lines: Codes, source: str, line: int | None
) -> tuple[int, int, str]:
    """The header's position among the rows, its width, and a name that spans its columns."""
    start = 0 if line is None else int(np.searchsorted(lines, line))
    sample = [_cells(row) for row in rows[start : start + _SAMPLE_ROWS]]
    if line is not None and not (sample and sample[0]):
        raise InputError(f"{source}: line {line} is empty. Give the header's as --header-line.")
    if not any(sample):
        raise InputError(f"{source}: the file is empty. It needs a header and rows of data.")
    at = 0 if line is not None else _header(sample)
    titles = [cells for cells in sample[:at] if cells]
    if any(len(cells) > 1 for cells in titles) or (len(titles) > 1 and max(sample[at]) == 0):
        warn(
            f"{source}: line {lines[at]} was taken for the header, and what is above it was not "
            "read. Give --header-line to choose another."
        )
    above = sample[at - 1] if at else {}
    spans = len(above) == 1 and min(above) > min(_usual(sample[at:]), default=0)
    return start + at, max(sample[at]) + 1, "".join(above.values()) if spans else ""


def footnotes_start(rows: Sequence[Sequence[Any]], header: int) -> int:
    """The position of the first of the notes below the table, or else the number of rows."""
    end = len(rows)
    for i in range(len(rows) - 1, max(header + 1, len(rows) - _MOST_TITLE_ROWS), -1):
        if not (cells := _cells(rows[i])):
            end -= end == i + 1 < len(rows)
            continue
        text = cells[min(cells)]
        apart = len(rows[header]) > 1 and text.count(" ") > 1 and not _cells(rows[i - 1])
        if min(cells) or not (apart or _NOTE.match(text)):
            break
        if any(row[:1] == rows[i][:1] for row in rows[header:i]):
            break
        if len(cells) > 1 and len(rows[i]) == len(rows[header]):
            break
        end = i
    return end


def _cells(row: Sequence[Any]) -> Cells:
    return {i: text for i, text in enumerate(map(text_of, row)) if text}


def _usual(rows: list[Cells]) -> list[int]:
    """The columns that most rows fill."""
    filled = Counter(i for cells in rows for i in cells)
    half = sum(map(bool, rows)) / 2
    return sorted(i for i, n in filled.items() if n > half)


def _header(rows: list[Cells]) -> int:
    """The first row that names the usual columns. A crosstab need not name its first one."""
    usual, wide = _usual(rows), any(len(cells) > 1 for cells in rows)
    left = min(min(cells) for cells in rows if cells)
    candidates = [
        i
        for i, cells in enumerate(rows[:_MOST_TITLE_ROWS])
        if cells and not (wide and list(cells) == [left]) and not _is_comment(cells)
    ]
    if not candidates:
        return next(i for i, cells in enumerate(rows) if cells)
    at = next((i for i in candidates if rows[i].keys() >= set(usual[1:])), candidates[0])
    if at and left in rows[at] and _is_data(rows, at, left):
        return at - 1  # a header that leaves a column unnamed
    # Details of an export, or a title with a comma, can be as wide as the table.
    gap = next((i for i in range(at, len(rows)) if not rows[i]), len(rows))
    after = next((i for i in candidates if i > gap), None)
    if after is None or len(rows) < after + 4:
        return at
    if not _holds_names(rows, after) or len(rows[after]) < len(usual):
        return at
    return after if not any(_recurs(rows, i, after) for i in range(at, gap)) else at


def _is_comment(cells: Cells) -> bool:
    return cells[min(cells)].startswith(("# ", "```", "sep="))


def _is_data(rows: list[Cells], i: int, left: int) -> bool:
    """Whether a full row is data, although the row above it has gaps."""
    side = {cells.get(left) for cells in rows[i + 1 :]}
    if not rows[i - 1] or _is_comment(rows[i - 1]):
        return False
    if rows[i][left] in side:
        return left in rows[i - 1]
    heads_crosstab = len(side & set(rows[i].values())) > 1
    return len(rows[i - 1]) > 1 and not heads_crosstab and not _holds_names(rows, i)


def _holds_names(rows: list[Cells], i: int) -> bool:
    """Whether a row reads as names: different words that are not values of the rows below."""
    texts = rows[i].values()
    if len(set(texts)) < len(texts) or any(number(text) is not None for text in texts):
        return False
    below = [key(text) for cells in rows[i + 1 :] for text in cells.values()]
    return len(set(below)) < len(below) and not _recurs(rows, i, i + 1)


def _recurs(rows: list[Cells], i: int, start: int) -> bool:
    """Whether a word of row `i` stands again in the rows from `start` on."""
    words = {key(text) for text in rows[i].values() if number(text) is None}
    return any(key(text) in words for cells in rows[start:] for text in cells.values())
