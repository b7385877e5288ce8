"""Priors on how units fall into cells and which reports they then give."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from numbers import Real

import numpy as np
from numpy.typing import ArrayLike

from bayestab.tables.arrays import BoolArray, FloatArray
from bayestab.tables.errors import InputError, listing, position, positive
from bayestab.tables.reports import Reports
from bayestab.tables.table import Table

DEFAULT_WEIGHT = 4.0

type CellLabel = str | tuple[str, ...]
type ByPattern = Mapping[str, float] | Sequence[float]


@dataclass(frozen=True)
class PriorCounts:
    """The Dirichlet parameters a[r, j] of Paulino and Pereira, for one table."""

    by_pattern: FloatArray
    """a as (pattern, cell), since the two determine the report. Read it only at possible pairs."""
    totals: FloatArray
    """The sum of a over each cell's reports: the Dirichlet parameters of theta."""

    def at(self, reports: Reports) -> FloatArray:
        """a for each pair of these reports."""
        return self.by_pattern[reports.patterns[reports.owners], reports.cells]


def allowed_pairs(table: Table) -> BoolArray:
    """Whether each cell can give a report under each pattern, as (pattern, cell)."""
    reports = table.possible_reports
    allowed = np.zeros((len(table.patterns), reports.n_cells), dtype=bool)
    allowed[reports.patterns[reports.owners], reports.cells] = True
    return allowed


@dataclass(frozen=True)
class EvenPrior:
    """A prior that treats all cells alike, and all reports of a cell alike.

    `weight` prior counts are spread evenly over the cells, and then over each cell's possible
    reports. If `count` is given instead, each report and cell gets that many; under a mechanism
    that puts no prior counts on reports, each cell does.
    """

    weight: float = DEFAULT_WEIGHT
    count: float | None = None

    def __post_init__(self) -> None:
        positive(self.weight, "The prior weight")
        if self.count is not None:
            positive(self.count, "The prior count")

    def __str__(self) -> str:
        if self.count is None:
            return f"Dirichlet, {self.weight:g} prior counts in all, spread evenly"
        return f"Dirichlet, prior count {self.count:g}"

    def cell_counts(self, table: Table) -> FloatArray:
        n_cells = table.reports.n_cells
        return np.full(n_cells, self.count or self.weight / n_cells, dtype=float)

    def pair_counts(self, table: Table) -> PriorCounts:
        choices = np.zeros(table.reports.n_cells)
        for pattern in table.patterns:
            choices[table.cells_under(pattern) if pattern.has_sets else slice(None)] += 1
        each = self.cell_counts(table) / (1 if self.count else choices)
        return PriorCounts(np.broadcast_to(each, (len(table.patterns), len(each))), each * choices)


@dataclass(frozen=True)
class DirichletPrior:
    """The prior of Paulino and Pereira, given by label as in their equation 2.2.

    Args:
        theta: The Dirichlet parameter of each cell, by its levels.
        reporting: For each cell, the Dirichlet parameters of the patterns that it reports in:
            a mapping from `Table.pattern_names`, or a sequence in that order. They sum to the
            cell's `theta`, so one of the two arguments is enough. With `theta` alone, each
            cell's count is spread evenly over its reports.
    """

    theta: Mapping[CellLabel, float] | None = None
    reporting: Mapping[CellLabel, ByPattern] | None = None

    def __post_init__(self) -> None:
        if self.theta is None and self.reporting is None:
            raise InputError("A Dirichlet prior needs theta, reporting, or both.")

    @classmethod
    def from_array(cls, table: Table, a: ArrayLike) -> "DirichletPrior":
        """The prior a[r, j], with a row for each of `table.possible` and a column for each cell."""
        a = np.asarray(a, dtype=float)
        reports = table.possible_reports
        if a.shape != (len(reports), reports.n_cells):
            raise InputError(
                f"The prior has shape {a.shape}. It needs a row for each of the {len(reports)} "
                f"reports in table.possible, and a column for each of the {reports.n_cells} cells."
            )
        outside = a != 0
        outside[reports.owners, reports.cells] = False
        for row, cell in np.argwhere(outside)[:1]:
            raise InputError(
                f"The prior has a count for the cell {table.cells[cell]!r} in the report "
                f"{table.spell(table.possible[row])!r}, which does not hold it. Set it to 0."
            )
        by_cell = np.zeros((reports.n_cells, len(table.patterns)))
        by_cell[reports.cells, reports.patterns[reports.owners]] = a[reports.owners, reports.cells]
        return cls(reporting=dict(zip(table.cells, by_cell.tolist(), strict=True)))

    def __str__(self) -> str:
        return "Dirichlet, as given by label"

    def cell_counts(self, table: Table) -> FloatArray:
        if self.theta is None:
            return self.pair_counts(table).totals
        given = _for_each_cell(table, self.theta)
        return np.array([positive(count, "A cell's prior count") for count in given])

    def pair_counts(self, table: Table) -> PriorCounts:
        allowed = allowed_pairs(table)
        if self.reporting is None:
            totals = self.cell_counts(table)
            return PriorCounts(allowed * totals / allowed.sum(axis=0), totals)
        a = np.array([_by_pattern(table, x) for x in _for_each_cell(table, self.reporting)]).T
        for pattern, cell in np.argwhere((a > 0) & ~allowed)[:1]:
            raise InputError(
                f"The cell {table.cells[cell]!r} cannot give a report of the pattern "
                f"{table.pattern_names[pattern]!r}. Set that prior count to 0."
            )
        totals = a.sum(axis=0)
        stated = totals if self.theta is None else self.cell_counts(table)
        for cell in np.flatnonzero(~np.isclose(totals, stated, rtol=1e-9) | (totals == 0))[:1]:
            raise InputError(
                f"The reporting counts of the cell {table.cells[cell]!r} sum to {totals[cell]:g}, "
                "and must sum to its positive count in theta. For unrelated parameters, use "
                "GeneralisedPrior."
            )
        return PriorCounts(a, totals)


