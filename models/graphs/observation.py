"""How the reports arise from theta under each mechanism."""

import numpy as np
import pymc as pm
import pytensor.tensor as pt

from bayestab.models.graphs.ragged import dirichlet, dirichlets, sum_by
from bayestab.models.graphs.scope import Scope, Tensor
from bayestab.models.incomplete.mechanisms import Mar, Mechanism
from bayestab.models.incomplete.priors import Prior
from bayestab.models.incomplete.reporting import MAX_ENTRIES, Reporting
from bayestab.tables.arrays import FloatArray, IntArray
from bayestab.tables.errors import InputError
from bayestab.tables.table import Table


def observe(
    scope: Scope,
    theta: Tensor,
    table: Table,
    mechanism: Mechanism,
    prior: Prior,
    exists: Tensor = True,
) -> None:
    """Add the likelihood of a stratum's reports. No units are drawn unless theta `exists`."""
    too_large = len(table.patterns) * len(table.cells) > MAX_ENTRIES
    if table.n_incomplete and mechanism.ignorable and (isinstance(mechanism, Mar) or too_large):
        reports = table.reports
        chances = sum_by(reports.owners, theta[reports.cells], len(reports))
        pm.Potential(scope.name("likelihood"), pt.dot(reports.counts, pt.log(chances)))
        return
    reports, chances = table.possible_reports, theta
    dim = scope.dim("report", map(table.spell, table.possible))
    if table.n_incomplete:
        reporting = mechanism.reporting(table, prior)
        lambda_ = _report_chances(scope, table, reporting)
        mu = theta[reports.cells] * lambda_[reporting.entries(reports)]
        chances = sum_by(reports.owners, mu, len(reports))
        chances = pm.Deterministic(scope.name("report_probs"), chances, dims=dim)
    multinomial(scope, chances, reports.counts, dim, exists)


def multinomial(
    scope: Scope, chances: Tensor, counts: FloatArray, dim: str, exists: Tensor = True
) -> None:
    """Add the observed `counts`."""
    observed = whole(counts)
    n = observed.sum() * exists
    pm.Multinomial(scope.name("counts"), n=n, p=chances, observed=observed, dims=dim)


def whole(counts: FloatArray) -> IntArray:
    if (counts % 1).any():
        raise InputError("A PyMC model needs whole counts, and this table has fractional ones.")
    return counts.astype(np.int64)


def _report_chances(scope: Scope, table: Table, reporting: Reporting) -> Tensor:
    """lambda for each entry. The graph shows it as `reporting`, by cell and pattern."""
    if reporting.pseudo_counts.any():
        cells = [",".join(cell) for cell in table.cells]
        shapes, starts = reporting.pseudo_counts, reporting.cell_starts
        lambda_ = dirichlets(scope, "reporting", shapes, starts, cells)
    else:
        weights = _base_chances(scope, reporting) * pt.exp(_log_odds(scope, reporting))
        lambda_ = weights / sum_by(reporting.cells, weights, len(table.cells))[reporting.cells]
    shown = pt.zeros((len(table.cells), len(table.patterns)))
    shown = shown[reporting.cells, reporting.patterns].set(lambda_)
    dims = scope.cell_dim(table), scope.dim("pattern", table.pattern_names)
    pm.Deterministic(scope.name("reporting"), shown, dims=dims)
    return lambda_


def _base_chances(scope: Scope, reporting: Reporting) -> Tensor:
    """The part of lambda that is missing at random, with rates uniform on their polytope.

    If one cell takes every rate, the polytope is a simplex, and the rates are Dirichlet shares.
    Otherwise the shares are stretched onto it, and a potential holds the Jacobian.
    """
    size, tied = reporting.n_rates + 1, reporting.rate_of >= 0
    shares = dirichlet(scope, "rate_shares", np.ones(size), scope.dim("rate", range(size)))
    slack, rates = shares[0], shares[1:][reporting.rate_of[tied]]
    load = sum_by(reporting.cells[tied], rates, len(reporting.cell_starts) - 1)
    heaviest = load[load.argmax()]  # the gradient of max() counts each tied cell
    if np.diff(reporting.cell_starts).max() < size:
        pm.Potential(scope.name("uniform_rates"), -size * pt.log(slack + heaviest))
    complete = slack + (heaviest - load)
    return complete[reporting.cells][np.flatnonzero(tied)].set(rates) / (slack + heaviest)


def _log_odds(scope: Scope, reporting: Reporting) -> Tensor:
    """Each entry's departure from missing at random."""
    if not reporting.n_effects:
        return pt.as_tensor(reporting.offset)
    dim = scope.dim("selection_effect", range(reporting.n_effects))
    effects = pm.Normal(scope.name("selection"), sigma=reporting.precision**-0.5, dims=dim)
    terms = reporting.design_values * effects[reporting.design_columns]
    return reporting.offset + sum_by(reporting.design_rows, terms, len(reporting.offset))
