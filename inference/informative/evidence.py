"""The log Bayes factor, from independent runs of the sampler. Their spread gives its error."""

import math
from functools import partial

import numpy as np

from bayestab.inference.informative.masses import Masses
from bayestab.inference.informative.path import Size, log_average, out_of_reach
from bayestab.inference.informative.plan import Plan
from bayestab.inference.sampling.draws import in_threads, one_blas_thread
from bayestab.inference.sampling.importance import LogEstimate
from bayestab.models.marginal import MarginalModel
from bayestab.tables.arrays import FloatArray

ROUGH_RUNS, ROUGH_PARTICLES = 12, 400
RUNS = 24
FULL_EFFORT_MCSE = 0.05
"""A request that is rougher than this gets less effort in proportion."""
MAX_SPREAD = 0.8
"""Past this standard deviation of the runs' logs, rare runs could carry the mean unseen."""


def log_bf01(
    model: MarginalModel,
    bases: tuple[FloatArray, FloatArray],
    mcse: float,
    rng: np.random.Generator,
    effort: float = 1.0,
) -> LogEstimate:
    """To within `mcse`, if this share of the usual effort can. `bases[1]` extends `bases[0]`."""
    plan = Plan.piloted(Masses(model, bases[1]), [basis.shape[1] for basis in bases], rng)
    left = effort * min(1, FULL_EFFORT_MCSE / mcse) * plan.affordable

    def run(particles: int, n: int) -> list[list[float]]:
        nonlocal left
        left -= n * particles
        with one_blas_thread():
            return in_threads(partial(plan.log_evidences, Size.of(particles)), rng.spawn(n))

    particles = ROUGH_PARTICLES
    estimate, spread = _ratio(runs := run(particles, ROUGH_RUNS))
    wanted = 0.7 * particles * (spread / min(mcse, 0.1)) ** 2  # later runs make up the rest
    n = RUNS if spread <= MAX_SPREAD else ROUGH_RUNS  # a hard case needs large runs most
    larger = int(min(wanted, left) / n)
    if estimate.mcse > min(mcse, 0.1) and larger > 1.5 * particles:
        estimate, spread = _ratio(runs := run(particles := larger, n))
    while estimate.mcse > mcse and left >= particles:
        more = min(len(runs) * (1.1 * (estimate.mcse / mcse) ** 2 - 1), left / particles)
        estimate, spread = _ratio(runs := runs + run(particles, int(more)))
    if spread > MAX_SPREAD:
        hint = " at the effort that so rough an mcse allows" if mcse > FULL_EFFORT_MCSE else ""
        raise out_of_reach(f"independent runs scatter by {spread:.1f} in log BF01{hint}")
    return estimate


def _ratio(runs: list[list[float]]) -> tuple[LogEstimate, float]:
    """The log ratio of the means of two unbiased estimates, and the spread of single runs."""
    logs = np.array(runs).T
    if not np.isfinite(logs).all():
        raise out_of_reach("some runs did not reach the hypothesis")
    means = np.array([log_average(values) for values in logs])
    narrow, wide = np.exp(logs - means[:, None])
    spread = float(np.std(logs[0] - logs[1], ddof=1))
    # The delta method, but no less than the error of a weighted mean of the logs.
    variance = max(np.var(narrow - wide, ddof=1), spread**2 * np.mean(wide**2)) / len(runs)
    return LogEstimate(float(means[0] - means[1]), math.sqrt(variance)), spread