@dataclass(frozen=True)
class GeneralisedPrior:
    """A generalised Dirichlet prior, whose three stages have unrelated parameters.

    Each stage that is left out keeps the parameters that `base` implies.

    Args:
        base: The Dirichlet prior that gives the split of each report over its cells.
        patterns: The Dirichlet parameters of the pattern probabilities: one number for all, or
            by `Table.pattern_names`.
        reports: Those of the reports within each pattern: one number for all, or by report,
            written as in a file ("yes,NA").
        fixed_patterns: The design fixed the number of units in each pattern, as in two-phase
            sampling, so the pattern probabilities are the observed shares.
    """

    base: EvenPrior | DirichletPrior = EvenPrior()
    patterns: float | ByPattern | None = None
    reports: float | Mapping[str, float] | None = None
    fixed_patterns: bool = False

    def __post_init__(self) -> None:
        if self.fixed_patterns and self.patterns is not None:
            raise InputError("Fixed pattern sizes have no prior. Give patterns or fixed_patterns.")

    def __str__(self) -> str:
        changes = {
            "pattern sizes fixed": self.fixed_patterns,
            "own counts for the patterns": self.patterns is not None,
            "own counts for the reports": self.reports is not None,
        }
        return "; ".join([f"generalised {self.base}", *filter(changes.get, changes)])

    def cell_counts(self, table: Table) -> FloatArray:
        return self.base.cell_counts(table)

    def pair_counts(self, table: Table) -> PriorCounts:
        return self.base.pair_counts(table)

    def report_counts(self, table: Table) -> FloatArray:
        """The parameter of each possible report within its pattern."""
        reports = table.possible_reports
        counts = reports.by_report(self.pair_counts(table).at(reports))
        labels = [table.spell(report) for report in table.possible]
        given = {} if self.reports is None else self.reports
        if not isinstance(given, Mapping):
            return np.where(counts > 0, positive(given, "A report's prior count"), 0.0)
        for label, count in given.items():
            report = position(label, labels, "possible report")
            if not counts[report]:
                raise InputError(f"The base prior gives the report {label!r} no cell to lie in.")
            counts[report] = positive(count, "A report's prior count")
        return counts

    def pattern_counts(self, table: Table) -> FloatArray:
        """The parameter of each pattern."""
        if self.patterns is None:
            reports = table.possible_reports
            implied = reports.by_report(self.pair_counts(table).at(reports))
            return np.bincount(reports.patterns, implied, len(table.patterns)).astype(float)
        given = self.patterns
        counts = (
            _by_pattern(table, given)
            if isinstance(given, Mapping | Sequence)
            else [given] * len(table.patterns)
        )
        return np.array([positive(count, "Each pattern's prior count") for count in counts])


type Prior = EvenPrior | DirichletPrior | GeneralisedPrior


def _for_each_cell[T](table: Table, given: Mapping[CellLabel, T]) -> list[T]:
    by_cell = {table.cell(label): value for label, value in given.items()}
    if absent := [cell for cell in table.cells if cell not in by_cell]:
        raise InputError(f"The prior leaves out the cells {listing(absent)}. Give every cell.")
    return [by_cell[cell] for cell in table.cells]


def _by_pattern(table: Table, given: ByPattern) -> list[float]:
    names = table.pattern_names
    if isinstance(given, Mapping):
        for name in given:
            position(name, names, "pattern")
        given = [given.get(name, 0.0) for name in names]
    if np.ndim(given) != 1 or len(given) != len(names):
        raise InputError(f"The prior needs a count for each of the patterns {listing(names)}.")
    for count in given:
        if not isinstance(count, Real) or not 0 <= float(count) < np.inf:
            raise InputError(f"A prior count must be zero or more, not {count!r}.")
    return [float(count) for count in given]
