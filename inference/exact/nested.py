"""Independent draws under MAR: directly where the reports are nested, and else by rejection."""

import math

import numpy as np

from bayestab.inference.exact.draws import BATCH, log_gammas
from bayestab.inference.sampling.draws import Draws, Run
from bayestab.tables.arrays import FloatArray, IntArray
from bayestab.tables.reports import Reports

type Nest = list[tuple[IntArray, float]]
"""The cells and the count of each report, from the smallest up."""

PILOT = 2000
MAX_CELLS = 64
MAX_UNITS = 1e10  # past this, rounding would show in the chance of acceptance
MAX_CELLS_PER_DRAW = 500
"""Where a draw would take more proposed cells than this, data augmentation is quicker."""


def nested_reports(reports: Reports) -> Nest | None:
    """The incomplete reports, if any two are nested or disjoint."""
    block, sizes, nest = np.arange(reports.n_cells), np.ones(reports.n_cells, np.int64), []
    for r in np.argsort(reports.sizes, kind="stable")[np.sum(reports.sizes == 1) :]:
        cells = reports.cells[reports.starts[r] : reports.starts[r + 1]]
        if sizes[np.unique(block[cells])].sum() != len(cells):
            return None
        block[cells], sizes[cells[0]] = cells[0], len(cells)
        nest.append((cells, float(reports.counts[r])))
    return nest


def _log_shares(logs: FloatArray) -> tuple[FloatArray, FloatArray]:
    """The log of each row's share of the rows' sum, and the log of that sum."""
    logs = logs - (top := logs.max(axis=0))
    rest = np.log(np.exp(logs).sum(axis=0))
    return logs - rest, top + rest


def _tree(rng: np.random.Generator, shapes: FloatArray, nest: Nest, n: int) -> FloatArray:
    """theta as (cell, draw), from a Dirichlet tree.

    `shapes` holds the prior and complete counts. A report adds its units to the gamma total of
    its cells, and says nothing of how that total is split.
    """
    log_theta = log_gammas(rng, shapes, n).T.copy()
    for cells, count in nest:
        shares, total = _log_shares(log_theta[cells])
        added = log_gammas(rng, np.array([count]), n)[:, 0]
        log_theta[cells] = shares + _log_shares(np.array([total, added]))[1]
    return np.exp(_log_shares(log_theta)[0])


def sample_nested(shapes: FloatArray, nest: Nest, run: Run) -> Draws:
    """theta under MAR with nested reports, as in drop-out."""
    theta, step = np.empty((run.total, len(shapes))), max(PILOT // 4, BATCH // len(shapes))
    for start in range(0, run.total, step):
        batch = theta[start : start + step]
        batch[:] = _tree(run.rng, shapes, nest, len(batch)).T
    return Draws("exact", run.by_chain(theta))


def _split(reports: Reports) -> tuple[Nest, Reports]:
    """The reports of as many of the commonest patterns as are nested, and all the others."""
    partial = (reports.sizes > 1) & (reports.sizes < reports.n_cells) & (reports.counts > 0)
    taken, nest = np.zeros(len(reports), bool), []
    for pattern in np.argsort(-np.bincount(reports.patterns, reports.counts * partial)):
        wider = taken | (partial & (reports.patterns == pattern))
        if (found := nested_reports(reports.select(wider))) is not None:
            taken, nest = wider, found
    return nest, reports.select(partial & ~taken)


def sample_by_rejection(reports: Reports, prior_counts: FloatArray, run: Run) -> Draws | None:
    """theta under MAR, or None if too few proposals would be accepted.

    The nested reports give the proposal. It is accepted with the likelihood of the others, over
    what that would be if each pattern's observed shares were the true ones, which is its bound.
    """
    if reports.n_cells > MAX_CELLS or reports.counts.sum() > MAX_UNITS:
        return None
    shapes, (nest, rest) = prior_counts + reports.certain_counts, _split(reports)
    shares = rest.counts / np.bincount(rest.patterns, rest.counts)[rest.patterns]
    to_ratios = np.zeros((len(rest), reports.n_cells))
    to_ratios[rest.owners, rest.cells] = 1 / shares[rest.owners]

    @np.errstate(divide="ignore")
    def accepted(n: int) -> FloatArray:
        theta = _tree(run.rng, shapes, nest, n)
        return theta.T[rest.counts @ np.log(to_ratios @ theta) > -run.rng.standard_exponential(n)]

    kept = [accepted(PILOT)]
    if (rate := len(kept[0]) / PILOT) * MAX_CELLS_PER_DRAW < reports.n_cells:
        return None
    while (short := run.total - sum(map(len, kept))) > 0:
        kept.append(accepted(min(math.ceil(1.1 * short / rate) + 20, BATCH // reports.n_cells)))
    return Draws("rejection", run.by_chain(np.concatenate(kept)[: run.total]))
