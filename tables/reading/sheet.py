"""Columns of cells, the one form into which every source is read."""

import warnings
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, Self

import numpy as np
from numpy.typing import NDArray

from bayestab.tables.arrays import BoolArray, FloatArray, IntArray
from bayestab.tables.errors import InputError, listing
from bayestab.tables.reading.spelling import key, name_key, number, text_of

if TYPE_CHECKING:
    import pandas as pd

SHORT = 50_000
"""In a source of more rows than this, only the columns that the table needs are looked at."""

MAX_VALUES = 10_000
"""The most different values that a variable's column may hold."""

type Codes = NDArray[np.signedinteger[Any]]


class InputWarning(UserWarning):
    """The source could be read in two ways. The message names the way taken, and the other."""


@dataclass(frozen=True, eq=False)
class Column:
    """A column as its different values, and the position among them of each row's."""

    header: Any
    values: Sequence[Any]
    codes: Codes
    order: Literal["listed", "declared"] | None = None
    """Whether `values` is a scale, in order. One that is only listed may be alphabetical."""
    labels: Mapping[Any, str] = field(default_factory=dict)
    """The text of the values that are codes."""
    is_index: bool = False
    """Whether the column labels the rows."""

    @classmethod
    def of(cls, header: object, cells: Iterable[Any], **fields: Any) -> Self:
        found: dict[Any, int] = {}
        codes = np.array([found.setdefault(cell, len(found)) for cell in cells], dtype=np.int64)
        return cls(header, list(found), codes, **fields)

    @cached_property
    def name(self) -> str:
        return text_of(self.header)

    @cached_property
    def texts(self) -> list[str]:
        return [text_of(self.labels.get(value, value)) for value in self.values]

    @cached_property
    def keys(self) -> list[str]:
        return [key(text) for text in self.texts]

    @cached_property
    def tally(self) -> IntArray:
        """The number of rows that hold each value."""
        return np.bincount(self.codes, minlength=len(self.values))

    @cached_property
    def seen(self) -> set[str]:
        """The keys that some row holds."""
        return {key for key, n in zip(self.keys, self.tally.tolist(), strict=True) if n}

    @cached_property
    def numbers(self) -> FloatArray:
        """Each value as a number, or NaN."""
        return np.array([number(key) for key in self.keys], dtype=float)

    @cached_property
    def merged(self) -> Codes:
        """Codes that are equal where two rows spell one value."""
        return Column.of(None, self.keys).codes[self.codes]

    def rows(self, flags: Iterable[bool]) -> BoolArray:
        """Which rows hold a flagged value, given a flag for each of `values`."""
        return np.fromiter(flags, bool, len(self.values))[self.codes]

    def empty(self) -> BoolArray:
        return self.rows(not text for text in self.texts)

    def text(self, row: int) -> str:
        return self.texts[int(self.codes[row])]

    def take(self, rows: Codes) -> Self:
        """These rows. A value that only the other rows held leaves the scale."""
        codes = self.codes[rows]
        keep = (np.bincount(codes, minlength=len(self.values)) > 0) | (self.tally == 0)
        values = [value for value, kept in zip(self.values, keep, strict=True) if kept]
        return replace(self, values=values, codes=(keep.cumsum(dtype=codes.dtype) - 1)[codes])


@dataclass(frozen=True, eq=False)
class Sheet:
    """Columns of equal length, and where their rows stand in the source."""

    source: str
    columns: Sequence[Column]
    lines: Codes | None = None
    blank: BoolArray | None = None
    """The rows of a file in which nothing is written."""
    unread: Sequence[str] = ()
    """The names of the columns that a long source has beside `columns`."""
    heads: Sequence[Column] = ()
    """The variables whose levels head the last columns, if the source names any."""
    delimiter: str | None = None
    frame: "pd.DataFrame | None" = None
    """The user's own data frame, whose columns are the last of `columns`."""

    def __len__(self) -> int:
        return len(self.columns[0].codes)

    @property
    def names(self) -> list[str]:
        return [column.name for column in self.columns]

    def matches(self, name: str) -> list[int]:
        """The positions of the columns of this name, or else of those spelled like it."""
        exact = [i for i, known in enumerate(self.names) if known == name]
        return exact or [i for i, x in enumerate(self.names) if name_key(x) == name_key(name)]

    def find(self, name: str) -> int:
        """The position of the one column of this name."""
        found = self.matches(name)
        if not found:
            known = listing(filter(None, [*self.names, *self.unread]), most=20)
            raise self.error(f"there is no column {name!r}. Choose from {known}.")
        if len(found) > 1:
            raise self.error(f"two columns are named {name!r}. Rename one, or add a header row.")
        return found[0]

    def take(self, keep: BoolArray) -> Self:
        """The rows for which `keep` is true."""
        if keep.all():
            return self
        rows = np.flatnonzero(keep)
        if not len(rows):
            raise self.error("there are no rows of data.")
        return replace(
            self,
            columns=[column.take(rows) for column in self.columns],
            lines=None if self.lines is None else self.lines[rows],
            blank=None if self.blank is None else self.blank[rows],
            frame=None if self.frame is None else self.frame.iloc[rows],
        )

    def locate(self, row: int | None) -> str:
        if row is None:
            return self.source
        place = f"row {row + 1}" if self.lines is None else f"line {self.lines[row]}"
        return f"{self.source}, {place}"

    def error(self, message: str, row: int | None = None) -> InputError:
        return InputError(f"{self.locate(row)}: {message}")


@dataclass(frozen=True, eq=False)
class Records:
    """A sheet with a row per unit or per count, and the part that each column plays."""

    sheet: Sheet
    variables: Mapping[str, int]
    """The position of each variable's column, strata first."""
    count_column: int | None = None
    counts: IntArray | None = None


def warn(message: str) -> None:
    warnings.warn(message, InputWarning, skip_file_prefixes=(str(Path(__file__).parent),))


def first(flags: BoolArray) -> int:
    return int(flags.argmax())


def distinct_rows(columns: Iterable[Codes], n: int) -> tuple[IntArray, IntArray]:
    """Number the different rows as they appear: each row's number, and each number's first row."""
    combined, size = np.zeros(n, dtype=np.int64), 1
    for codes in columns:
        width = int(codes.max(initial=0)) + 1
        combined *= width
        combined += codes
        if (size := size * width) > n:
            found, combined = np.unique(combined, return_inverse=True)
            size = len(found)
    starts = np.full(size, n)
    np.minimum.at(starts, combined, np.arange(n))
    order = np.argsort(starts, kind="stable")
    return np.argsort(order)[combined], starts[order[: np.count_nonzero(starts < n)]]


def too_many_values(source: str, name: str) -> InputError:
    return InputError(
        f"{source}: column {name!r} has more than {MAX_VALUES:,} different values, so it is not "
        "a category. Name the variables with --variables, or a column of counts with --count."
    )
