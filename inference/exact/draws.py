"""Independent draws from the posteriors that have a closed form."""

from collections.abc import Iterator

import numpy as np

from bayestab.inference.sampling.draws import Draws, Run, in_threads
from bayestab.models.incomplete.latent import Stages
from bayestab.tables.arrays import FloatArray, IntArray
from bayestab.tables.reports import Reports

BATCH = 120_000
FEW_PAIRS = 1000
NEGLIGIBLE = 1e-17


def log_gammas(rng: np.random.Generator, shapes: FloatArray, n: int) -> FloatArray:
    """Logs of gamma variables, as (draw, shape). They stay finite however small the shapes."""
    size = (n, len(shapes))
    return np.log(rng.standard_gamma(shapes + 1, size)) - rng.standard_exponential(size) / shapes


def normalise(log_values: FloatArray, starts: IntArray) -> FloatArray:
    """The softmax of each consecutive group along the last axis."""
    tops = np.maximum.reduceat(log_values, starts[:-1], axis=-1)
    return _shares(np.exp(log_values - np.repeat(tops, np.diff(starts), axis=-1)), starts)


def _shares(values: FloatArray, starts: IntArray) -> FloatArray:
    totals = np.add.reduceat(values, starts[:-1], axis=-1)
    return np.asarray(values / np.repeat(totals, np.diff(starts), axis=-1))


def dirichlets(
    rng: np.random.Generator, shapes: FloatArray, starts: IntArray, n: int
) -> FloatArray:
    """A Dirichlet vector for each consecutive group of shapes, as (draw, shape)."""
    if np.add.reduceat(shapes, starts[:-1]).min() < 0.1:  # a whole group could underflow
        return normalise(log_gammas(rng, shapes, n), starts)
    return _shares(rng.standard_gamma(shapes, (n, len(shapes))), starts)


def _by_size(reports: Reports) -> Iterator[tuple[IntArray, IntArray]]:
    """For each size of report, those reports and their pairs as (report, member)."""
    for size in np.unique(reports.sizes):
        chosen = np.flatnonzero(reports.sizes == size)
        yield chosen, reports.starts[chosen, None] + np.arange(size)


def allocate(rng: np.random.Generator, reports: Reports, splits: FloatArray) -> FloatArray:
    """Deal each report's units out to its cells by these (draw, pair) splits."""
    counts = np.empty_like(splits)
    for chosen, pairs in _by_size(reports):
        units = reports.counts[chosen].astype(np.int64)
        lone = pairs.shape[1] == 1
        counts[:, pairs] = units[:, None] if lone else rng.multinomial(units, splits[:, pairs])
    return counts


def report_probabilities(rng: np.random.Generator, stages: Stages, n: int) -> FloatArray:
    """The first two stages, as (draw, report)."""
    within = dirichlets(rng, stages.report_shapes, stages.group_starts, n)
    groups = stages.group_shapes
    if len(groups) == 1:
        return within
    if stages.group_prior is None:
        return np.asarray(within * (groups / groups.sum())[stages.groups])
    return within * dirichlets(rng, groups, np.array([0, len(groups)]), n)[:, stages.groups]


class _Sticks:
    """Splits reports over their cells one random piece at a time.

    A Dirichlet vector is a stick broken at Beta(1, total shape) fractions, with each piece given
    to a cell drawn by the shapes. With a tiny total, the first piece is all but the whole stick,
    so this costs far less than a gamma variable for every cell.
    """

    def __init__(self, reports: Reports, shapes: FloatArray) -> None:
        self.reports = reports
        # A report of one cell is a stick that never breaks.
        self.totals = np.where(reports.sizes == 1, NEGLIGIBLE, reports.by_report(shapes))
        even = (shapes == shapes[reports.starts[reports.owners]]).all()
        self.ladder = None if even else np.cumsum(reports.shares(shapes))

    def _cells(self, report: IntArray, spot: FloatArray) -> IntArray:
        first, sizes = self.reports.starts[report], self.reports.sizes[report]
        if self.ladder is None:
            return self.reports.cells[first + (spot * sizes).astype(np.int64)]
        pairs = np.searchsorted(self.ladder, report + spot)
        return self.reports.cells[np.clip(pairs, first, first + sizes - 1)]

    def split(self, rng: np.random.Generator, mass: FloatArray) -> FloatArray:
        """Each cell's share of this (draw, report) mass, and of the units, as (2, draw, cell)."""
        n, width = len(mass), self.reports.n_cells
        report, row = np.arange(len(self.reports)), np.arange(n)[:, None] * width
        left = mass, np.broadcast_to(self.reports.counts, mass.shape)
        sums, allowance = np.zeros((2, n * width)), -np.log(NEGLIGIBLE)
        while len(report):
            bins = row + self._cells(report, rng.random(left[0].shape))
            sums += [np.bincount(bins.ravel(), x.ravel(), n * width) for x in left]
            # Where more than a negligible part of the stick is left, take that part back.
            wear = rng.standard_exponential(bins.shape) / self.totals[report]
            more = np.nonzero(wear < allowance)
            report, row = (np.broadcast_to(x, bins.shape)[more] for x in (report, row))
            rest, allowance = np.exp(-wear[more]), (allowance - wear)[more]
            left = left[0][more] * rest, rng.binomial(left[1][more].astype(int), rest).astype(float)
            sums -= [np.bincount(bins[more], x, n * width) for x in left]
        return np.maximum(sums, 0).reshape(2, n, width)


def sample_stages(stages: Stages, run: Run) -> Draws:
    """theta and the completed counts under informative censoring."""
    reports, shapes = stages.reports, stages.split_shapes
    pieces = 1 - np.log(NEGLIGIBLE) * reports.by_report(shapes)
    brittle = ((pieces < 1 + reports.sizes / 8) | (reports.sizes == 1)) & (len(shapes) > FEW_PAIRS)
    sticks = _Sticks(reports.select(brittle), shapes[brittle[reports.owners]])
    drawn, drawn_shapes = reports.select(~brittle), shapes[~brittle[reports.owners]]
    theta, counts = np.zeros((2, run.total, reports.n_cells))

    def fill(job: tuple[slice, np.random.Generator]) -> None:
        rows, rng = job
        mass = report_probabilities(rng, stages, len(theta[rows]))
        if brittle.any():
            theta[rows], counts[rows] = sticks.split(rng, mass.compress(brittle, axis=1))
        if len(drawn):
            splits = dirichlets(rng, drawn_shapes, drawn.starts, len(mass))
            theta[rows] += drawn.by_cell(mass[:, ~brittle][:, drawn.owners] * splits)
            counts[rows] += drawn.by_cell(allocate(rng, drawn, splits))

    step = max(1, min(BATCH // (len(reports) + len(drawn.cells)), -(-run.total // 2)))
    batches = [slice(start, start + step) for start in range(0, run.total, step)]
    in_threads(fill, list(zip(batches, run.rng.spawn(len(batches)), strict=True)))
    return Draws("exact", run.by_chain(theta), {"latent_counts": run.by_chain(counts)})
