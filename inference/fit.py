"""Fitting a model."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from bayestab.inference.record import Model
from bayestab.inference.sampling.censored import sample_censored
from bayestab.inference.sampling.draws import Diagnostics, Draws, Run, fresh_seed
from bayestab.models.censored import CensoredModel
from bayestab.models.marginal import MarginalModel
from bayestab.tables.arrays import FloatArray
from bayestab.tables.errors import InputError, position

if TYPE_CHECKING:
    import xarray as xr

METHODS = ["exact", "rejection", "gibbs", "nuts", "importance"]


@dataclass(frozen=True, eq=False, repr=False)
class Fit:
    """A model's posterior draws, before they are labelled."""

    model: Model
    parts: tuple[Draws, ...]
    """One for each stratum of a censored model, and one in all for a marginal model."""
    seed: int

    @cached_property
    def theta(self) -> FloatArray:
        """As (chain, draw, cell), with structural zeros left out."""
        thetas = [part.theta for part in self.parts]
        return thetas[0] if len(thetas) == 1 else np.concatenate(thetas, axis=-1)

    @property
    def mechanism_parameters(self) -> FloatArray:
        """Those of each stratum in turn, as (chain, draw, parameter), where they were sampled."""
        if isinstance(self.model, MarginalModel) and "x" in self.parts[0].extras:
            x = self.parts[0].extras["x"]
            return x[..., : x.shape[-1] - self.model.basis.shape[1]]
        each = [part.extras.get("mechanism", part.theta[..., :0]) for part in self.parts]
        return np.concatenate(each, axis=-1)

    @property
    def method(self) -> str:
        return ", ".join(dict.fromkeys(part.method for part in self.parts))

    @property
    def diagnostics(self) -> Diagnostics | None:
        """The worst figures over the strata, or None if all the draws are independent."""
        found = [part.diagnostics for part in self.parts if part.diagnostics]
        if not found:
            return None
        worst = max(found, key=lambda each: each.r_hat)
        attempts = max(each.attempts for each in found)
        return replace(worst, ess=min(each.ess for each in found), attempts=attempts)

    @cached_property
    def idata(self) -> "xr.DataTree":
        from bayestab.inference.labelling import to_datatree

        return to_datatree(self)


def sample(
    model: Model,
    method: str | None = None,
    draws: int = 1000,
    chains: int = 4,
    seed: int | None = None,
) -> Fit:
    if not isinstance(model, CensoredModel | MarginalModel):
        raise InputError(
            f"Expected a CensoredModel or a MarginalModel, not a {type(model).__name__}."
        )
    seed = fresh_seed(seed)
    run = Run(np.random.default_rng(seed), draws, chains)
    run.limit(model.theta_table.support.size)
    if isinstance(model, CensoredModel):
        position(method or "exact", METHODS, "method")
        return Fit(model, tuple(sample_censored(s, method, run) for s in model.strata), seed)
    from bayestab.inference.sampling.marginal import sample_marginal

    return Fit(model, (sample_marginal(model, method, run),), seed)


def fit(
    model: Model,
    *,
    method: str | None = None,
    draws: int = 1000,
    chains: int = 4,
    seed: int | None = None,
) -> "xr.DataTree":
    """Draw from a model's posterior, and check the run.

    Args:
        model: A `CensoredModel` or a `MarginalModel`.
        method: "nuts" suits every model. "exact" is the default where the posterior has a closed
            form. Other MAR models take "rejection" if they are small, or else "gibbs" or "nuts".
            "importance" is quick if it is sound.
        draws: The number of draws in each chain.
        chains: The number of chains.
        seed: Makes the result repeatable. Without one, the result records the seed that it drew.

    Returns:
        ArviZ data, as `pm.sample` gives. `theta` has one dimension for each variable.

    Raises:
        UnreliableResult: If R-hat, the effective sample size, divergences or the tree depth fail
            their checks, even after retries with more careful settings.
    """
    return sample(model, method, draws, chains, seed).idata
