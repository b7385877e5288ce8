"""The peers in PyMC. They state what the Stan programs do, which have the explanations.

As a script, it samples the marginal model of a table given in JSON, and does nothing else.
"""

import json
import sys
from typing import Any

import numpy as np
import nutpie
import pymc as pm
import pytensor.tensor as pt
from scipy.linalg import helmert


def informative(s: int, counts: Any) -> pm.Model:
    covered = np.append(np.ones(s), s)
    with pm.Model() as model:
        report = pm.Dirichlet("report", (counts + np.outer(covered, covered)).ravel())
        within_row = pm.Dirichlet("within_row", np.ones((s, s)))
        within_column = pm.Dirichlet("within_column", np.ones((s, s)))
        within_table = pm.Dirichlet("within_table", np.ones(s * s)).reshape((s, s))
        mass = report.reshape((s + 1, s + 1))
        partly = mass[:s, s:] * within_row + mass[s:, :s] * within_column.T
        pm.Deterministic("theta", (mass[:s, :s] + partly + mass[s, s] * within_table).ravel())
    return model


def mar(s: int, sums: Any, counts: Any, **_: Any) -> pm.Model:
    with pm.Model() as model:
        eta = pm.Flat("u", shape=(s, s)) + np.log(counts.sum() / s**2)
        mu = pt.exp(eta)
        pm.Potential("prior", eta.sum())
        pm.Potential("data", (counts * pt.log(sums @ mu @ sums.T)).sum() - mu.sum())
        pm.Deterministic("theta", (mu / mu.sum()).ravel())
    return model


def marginal(counts: Any, variance: float, **_: Any) -> pm.Model:
    s = len(counts)
    contrasts, factor = helmert(s), s / (s - 1)
    with pm.Model() as model:
        eta = pm.Flat("u", shape=(s, s)) + np.log(counts + 0.5)
        mu = pt.exp(eta)
        rows, columns, total = mu.sum(axis=1), mu.sum(axis=0), mu.sum()
        margins = sum(((contrasts @ pt.log(margin)) ** 2).sum() for margin in (rows, columns))
        association = ((contrasts @ eta @ contrasts.T) ** 2).sum()
        schur = pt.diag(columns[:-1]) - mu[:, :-1].T @ (mu[:, :-1] / rows[:, None])
        log_det = 2 * pt.log(pt.diag(pt.linalg.cholesky(schur))).sum()
        pm.Potential("data", (counts * eta).sum() - total)
        pm.Potential("prior", -(margins + association / factor) / (2 * variance * factor))
        pm.Potential("jacobian", log_det - pt.log(columns).sum() + pt.log(total))
        pm.Deterministic("theta", (mu / total).ravel())
    return model


if __name__ == "__main__":
    compiled = nutpie.compile_pymc_model(marginal(np.array(json.loads(sys.argv[1])), 1.0))
    nutpie.sample(compiled, draws=1000, chains=4, cores=2, progress_bar=False)
