"""How far the mechanism must tilt from MAR before a conclusion changes."""

import logging
import math
from collections.abc import Callable

import numpy as np
from arviz_stats.base import array_stats

from bayestab.inference.estimands.estimands import EstimandLike
from bayestab.inference.estimands.estimate import single_estimand
from bayestab.inference.estimands.summaries import summarise_draws
from bayestab.inference.fit import sample
from bayestab.inference.incomplete.results import Tilted, Tip, TippingPoint
from bayestab.inference.record import Model
from bayestab.inference.result import UnreliableResult
from bayestab.inference.sampling.draws import fresh_seed
from bayestab.models.censored import CensoredModel
from bayestab.models.incomplete.mechanisms import Tilt
from bayestab.tables.arrays import FloatArray
from bayestab.tables.errors import InputError, positive
from bayestab.tables.table import Table

log = logging.getLogger("bayestab")

STEPS = 5


def tipping_point(
    model: Model | Table,
    estimand: EstimandLike,
    variable: str,
    level: str,
    *,
    threshold: float | None = None,
    confidence: float = 0.975,
    widest: float = 100.0,
    draws: int = 1000,
    seed: int | None = None,
) -> TippingPoint:
    """Sweep the odds ratio of a `Tilt`, and find where the conclusion under MAR stops holding.

    Args:
        model: A table, or a model whose prior and structure the sweep will use.
        estimand: As for `estimate`.
        variable: The incomplete variable whose missingness is tilted.
        level: The level at which its odds of being missing are multiplied.
        threshold: The conclusion is that the estimand is above this, below it, or undecided.
            The default is 0 for a difference and 1 for a ratio. A probability needs one.
        confidence: The posterior probability that decides.
        widest: The sweep runs from 1 / widest to widest.
        draws: The number of draws in each of four chains, at each odds ratio.
        seed: Makes the result repeatable.
    """
    base = CensoredModel(model, "mar") if isinstance(model, Table) else model
    name, quantity = single_estimand(estimand, base)
    if (given := quantity.null if threshold is None else threshold) is None:
        raise InputError(f"Give the threshold that {name} is compared with, as in --threshold 0.5.")
    cut, level = float(given), str(level)
    if (
        not 0.5 < confidence < 1
        or positive(widest, "The widest odds ratio") <= 1
        or not math.isfinite(cut)
    ):
        raise InputError(
            "Give a finite threshold, a confidence in (0.5, 1) and a widest ratio above 1."
        )
    seed = fresh_seed(seed)
    rng, fitted, failed = np.random.default_rng(seed), {}, []

    def draws_at(log_ratio: float) -> FloatArray:
        if log_ratio not in fitted:
            log.info("Fitting at the odds ratio %.3g", math.exp(log_ratio))
            tilted = base.under(Tilt(variable, level, math.exp(log_ratio)))
            theta = sample(tilted, draws=draws, seed=int(rng.integers(2**31))).theta
            with np.errstate(all="ignore"):
                fitted[log_ratio] = quantity.draws(base.theta_table, theta)
        return fitted[log_ratio]

    def conclusion(log_ratio: float) -> str:
        low, high = np.quantile(draws_at(log_ratio), [1 - confidence, confidence])
        return "above" if low > cut else "below" if high < cut else "undecided"

    under_mar, tips = conclusion(0.0), []
    for sign in (-1, 1):
        inner, found = 0.0, False
        for outer in (sign * np.linspace(0, math.log(widest), STEPS + 1)[1:]).tolist():
            try:
                if conclusion(outer) != under_mar and not found:
                    side = conclusion(outer) if under_mar == "undecided" else under_mar
                    tail = 1 - confidence if side == "above" else confidence
                    at, error = _crossing(draws_at, tail, cut, inner, outer)
                    tips.append(
                        Tip(math.exp(at), error, side if side != under_mar else "undecided")
                    )
                    found = True
            except UnreliableResult:
                failed.append(math.exp(outer))
                break
            inner = outer
    curve = tuple(
        Tilted(
            math.exp(at), summarise_draws(name, values, quantity.null), float(np.mean(values > cut))
        )
        for at, values in sorted(fitted.items())
    )
    return TippingPoint(
        base,
        name,
        variable,
        level,
        cut,
        confidence,
        under_mar,
        tuple(tips),
        curve,
        tuple(failed),
        seed,
    )


def _crossing(
    draws_at: Callable[[float], FloatArray], tail: float, cut: float, inner: float, outer: float
) -> tuple[float, float]:
    """The log odds ratio at which a quantile meets the cut, by false position, and its MCSE."""

    def gap(at: float) -> float:
        return float(np.quantile(draws_at(at), tail) - cut)

    def between(a: float, b: float) -> float:
        return a + (b - a) * gap(a) / (gap(a) - gap(b))

    slope = abs((gap(outer) - gap(inner)) / (outer - inner))
    for _ in range(2):
        middle = between(inner, outer)
        inner, outer = (middle, outer) if gap(middle) * gap(inner) > 0 else (inner, middle)
    error = array_stats.mcse(draws_at(middle), method="quantile", prob=tail) / slope
    return between(inner, outer), float(error)
