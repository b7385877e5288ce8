"""How good a run is, and whether it found the same posterior as another."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from statistics import median

import numpy as np
from arviz_stats.base import array_stats

from benchmarks.markdown import figure
from benchmarks.peers.problems import Array, Sample

MAX_ERRORS = 5.0  # the largest of some hundreds of normal errors stays below this


@dataclass(frozen=True)
class Outcome:
    """A row of the summary, and the lines of detail behind it."""

    ours: str
    peer: str
    ratio: str
    details: list[str] = field(default_factory=list)


def ratio(above: Sequence[float], below: Sequence[float]) -> str:
    """The ratio of the medians, and the least and the most that any two runs give."""
    least, most = min(above) / max(below), max(above) / min(below)
    ends = f" ({figure(least)} to {figure(most)})" if least < most else ""
    return f"{figure(median(above) / median(below))}x{ends}"


def _by_cell(theta: Array) -> Array:
    return np.ascontiguousarray(np.moveaxis(theta, -1, 0))


def smallest_ess(run: Sample) -> float:
    return float(array_stats.ess(_by_cell(run.theta), method="bulk").min())


def largest_r_hat(run: Sample) -> float:
    return float(array_stats.rhat(_by_cell(run.theta)).max())


def disagreement(first: Sample, second: Sample) -> float:
    """The largest difference of the cells' centres and spreads, in Monte Carlo errors.

    It compares how often each run falls below the pooled 10%, 50% and 90% points, which is as
    sound for a skewed cell as for a normal one.
    """
    pooled = np.concatenate([run.theta.reshape(-1, run.theta.shape[-1]) for run in (first, second)])
    worst = 0.0
    for share in 0.1, 0.5, 0.9:
        point = np.quantile(pooled, share, axis=0)
        below = [_by_cell(run.theta < point).astype(float) for run in (first, second)]
        variance = sum(share * (1 - share) / array_stats.ess(b, method="mean") for b in below)
        gap = below[0].mean(axis=(1, 2)) - below[1].mean(axis=(1, 2))
        worst = max(worst, float(np.abs(gap / np.sqrt(variance)).max()))
    return worst
