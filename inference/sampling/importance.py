"""Importance sampling from a mixture of Student ts that starts at the Laplace approximation."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from arviz_stats.base import array_stats

from bayestab.inference.result import UnreliableResult
from bayestab.inference.sampling.checks import until_sound
from bayestab.inference.sampling.draws import Draws, Run, in_threads, one_blas_thread
from bayestab.inference.sampling.gaussian import Gaussian, laplace
from bayestab.models.densities.posterior import Density
from bayestab.tables.arrays import FloatArray, IntArray
from bayestab.tables.table import Table

MAX_PARETO_K = 0.7
SAFE_PARETO_K = 0.5  # the stricter limit, for an estimate that has another route to fall back on
MIN_EFFECTIVE = 100
LEAST_EFFICIENCY = 0.005
HEAVY_SHARE = 0.25
PILOT = 2000
SHARES, MIN_SHARE = 4, 500  # how proposals are divided for threads, whatever the cores
MAX_DRAWS = 600_000
BATCH_VALUES = 300_000
MAX_VALUES = 40_000_000


@dataclass(frozen=True)
class LogEstimate:
    """The log of a positive quantity, with its Monte Carlo standard error."""

    value: float
    mcse: float
    pareto_k: float | None = None

    def __add__(self, other: "LogEstimate") -> "LogEstimate":
        """The product of independent estimates."""
        ks = [k for k in (self.pareto_k, other.pareto_k) if k is not None]
        mcse = math.hypot(self.mcse, other.mcse)
        return LogEstimate(self.value + other.value, mcse, max(ks, default=None))

    def __sub__(self, other: "LogEstimate") -> "LogEstimate":
        return self + LogEstimate(-other.value, other.mcse, other.pareto_k)


def unsuited(why: str) -> UnreliableResult:
    return UnreliableResult(
        f"Importance sampling does not suit this posterior: {why}. Use --method nuts."
    )


def smooth(log_weights: FloatArray) -> tuple[FloatArray, float]:
    """Pareto-smoothed log weights on their original scale, and Pareto k."""
    if np.isnan(log_weights).any():
        raise UnreliableResult("The inversion from beta to theta did not converge at some draws.")
    finite = np.isfinite(log_weights)
    raw, smoothed = log_weights[finite], log_weights.copy()
    if raw.size < MIN_EFFECTIVE:
        return smoothed, np.inf
    tied = np.sum(raw == raw.max()) >= int(min(3 * math.sqrt(raw.size), raw.size / 5))
    if tied or raw.max() - np.median(raw) < 0.05:  # there is no tail to fit
        return smoothed, 0.0
    with np.errstate(all="ignore"):
        normalised, k = array_stats.psislw(-raw)  # it takes the negated weights
    # ArviZ normalises. The middle weight is not smoothed, so it gives the scale back.
    middle = np.argpartition(raw, raw.size // 2)[raw.size // 2]
    smoothed[finite] = normalised + (raw[middle] - normalised[middle])
    return smoothed, float(np.nan_to_num(k, nan=np.inf))


def effective_size(log_weights: FloatArray) -> float:
    if not np.isfinite(top := log_weights.max()):
        return 0.0
    weights = np.exp(log_weights - top)
    return float(weights.sum() ** 2 / np.sum(weights**2))


def log_mean(log_weights: FloatArray) -> LogEstimate:
    """The log of the mean weight. Weights of shape (chain, draw) may be autocorrelated."""
    smoothed, k = smooth(log_weights)
    if effective_size(smoothed) < MIN_EFFECTIVE:
        return LogEstimate(np.nan, np.inf, max(k, 1.0))
    weights = np.exp(smoothed - smoothed.max())
    error = weights.std() / np.sqrt(weights.size)
    if weights.ndim == 2 and error > 1e-9:
        error = array_stats.mcse(weights)
    mean = weights.mean()
    return LogEstimate(float(smoothed.max() + np.log(mean)), float(error / mean), k)


def in_batches(weigh: Callable[[int], FloatArray], width: int) -> Callable[[int], FloatArray]:
    """The same weights, drawn few enough at a time to fit in memory at `width` values each."""
    step = max(1, BATCH_VALUES // width)
    return lambda n: np.concatenate([weigh(min(step, n - i)) for i in range(0, n, step)])


def refine(
    weigh: Callable[[int], FloatArray], mcse: float, most: int = MAX_DRAWS, bounded: bool = False
) -> LogEstimate:
    """The log mean of independent log weights, drawn until it is this precise or `most` are.

    A bad Pareto k soon ends the attempt, unless the weights are `bounded`, when enough draws
    are sure to mend it.
    """
    log_weights = weigh(PILOT)
    while True:
        estimate, n = log_mean(log_weights), len(log_weights)
        k = estimate.pareto_k or 0
        if k <= MAX_PARETO_K and (estimate.mcse <= mcse or n >= most):
            return estimate
        patience = most if bounded else min(most, (5 if k >= 1 else 100) * PILOT)
        if k > MAX_PARETO_K and n >= patience:
            raise unsuited(f"Pareto k is {k:.2f}, above {MAX_PARETO_K}")
        growth = 5 if k > MAX_PARETO_K else np.clip(1.2 * (estimate.mcse / mcse) ** 2, 1.5, 30)
        log_weights = np.concatenate([log_weights, weigh(min(int(n * growth), most) - n)])


def _log_t(squares: FloatArray, df: float, size: int) -> FloatArray:
    """The log density of a spherical Student t, at points with these squared lengths."""
    scale = math.lgamma((df + size) / 2) - math.lgamma(df / 2) - size / 2 * math.log(df * math.pi)
    return scale - (df + size) / 2 * np.log1p(squares / df)


class Importance:
    """A proposal for one density, adapted to it by a few pilot runs."""

    def __init__(
        self, density: Density, rng: np.random.Generator, guide: Gaussian | None = None
    ) -> None:
        self.density, self.rng = density, rng
        self.guide = guide or laplace(density)
        best, best_guide = 0.0, self.guide
        for _ in range(8 * bool(len(density.start))):
            x, log_weights = self.propose(PILOT // 2 if not best else PILOT)
            efficiency = effective_size(log_weights) / len(x)
            improved = efficiency > 1.2 * best
            if efficiency > best:
                best, best_guide = efficiency, self.guide
            # In few dimensions, a poor start is mended by rounds that show no gain at first.
            hopeful = improved or (efficiency > 0 and best < 0.1 and x.shape[1] <= 30)
            if efficiency > 0.7 or not hopeful:
                break
            while effective_size(log_weights) < min(200, np.isfinite(log_weights).sum() / 2):
                log_weights = 0.7 * log_weights
            self.guide = self.guide.refit(x, np.exp(log_weights - log_weights.max()))
        self.guide, self.efficiency = best_guide, best

    def propose(self, n: int) -> tuple[FloatArray, FloatArray]:
        """Draws, and the log of the density over the proposal at each."""
        x, log_weights = np.empty((n, len(self.guide.mean))), np.empty(n)
        step = max(MIN_SHARE, min(-(-n // SHARES), BATCH_VALUES // (4 * x.shape[1] + 1)))
        shares = [slice(start, start + step) for start in range(0, n, step)]

        def fill(job: tuple[slice, np.random.Generator]) -> None:
            rows, rng = job
            x[rows], log_weights[rows] = self._propose(len(x[rows]), rng)

        with one_blas_thread():
            in_threads(fill, list(zip(shares, self.rng.spawn(len(shares)), strict=True)))
        return x, log_weights

    def _propose(self, n: int, rng: np.random.Generator) -> tuple[FloatArray, FloatArray]:
        """Most draws come from a t that is close to normal.

        The rest have a heavy tail in each coordinate on its own, as the cells of a sparse table do.
        """
        size = len(self.guide.mean)
        joint_df, own_df = 6 * size + 20, 3 + size / 4
        u = rng.standard_normal((n, size))
        u *= np.sqrt(joint_df / rng.chisquare(joint_df, (n, 1)))
        heavy = rng.random(n) < HEAVY_SHARE
        u[heavy] = rng.standard_t(own_df, (heavy.sum(), size))
        log_proposal = np.logaddexp(
            math.log(1 - HEAVY_SHARE) + _log_t(np.sum(u**2, axis=1), joint_df, size),
            math.log(HEAVY_SHARE) + _log_t(u**2, own_df, 1).sum(axis=1),
        )
        x = self.guide.colour(u)
        return x, self.density.evaluate(x)[0] - log_proposal + self.guide.log_det

    def require_efficiency(self, least: float) -> None:
        if len(self.guide.mean) and self.efficiency < least:
            raise unsuited(f"it is only {self.efficiency:.1%} efficient")

    def log_mass(self, mcse: float, most: int = MAX_DRAWS) -> LogEstimate:
        """The log of the density's integral."""
        if not (size := len(self.guide.mean)):
            return LogEstimate(self.density(self.guide.mean)[0], 0.0)
        self.require_efficiency(LEAST_EFFICIENCY)
        weigh = in_batches(lambda n: self.propose(n)[1], size)
        return refine(weigh, mcse, min(most, MAX_VALUES // size))


def sample_independently(
    propose: Callable[[int], tuple[FloatArray, FloatArray]],
    read: Callable[[FloatArray], tuple[FloatArray, dict[str, FloatArray]]],
    table: Table,
    run: Run,
) -> Draws:
    """Turn weighted proposals into Markov chains, so that the draws need no weights."""

    def chains(thin: int) -> FloatArray:
        kept, log_weights = [], []
        for _ in range(run.chains):
            x, weights = propose((run.draws + 50) * thin)
            kept.append(x[_metropolis(weights, run.rng)[50 * thin :: thin]])
            log_weights.append(weights)
        if (k := smooth(np.concatenate(log_weights))[1]) > MAX_PARETO_K:
            raise unsuited(f"Pareto k is {k:.2f}, above {MAX_PARETO_K}")
        return np.array(kept)

    def attempt(thin: int) -> Draws:
        return Draws("importance", *read(chains(thin)))

    return until_sound(attempt, (2, 8, 32), table, run)


def _metropolis(log_weights: FloatArray, rng: np.random.Generator) -> IntArray:
    """The proposal at which an independence sampler stands after each step."""
    hurdles = (log_weights + rng.standard_exponential(len(log_weights))).tolist()
    current, level, path = 0, -np.inf, []
    for step, (hurdle, weight) in enumerate(zip(hurdles, log_weights.tolist(), strict=True)):
        if hurdle > level:
            current, level = step, weight
        path.append(current)
    return np.array(path)
