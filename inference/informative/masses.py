"""The posterior as Paulino and Pereira's, times the marginal prior of theta over their Dirichlet.

Its coordinates are masses: gamma variables, one for each pair of a report and a cell in it, whose
shares of their stratum are the probabilities of those pairs. They are free of the thin ridge that
the data leave between theta and the report probabilities.
"""

from dataclasses import dataclass

import numpy as np
import scipy

from bayestab.inference.exact.draws import dirichlets
from bayestab.inference.informative.moves import CELL, REPORT, Sums, add_up, log_jacobians
from bayestab.models.densities.structures import Marginal
from bayestab.models.incomplete.latent import stages
from bayestab.models.marginal import MarginalModel
from bayestab.models.matched.parameters import column_space, complement
from bayestab.models.matched.space import slices
from bayestab.tables.arrays import FloatArray, IntArray
from bayestab.tables.reports import starts_of


@dataclass(frozen=True, eq=False)
class Particles:
    """Masses as (particle, pair), and what depends on them."""

    g: FloatArray
    x: FloatArray
    log_ratio: FloatArray
    """The marginal prior over the Dirichlet one, up to a constant."""

    def __getitem__(self, rows: IntArray) -> "Particles":
        return Particles(self.g[rows], self.x[rows], self.log_ratio[rows])


class Masses:
    """x is standard normal in the prior. It starts with the coordinates of `basis`."""

    def __init__(self, model: MarginalModel, basis: FloatArray) -> None:
        self.space = space = model.space
        basis = np.hstack([basis, complement(column_space(basis / np.linalg.norm(basis, axis=0)))])
        self.structure = Marginal.of(space, basis)
        each = [stages(table, model.prior, every_report=True) for table in model.data]
        self.a = np.concatenate([s.split_shapes for s in each])
        self.counts = np.concatenate([s.reports.counts for s in each])
        self.n = np.array([s.reports.counts.sum() for s in each])
        self.report_shapes = np.concatenate([s.report_shapes for s in each])
        sizes = np.concatenate([s.reports.sizes for s in each])
        self.report_starts = starts_of(sizes)
        cell = np.concatenate(
            [s.reports.cells + c.start for s, c in zip(each, space.cell_slices, strict=True)]
        )

        n_strata, n_margins = len(each), space.strata[0].n_margins
        self.stratum_of = np.repeat(np.arange(n_strata), [len(s.margin_of) for s in space.strata])
        margin_of = np.vstack([s.margin_of + i * n_margins for i, s in enumerate(space.strata)])
        self.reports, self.cells, margins, self.strata = slices(
            [len(sizes), len(margin_of), n_strata * n_margins, n_strata]
        )
        of_pair = np.column_stack(
            [
                np.repeat(np.arange(len(sizes)), sizes),
                self.cells.start + cell,
                margins.start + margin_of[cell],
                self.strata.start + self.stratum_of[cell],
            ]
        )
        pairs = np.argsort(of_pair.ravel(), kind="stable") // of_pair.shape[1]
        starts, own = starts_of(np.bincount(of_pair.ravel())), self.structure
        cell_starts = self.cells.start + own.cell_starts
        self.sums = Sums(of_pair, starts, pairs, cell_starts, own.margin_of, own.n_levels)
        self.cell_of, self.report_of = of_pair[:, CELL] - self.cells.start, of_pair[:, REPORT]

        # The logs of the sums give x, and the log of the Dirichlet density, by linear maps.
        self.to_x = np.zeros((self.strata.stop, space.size))
        self.to_x[margins], self.to_x[self.cells] = (
            np.linalg.solve(
                basis, scipy.linalg.block_diag(*[s.whitener[:, part] for s in space.strata])
            ).T
            for part in (slice(n_margins), slice(n_margins, None))
        )
        self.to_dirichlet, totals = np.zeros(self.strata.stop), self.add_up(self.a)
        self.to_dirichlet[self.cells] = totals[self.cells]
        self.to_dirichlet[self.strata] = -totals[self.strata]

    def add_up(self, g: FloatArray) -> FloatArray:
        """The masses of each report, cell, margin and stratum, as (..., sum)."""
        rows = np.ascontiguousarray(g).reshape(-1, g.shape[-1])
        add_up(rows, self.sums, totals := np.empty((len(rows), self.strata.stop)))
        return totals.reshape(*g.shape[:-1], -1)

    def draw(self, n: int, rng: np.random.Generator) -> Particles:
        """Exact draws under the Dirichlet prior."""
        reports = rng.standard_gamma(self.report_shapes, (n, len(self.counts)))
        g = reports.take(self.report_of, axis=1) * dirichlets(rng, self.a, self.report_starts, n)
        log_jacobians(totals := self.add_up(g), self.sums, values := np.empty(n))
        return self.at(g, totals, values)

    def at(self, g: FloatArray, totals: FloatArray, log_jacobian: FloatArray) -> Particles:
        logs = np.log(totals)
        x = logs @ self.to_x
        return Particles(g, x, log_jacobian - 0.5 * np.vecdot(x, x) - logs @ self.to_dirichlet)

    def read(self, g: FloatArray) -> tuple[FloatArray, dict[str, FloatArray]]:
        """theta, and the probability of each possible report and cell."""
        sums = self.add_up(g)
        totals = sums[..., self.strata][..., self.stratum_of]
        return sums[..., self.cells] / totals, {"joint": g / totals[..., self.cell_of]}

    def linearise(self, g: FloatArray) -> tuple[FloatArray, FloatArray]:
        """At the mean of g: complete data's information on each log theta, and x's slopes."""
        sums = self.add_up(mean := g.mean(axis=0))
        slopes = np.zeros((len(self.stratum_of), self.space.size))
        for own in self.sums.of_pair.T:
            np.add.at(slopes, self.cell_of, (mean / sums[own])[:, None] * self.to_x[own])
        return self.read(mean)[0] * self.n[self.stratum_of] + 0.01, slopes.T

    def with_theta(self, g: FloatArray, theta: FloatArray) -> tuple[FloatArray, ...]:
        """The probabilities of the pairs, for g's chances of each report but another theta.

        Also the rise in the log likelihood, and its gradient in log theta.
        """
        sums = self.add_up(g)
        joint = g * (theta / sums[:, self.cells])[:, self.cell_of]
        reports = self.add_up(joint)[:, self.reports]
        units = self.add_up(joint * (self.counts / reports)[:, self.report_of])[:, self.cells]
        rise = np.log(reports / sums[:, self.reports]) @ self.counts
        rise += np.log(sums[:, self.strata]) @ self.n
        return joint, rise, units - theta * self.n[self.stratum_of]
