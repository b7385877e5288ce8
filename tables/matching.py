"""Matched variables: one classification of the same units on several occasions."""

from dataclasses import replace
from graphlib import CycleError, TopologicalSorter
from itertools import combinations, pairwise

from bayestab.tables.errors import InputError, listing
from bayestab.tables.table import Table


def matched(table: Table) -> Table:
    """Give every variable but the strata the union of their levels, aligned by name."""
    k = len(table.by)
    occasions = dict(zip(table.variables[k:], table.levels[k:], strict=True))
    if len(occasions) < 2:
        raise InputError(
            f"{table.source}: a matched table needs two or more variables, one for each "
            f"occasion, and this has only {listing(occasions)}."
        )
    for (first, ours), (second, theirs) in combinations(occasions.items(), 2):
        if not set(ours) & set(theirs) and not _bridged(ours, theirs, list(occasions.values())):
            raise InputError(
                f"{table.source}: {first!r} ({listing(ours)}) and {second!r} ({listing(theirs)}) "
                "share no level, so they are not one classification made twice. A matched test "
                "needs the pairs, not two margins. Spell the levels alike, choose the columns "
                "with --variables, name strata with --by, or list the scale with --levels."
            )
    known = [levels for name, levels in occasions.items() if name not in table.unordered]
    union = tuple(dict.fromkeys(level for levels in occasions.values() for level in levels))
    if len(union) < 2:
        raise InputError(
            f"{table.source}: every unit is {union[0]!r} on every occasion, so there are no "
            "margins to compare. List the other levels of the scale with --levels."
        )
    order = _only_order(known, union) or _numeric_order(known, union)
    levels = (*table.levels[:k], *[order or union] * len(occasions))
    if table.structural_zeros and any(len(ours) < len(union) for ours in occasions.values()):
        raise InputError(
            f"{table.source}: the structural zeros were declared while a variable lacked some of "
            f"the levels {listing(union)}. List the whole scale with --levels."
        )
    unordered = table.unordered & set(table.by) | frozenset(() if order else occasions)
    return replace(table, levels=levels, unordered=unordered)


def _bridged(ours: tuple[str, ...], theirs: tuple[str, ...], all_: list[tuple[str, ...]]) -> bool:
    """Whether a third occasion shows that both sets of levels belong to one scale."""
    return any(set(ours) & set(third) and set(theirs) & set(third) for third in all_)


def _only_order(known: list[tuple[str, ...]], union: tuple[str, ...]) -> tuple[str, ...] | None:
    """The order of all the levels, if exactly one agrees with the orders that are known."""
    steps = {step for levels in known for step in pairwise(levels)}
    earlier = {level: [a for a, b in steps if b == level] for level in union}
    try:
        order = tuple(TopologicalSorter(earlier).static_order())
    except CycleError:
        return None
    return order if steps >= set(pairwise(order)) else None


def _numeric_order(known: list[tuple[str, ...]], union: tuple[str, ...]) -> tuple[str, ...] | None:
    """The levels by size, if they are numbers and the orders that are known agree with that."""
    try:
        order = tuple(sorted(union, key=float))
    except ValueError:
        return None
    agree = all(list(levels) == sorted(levels, key=float) for levels in known)
    return order if known and agree else None
