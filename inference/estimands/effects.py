"""How two occasions differ and how well they agree."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from bayestab.inference.estimands.summaries import Summary, summarise_draws
from bayestab.tables.arrays import FloatArray
from bayestab.tables.table import Cell, Table


@dataclass(frozen=True)
class Effect:
    """One comparison of two occasions. A difference is the first less the second."""

    kind: str
    occasions: tuple[str, str]
    level: str | None
    """For a cumulative log odds ratio, the last level on the low side of the cut."""
    stratum: Cell
    summary: Summary


def _measures(joint: FloatArray, ordinal: bool) -> Iterator[tuple[str, FloatArray]]:
    """Each kind of effect, as (level, draw) or (draw,), from (level, level, draw)."""
    first, second = joint.sum(axis=1), joint.sum(axis=0)
    log_ratios, low = np.log(first / second), np.tri(len(joint) - 1, len(joint))
    steps = np.abs(np.subtract.outer(*[np.arange(float(len(joint)))] * 2))

    def odds(margin: FloatArray) -> FloatArray:
        return (low @ margin) / ((1 - low) @ margin)

    def kappa(penalties: FloatArray) -> FloatArray:
        chance = np.sum(first * (penalties @ second), axis=0)
        return np.asarray(1 - np.tensordot(penalties, joint) / chance)

    yield "probability difference", first - second
    yield "parameter difference", log_ratios - log_ratios.mean(axis=0)
    if ordinal:
        yield "cumulative log odds ratio", np.log(odds(first) / odds(second))
    yield "kappa", kappa(np.sign(steps))
    if ordinal:
        yield "linearly weighted kappa", kappa(steps)
        yield "quadratically weighted kappa", kappa(steps**2)


def effects_of(table: Table, theta: FloatArray) -> list[Effect]:
    """Every effect in each stratum and pair of occasions, for theta of shape (..., cell).

    Those that depend on the order of the levels are left out where it is not known.
    """
    k, levels = len(table.by), table.levels[-1]
    names = table.variables[k:]
    ordinal = len(levels) > 2 and names[0] not in table.unordered
    # NumPy adds long rows far faster than short ones, so the draws go last.
    cells = table.spread(theta).reshape(-1, table.support.size).T.copy()
    strata = cells.reshape(len(table.strata), *table.shape[k:], -1)
    effects = []
    for key, full in zip(table.strata, strata, strict=True):
        for a, b in combinations(range(len(names)), 2):
            joint = full.sum(axis=tuple(v for v in range(len(names)) if v not in (a, b)))
            for kind, values in _measures(joint, ordinal):
                by_level = (
                    zip(levels, values, strict=False) if values.ndim > 1 else [(None, values)]
                )
                effects += [
                    Effect(kind, (names[a], names[b]), level, key, summarise_draws(kind, draws))
                    for level, draws in by_level
                ]
    return effects
