"""Reading tables from files, data frames and arrays."""

import csv
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import product
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from bayestab.tables.errors import InputError, position
from bayestab.tables.patterns import Report, Value
from bayestab.tables.table import Table


def read_table(
    source: Any,
    *,
    variables: Sequence[str] | None = None,
    levels: Sequence[Any] | Mapping[str, Sequence[Any]] | None = None,
    by: str | Sequence[str] | None = None,
    count: str | None = None,
    missing: Sequence[Any] = (),
    structural_zeros: Any = None,
) -> Table:
    """Read a tidy CSV file, a DataFrame or an array of counts, or select from a table."""
    strata = (by,) if isinstance(by, str) else tuple(by or ())
    absent = {"", "NA", *map(str, missing)}
    if isinstance(source, Table):
        table, strata = source, source.by if by is None else strata
    elif isinstance(source, str | PathLike):
        try:
            with Path(source).open(encoding="utf-8-sig", newline="") as file:
                rows = list(csv.reader(file))
        except OSError as error:
            raise InputError(f"{source}: {error.strerror}.") from error
        table = _from_rows(str(source), rows, count, absent)
    elif hasattr(source, "columns"):
        body = source.astype(object).where(source.notna(), "").astype(str).to_numpy().tolist()
        table = _from_rows("the data frame", [list(source.columns), *body], count, absent)
    else:
        array = np.asarray(source, dtype=float)
        names = tuple(variables or (f"variable_{i + 1}" for i in range(array.ndim)))
        scales = tuple(
            tuple(map(str, _given(levels, name, strata) or range(1, size + 1)))
            for name, size in zip(names, array.shape, strict=True)
        )
        counts: dict[Report, float] = dict(
            zip(product(*scales), array.ravel().tolist(), strict=True)
        )
        table = Table(names, scales, counts, source="the array")
    table = _select(table, variables, levels, strata)
    return table if structural_zeros is None else table.with_structural_zeros(structural_zeros)


def _given(levels: Any, name: str, by: Sequence[str]) -> tuple[str, ...]:
    if isinstance(levels, Mapping):
        return tuple(map(str, levels.get(name, ())))
    return () if levels is None or name in by else tuple(map(str, levels))


def _select(
    table: Table, variables: Sequence[str] | None, levels: Any, by: tuple[str, ...]
) -> Table:
    names = (*by, *(name for name in variables or table.variables if name not in by))
    axes = [table.axis(name) for name in names]
    counts: Counter[Report] = Counter()
    for report, n in table.counts.items():
        counts[tuple(report[axis] for axis in axes)] += n  # type: ignore[assignment]
    whole = len(names) == len(table.variables)
    return replace(
        table,
        variables=names,
        levels=tuple(_given(levels, name, by) or table.levels[table.axis(name)] for name in names),
        counts=counts,
        by=by,
        structural_zeros=frozenset(
            tuple(cell[axis] for axis in axes) for cell in table.structural_zeros if whole
        ),
        unordered=frozenset(n for n in table.unordered & set(names) if not _given(levels, n, by)),
        lines={
            tuple(r[axis] for axis in axes): line for r, line in reversed([*table.lines.items()])
        },
    )


def _from_rows(source: str, rows: list[list[str]], count: str | None, absent: set[str]) -> Table:
    if len(rows) < 2:
        raise InputError(f"{source}: there are no rows of data.")
    header = rows[0]
    weight = position(count or "count", header, "column") if count or "count" in header else None
    axes = [i for i in range(len(header)) if i != weight]

    def value(text: str) -> Value:
        return None if text in absent else frozenset(text.split("|")) if "|" in text else text

    counts: Counter[Report] = Counter()
    lines: dict[Report, int] = {}
    for line, row in enumerate(rows[1:], 2):
        if weight is not None and not row[weight].isdecimal():
            raise InputError(f"{source}, line {line}: {row[weight]!r} is not a count.")
        report = tuple(value(row[i]) for i in axes)
        counts[report] += 1 if weight is None else int(row[weight])
        lines.setdefault(report, line)
    names = tuple(header[i] for i in axes)
    levels, unordered = [], set()
    for name, values in zip(names, zip(*counts, strict=True), strict=True):
        found = [*dict.fromkeys(x for x in values if isinstance(x, str))]
        found += sorted({x for v in values if isinstance(v, frozenset) for x in v} - set(found))
        if all(level.isdecimal() for level in found):
            found.sort(key=int)
        elif weight is None or (len(found) > 2 and found == sorted(found)):
            found.sort()
            unordered.add(name)
        levels.append(tuple(found))
    return Table(names, tuple(levels), counts, (), frozenset(), frozenset(unordered), source, lines)
