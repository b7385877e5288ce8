"""One array form for every mechanism: each cell's probabilities of giving its reports."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np

from bayestab.tables.arrays import FloatArray, IntArray
from bayestab.tables.errors import InputError
from bayestab.tables.reports import Reports, starts_of
from bayestab.tables.table import Table

MAX_ENTRIES = 20_000


class Reporting(NamedTuple):
    """lambda, the probability of each report given each cell, as a function of parameters.

    An *entry* is a cell and one of its possible reports, stored cell by cell. Within a cell,

        lambda = softmax(log(base) + design @ effects + offset).

    The base is missing at random: each incomplete entry takes one of the *rates*, and the complete
    entry takes what is left. The rates are uniform over the values that leave no cell short.
    The effects are normal with this precision, times the Dirichlet kernel lambda ** pseudo_counts.
    """

    cell_starts: IntArray
    patterns: IntArray
    rate_of: IntArray
    """The rate of each entry, or -1 if it has none."""
    n_rates: int
    n_effects: int
    design_rows: IntArray
    design_columns: IntArray
    design_values: FloatArray
    offset: FloatArray
    precision: float
    pseudo_counts: FloatArray

    @property
    def size(self) -> int:
        """The number of parameters: the rates, and then the effects."""
        return self.n_rates + self.n_effects

    @property
    def cells(self) -> IntArray:
        """The cell of each entry."""
        return np.repeat(np.arange(len(self.cell_starts) - 1), np.diff(self.cell_starts))

    def entries(self, reports: Reports) -> IntArray:
        """The entry of each pair of these reports."""
        width = self.patterns.max() + 1
        pairs = reports.cells * width + reports.patterns[reports.owners]
        return np.searchsorted(self.cells * width + self.patterns, pairs)

    def with_effects(self, blocks: Sequence[FloatArray]) -> "Reporting":
        """Add standard normal effects, whose design has these (entry, effect) blocks."""
        if not blocks:
            return self
        design = np.hstack(blocks)
        rows, columns = np.nonzero(design)
        return self._replace(
            n_effects=design.shape[1],
            design_rows=np.ascontiguousarray(rows),
            design_columns=np.ascontiguousarray(columns),
            design_values=design[rows, columns],
        )

    def with_own_effects(self, scale: float) -> "Reporting":
        """Give every incomplete entry an effect of its own, on its log odds against complete."""
        rows = np.flatnonzero(self.patterns)
        return self._replace(
            n_effects=len(rows),
            design_rows=rows,
            design_columns=np.arange(len(rows)),
            design_values=np.full(len(rows), float(scale)),
        )


def base_reporting(table: Table, rates: Literal["report", "pattern", "none"]) -> Reporting:
    """A rate for each incomplete report (MAR), for each incomplete pattern (MCAR), or none."""
    if len(table.patterns) * table.reports.n_cells > MAX_ENTRIES:
        raise InputError(
            f"{table.source}: this analysis models {len(table.patterns):,} patterns in each of "
            f"{table.reports.n_cells:,} cells, and the limit is {MAX_ENTRIES:,} in all. Name "
            "fewer variables with --variables."
        )
    possible = table.possible_reports
    owners = possible.owners[np.argsort(possible.cells, kind="stable")]
    patterns = possible.patterns[owners]
    ties = {
        "report": owners - possible.n_cells,
        "pattern": patterns - 1,
        "none": np.full_like(patterns, -1),
    }
    rate_of = np.maximum(ties[rates], -1)
    nothing = np.zeros(0, np.int64)
    return Reporting(
        cell_starts=starts_of(np.bincount(possible.cells)),
        patterns=patterns,
        rate_of=rate_of,
        n_rates=int(rate_of.max()) + 1,
        n_effects=0,
        design_rows=nothing,
        design_columns=nothing,
        design_values=np.zeros(0),
        offset=np.zeros(len(patterns)),
        precision=1.0,
        pseudo_counts=np.zeros(len(patterns)),
    )
