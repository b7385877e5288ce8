"""Data augmentation under MAR, with moves that keep it mixing in sparse tables.

The state is gamma variables G, with theta = G / sum(G). Their density is the product of
G[j] ** (shape[j] - 1) * exp(-G[j]) over cells and of (sum of G in r) ** count[r] over reports.
"""

import logging
import math

import numpy as np

from bayestab.inference.sampling.checks import until_sound
from bayestab.inference.sampling.draws import Draws, Run, in_threads
from bayestab.models.densities.kernels.compiling import kernel
from bayestab.tables.arrays import FloatArray, IntArray
from bayestab.tables.reports import starts_of
from bayestab.tables.table import Table

log = logging.getLogger("bayestab")

type Lists = tuple[IntArray, IntArray]
"""Consecutive lists: where each starts, and their members."""

WORK_PER_CALL = 30_000_000
MAX_WORK = 40_000_000_000


@kernel
def _sum_reports(gammas: FloatArray, cells_of: Lists, sums: FloatArray) -> None:
    starts, cells = cells_of
    for r in range(len(sums)):
        total = 0.0
        for pair in range(starts[r], starts[r + 1]):
            total += gammas[cells[pair]]
        sums[r] = total


@kernel
def _augment(
    rng: np.random.Generator,
    gammas: FloatArray,
    shapes: FloatArray,
    cells_of: Lists,
    counts: IntArray,
) -> None:
    """Deal each report's units out to its cells, and draw G given the completed table."""
    starts, cells = cells_of
    completed, reached = shapes.copy(), np.empty(len(gammas))
    for r in range(len(counts)):
        first, size, mass = starts[r], starts[r + 1] - starts[r], 0.0
        for i in range(size):
            mass += gammas[cells[first + i]]
            reached[i] = mass
        if (
            counts[r] <= 3 * size
        ):  # then a search for each unit is cheaper than a draw for each cell
            for _ in range(counts[r]):
                spot, i, span = rng.random() * mass, 0, size
                while span > 1:
                    half = span // 2
                    i += half * (reached[i + half - 1] <= spot)
                    span -= half
                completed[cells[first + i]] += 1
            continue
        left = counts[r]
        for i in range(size - 1, 0, -1):
            if left:
                taken = rng.binomial(left, gammas[cells[first + i]] / reached[i])
                completed[cells[first + i]] += taken
                left -= taken
        completed[cells[first]] += left
    for j in range(len(gammas)):
        gammas[j] = rng.standard_gamma(completed[j])


@kernel
def _move(j: int, change: float, reports_of: Lists, counts: IntArray, sums: FloatArray) -> float:
    """Add to one cell in the sums of its reports, and return the change in log likelihood."""
    starts, reports = reports_of
    gain = 0.0
    for pair in range(starts[j], starts[j + 1]):
        r = reports[pair]
        moved = max(sums[r] + change, 1e-300)
        gain += counts[r] * np.log(moved / sums[r])
        sums[r] = moved
    return gain


@kernel
def _shift(j: int, change: float, reports_of: Lists, sums: FloatArray) -> None:
    starts, reports = reports_of
    for pair in range(starts[j], starts[j + 1]):
        sums[reports[pair]] = max(sums[reports[pair]] + change, 1e-300)


@kernel
def _log_odds(gamma: float, shape: float, scale: float) -> float:
    """The log of a weak cell's prior over `_jump`'s proposal, up to a constant."""
    if gamma <= 0:
        return 0.0
    slab = math.lgamma(shape) + (1 - shape) * np.log(gamma) + gamma - gamma / scale - np.log(scale)
    return float(-max(slab, 0.0) - np.log1p(np.exp(-abs(slab))))


