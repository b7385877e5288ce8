"""A model's cell probabilities and estimands, beside what the sample alone allows."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from bayestab.inference.estimands.bounds import cell_bounds, estimand_bounds
from bayestab.inference.estimands.effects import Effect, effects_of
from bayestab.inference.estimands.estimands import (
    Difference,
    Estimand,
    EstimandLike,
    Function,
    Probability,
    resolve_estimand,
)
from bayestab.inference.estimands.summaries import Summary, hdi, summarise_draws
from bayestab.inference.exact.moments import StageMoments, TreeMoments, closed_form
from bayestab.inference.fit import Fit, sample
from bayestab.inference.modes.mar import mar_mode
from bayestab.inference.record import Model, model_of
from bayestab.inference.result import Result, UnreliableResult
from bayestab.inference.sampling.draws import Draws
from bayestab.models.censored import CensoredModel
from bayestab.models.marginal import MarginalModel
from bayestab.tables.arrays import FloatArray
from bayestab.tables.errors import InputError
from bayestab.tables.table import Table

if TYPE_CHECKING:
    import pandas as pd
    import xarray as xr

type Estimands = EstimandLike | Sequence[EstimandLike] | Mapping[str, EstimandLike]

MAX_COVARIANCE_CELLS = 5_000


@dataclass(frozen=True, eq=False)
class Moments:
    """The exact posterior moments of theta, by cell in the order of `table.cells`."""

    strata: tuple[StageMoments | TreeMoments, ...]

    @cached_property
    def mean(self) -> FloatArray:
        return np.concatenate([stratum.mean for stratum in self.strata])

    @cached_property
    def sd(self) -> FloatArray:
        return np.sqrt(np.concatenate([stratum.variance for stratum in self.strata]))

    @property
    def covariance(self) -> FloatArray:
        if len(self.mean) > MAX_COVARIANCE_CELLS:
            raise InputError(
                f"A covariance matrix is limited to {MAX_COVARIANCE_CELLS:,} cells. Use the method "
                "linear for the variance of a weighted sum."
            )
        return np.array([self._times_covariance(row) for row in np.eye(len(self.mean))])

    def _times_covariance(self, weights: FloatArray) -> FloatArray:
        parts = np.split(
            weights, np.cumsum([len(stratum.mean) for stratum in self.strata[:-1]], dtype=int)
        )
        return np.concatenate(
            [s.times_covariance(w) for s, w in zip(self.strata, parts, strict=True)]
        )

    def linear(self, weights: Sequence[float] | FloatArray) -> tuple[float, float]:
        """The mean and the standard deviation of weights @ theta."""
        weights = np.asarray(weights, dtype=float)
        variance = max(float(self._times_covariance(weights) @ weights), 0)
        return float(weights @ self.mean), variance**0.5


def moments_if_any(model: Model) -> Moments | None:
    if not isinstance(model, CensoredModel):
        return None
    forms = [form for stratum in model.strata if (form := closed_form(stratum))]
    return Moments(tuple(forms)) if len(forms) == len(model.strata) else None


def moments(model: CensoredModel) -> Moments:
    """Exact means and covariances, under informative censoring or MAR with nested reports."""
    if (exact := moments_if_any(model)) is None:
        raise InputError("This posterior has no closed form. Use estimate or fit.")
    return exact


@dataclass(frozen=True, repr=False, eq=False)
class Estimate(Result):
    """A fitted model in summary. Each array is by cell, in the order of `table.cells`."""

    fit: Fit
    mean: FloatArray
    sd: FloatArray
    exact: bool
    """Whether the means and standard deviations are in closed form."""
    hdi_low: FloatArray
    hdi_high: FloatArray
    lower_bound: FloatArray
    upper_bound: FloatArray
    mar: FloatArray | None
    """For comparison, the posterior mode of the log odds if the data were missing at random."""
    lasting_share: float | None
    """The share of the posterior variance that no amount of such data would remove."""
    estimands: tuple[Summary, ...]
    effects: tuple[Effect, ...]

    @property
    def model(self) -> Model:
        return self.fit.model

    @property
    def table(self) -> Table:
        return self.model.theta_table

    @property
    def idata(self) -> "xr.DataTree":
        return self.fit.idata

    def to_frame(self) -> "pd.DataFrame":
        """A row for each cell."""
        import pandas as pd

        names = ("mean", "sd", "hdi_low", "hdi_high", "lower_bound", "upper_bound", "mar")
        columns = {name: values for name in names if (values := getattr(self, name)) is not None}
        cells = pd.MultiIndex.from_tuples(self.table.cells, names=self.table.variables)
        return pd.DataFrame(columns, cells)


def estimate(
    model: Model,
    estimands: Estimands = (),
    *,
    method: str | None = None,
    draws: int = 1000,
    chains: int = 4,
    seed: int | None = None,
) -> Estimate:
    """Fit a model, and summarise its cells and any estimands. The options are those of `fit`.

    An estimand is text such as "P(a=yes) - P(b=yes)", a `Probability` or a contrast of two, or a
    function of theta. A mapping gives them names.
    """
    wanted = named_estimands(estimands, model)
    fitted = sample(model, method, draws, chains, seed)
    table, theta = model.theta_table, fitted.theta.reshape(draws * chains, -1)
    exact = moments_if_any(model) if fitted.method == "exact" else None
    lasting = None
    if exact and table.n_incomplete and exact.sd.any():
        staged = [s.lasting_variance.sum() for s in exact.strata if isinstance(s, StageMoments)]
        lasting = float(sum(staged) / np.sum(exact.sd**2)) if staged else None
    return Estimate(
        fitted,
        exact.mean if exact else theta.mean(axis=0),
        exact.sd if exact else theta.std(axis=0),
        exact is not None,
        *hdi(theta),
        *cell_bounds(table),
        mar=_mar_beside(model),
        lasting_share=lasting,
        estimands=tuple(summary_of(fitted, e, name, exact) for name, e in wanted),
        effects=tuple(effects_of(table, theta)) if isinstance(model, MarginalModel) else (),
    )


def _mar_beside(model: Model) -> FloatArray | None:
    """What MAR would say, where the model is saturated and assumes something else."""
    if (
        not isinstance(model, CensoredModel)
        or model.structure is not None
        or model.misclassification
    ):
        return None
    if model.table.n_incomplete and model.mechanism.name not in ("mar", "mcar"):
        with suppress(UnreliableResult):
            tables = model.table.strata.values()
            return np.concatenate([mar_mode(t.reports, model.prior.cell_counts(t)) for t in tables])
    return None


def named_estimands(estimands: Estimands, model: Model) -> list[tuple[str, Estimand]]:
    """Each estimand in each stratum that it leaves open, with its name, checked on the table."""
    if not isinstance(model, CensoredModel | MarginalModel):
        raise InputError(
            f"Expected a model, such as CensoredModel(table), not a {type(model).__name__}."
        )
    given: list[tuple[str | None, Any]]
    if isinstance(estimands, Mapping):
        given = list(estimands.items())
    else:
        given = [
            (None, e) for e in (estimands if isinstance(estimands, list | tuple) else [estimands])
        ]
    table, named = model.theta_table, []
    for name, estimand in given:
        each = resolve_estimand(estimand, table).in_each_stratum(table)
        for part in each:
            if not isinstance(part, Function):
                with np.errstate(all="ignore"):
                    part.draws(table, np.ones(len(table.cells)))
            label = f"{name}: {part}" if len(each) > 1 else name
            named.append((label if name and label else str(part), part))
    return named


def single_estimand(estimand: EstimandLike, model: Model) -> tuple[str, Estimand]:
    named = named_estimands(estimand, model)
    if len(named) != 1:
        raise InputError("Name one estimand, with the stratum that it is given in.")
    return named[0]


def linear_weights(estimand: Estimand, table: Table) -> FloatArray | None:
    """The weight of each cell, if the estimand is linear in theta."""
    if isinstance(estimand, Probability) and set(estimand.given) == set(table.by):
        return estimand.cells(table)[0].astype(float)
    if isinstance(estimand, Difference):
        first, second = (
            linear_weights(estimand.first, table),
            linear_weights(estimand.second, table),
        )
        return None if first is None or second is None else first - second
    return None


def summary_of(fitted: Fit, estimand: Estimand, name: str, exact: Moments | None = None) -> Summary:
    table = fitted.model.theta_table
    with np.errstate(all="ignore"):
        summary = summarise_draws(name, estimand.draws(table, fitted.theta), estimand.null)
    if exact and (weights := linear_weights(estimand, table)) is not None:
        mean, sd = exact.linear(weights)
        summary = replace(summary, mean=mean, sd=sd)
    if bounds := estimand_bounds(estimand, table, np.random.default_rng(fitted.seed)):
        summary = replace(summary, bounds=bounds[0], bounds_interval=bounds[1])
    return summary


def summarise(idata: "xr.DataTree | Estimate", estimands: Estimands) -> "pd.DataFrame":
    """Summarise estimands over the draws that `fit` or `estimate` returned, a row for each."""
    import pandas as pd

    from bayestab.inference.labelling import theta_by_cell

    idata = idata.idata if isinstance(idata, Estimate) else idata
    model = model_of(idata)
    draws = Draws(idata.attrs["method"], theta_by_cell(idata, model.theta_table))
    fitted = Fit(model, (draws,), int(idata.attrs["seed"]))
    rows = [vars(summary_of(fitted, e, name)) for name, e in named_estimands(estimands, model)]
    return pd.DataFrame(rows).set_index("name").dropna(axis=1, how="all")
