"""The models that a sensitivity run of estimands tries."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import groupby
from numbers import Real
from typing import Any

import numpy as np

from bayestab.inference.estimands.estimate import moments_if_any
from bayestab.inference.record import Model
from bayestab.inference.sensitivity.results import Setting
from bayestab.models.censored import CensoredModel
from bayestab.models.incomplete.mechanisms import Informative, Mechanism
from bayestab.models.incomplete.priors import DirichletPrior, EvenPrior, Prior
from bayestab.models.marginal import VARIANCE_RANGE, MarginalModel
from bayestab.tables.errors import InputError, positive

WEIGHTS = (1, 2, 4, 8, 16, 32, 64)
VARIANCES = (0.1, 0.2, 0.5, 1, 2, 4, 10, 20)
MECHANISMS = ("complete-cases", "mar", "informative")


def _times(counts: Any, factor: float) -> Any:
    if isinstance(counts, Mapping):
        return {key: _times(value, factor) for key, value in counts.items()}
    return None if counts is None else np.multiply(counts, factor).tolist()


def _scaled(prior: Prior, factor: float) -> Any:
    if isinstance(prior, EvenPrior):
        return (
            EvenPrior(count=prior.count * factor)
            if prior.count
            else EvenPrior(prior.weight * factor)
        )
    if isinstance(prior, DirichletPrior):
        return DirichletPrior(_times(prior.theta, factor), _times(prior.reporting, factor))
    patterns, reports = _times(prior.patterns, factor), _times(prior.reports, factor)
    return replace(prior, base=_scaled(prior.base, factor), patterns=patterns, reports=reports)


def weighs_reports(model: Model) -> bool:
    """Whether the prior counts bear on the reports, and so on more than theta."""
    return isinstance(model.mechanism, Informative) and bool(model.table.n_incomplete)


def with_weight(model: Model, weight: float) -> Model:
    """The model with its prior counts scaled to this total, in the first stratum."""
    if isinstance(model.prior, EvenPrior) and model.prior.count is None:
        return replace(model, prior=EvenPrior(weight))
    if isinstance(model, CensoredModel):
        counts = model.strata[0].cell_counts
    else:
        counts = model.prior.pair_counts(model.data[0]).totals
    return replace(model, prior=_scaled(model.prior, weight / float(counts.sum())))


def _grid(given: Iterable[float], what: str) -> list[float]:
    many = [given] if isinstance(given, Real | str) else list(given)
    if not many:
        raise InputError(f"Give at least one {what}.")
    return sorted({positive(value, f"A {what}") for value in many})


def variances_of(given: Iterable[float]) -> list[float]:
    grid, (low, high) = _grid(given, "variance"), VARIANCE_RANGE
    if grid[0] < low or grid[-1] > high:
        raise InputError(f"Each variance must lie between {low:g} and {high:g}.")
    return grid


def _has_variance(model: Model) -> bool:
    return isinstance(model, MarginalModel) or model.structure is not None


def _usual_mechanisms(model: Model) -> Iterator[Mechanism]:
    """Those that the model's prior allows, and its own."""
    found = []
    for name in MECHANISMS:
        with suppress(InputError):
            found.append(model.under(name).mechanism)
    yield from found
    if model.mechanism not in found:
        yield model.mechanism


def _under_mechanisms(model: Model, mechanisms: Iterable[str | Mechanism]) -> Iterator[Setting]:
    if not model.table.n_incomplete:
        raise InputError(f"{model.table.source} has no incomplete unit, so all mechanisms agree.")
    many = [mechanisms] if isinstance(mechanisms, str | Mechanism) else mechanisms
    variants = [model.under(mechanism) for mechanism in many]
    names = [variant.mechanism.name for variant in variants]
    for name, variant in zip(names, variants, strict=True):
        label = name if names.count(name) == 1 else str(variant.mechanism)
        yield Setting("mechanism", label, None, variant)


def _under_priors(model: Model, priors: Mapping[str, Prior | Model]) -> Iterator[Setting]:
    if not isinstance(priors, Mapping):
        raise InputError("Give the priors by name, as in {'sceptical': EvenPrior(20)}.")
    for name, given in priors.items():
        if given is None:
            raise InputError(f"{name!r} is None. A prior is an EvenPrior(), by default.")
        if not isinstance(given, CensoredModel | MarginalModel):
            if _has_variance(model) and not weighs_reports(model):
                raise InputError(f"{name!r}: this model has no prior counts. Give a whole model.")
            given = replace(model, prior=given)
        ours, theirs = model.theta_table, given.theta_table
        if (ours.variables, ours.by, ours.cells) != (theirs.variables, theirs.by, theirs.cells):
            raise InputError(f"The model {name!r} has other cells. Build it on the same table.")
        yield Setting("prior", str(name), None, given)


def settings_of(
    model: Model,
    variances: Iterable[float] | None,
    weights: Iterable[float] | None,
    mechanisms: Iterable[str | Mechanism] | None,
    priors: Mapping[str, Prior | Model] | None,
) -> list[Setting]:
    """Those asked for. By default, the weight or the variance, and the mechanism if it matters."""
    if all(given is None for given in (variances, weights, mechanisms, priors)):
        variances, weights = (VARIANCES, None) if _has_variance(model) else (None, WEIGHTS)
        if model.table.n_incomplete and len(usual := list(_usual_mechanisms(model))) > 1:
            mechanisms = usual
    settings: list[Setting] = []
    if variances is not None:
        if not _has_variance(model):
            raise InputError("A Dirichlet prior has no variance. Vary its weight instead.")
        grid = variances_of(variances)
        settings += [Setting("variance", f"{v:g}", v, replace(model, variance=v)) for v in grid]
    if weights is not None:
        if _has_variance(model) and not weighs_reports(model):
            raise InputError("This model has no prior counts to weigh. Vary its variance instead.")
        grid = _grid(weights, "prior weight")
        settings += [Setting("weight", f"{w:g}", w, with_weight(model, w)) for w in grid]
    if mechanisms is not None:
        settings += _under_mechanisms(model, mechanisms)
    if priors is not None:
        settings += _under_priors(model, priors)
    if not settings:
        raise InputError("Give at least one mechanism or prior to try.")
    return settings


def batches(settings: Sequence[Setting]) -> Iterator[list[int]]:
    """The positions of settings that may share draws, each batch from its most diffuse prior.

    They differ only in the prior of theta. Those with exact draws have no need to share.
    """
    for varied, run in groupby(range(len(settings)), lambda i: settings[i].varied):
        members = list(run)
        model = settings[members[0]].model
        if varied == "variance":
            yield members[::-1]
        elif varied == "weight" and not weighs_reports(model) and not moments_if_any(model):
            yield members
        else:
            yield from ([i] for i in members)
