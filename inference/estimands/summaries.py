"""Posterior summaries of one quantity."""

from dataclasses import dataclass

import numpy as np

from bayestab.inference.result import UnreliableResult
from bayestab.tables.arrays import FloatArray

MASS = 0.95


@dataclass(frozen=True)
class Summary:
    """A quantity's posterior mean, standard deviation, median and 95% HDI.

    The mean and sd are None where a few extreme draws dominate them, as with a ratio whose
    denominator may be near zero. An end of the HDI is None if it is infinite.
    """

    name: str
    mean: float | None
    sd: float | None
    median: float | None
    hdi_low: float | None
    hdi_high: float | None
    null: float | None
    """The value that means no effect: 0, or 1 for a ratio. A probability has none."""
    p_positive: float | None
    """The posterior probability that it is above `null`."""
    bounds: tuple[float, float] | None = None
    """The identification bounds: the least and the most that the sample allows."""
    bounds_interval: tuple[float, float] | None = None
    """An interval that holds both of the population's bounds with probability 95% or more."""


def hdi(draws: FloatArray, mass: float = MASS) -> tuple[FloatArray, FloatArray]:
    """The shortest interval with this share of the draws, for draws of shape (draw, ...)."""
    return _shortest(np.sort(draws, axis=0), mass)


def _shortest(ordered: FloatArray, mass: float) -> tuple[FloatArray, FloatArray]:
    """Near the optimum the widths barely differ, so they are smoothed before the least is picked.

    For a symmetric posterior that cuts the Monte Carlo error of the ends by about 40%.
    """
    inside = min(round(mass * len(ordered)), len(ordered) - 1)
    with np.errstate(invalid="ignore", over="ignore"):
        widths = np.nan_to_num(ordered[inside:] - ordered[: len(ordered) - inside], nan=np.inf)
        # The window narrows towards the ends, where the optimum of a one-sided density lies.
        start = np.arange(len(widths))
        reach = np.minimum(np.minimum(start, start[::-1]), len(start) // 3)
        scaled = np.minimum(widths / np.maximum(widths.min(axis=0), 1e-300), 1e3)
    sums = np.concatenate([np.zeros_like(scaled[:1]), scaled.cumsum(axis=0)])
    smoothed = (sums[start + reach + 1] - sums[start - reach]).T / (2 * reach + 1)
    best = smoothed.T.argmin(axis=0)[None]
    return np.take_along_axis(ordered, best, 0)[0], np.take_along_axis(ordered, best + inside, 0)[0]


def summarise_draws(name: str, draws: FloatArray, null: float | None = 0.0) -> Summary:
    """Summarise draws of any shape as draws of one number."""
    draws = np.sort(np.asarray(draws, dtype=float), axis=None)
    if np.isnan(draws[-1]):
        raise UnreliableResult(
            f"{name} is undefined in {np.isnan(draws).mean():.1%} of the draws, as when it divides "
            "by cells that the posterior leaves empty. Use a larger --prior-count."
        )
    with np.errstate(all="ignore"):
        squares = (draws - (mean := draws.mean())) ** 2
        variance, bounded = squares.mean(), max(-draws[0], draws[-1]) <= 2
        stable = np.isfinite(variance) and (bounded or not _few_dominate(squares))
    low, high = _shortest(draws, MASS)
    return Summary(
        name,
        float(mean) if stable else None,
        float(np.sqrt(variance)) if stable else None,
        _if_finite(draws[len(draws) // 2]),
        _if_finite(low),
        _if_finite(high),
        null,
        None if null is None else float(np.mean(draws > null)),
    )


def _few_dominate(squares: FloatArray) -> bool:
    """If 0.1% of the draws hold most of the variance, another seed would give another sd."""
    few = max(1, len(squares) // 1000)
    return bool(np.partition(squares, -few)[-few:].sum() > 0.5 * squares.sum())


def _if_finite(value: float | FloatArray) -> float | None:
    return float(value) if np.isfinite(value) else None
