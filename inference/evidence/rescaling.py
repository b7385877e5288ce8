"""A Bayes factor at another contrast variance, from the draws that gave it at this one."""

import math

import numpy as np

from bayestab.inference.evidence.comparison import Comparison, Evidence
from bayestab.inference.sampling.importance import SAFE_PARETO_K, LogEstimate, log_mean

MAX_MCSE = 0.1


def reweighted(comparison: Comparison, evidence: Evidence, factor: float) -> LogEstimate | None:
    """The log Bayes factor with the contrast variance multiplied, if the weights allow it."""
    if comparison.contrast_variance is None or not evidence.draws:
        return None
    k = comparison.n_constraints
    squares = np.sum(evidence.draws.extras["x"][..., -k:] ** 2, axis=-1)
    change = log_mean(squares * (1 - 1 / factor) / 2 - k / 2 * math.log(factor))
    if (change.pareto_k or 0) > SAFE_PARETO_K or change.mcse > MAX_MCSE:
        return None
    # Both estimates come from the same draws, so their errors may add in full.
    return LogEstimate(evidence.log.value - change.value, evidence.log.mcse + change.mcse)
