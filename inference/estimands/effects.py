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


def kappa(joint: FloatArray, penalties: FloatArray) -> FloatArray:
    """Cohen's weighted kappa, for two-way probabilities of shape (..., level, level)."""
    chance = np.einsum("...i,ij,...j->...", joint.sum(axis=-1), penalties, joint.sum(axis=-2))
    return np.asarray(1 - np.sum(joint * penalties, axis=(-2, -1)) / chance)


def _measures(joint: FloatArray, ordinal: bool) -> Iterator[tuple[str, FloatArray]]:
    """Each kind of effect, as (draw, level) or (draw,), from (draw, level, level)."""
    margins = np.stack([joint.sum(axis=-1), joint.sum(axis=-2)])
    logs = np.log(margins)
    yield "probability difference", margins[0] - margins[1]
    yield "parameter difference", -np.diff(logs - logs.mean(axis=-1, keepdims=True), axis=0)[0]
    if ordinal:
        above = margins[..., :0:-1].cumsum(axis=-1)[..., ::-1]
        logits = np.log(margins[..., :-1].cumsum(axis=-1) / above)
        yield "cumulative log odds ratio", logits[0] - logits[1]
    steps = np.abs(np.subtract.outer(*[np.arange(float(joint.shape[-1]))] * 2))
    yield "kappa", kappa(joint, np.sign(steps))
    if ordinal:
        yield "linearly weighted kappa", kappa(joint, steps)
        yield "quadratically weighted kappa", kappa(joint, steps**2)


def effects_of(table: Table, theta: FloatArray) -> list[Effect]:
    """Every effect in each stratum and pair of occasions, for theta of shape (..., cell).

    Those that depend on the order of the levels are left out where it is not known.
    """
    k, levels = len(table.by), table.levels[-1]
    names = table.variables[k:]
    ordinal = len(levels) > 2 and names[0] not in table.unordered
    strata = table.spread(theta).reshape(-1, len(table.strata), *table.shape[k:])
    effects = []
    for key, full in zip(table.strata, np.moveaxis(strata, 1, 0), strict=True):
        for a, b in combinations(range(len(names)), 2):
            joint = full.sum(axis=tuple(v + 1 for v in range(len(names)) if v not in (a, b)))
            for kind, values in _measures(joint, ordinal):
                by_level = (
                    zip(levels, values.T, strict=False) if values.ndim > 1 else [(None, values)]
                )
                effects += [
                    Effect(kind, (names[a], names[b]), level, key, summarise_draws(kind, draws))
                    for level, draws in by_level
                ]
    return effects
