"""The order of a variable's levels, and whether the source really tells it."""

from collections.abc import Iterable, Sequence
from itertools import pairwise

from bayestab.tables.patterns import Report, Value
from bayestab.tables.reading.sheet import Column
from bayestab.tables.reading.spelling import key, number

type Order = tuple[tuple[str, ...], bool]
"""Levels, and whether their order is known."""

type Steps = set[tuple[Value, Value]]


def levels_in(values: Iterable[Value]) -> tuple[str, ...]:
    """The levels in order of appearance, followed by those that stand only in sets."""
    values = list(values)
    members = sorted({level for x in values if isinstance(x, frozenset) for level in x})
    return tuple(dict.fromkeys([*(x for x in values if isinstance(x, str)), *members]))


def order_of(
    column: Column, values: list[Value], appearing: tuple[str, ...], steps: Steps | None
) -> Order:
    """Order the levels of a column. Rows of counts have `steps`, and rows of units have none."""
    levels = levels_in(values) if column.order else appearing
    if column.order == "declared":
        return levels, set(levels) <= set(values)
    alphabetical = any(list(levels) == sorted(levels, key=by) for by in (str, str.casefold))
    numbers = {level: number(key(level)) for level in levels}
    if None not in numbers.values() and (alphabetical or not column.order):
        return tuple(sorted(levels, key=lambda level: numbers[level] or 0)), True
    meant = len(levels) < 3 or not alphabetical
    if column.order:
        return levels, meant and set(levels) <= set(values)
    if steps is None:
        return tuple(sorted(levels, key=lambda level: (level.casefold(), level))), False
    place: dict[Value, int] = {level: i for i, level in enumerate(levels)}
    laid_out = steps >= set(pairwise(levels)) and all(place[a] < place[b] for a, b in steps)
    return levels, meant and laid_out


def steps_between(reports: Sequence[Report], counts: Sequence[float], width: int) -> list[Steps]:
    """For each variable, the moves from level to level as one reads down the complete rows.

    In a table that is laid out in order, each row differs from the last in one slowest variable,
    which moves on to a later level. Shuffled rows, and levels ranked by count, tell no steps.
    """
    steps: list[Steps] = [set() for _ in range(width)]
    moves = list(pairwise(reports))
    nesting = sorted(range(width), key=lambda v: sum(a[v] != b[v] for a, b in moves))
    for a, b in moves:
        v = next(v for v in nesting if a[v] != b[v])
        steps[v].add((a[v], b[v]))
    shuffled = any((b, a) in moved for moved in steps for a, b in moved)
    ranked = width == 1 and len(counts) > 2 and list(counts) == sorted(counts, reverse=True)
    return [set() for _ in steps] if shuffled or ranked else steps
