"""Reports as arrays: the form of a table that the numerical core takes."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from bayestab.tables.arrays import BoolArray, FloatArray, IntArray


@dataclass(frozen=True, eq=False)
class Reports:
    """Sets of cells, each with the number of units known to lie in it.

    A *pair* is a report and one of its cells. Pairs are stored report by report, so report `r`
    holds `cells[starts[r]:starts[r + 1]]`. Structural zeros have no cell number.
    """

    n_cells: int
    starts: IntArray
    cells: IntArray
    counts: FloatArray
    patterns: IntArray
    """Each report's position in `Table.patterns`. Pattern 0 is the complete one."""

    def __len__(self) -> int:
        return len(self.counts)

    @cached_property
    def sizes(self) -> IntArray:
        """The number of cells in each report."""
        return np.diff(self.starts)

    @cached_property
    def owners(self) -> IntArray:
        """The report of each pair."""
        return np.repeat(np.arange(len(self)), self.sizes)

    def by_report(self, values: FloatArray) -> FloatArray:
        """Sum values of shape (..., pair) within each report."""
        return np.add.reduceat(values, self.starts[:-1], axis=-1)

    def by_cell(self, values: FloatArray) -> FloatArray:
        """Sum values of shape (..., pair) within each cell."""
        rows = int(np.prod(values.shape[:-1]))
        bins = self.cells + self.n_cells * np.arange(rows)[:, None]
        sums = np.bincount(bins.ravel(), values.ravel(), rows * self.n_cells)
        return sums.astype(float, copy=False).reshape(*values.shape[:-1], self.n_cells)

    def shares(self, weights: FloatArray) -> FloatArray:
        """Scale weights of shape (..., pair) to sum to one within each report."""
        return weights / self.by_report(weights)[..., self.owners]

    def select(self, keep: BoolArray) -> Self:
        """The reports for which `keep` is true."""
        return type(self)(
            self.n_cells,
            starts_of(self.sizes[keep]),
            self.cells[keep[self.owners]],
            self.counts[keep],
            self.patterns[keep],
        )

    @cached_property
    def certain_counts(self) -> FloatArray:
        """The number of units known to lie in each cell."""
        return self.by_cell(np.where(self.sizes == 1, self.counts, 0.0)[self.owners])

    @cached_property
    def even_counts(self) -> FloatArray:
        """The number of units in each cell, if each report's were spread evenly over its cells."""
        return self.by_cell((self.counts / self.sizes)[self.owners])


def starts_of(sizes: IntArray) -> IntArray:
    """Where consecutive groups of these sizes start, followed by where the last one ends."""
    return np.concatenate([[0], np.cumsum(sizes)]).astype(np.int64)
