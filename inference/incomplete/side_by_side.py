"""One estimand under several mechanisms."""

import logging
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from bayestab.inference.estimands.bounds import estimand_bounds
from bayestab.inference.estimands.estimands import Estimand, EstimandLike
from bayestab.inference.estimands.estimate import moments_if_any, single_estimand, summary_of
from bayestab.inference.fit import sample
from bayestab.inference.incomplete.joint import sample_joint
from bayestab.inference.incomplete.predictive import leave_one_out
from bayestab.inference.incomplete.results import SideBySide, UnderMechanism
from bayestab.inference.record import Model
from bayestab.inference.result import UnreliableResult
from bayestab.inference.sampling.draws import fresh_seed
from bayestab.models.censored import CensoredModel
from bayestab.models.incomplete.mechanisms import (
    BRD,
    CompleteCases,
    Informative,
    Mechanism,
    Selection,
    resolve_mechanism,
)
from bayestab.models.incomplete.priors import GeneralisedPrior
from bayestab.tables.arrays import FloatArray
from bayestab.tables.errors import InputError
from bayestab.tables.table import Table

log = logging.getLogger("bayestab")

MAX_ENTRIES_BY_DEFAULT = 600


def _is_small(table: Table) -> bool:
    strata = table.strata.values()
    return max(len(t.patterns) * len(t.cells) for t in strata) <= MAX_ENTRIES_BY_DEFAULT


def default_mechanisms(table: Table) -> list[str | Mechanism]:
    """Complete cases, MAR and informative, and in a small table the selection models."""
    chosen: list[str | Mechanism] = ["complete-cases", "mar", "informative"]
    names = table.variables[len(table.by) :]
    lacking = [table.variables[v] for v in sorted({v for p in table.patterns for v in p.axes})]
    if not _is_small(table):
        return chosen
    if len(names) == len(lacking) == 2:
        return [*chosen, *BRD]
    return [*chosen, "mcar", Selection({name: name for name in lacking}, name="own values")]


def compare(
    model: Model | Table,
    estimand: EstimandLike,
    mechanisms: str | Mechanism | Sequence[str | Mechanism] | None = None,
    *,
    draws: int = 1000,
    seed: int | None = None,
) -> SideBySide:
    """Set an estimand side by side under several mechanisms, with its identification bounds.

    Args:
        model: A table, or a model whose prior and structure every mechanism will share.
        estimand: As for `estimate`.
        mechanisms: By default complete cases, MAR, informative, and selection models: the nine
            BRD models of two variables, or else missingness that depends on the value itself.
        draws: The number of draws in each of four chains.
        seed: Makes the result repeatable.
    """
    model = CensoredModel(model) if isinstance(model, Table) else model
    name, quantity = single_estimand(estimand, model)
    if not model.table.n_incomplete:
        raise InputError(f"{model.table.source} has no incomplete unit, so all mechanisms agree.")
    seed = fresh_seed(seed)
    chosen = [mechanisms] if isinstance(mechanisms, str | Mechanism) else mechanisms
    variants = [_under(model, mechanism) for mechanism in chosen or default_mechanisms(model.table)]
    rows, fits = zip(*[_fit_one(v, quantity, name, draws, seed) for v in variants], strict=True)
    scored = [fit for fit in fits if fit is not None]
    if len(scored) > 1:
        best = max(scored, key=lambda fit: float(fit[0] @ fit[1]))[1]
        rows = tuple(_with_gap(row, fit, best) for row, fit in zip(rows, fits, strict=True))
    bounds = estimand_bounds(quantity, model.theta_table, np.random.default_rng(seed))
    sharp, around = bounds or (None, None)
    return SideBySide(model, name, rows, sharp, around, seed)


def _under(model: Model, mechanism: str | Mechanism) -> Model:
    """A generalised prior has no meaning under the other mechanisms, so they take its base."""
    informative = isinstance(resolve_mechanism(mechanism, model.table), Informative)
    if isinstance(model.prior, GeneralisedPrior) and not informative:
        model = replace(model, prior=model.prior.base)
    return model.under(mechanism)


def _fit_one(
    model: Model, estimand: Estimand, name: str, draws: int, seed: int
) -> tuple[UnderMechanism, tuple[FloatArray, FloatArray] | None]:
    log.info("Fitting under %s", model.mechanism.name)
    # These predict less than the others do, so their scores could not be compared.
    partial = isinstance(model.mechanism, CompleteCases) or (
        isinstance(model.prior, GeneralisedPrior) and model.prior.fixed_patterns
    )
    try:
        if partial or not _is_small(model.table):
            fitted, fit = sample(model, draws=draws, seed=seed), None
        else:
            fitted, joints = sample_joint(model, None, draws, 4, seed)
            fit = leave_one_out(fitted, joints)
        return UnderMechanism(model, summary_of(fitted, estimand, name, moments_if_any(model))), fit
    except UnreliableResult as failure:
        return UnderMechanism(model, None, str(failure)), None


def _with_gap(
    row: UnderMechanism, fit: tuple[FloatArray, FloatArray] | None, best: FloatArray
) -> UnderMechanism:
    if fit is None:
        return row
    counts, gaps = fit[0], best - fit[1]
    total = float(counts @ gaps)
    error = float(np.sqrt(counts @ (gaps - total / counts.sum()) ** 2))
    return replace(row, elpd_gap=total, elpd_gap_se=error)
