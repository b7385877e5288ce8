"""Estimands under each of several models, from reweighted draws where those will do."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from arviz_stats.base import array_stats

from bayestab.inference.estimands.estimands import Estimand, Probability
from bayestab.inference.estimands.estimate import linear_weights, moments_if_any
from bayestab.inference.estimands.summaries import summarise_draws
from bayestab.inference.fit import sample
from bayestab.inference.result import UnreliableResult
from bayestab.inference.sampling.checks import MIN_ESS
from bayestab.inference.sampling.importance import SAFE_PARETO_K, effective_size, smooth
from bayestab.inference.sensitivity.power import log_prior_of_theta
from bayestab.inference.sensitivity.results import Setting
from bayestab.tables.arrays import FloatArray
from bayestab.tables.table import Table

MIN_EFFICIENCY = 0.5
COPIES = 4  # resampling to several times the draws adds next to no noise


@dataclass(frozen=True, eq=False)
class Sampled:
    """A setting with draws of theta, as (chain, draw, cell), unless it records a failure."""

    setting: Setting
    theta: FloatArray | None = None
    weights: FloatArray | None = None
    """Importance weights with mean 1, if the draws were made under another prior."""


def sample_in_turn(
    settings: Sequence[Setting], method: str | None, draws: int, seed: int
) -> list[Sampled]:
    """Fit the first, reweight its draws for those that follow, and refit where that fails.

    The settings differ only in the prior of theta, and run from the most diffuse one.
    """
    found, anchor = [], None
    for setting in settings:
        if anchor:
            with np.errstate(invalid="ignore"):
                ours, theirs = (
                    log_prior_of_theta(m, anchor.theta) for m in (setting.model, anchor.model)
                )
                ratios = ours - theirs
            size = anchor.diagnostics.ess if anchor.diagnostics else ratios.size
            if (weights := _usable_weights(ratios, size)) is not None:
                found.append(Sampled(replace(setting, method="reweighted"), anchor.theta, weights))
                continue
        try:
            anchor = sample(setting.model, method, draws, seed=seed)
            found.append(Sampled(replace(setting, method=anchor.method), anchor.theta))
        except UnreliableResult as failure:
            found.append(Sampled(replace(setting, failure=str(failure))))
    return found


def _usable_weights(log_ratios: FloatArray, effective_draws: float) -> FloatArray | None:
    if not np.isfinite(log_ratios).all():
        return None
    log_weights, k = smooth(log_ratios)
    efficiency = effective_size(log_weights) / log_weights.size
    if k > SAFE_PARETO_K or efficiency < max(MIN_EFFICIENCY, MIN_ESS / effective_draws):
        return None
    weights = np.exp(log_weights - log_weights.max())
    return np.asarray(weights / weights.mean())


@dataclass(frozen=True, eq=False)
class Quantities:
    """Named estimands, or if there are none, every cell."""

    table: Table
    estimands: Sequence[tuple[str, Estimand]] = ()

    @property
    def names(self) -> tuple[str, ...]:
        if self.estimands:
            return tuple(name for name, _ in self.estimands)
        k = len(self.table.by)
        cells = (list(zip(self.table.variables, cell, strict=True)) for cell in self.table.cells)
        return tuple(str(Probability(dict(cell[k:]), dict(cell[:k]))) for cell in cells)

    @np.errstate(all="ignore")
    def values(self, theta: FloatArray) -> FloatArray:
        """As (chain, draw, quantity)."""
        if not self.estimands:
            return theta
        return np.stack([e.draws(self.table, theta) for _, e in self.estimands], axis=-1)

    def _closed_forms(self, setting: Setting) -> list[tuple[float, float] | None]:
        """Each exact mean and standard deviation."""
        exact = moments_if_any(setting.model) if setting.method == "exact" else None
        if exact is None:
            return [None] * (len(self.estimands) or len(self.table.cells))
        if not self.estimands:
            return list(zip(exact.mean.tolist(), exact.sd.tolist(), strict=True))
        each = (linear_weights(estimand, self.table) for _, estimand in self.estimands)
        return [None if weights is None else exact.linear(weights) for weights in each]

    def summarise(self, sampled: Sampled) -> Setting:
        setting, weights = sampled.setting, sampled.weights
        if sampled.theta is None:
            return setting
        columns = np.moveaxis(self.values(sampled.theta), -1, 0)
        nulls = [estimand.null for _, estimand in self.estimands] or [None] * len(columns)
        summaries, errors = [], []
        for name, null, values, exact in zip(
            self.names, nulls, columns, self._closed_forms(setting), strict=True
        ):
            try:
                summary = summarise_draws(name, _resampled(values, weights), null)
            except UnreliableResult as failure:
                return replace(setting, failure=str(failure))
            summaries.append(replace(summary, mean=exact[0], sd=exact[1]) if exact else summary)
            errors.append(0.0 if exact else _mcse(values, weights, summary.mean))
        return replace(setting, summaries=tuple(summaries), mean_mcse=tuple(errors))


def _resampled(values: FloatArray, weights: FloatArray | None) -> FloatArray:
    """Evenly spaced quantiles of the weighted draws."""
    if weights is None:
        return values
    order, n = np.argsort(values, axis=None), COPIES * values.size
    passed = np.cumsum(weights.ravel()[order]) / weights.sum()
    return values.ravel()[order[np.searchsorted(passed, (np.arange(n) + 0.5) / n)]]


def _mcse(values: FloatArray, weights: FloatArray | None, mean: float | None) -> float | None:
    if mean is None or not np.isfinite(values).all():
        return None
    influence = (values - mean) * (1 if weights is None else weights)
    scale = float(influence.std())  # ArviZ takes tiny values for a constant
    return scale * float(array_stats.mcse(influence / scale)) if scale else 0.0
