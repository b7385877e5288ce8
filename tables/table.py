"""A table of counts whose units may be only partly classified."""

import math
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import product
from types import MappingProxyType
from typing import Any, Literal, Self

import numpy as np

from bayestab.tables.arrays import BoolArray, FloatArray, IntArray
from bayestab.tables.display import Displayed
from bayestab.tables.errors import InputError, listing, position
from bayestab.tables.patterns import Levels, Pattern, Report, Value, by_leading, rank, span, spell
from bayestab.tables.reports import Reports, starts_of

MAX_CELLS = 250_000
MAX_PAIRS = 20_000_000

type Cell = tuple[str, ...]


@dataclass(frozen=True, repr=False)
class Table(Displayed):
    """Variables with ordered levels, and the number of units that gave each report.

    Make one with `read_table`. A table never changes: its methods return new ones.
    """

    variables: tuple[str, ...]
    levels: Levels
    counts: Mapping[Report, float] = field(hash=False)
    by: tuple[str, ...] = ()
    """The leading variables that define strata. Probabilities sum to one within each stratum."""
    structural_zeros: frozenset[Cell] = frozenset()
    unordered: frozenset[str] = frozenset()
    """The variables whose levels stand in an arbitrary order."""
    source: str = field(default="the table", compare=False)
    lines: Mapping[Report, int] = field(default_factory=dict, compare=False)
    """The line of the source on which each report first has a unit, for messages."""

    def __post_init__(self) -> None:
        if (n_cells := math.prod(self.shape)) > MAX_CELLS:
            raise InputError(
                f"{self.source}: {listing(self.variables)} make {n_cells:,} cells, and the limit "
                f"is {MAX_CELLS:,}. Name fewer variables with --variables, or merge levels."
            )
        for names in self.variables, *self.levels:
            if not names or len(set(names)) < len(names):
                raise InputError(
                    f"{self.source}: variables and levels need one or more different names, "
                    f"not [{listing(names)}]."
                )
        if self.variables[: len(self.by)] != self.by or len(self.by) == len(self.variables):
            raise InputError(f"{self.source}: strata must come first, and leave a variable over.")
        counts: Counter[Report] = Counter()
        for report, count in self.counts.items():
            if not 0 <= count < math.inf:
                raise InputError(f"{self.locate(report)}: {count} is not a count.")
            if count:
                counts[self._simplest(report)] += count  # type: ignore[assignment]
        object.__setattr__(self, "counts", MappingProxyType(dict(counts)))

    def _simplest(self, report: Report) -> Report:
        """Check a report, and write a set of one level, or of all of them, in its plain form."""
        values: list[Value] = []
        for name, code, value in zip(self.variables, self._codes, report, strict=True):
            if isinstance(value, str) and value in code:
                values.append(value)
                continue
            allowed = code.keys() if value is None else {value} if isinstance(value, str) else value
            if not allowed:
                raise InputError(f"{self.locate(report)}: {name!r} has an empty set of levels.")
            if unknown := allowed - code.keys():
                raise InputError(
                    f"{self.locate(report)}: {listing(sorted(unknown))} is not among the levels "
                    f"of {name!r}, which are {listing(code)}."
                )
            if name in self.by and (value is None or len(allowed) != 1):
                raise InputError(
                    f"{self.locate(report)}: the stratum {name!r} is not known. Leave it out of "
                    "--by to analyse it as an incomplete variable."
                )
            if value is not None and len(allowed) == 1:
                values.extend(allowed)
            else:
                values.append(None if len(allowed) == len(code) else value)
        return tuple(values)

    def __reduce__(self) -> tuple[type[Self], tuple[Any, ...]]:
        labels = self.by, self.structural_zeros, self.unordered, self.source, self.lines
        return type(self), (self.variables, self.levels, dict(self.counts), *labels)

    def __repr__(self) -> str:
        variables = "".join(
            f"\n  {name!r}{' (strata)' * (name in self.by)}: {listing(levels)}"
            for name, levels in zip(self.variables, self.levels, strict=True)
        )
        return f"Table of {self.n:,.0f} units, {self.n_incomplete:,.0f} incomplete{variables}"

    @cached_property
    def _codes(self) -> list[dict[str, int]]:
        return [{level: i for i, level in enumerate(levels)} for levels in self.levels]

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(map(len, self.levels))

    @cached_property
    def n(self) -> float:
        """The number of units."""
        return sum(self.counts.values())

    @cached_property
    def n_incomplete(self) -> float:
        """The number of units that are not fully classified."""
        return sum(count for report, count in self.counts.items() if Pattern.of(report).coarse)

    def axis(self, variable: str) -> int:
        return position(variable, self.variables, "variable")

    def spell(self, report: Report) -> str:
        """A report as a row of a file, such as "yes,NA"."""
        return ",".join(map(spell, report, self.levels))

    def locate(self, report: Report) -> str:
        """Where a report stands in the source, for a message."""
        if report in self.lines:
            return f"{self.source}, line {self.lines[report]}"
        row = ("|".join(sorted(x)) if isinstance(x, frozenset) else x or "NA" for x in report)
        return f"{self.source}, row {','.join(row)!r}"

    @cached_property
    def support(self) -> BoolArray:
        """Whether each cell can occur, in the table's shape."""
        support = np.ones(self.shape, dtype=bool)
        for cell in self.structural_zeros:
            support.flat[rank(cell, self._codes)] = False
        return support

    @cached_property
    def cells(self) -> list[Cell]:
        """The cells that can occur, in the order in which arrays number them."""
        return [cell for cell in product(*self.levels) if cell not in self.structural_zeros]

    @cached_property
    def codes(self) -> IntArray:
        """The position of each cell's levels, as (cell, variable)."""
        return np.ascontiguousarray(np.argwhere(self.support))

    def spread(self, values: FloatArray) -> FloatArray:
        """Lay values of shape (..., cell) out in the table's shape, with its zeros filled in."""
        if not self.structural_zeros:
            return values.reshape(*values.shape[:-1], *self.shape)
        full = np.zeros((*values.shape[:-1], *self.shape), dtype=values.dtype)
        full[..., self.support] = values
        return full

    @cached_property
    def patterns(self) -> list[Pattern]:
        """The complete pattern, followed by every other one that a unit has."""
        found = {Pattern(), *map(Pattern.of, self.counts)}
        return sorted(found, key=lambda pattern: pattern.sort_key(self.levels))

    @property
    def pattern_names(self) -> list[str]:
        return [pattern.name(self.variables, self.levels) for pattern in self.patterns]

    @cached_property
    def _grid(self) -> IntArray:
        """Each cell's number, and -1 for a structural zero."""
        return np.where(self.support, self.support.cumsum().reshape(self.shape) - 1, -1)

    def cells_under(self, pattern: Pattern) -> IntArray:
        """The cells that can give a report of this pattern."""
        members = pattern.members(self._grid, self.levels)
        return members[members >= 0]

    @cached_property
    def observed(self) -> list[Report]:
        """The reports that have units, in the order of `reports`."""
        order = {pattern: i for i, pattern in enumerate(self.patterns)}
        return sorted(self.counts, key=lambda r: (order[Pattern.of(r)], rank(r, self._codes)))

    @cached_property
    def possible(self) -> list[Report]:
        """Every report that one of `patterns` allows, in the order of `possible_reports`."""
        self._limit_pairs(len(self.patterns) * len(self.cells))
        return [
            report
            for pattern in self.patterns
            for report, members in zip(
                pattern.reports(self.levels), pattern.members(self._grid, self.levels), strict=True
            )
            if members.max() >= 0
        ]

    @cached_property
    def reports(self) -> Reports:
        """The reports that have units, as arrays."""
        self._limit_pairs(sum(span(report, self.levels) for report in self.counts))
        return self._as_arrays(self.observed)

    @cached_property
    def possible_reports(self) -> Reports:
        """Every possible report, as arrays."""
        return self._as_arrays(self.possible)

    def _as_arrays(self, reports: Sequence[Report]) -> Reports:
        rows: dict[Pattern, list[int]] = {pattern: [] for pattern in self.patterns}
        for report in reports:
            rows[Pattern.of(report)].append(rank(report, self._codes))
        cells, sizes = [], []
        for pattern, chosen in rows.items():
            members = pattern.members(self._grid, self.levels, chosen)
            cells.append(members[members >= 0])
            sizes.append((members >= 0).sum(axis=1))
        arrays = Reports(
            n_cells=int(self.support.sum()),
            starts=starts_of(np.concatenate(sizes)),
            cells=np.concatenate(cells),
            counts=np.array([self.counts.get(report, 0) for report in reports], dtype=float),
            patterns=np.repeat(np.arange(len(rows)), [len(chosen) for chosen in rows.values()]),
        )
        if len(impossible := np.flatnonzero(arrays.sizes == 0)):
            report = reports[impossible[0]]
            raise InputError(
                f"{self.locate(report)}: the units reported as {self.spell(report)!r} lie wholly "
                "in structural zeros. Correct the row, or the structural zeros."
            )
        return arrays

    def _limit_pairs(self, n_pairs: int) -> None:
        if n_pairs > MAX_PAIRS:
            raise InputError(
                f"{self.source}: the incomplete rows span more than {MAX_PAIRS:,} cells in all. "
                "Name fewer variables with --variables, or merge levels."
            )

    def to_array(self) -> FloatArray:
        """The counts of the fully classified units, in the table's shape."""
        return self.spread(self.complete_cases().reports.certain_counts)

    def complete_cases(self) -> Self:
        """The table of the fully classified units alone."""
        complete = {r: count for r, count in self.counts.items() if not Pattern.of(r).coarse}
        return replace(self, counts=complete)

    def with_structural_zeros(
        self, cells: Iterable[Sequence[str]] | Callable[..., bool] | Literal["diagonal"]
    ) -> Self:
        """Declare cells that cannot occur.

        Give their levels, a function of a cell's levels that is true for them, or "diagonal".
        """
        if isinstance(cells, str):
            position(cells, ["diagonal"], "named set of structural zeros")
            zeros = {cell for cell in self.cells if len(set(cell[len(self.by) :])) == 1}
        elif callable(cells):
            zeros = {cell for cell in self.cells if cells(*cell)}
        else:
            zeros = {self.cell(cell) for cell in cells}
        table = replace(self, structural_zeros=self.structural_zeros | zeros)
        if not all(stratum.cells for stratum in table.strata.values()):
            raise InputError("The structural zeros leave no cell that can occur.")
        table.reports  # noqa: B018 - refuses units that lie in the zeros
        return table

    def cell(self, levels: str | Sequence[str]) -> Cell:
        """A cell that the user named, checked."""
        cell = (levels,) if isinstance(levels, str) else tuple(map(str, levels))
        if len(cell) != len(self.variables):
            raise InputError(f"The cell {cell!r} needs a level for {listing(self.variables)}.")
        for name, known, level in zip(self.variables, self.levels, cell, strict=True):
            position(level, known, f"{name!r} level")
        return cell

    @cached_property
    def strata(self) -> "dict[Cell, Table]":
        """The table of each stratum, by its levels. Without strata, this table under ()."""
        k = len(self.by)
        if not k:
            return {(): self}
        counts, lines = by_leading(self.counts, k), by_leading(self.lines, k)
        zeros = by_leading(dict.fromkeys(self.structural_zeros), k)
        return {
            key: Table(
                self.variables[k:],
                self.levels[k:],
                counts[key],
                structural_zeros=frozenset(zeros[key]),
                unordered=self.unordered - set(self.by),
                source=f"{self.source} (stratum {listing(key)})",
                lines=lines[key],
            )
            for key in product(*self.levels[:k])
        }
