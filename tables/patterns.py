"""Patterns of incompleteness, and the reports that they allow."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np

from bayestab.tables.arrays import IntArray

type Value = str | frozenset[str] | None
"""What is known of one variable: its level, a set that holds its level, or nothing."""

type Report = tuple[Value, ...]
"""What is known of one unit: a value for each variable."""

type Levels = tuple[tuple[str, ...], ...]


@dataclass(frozen=True)
class Pattern:
    """Which variables are missing, or known only up to which set.

    A cell gives at most one report under a pattern.
    """

    coarse: tuple[tuple[int, frozenset[str] | None], ...] = ()
    """The position and the value of each variable that is not observed exactly."""

    @classmethod
    def of(cls, report: Report) -> "Pattern":
        return cls(tuple((v, x) for v, x in enumerate(report) if not isinstance(x, str)))

    @property
    def axes(self) -> list[int]:
        """The positions of the variables that are not observed exactly."""
        return [axis for axis, _ in self.coarse]

    @property
    def has_sets(self) -> bool:
        """Without a set, every cell can give a report of this pattern."""
        return any(value is not None for _, value in self.coarse)

    def name(self, variables: Sequence[str], levels: Levels) -> str:
        """Such as "complete", "after missing" or "risk in low|medium"."""
        parts = [
            f"{variables[axis]} "
            + ("missing" if value is None else f"in {spell(value, levels[axis])}")
            for axis, value in self.coarse
        ]
        return ", ".join(parts) or "complete"

    def sort_key(self, levels: Levels) -> tuple[int, list[tuple[int, list[int]]]]:
        """Fewer coarse variables come first, then the later variables, as in drop-out."""
        return len(self.coarse), [(-v, positions(x, levels[v])) for v, x in self.coarse]

    def reports(self, levels: Levels) -> list[Report]:
        """Every report of this pattern, with the last variable changing fastest."""
        known = dict(self.coarse)
        choices: list[Sequence[Value]] = [
            [known[axis]] if axis in known else names for axis, names in enumerate(levels)
        ]
        return list(product(*choices))

    def members(
        self, grid: IntArray, levels: Levels, chosen: Sequence[int] | None = None
    ) -> IntArray:
        """The entries of `grid` in each of this pattern's `reports`, as (report, member).

        With `chosen` positions among the reports, the cost is that of their members alone.
        """
        first_coarse = grid.ndim - len(self.coarse)
        grid = np.moveaxis(grid, self.axes, range(first_coarse, grid.ndim))
        exact = grid.shape[:first_coarse]
        if chosen is not None:
            rows = np.unravel_index(np.array(chosen, np.int64), (1, *exact))
            grid = grid[None][rows]
        for i, (axis, value) in enumerate(self.coarse, start=-len(self.coarse)):
            if value is not None:
                grid = grid.take(positions(value, levels[axis]), axis=i)
        return grid.reshape(-1, math.prod(grid.shape[grid.ndim - len(self.coarse) :]))


def rank(report: Report, codes: Sequence[Mapping[str, int]]) -> int:
    """A report's position among the `reports` of its pattern, given each level's position."""
    row = 0
    for value, code in zip(report, codes, strict=True):
        if isinstance(value, str):
            row = row * len(code) + code[value]
    return row


def span(report: Report, levels: Levels) -> int:
    """The number of cells that a report allows, structural zeros included."""
    return math.prod(
        len(x or names) for x, names in zip(report, levels, strict=True) if not isinstance(x, str)
    )


def by_leading[T](values: Mapping[Any, T], k: int) -> dict[Report, dict[Any, T]]:
    """Group a mapping from reports by their first `k` values. Absent groups are empty."""
    groups: dict[Report, dict[Any, T]] = defaultdict(dict)
    for report, value in values.items():
        groups[report[:k]][report[k:]] = value
    return groups


def positions(value: Value, levels: Sequence[str]) -> list[int]:
    """The positions of the levels that a value allows."""
    allowed = {value} if isinstance(value, str) else value
    return [i for i, level in enumerate(levels) if allowed is None or level in allowed]


def spell(value: Value, levels: Sequence[str]) -> str:
    """A value as a file would give it."""
    return "NA" if value is None else "|".join(levels[i] for i in positions(value, levels))