@kernel
def _jump(
    rng: np.random.Generator,
    gammas: FloatArray,
    shapes: FloatArray,
    scales: FloatArray,
    cells_of: Lists,
    reports_of: Lists,
    counts: IntArray,
    sums: FloatArray,
) -> None:
    """Metropolis moves for the weak cells: those with under one prior and complete count.

    Such a cell is nearly empty or clearly filled, and augmentation almost never changes which.
    With the latent counts summed out, it may jump to either state, or trade with a neighbour.
    """
    for j in range(len(gammas)):
        first, n_reports = reports_of[0][j], reports_of[0][j + 1] - reports_of[0][j]
        if shapes[j] >= 1 or n_reports == 0:
            continue
        old, shape, scale = gammas[j], shapes[j], scales[j]
        new = rng.standard_gamma(shape) if rng.random() < 0.5 else scale * rng.standard_gamma(1.0)
        if max(old, new) > 1e-9:
            gain = _log_odds(new, shape, scale) - _log_odds(old, shape, scale)
            if gain + _move(j, new - old, reports_of, counts, sums) > np.log(rng.random()):
                gammas[j] = new
            else:
                _shift(j, old - new, reports_of, sums)
        r = reports_of[1][first + int(rng.random() * n_reports)]
        k = cells_of[1][cells_of[0][r] + int(rng.random() * (cells_of[0][r + 1] - cells_of[0][r]))]
        if shapes[k] == shape and max(gammas[j], gammas[k]) > 1e-3:
            low, high = (j, k) if gammas[j] < gammas[k] else (k, j)
            gap = gammas[high] - gammas[low]
            gain = _move(low, gap, reports_of, counts, sums)
            if gain + _move(high, -gap, reports_of, counts, sums) > np.log(rng.random()):
                gammas[j], gammas[k] = gammas[k], gammas[j]
            else:
                _shift(high, gap, reports_of, sums)
                _shift(low, -gap, reports_of, sums)


@kernel
def _advance(
    rng: np.random.Generator,
    gammas: FloatArray,
    shapes: FloatArray,
    scales: FloatArray,
    cells_of: Lists,
    reports_of: Lists,
    counts: IntArray,
    thin: int,
    theta: FloatArray,
) -> None:
    """Fill each row of theta, with `thin` sweeps before each."""
    sums, weak = np.empty(len(counts)), shapes.min() < 1
    for draw in range(len(theta)):
        for _ in range(thin):
            if weak:
                _sum_reports(gammas, cells_of, sums)
                _jump(rng, gammas, shapes, scales, cells_of, reports_of, counts, sums)
            _augment(rng, gammas, shapes, cells_of, counts)
        total = gammas.sum()
        for j in range(len(gammas)):
            theta[draw, j] = gammas[j] / total


def sample_gibbs(table: Table, prior_counts: FloatArray, run: Run) -> Draws:
    """theta under MAR and a Dirichlet prior, for a table without strata."""
    every = table.reports
    reports = every.select((every.sizes > 1) & (every.sizes < every.n_cells))
    shapes = prior_counts + every.certain_counts
    scales = shapes + reports.even_counts
    order = np.argsort(reports.cells, kind="stable")
    reports_of = starts_of(np.bincount(reports.cells, minlength=len(shapes))), reports.owners[order]
    arrays = shapes, scales, (reports.starts, reports.cells), reports_of, reports.counts.astype(int)
    # Each chain starts from its own scatter around an even split of the reports.
    states = run.rng.standard_gamma(4, (run.chains, len(shapes))) / 4 * scales
    rngs, work = run.rng.spawn(run.chains), len(reports.cells) + len(shapes)

    def advance(theta: FloatArray, thin: int) -> None:
        step = max(1, WORK_PER_CALL // (work * thin))  # short calls let an interrupt through
        for start in range(0, theta.shape[1], step):
            rows = list(zip(rngs, states, theta[:, start : start + step], strict=True))
            in_threads(lambda row: _advance(row[0], row[1], *arrays, thin, row[2]), rows)

    first = int(np.clip(2000 // work, 4, 12))
    advance(np.empty((run.chains, max(run.draws // 10, 100), len(shapes))), first)
    theta = np.empty((run.chains, run.draws, len(shapes)))

    def attempt(thin: int) -> Draws:
        """A retry thins twice as much. It keeps every other draw but the earliest, and goes on."""
        log.info("Sampling %d cells by data augmentation", len(shapes))
        kept = theta[:, run.draws // 5 :: 2] if thin > first else theta[:, :0]
        theta[:, : kept.shape[1]] = kept
        advance(theta[:, kept.shape[1] :], thin)
        return Draws("gibbs", theta)

    thins = [first << i for i in range(5) if not i or (first << i) * work * run.total < MAX_WORK]
    return until_sound(attempt, thins, table, run)
