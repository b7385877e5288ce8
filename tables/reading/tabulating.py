"""From records to a table."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from bayestab.tables.arrays import IntArray
from bayestab.tables.errors import listing
from bayestab.tables.patterns import Report, Value
from bayestab.tables.reading.levels import read_values
from bayestab.tables.reading.limits import limit_reports, limit_shape
from bayestab.tables.reading.options import Options
from bayestab.tables.reading.ordering import levels_in, order_of, steps_between
from bayestab.tables.reading.sheet import Column, Records, distinct_rows, first
from bayestab.tables.reading.spelling import name_key
from bayestab.tables.table import Table


@dataclass(frozen=True, eq=False)
class Tabulation:
    """A table, and how the records gave it."""

    table: Table
    records: Records
    values: list[list[Value]]
    """For each variable, what each of its column's `values` says."""
    reports: list[Report]
    rows: IntArray
    """The position in `reports` of each record."""


def tabulate(records: Records, options: Options) -> Tabulation:
    sheet, names = records.sheet, tuple(records.variables)
    columns = [sheet.columns[i] for i in records.variables.values()]
    _check_listed_variables(records, options)
    values = read_values(records, options)
    found = [options.levels_of(name) or levels_in(x) for name, x in zip(names, values, strict=True)]
    _check_size(records, found)
    for name, column, said in zip(options.strata, columns, values, strict=False):
        _check_stratum(records, name, column, said)

    coded = (Column.of(None, x).codes[c.codes] for c, x in zip(columns, values, strict=True))
    rows, starts = distinct_rows(coded, len(sheet))
    limit_reports(sheet.source, len(starts))
    by_variable = [
        [said[code] for code in column.codes[starts].tolist()]
        for column, said in zip(columns, values, strict=True)
    ]
    reports: list[Report] = list(zip(*by_variable, strict=True))
    counts = np.bincount(rows, records.counts).astype(np.int64).tolist()
    levels, unordered = _ordered_levels(records, values, reports, counts, options)

    # A set of all the levels says nothing.
    every = [frozenset(scale) for scale in levels]
    reports = [
        tuple(None if x == all_ else x for x, all_ in zip(r, every, strict=True)) for r in reports
    ]
    totals: dict[Report, float] = dict.fromkeys(reports, 0)
    for report, count in zip(reports, counts, strict=True):
        totals[report] += count
    table = Table(
        names,
        levels,
        totals,
        by=options.strata,
        unordered=unordered,
        source=sheet.source,
        lines=_first_lines(records, reports, rows, starts),
    )
    return Tabulation(table, records, values, reports, rows)


def _ordered_levels(
    records: Records,
    values: list[list[Value]],
    reports: list[Report],
    counts: list[int],
    options: Options,
) -> tuple[tuple[tuple[str, ...], ...], frozenset[str]]:
    """Each variable's levels, and the variables whose order is not known."""
    complete = {
        r: n for r, n in zip(reports, counts, strict=True) if all(isinstance(x, str) for x in r)
    }
    steps = steps_between(list(complete), list(complete.values()), len(values))
    scales, unordered = {}, set()
    for v, (name, i) in enumerate(records.variables.items()):
        appearing = levels_in(report[v] for report in [*complete, *reports])
        told = None if records.counts is None else steps[v]
        scales[name], known = order_of(records.sheet.columns[i], values[v], appearing, told)
        if listed := options.levels_of(name):
            scales[name] = listed
        elif not known:
            unordered.add(name)
    # "low|medium" in a column that has no other level still rules out a matched variable's "high".
    for name, said in zip(list(scales), values, strict=True):
        if not options.levels_of(name) and (ours := frozenset(scales[name])) in said:
            wider = max((x for x in scales if ours <= set(scales[x])), key=lambda x: len(scales[x]))
            if len(scales[wider]) > len(ours):
                scales[name] = scales[wider]
                unordered = unordered | {name} if wider in unordered else unordered - {name}
    return tuple(scales.values()), frozenset(unordered)


def _first_lines(
    records: Records, reports: list[Report], rows: IntArray, starts: IntArray
) -> dict[Report, int]:
    """The line on which each report first has a unit."""
    if (lines := records.sheet.lines) is None:
        return {}
    if records.counts is not None:
        occupied = np.flatnonzero(records.counts)
        starts = np.sort(occupied[np.unique(rows[occupied], return_index=True)[1]])
    return {reports[rows[row]]: int(lines[row]) for row in starts[::-1]}


def _check_listed_variables(records: Records, options: Options) -> None:
    known = {name_key(name) for name in [*records.variables, *records.sheet.names]}
    for name in options.levels if isinstance(options.levels, Mapping) else ():
        if name_key(name) not in known:
            raise records.sheet.error(
                f"levels are listed for {name!r}, which is no variable. Choose from "
                f"{listing(records.variables)}."
            )


def _check_size(records: Records, levels: list[tuple[str, ...]]) -> None:
    sheet, names = records.sheet, records.variables
    for name, scale in zip(names, levels, strict=True):
        if not scale:
            raise sheet.error(
                f"{name!r} is never observed, so its levels are not known. List them with "
                "--levels, or leave it out of --variables."
            )
    limit_shape(sheet.source, names, [*map(len, levels)])


def _check_stratum(records: Records, name: str, column: Column, values: list[Value]) -> None:
    unknown = column.rows(not isinstance(value, str) for value in values)
    if records.counts is not None:
        unknown &= records.counts > 0
    if unknown.any():
        raise records.sheet.error(
            f"the stratum {name!r} is not known. Leave it out of --by to analyse it as an "
            "incomplete variable.",
            first(unknown),
        )
