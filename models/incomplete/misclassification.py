"""Variables that are recorded with error."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from numbers import Real

import numpy as np

from bayestab.tables.arrays import FloatArray, IntArray
from bayestab.tables.errors import InputError, position, positive
from bayestab.tables.patterns import Report
from bayestab.tables.table import MAX_CELLS, Table


@dataclass(frozen=True)
class Misclassification:
    """How one variable's recorded level departs from its true one.

    Args:
        variable: The column that is recorded with error.
        rates: For each true level, the probability of each recorded level. Levels left out of a
            row have probability zero.
        confidence: How many validated units each row of `rates` is worth, as a Dirichlet prior.
            Without it, the rates are known exactly.
        validated_by: The column that holds the true level, for the units that were followed up.
            The rates are then learnt from those, under a uniform prior unless one is given.
        depends_on: Other variables within whose levels the rates differ. Without any, the
            errors are non-differential.
    """

    variable: str
    rates: Mapping[str, Mapping[str, float]] | None = None
    confidence: float | None = None
    validated_by: str | None = None
    depends_on: Sequence[str] = ()

    def __post_init__(self) -> None:
        if self.rates is None and (self.validated_by is None or self.confidence is not None):
            raise InputError(f"Give the error rates of {self.variable!r}, or a validation column.")
        rows = self.rates.values() if isinstance(self.rates, Mapping) else [self.rates]
        if self.rates is not None and not all(
            isinstance(row, Mapping) and all(isinstance(rate, Real) for rate in row.values())
            for row in rows
        ):
            raise InputError(
                f"The error rates of {self.variable!r} must map each true level to the probability "
                'of each recorded one, as in {"yes": {"yes": 0.9, "no": 0.1}, "no": {"no": 1}}.'
            )
        if self.confidence is not None:
            positive(self.confidence, "The confidence in error rates")
        if isinstance(self.depends_on, str):
            object.__setattr__(self, "depends_on", (self.depends_on,))

    @property
    def known(self) -> bool:
        return self.rates is not None and self.confidence is None

    def __str__(self) -> str:
        source = "known rates" if self.known else f"rates worth {self.confidence or 0:g} units"
        if self.validated_by:
            source = f"validated by {self.validated_by}"
        within = f" within {', '.join(self.depends_on)}" if self.depends_on else ""
        return f"{self.variable} is misclassified ({source}{within})"

    def matrix(self, true: Sequence[str], recorded: Sequence[str]) -> FloatArray:
        """The known rates or their Dirichlet parameters, as (true, recorded)."""
        if self.rates is None:
            return np.ones((len(true), len(recorded)))
        rates = np.zeros((len(true), len(recorded)))
        for level, row in self.rates.items():
            i = position(level, true, f"true {self.variable!r} level")
            for other, rate in row.items():
                rates[i, position(other, recorded, f"{self.variable!r} level")] = rate
        for i in np.flatnonzero(~np.isclose(rates.sum(axis=1), 1) | (rates < 0).any(axis=1))[:1]:
            raise InputError(
                f"The error rates of {self.variable!r} at the true level {true[i]!r} must be "
                f"probabilities that sum to 1, and they sum to {rates[i].sum():g}."
            )
        return rates * (self.confidence or 1)


@dataclass(frozen=True, eq=False)
class Recording:
    """The map from the true cells to the recorded ones, in a table without strata.

    A *path* is a true cell and a recorded cell that it may become. Its probability is the true
    cell's, times one rate for each misclassified variable.
    """

    table: Table
    errors: tuple[Misclassification, ...]

    def __post_init__(self) -> None:
        names = [error.variable for error in self.errors]
        for i, error in enumerate(self.errors):
            self.table.axis(error.variable)
            for name in filter(None, [error.validated_by, *error.depends_on]):
                self.table.axis(name)
            later = {e.variable for e in self.errors[i:] if e.validated_by} | {error.variable}
            if error.variable in names[:i] or error.validated_by in names:
                raise InputError(f"{error.variable!r} needs one error model and a true column.")
            if later & set(error.depends_on):
                raise InputError(
                    f"The errors in {error.variable!r} can depend on true variables, and on "
                    "validated ones that are listed before it, but not on itself or later ones."
                )
        if self.table.structural_zeros:
            raise InputError("Misclassification cannot be combined with structural zeros.")

    @cached_property
    def true_table(self) -> Table:
        """What is known for certain of the variables of theta."""
        table = self.table
        dropped = {error.variable for error in self.errors if error.validated_by}
        hidden = {error.variable for error in self.errors}
        axes = [v for v, name in enumerate(table.variables) if name not in dropped]
        counts: Counter[Report] = Counter()
        for report, count in table.counts.items():
            certain = tuple(None if table.variables[v] in hidden else report[v] for v in axes)
            counts[certain] += count  # type: ignore[assignment]
        variables = tuple(table.variables[v] for v in axes)
        levels = tuple(table.levels[v] for v in axes)
        return Table(variables, levels, counts, table.by, source=table.source)

    @cached_property
    def matrices(self) -> list[FloatArray]:
        """Each variable's known rates or Dirichlet parameters, as (condition, recorded level)."""
        matrices = []
        for error in self.errors:
            true, recorded, *others = (
                self.table.levels[self.table.axis(name)]
                for name in (
                    error.validated_by or error.variable,
                    error.variable,
                    *error.depends_on,
                )
            )
            copies = int(np.prod([len(levels) for levels in others]))
            matrices.append(np.tile(error.matrix(true, recorded), (copies, 1)))
        return matrices

    @cached_property
    def paths(self) -> tuple[IntArray, IntArray, list[IntArray]]:
        """Each path's true cell, its recorded cell, and its place in each flattened matrix."""
        table = self.table
        sizes = dict(zip(table.variables, table.shape, strict=True))
        hidden = [error.variable for error in self.errors if not error.validated_by]
        shape = (*table.shape, *[sizes[name] for name in hidden])
        if np.prod(shape, dtype=float) > MAX_CELLS:
            raise InputError(
                f"The true and recorded levels make over {MAX_CELLS:,} combinations. Name fewer "
                "variables with --variables, or merge levels."
            )
        grid = np.indices(shape).reshape(len(shape), -1)
        recorded = dict(zip(table.variables, grid, strict=False))
        true = recorded | dict(zip(hidden, grid[len(sizes) :], strict=True))

        def flat(codes: Mapping[str, IntArray], names: Sequence[str]) -> IntArray:
            return np.ravel_multi_index([codes[n] for n in names], [sizes[n] for n in names])

        places = [
            flat(true, [*e.depends_on, e.validated_by or e.variable]) * sizes[e.variable]
            + recorded[e.variable]
            for e in self.errors
        ]
        return flat(true, self.true_table.variables), flat(recorded, table.variables), places
