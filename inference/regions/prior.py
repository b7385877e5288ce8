"""The prior probability of a region of margins. For speed, draws lie along the last axis."""

from functools import partial

import numpy as np
import scipy

from bayestab.inference.result import UnreliableResult
from bayestab.inference.sampling.importance import MAX_VALUES, LogEstimate, in_batches, refine
from bayestab.models.densities.structures import Marginal
from bayestab.models.marginal import MarginalModel
from bayestab.models.matched.parameters import column_space
from bayestab.models.matched.regions import Equivalence, Region
from bayestab.models.matched.space import Space
from bayestab.tables.arrays import FloatArray


def log_prior_probability(
    model: MarginalModel, region: Region, mcse: float, rng: np.random.Generator
) -> LogEstimate:
    space, copies = model.space, 1
    if model.is_unrestricted:  # then the strata are independent and alike
        space, copies = Space(space.strata[0].table, space.variances), len(space.strata)
    if model.is_unrestricted and isinstance(region, Equivalence):
        weigh = partial(_steer_into_equivalence, space, region, rng)
    else:
        weigh = partial(_count_inside, model, space, region, rng)
    width = space.size if model.table.structural_zeros else space.margin_rows.size
    try:
        each = refine(
            in_batches(weigh, width), mcse / copies, MAX_VALUES // max(width, 8), bounded=True
        )
    except UnreliableResult:
        raise UnreliableResult(
            f"The prior gives {region} too little probability for that to be estimated."
        ) from None
    return LogEstimate(copies * each.value, copies * each.mcse)


def _count_inside(
    model: MarginalModel, space: Space, region: Region, rng: np.random.Generator, n: int
) -> FloatArray:
    """Log weights of 0 for the prior draws that lie in the region, and -inf for the rest."""
    root = space.root[space.margin_rows.ravel()]
    root = root if model.is_unrestricted else root @ model.basis
    if model.table.structural_zeros:
        structure, x = Marginal.of(space, model.basis), rng.standard_normal((n, root.shape[1]))
        x = x[np.isfinite(structure.at_each(x)[0])]
    else:
        root = root @ column_space(root.T)
        x = rng.standard_normal((n, root.shape[1]))
    margins = scipy.special.softmax((root @ x.T).reshape(*space.margin_rows.shape, -1), axis=-2)
    return np.where(region.contains(space, np.moveaxis(margins, -1, 0)), 0.0, -np.inf)


@np.errstate(divide="ignore", invalid="ignore")
def _steer_into_equivalence(
    space: Space, region: Equivalence, rng: np.random.Generator, n: int
) -> FloatArray:
    """Log weights, at most 0, of draws that are steered into the region level by level.

    The first margin comes from its prior. In each later one, the log odds of each level against
    the likeliest are normal given those before, and are drawn within limits that hold the region.
    """
    s = len(space.levels)
    first, *later = (np.sqrt(space.variances[name] * s / (s - 1)) for name in space.occasions)
    # The levels are exchangeable, so they may stand from the likeliest down.
    logs = -np.sort(rng.normal(0, first, (n, s))).T.copy()
    margins, log_weights = scipy.special.softmax(logs, axis=0)[None], np.zeros(n)
    for sd in later:
        low = np.log(np.maximum(margins.max(axis=0) - region.tolerance, 0))
        high = np.log(np.minimum(margins.min(axis=0) + region.tolerance, 1))
        odds = np.zeros((s, n))
        for level in range(1, s):
            mean, scale = odds[:level].mean(axis=0), sd * np.sqrt(1 + 1 / level)
            limits = np.array([low[level] - high[0], high[level] - low[0]])
            below, above = scipy.special.ndtr((limits - mean) / scale)
            share = np.maximum(above - below, 0)
            drawn = scipy.special.ndtri(below + share * rng.random(n))
            odds[level] = mean + scale * np.clip(drawn, -40, 40)
            log_weights += np.log(share)
        margins = np.concatenate([margins, scipy.special.softmax(odds, axis=0)[None]])
    inside = region.contains(space, np.moveaxis(margins[None], -1, 0))
    return np.where(inside, log_weights, -np.inf)
