"""The user's own rows beside their table, so that they can be handed back completed."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from bayestab.tables.arrays import BoolArray, IntArray
from bayestab.tables.patterns import Levels, Value
from bayestab.tables.reading.sheet import Column, distinct_rows
from bayestab.tables.reading.spelling import number
from bayestab.tables.reading.tabulating import Tabulation
from bayestab.tables.table import Table


@dataclass(frozen=True, eq=False)
class Units:
    """A table with the rows that it was read from. Make one with `read_units`.

    Units are numbered row by row, so unit u lies in row `np.repeat(range(len(frame)), counts)[u]`.
    """

    table: Table
    _read: Tabulation = field(repr=False)

    @cached_property
    def frame(self) -> pd.DataFrame:
        """The rows of data in their order, without titles and totals.

        The long form has a row per unit here, and a crosstab or an array has a row per cell.
        """
        sheet, records = self._read.records.sheet, self._read.records
        if sheet.frame is None:
            frame = pd.DataFrame({i: _cells(column) for i, column in enumerate(sheet.columns)})
            return frame.set_axis([column.header for column in sheet.columns], axis=1)
        if any(sheet.columns[i].is_index for i in records.variables.values()):
            return sheet.frame.reset_index(allow_duplicates=True)
        return sheet.frame.copy()

    @cached_property
    def counts(self) -> IntArray:
        """The number of units in each row."""
        counts = self._read.records.counts
        return np.ones(len(self._read.rows), dtype=np.int64) if counts is None else counts

    @cached_property
    def reports(self) -> IntArray:
        """Each row's position in `table.observed`, or -1 for a row without units."""
        places = {report: i for i, report in enumerate(self.table.observed)}
        found = np.array([places.get(report, -1) for report in self._read.reports])
        return np.where(self.counts > 0, found[self._read.rows], -1)

    def completed(self, codes: IntArray, levels: Levels | None = None) -> pd.DataFrame:
        """A copy of the rows in which every unit is fully classified.

        `codes` is the position of each unit's level, as (unit, variable), among `levels`, which
        are the table's by default. Observed cells stay as they are. A row of counts is split by
        the cells of its units, and is left out if it is incomplete and has none.
        """
        levels = levels or self.table.levels
        shape = (int(self.counts.sum()), len(levels))
        if codes.shape != shape or (codes < 0).any() or (codes >= [*map(len, levels)]).any():
            raise ValueError(f"The codes must be positions of levels, in the shape {shape}.")
        owners = np.repeat(np.arange(len(self.counts)), self.counts)
        if self._read.records.counts is None:
            return self._filled(owners, codes, self.counts, levels)
        parts, starts = distinct_rows([owners, *codes.T], len(owners))
        return self.divided(owners[starts], codes[starts], np.bincount(parts), levels)

    def divided(
        self, rows: IntArray, codes: IntArray, counts: IntArray, levels: Levels
    ) -> pd.DataFrame:
        """As `completed` for rows of counts, from each part's row, levels and count."""
        complete = np.array([all(isinstance(x, str) for x in r) for r in self._read.reports])
        empty = np.flatnonzero((self.counts == 0) & complete[self._read.rows])
        rows = np.concatenate([rows, empty])
        codes, counts = np.pad(codes, [(0, len(empty)), (0, 0)]), np.pad(counts, (0, len(empty)))
        order = np.lexsort([*codes.T[::-1], rows])
        return self._filled(rows[order], codes[order], counts[order], levels)

    def _filled(
        self, rows: IntArray, codes: IntArray, counts: IntArray, levels: Levels
    ) -> pd.DataFrame:
        records = self._read.records
        frame = self.frame.iloc[rows].copy()
        if isinstance(self.frame.index, pd.RangeIndex) and records.counts is not None:
            frame = frame.reset_index(drop=True)
        shift = frame.shape[1] - len(records.sheet.columns)

        for v, i in enumerate(records.variables.values()):
            values, said = self._read.values[v], records.sheet.columns[i].codes[rows]
            allows = np.array([[_allows(x, level) for level in levels[v]] for x in values])
            if not allows[said, codes[:, v]][counts > 0].all():
                raise ValueError(f"A level of {self.table.variables[v]!r} contradicts its row.")
            gaps = np.array([not isinstance(x, str) for x in values])[said]
            spellings = np.array([self._spelling(v, level) for level in levels[v]], dtype=object)
            _fill(frame, i + shift, gaps, spellings[codes[gaps, v]])
        if records.count_column is not None:
            column = records.sheet.columns[records.count_column]
            changed = counts != self.counts[rows]
            as_text = any(isinstance(value, str) for value in column.values)
            parts = counts[changed].astype(str) if as_text else counts[changed]
            _fill(frame, records.count_column + shift, changed, parts.astype(object))
        return frame

    def _spelling(self, v: int, level: str) -> Any:
        """A level as the variable's column most often holds it, or else as another's does."""
        records = self._read.records
        columns = [records.sheet.columns[i] for i in records.variables.values()]
        numeric = not any(isinstance(value, str) for value in columns[v].values)
        for other in [v, *range(len(columns))]:
            column, values = columns[other], self._read.values[other]
            found = [i for i, value in enumerate(values) if value == level]
            if found and column.labels in ({}, columns[v].labels):
                return column.values[max(found, key=column.tally.__getitem__)]
        if numeric and (value := number(level)) is not None:
            return int(value) if value.is_integer() else value
        return level


def _allows(value: Value, level: str) -> bool:
    return value is None or level == value or (isinstance(value, frozenset) and level in value)


def _cells(column: Column) -> "pd.Series[Any]":
    """A column's cells. A workbook stores whole numbers as floats, which they are not."""
    values = [int(x) if isinstance(x, float) and x.is_integer() else x for x in column.values]
    cells = pd.Series(np.fromiter(values, object, len(values))[column.codes], dtype=object)
    return cells if None in values and column.tally[values.index(None)] else cells.infer_objects()


def _fill(frame: pd.DataFrame, i: int, gaps: BoolArray, values: NDArray[Any]) -> None:
    """Write values into the gaps of column `i`, whose dtype is kept if it can hold them."""
    if not gaps.any():
        return
    column = frame.iloc[:, i].copy()
    if isinstance(column.dtype, pd.CategoricalDtype):
        new = [value for value in dict.fromkeys(values) if value not in column.cat.categories]
        column = column.cat.add_categories(new) if new else column
    try:
        column.iloc[np.flatnonzero(gaps)] = list(values)
    except (TypeError, ValueError):
        column = column.astype(object)
        column.iloc[np.flatnonzero(gaps)] = list(values)
    frame.isetitem(i, column.array)
