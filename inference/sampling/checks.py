"""The checks that every Markov chain run must pass."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import lru_cache
from itertools import combinations

import numpy as np
import scipy
from arviz_stats.base import array_stats

from bayestab.inference.result import UnreliableResult
from bayestab.inference.sampling.draws import Diagnostics, Draws, Run, in_threads
from bayestab.tables.arrays import FloatArray, IntArray
from bayestab.tables.errors import InputError
from bayestab.tables.table import Table

log = logging.getLogger("bayestab")

MAX_R_HAT, MIN_ESS = 1.01, 400
MAX_CELL_R_HAT, MIN_CELL_ESS = 1.05, 100
MAX_SATURATED = 0.01
DRAWS_PER_DIVERGENCE = 10_000  # so a run of the default size may have none
FEW_CELLS = 400
BLOCK = 60_000


def _two_way_margins(table: Table, theta: FloatArray) -> FloatArray:
    full, axes = table.spread(theta), range(2, 2 + len(table.shape))
    margins = [full.sum(axis=rest) for rest in combinations(axes, len(axes) - 2)]
    return np.concatenate([margin.reshape(*theta.shape[:2], -1) for margin in margins], axis=-1)


@lru_cache(1)
def _quantiles(n: int) -> FloatArray:
    """Blom's normal score of each whole and half rank among n."""
    return np.asarray(scipy.special.ndtri((np.arange(2 * n - 1) / 2 + 5 / 8) / (n + 1 / 4)))


def _normal_scores(values: FloatArray) -> FloatArray:
    """Replace each (chain, draw) array by the normal quantiles of its ranks. Ties share one."""
    flat = values.reshape(len(values), -1)
    n, order = flat.shape[1], flat.argsort(axis=1)
    rises = np.diff(np.take_along_axis(flat, order, axis=1), axis=1) > 0
    first = last = np.arange(n)
    if not rises.all():
        first = np.maximum.accumulate(np.pad(rises, [(0, 0), (1, 0)]) * first, axis=1)
        ends = np.where(np.pad(rises, [(0, 0), (0, 1)]), last, n - 1)
        last = np.minimum.accumulate(ends[:, ::-1], axis=1)[:, ::-1]
    quantiles, scores = _quantiles(n), np.empty(flat.shape)
    np.put_along_axis(scores, order, np.broadcast_to(quantiles[first + last], flat.shape), axis=1)
    return scores.reshape(values.shape)


def _worst(values: FloatArray) -> tuple[float, float]:
    """The largest R-hat and the smallest bulk ESS, over values of shape (chain, draw, value)."""
    varies = np.flatnonzero((values.max(axis=(0, 1)) > 0) & (values.min(axis=(0, 1)) < 1))
    if not varies.size:
        return 1.0, float(np.prod(values.shape[:2]))

    # ArviZ would rank each value three times over, one at a time, which costs more than sampling.
    @np.errstate(all="ignore")
    def judge(chosen: IntArray) -> list[FloatArray]:
        block = np.ascontiguousarray(np.moveaxis(values[..., chosen], -1, 0))
        folded = np.abs(block - np.median(block, axis=(1, 2), keepdims=True))
        bulk, tail = _normal_scores(block), _normal_scores(folded)
        r_hats = [array_stats.rhat(scores, method="split") for scores in (bulk, tail)]
        return [np.fmax(*r_hats), array_stats.ess(bulk, method="mean")]

    n_blocks = min(len(varies), 1 + len(varies) * values[..., 0].size // BLOCK)
    figures = in_threads(judge, np.array_split(varies, n_blocks))
    r_hat, ess = np.concatenate(figures, axis=1)
    return float(np.nan_to_num(r_hat, nan=np.inf).max()), float(np.nan_to_num(ess).min())


def examine(draws: Draws, table: Table | None) -> tuple[Diagnostics, list[str]]:
    """A run's diagnostics, and each way in which it fails.

    In a table of many cells and over two variables, the strict limits apply to its two-way
    margins. The worst of thousands of cells would break them by chance alone.
    """
    if not np.isfinite(draws.theta).all():
        return Diagnostics(np.inf, 0), ["some draws are not numbers"]
    watched = [(draws.theta, MAX_R_HAT, MIN_ESS)]
    if table and len(table.shape) > 2 and draws.theta.shape[-1] > FEW_CELLS:
        margins = _two_way_margins(table, draws.theta)
        watched = [(margins, MAX_R_HAT, MIN_ESS), (draws.theta, MAX_CELL_R_HAT, MIN_CELL_ESS)]
    figures, faults = [], []
    for values, max_r_hat, min_ess in watched:
        r_hat, ess = _worst(values)
        figures.append((r_hat, ess))
        if r_hat > max_r_hat:
            faults.append(f"R-hat is {r_hat:.3f}, above {max_r_hat}")
        if ess < min_ess:
            faults.append(f"the effective sample size is {ess:.0f}, below {min_ess}")
    r_hats, sizes = zip(*figures, strict=True)
    diverging = draws.stats.get("diverging", np.zeros(0))
    if (divergences := diverging.sum()) > diverging.size // DRAWS_PER_DIVERGENCE:
        faults.append(f"{divergences} transitions diverged")
    if (saturated := np.mean(draws.stats.get("reached_max_treedepth", 0))) > MAX_SATURATED:
        faults.append(f"{saturated:.0%} of the trajectories hit the maximum tree depth")
    return Diagnostics(max(r_hats), min(sizes)), faults


def _is_hopeless(draws: Draws, diagnostics: Diagnostics) -> bool:
    """Whether more care would cost minutes, and most likely fail as well."""
    steps = np.mean(draws.stats.get("n_steps", 0))
    return bool(steps > 600 or (steps > 150 and diagnostics.ess < 20))


def until_sound[T](
    attempt: Callable[[T], Draws], settings: Sequence[T], table: Table | None, run: Run
) -> Draws:
    """Run with each of the settings in turn, and return the first run that passes."""
    if run.chains < 2 or run.total < 2 * MIN_ESS:
        raise InputError(
            f"Convergence checks need 2 or more chains and {2 * MIN_ESS} draws in all."
        )
    for count, setting in enumerate(settings, start=1):
        draws = attempt(setting)
        diagnostics, faults = examine(draws, table)
        if not faults:
            return replace(draws, diagnostics=replace(diagnostics, attempts=count))
        if _is_hopeless(draws, diagnostics):
            break
        log.info("Sampling again, since %s", faults[0])
    tries = f" in {count} ever more careful attempts" * (count > 1)
    raise UnreliableResult(
        f"Sampling by {draws.method} failed its checks{tries}: "
        f"{'; '.join(faults)}. Try more --draws, another --method, or a less diffuse prior."
    )
