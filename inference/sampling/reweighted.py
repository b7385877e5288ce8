"""A matched table under informative censoring, by reweighting exact draws.

Paulino and Pereira's posterior differs from this one only in the prior of theta, so its exact
draws serve, weighted by the marginal prior over the Dirichlet. They are free of the thin ridge
that the data leave between theta and the report probabilities.

A hypothesis omega = 0 has probability zero among those draws. Each draw is therefore slid along
fixed directions until omega vanishes, and weighted by the ratio of the densities at the two ends.
This is Chen's estimator, with the position along the directions as the conditioned coordinate.
"""

from collections.abc import Callable
from functools import cached_property

import numpy as np
import scipy

from bayestab.inference.sampling.exact import log_gammas
from bayestab.inference.sampling.gaussian import Gaussian
from bayestab.inference.sampling.importance import (
    MAX_DRAWS,
    PILOT,
    LogEstimate,
    in_batches,
    refine,
    unsuited,
)
from bayestab.models.densities.inversion import log_linear_prior
from bayestab.models.incomplete.latent import stages
from bayestab.models.marginal import MarginalModel
from bayestab.models.matched.parameters import column_space, complement
from bayestab.tables.arrays import FloatArray, IntArray
from bayestab.tables.reports import starts_of

HOPELESS = -200.0
MAX_WORK = 300_000_000


def _log_shares(values: FloatArray, starts: IntArray) -> FloatArray:
    return values - np.repeat(_log_sums(values, starts), np.diff(starts), axis=-1)


def _log_sums(values: FloatArray, starts: IntArray) -> FloatArray:
    tops = np.maximum.reduceat(values, starts[:-1], axis=-1)
    scaled = np.exp(values - np.repeat(tops, np.diff(starts), axis=-1))
    return np.asarray(tops + np.log(np.add.reduceat(scaled, starts[:-1], axis=-1)))


class Reweighted:
    """The exact draws of all strata as one vector y: log report probabilities, then log splits."""

    def __init__(self, model: MarginalModel, basis: FloatArray, rng: np.random.Generator) -> None:
        self.model, self.basis, self.rng = model, basis, rng
        self.to_coordinates = np.linalg.pinv(basis)
        self.omega = complement(column_space(basis / np.linalg.norm(basis, axis=0)))
        each = [stages(table, model.prior, every_report=True) for table in model.data]
        sizes = np.concatenate([s.reports.sizes for s in each])
        offsets = [cells.start for cells in model.space.cell_slices]
        self.n_reports = len(sizes)
        self.starts = starts_of(np.concatenate([[len(s.reports) for s in each], sizes]))
        self.shapes = np.concatenate(
            [s.report_shapes for s in each] + [s.split_shapes for s in each]
        )
        self.owners = np.repeat(np.arange(len(sizes)), sizes)
        self.cells = np.concatenate(
            [s.reports.cells + k for s, k in zip(each, offsets, strict=True)]
        )
        self.cell_counts = np.bincount(self.cells, self.shapes[self.n_reports :])
        self.by_cell = np.argsort(self.cells, kind="stable")

    def _draw(self, n: int) -> FloatArray:
        return _log_shares(log_gammas(self.rng, self.shapes, n), self.starts)

    def _log_joint(self, y: FloatArray) -> FloatArray:
        return y[..., self.owners] + y[..., self.n_reports :]

    def _log_theta(self, y: FloatArray) -> FloatArray:
        return _log_sums(self._log_joint(y)[..., self.by_cell], starts_of(np.bincount(self.cells)))

    def _log_prior_ratio(self, log_theta: FloatArray) -> FloatArray:
        """The marginal prior over the Dirichlet one, up to a constant that all subspaces share."""
        space, (_, size) = self.model.space, self.basis.shape
        with np.errstate(all="ignore"):
            own = space.x(log_theta) @ self.to_coordinates.T
        ratio = -0.5 * np.sum(own**2, axis=1) - log_theta @ self.cell_counts
        for stratum, cells in zip(space.strata, space.cell_slices, strict=True):
            flat, unused = np.zeros((len(stratum.root),) * 2), np.empty(len(stratum.margin_of))
            ratio += [
                log_linear_prior(eta, stratum.margin_of, stratum.n_levels, flat, unused)
                for eta in np.ascontiguousarray(log_theta[:, cells])
            ]
        ratio[log_theta.min(axis=1) < -600] = -np.inf  # far beyond any normal prior
        scales = np.log(np.linalg.norm(self.basis, axis=0)).sum()
        return np.asarray(ratio - scales - size / 2 * np.log(2 * np.pi))

    def propose(self, n: int) -> tuple[FloatArray, FloatArray]:
        """Exact draws, and their log weights under the unrestricted model."""
        y = self._draw(n)
        return y, self._log_prior_ratio(self._log_theta(y))

    def read(self, y: FloatArray) -> tuple[FloatArray, dict[str, FloatArray]]:
        """theta, and the probability of each possible report and cell."""
        joint = np.exp(self._log_joint(y))
        return np.exp(self._log_theta(y)), {"joint": joint}

    @cached_property
    def _directions(self) -> FloatArray:
        """The regression of y on the linear part of omega, as (omega, y), in its own sds."""
        space, k = self.model.space, self.n_reports
        totals = np.repeat(np.add.reduceat(self.shapes, self.starts[:-1]), np.diff(self.starts))
        mean = self.shapes / totals
        mass, split = mean[:k][self.owners], mean[k:]
        theta = np.bincount(self.cells, mass * split)
        slopes = scipy.linalg.block_diag(
            *[
                stratum.whitener @ (stratum.B / (stratum.B @ theta[cells])[:, None])
                for stratum, cells in zip(space.strata, space.cell_slices, strict=True)
            ]
        )
        linear = self.omega.T @ slopes
        spread = np.cov(linear @ np.exp(self._log_theta(self._draw(PILOT))).T)
        linear = np.linalg.solve(np.linalg.cholesky(np.atleast_2d(spread)), linear)[:, self.cells]
        of_reports = np.add.reduceat(linear * split, starts_of(np.bincount(self.owners))[:-1], 1)
        return np.asarray(np.hstack([of_reports, linear * mass]) / totals)

    def _slide(self, y: FloatArray) -> tuple[FloatArray, FloatArray, FloatArray]:
        """How far each draw goes to reach omega = 0, where it ends, and d omega / d distance."""
        k = self.omega.shape[1]

        def moved(rows: IntArray, t: FloatArray) -> FloatArray:
            return _log_shares(y[rows] + t @ self._directions, self.starts)

        def omega(rows: IntArray, t: FloatArray) -> FloatArray:
            return self.model.space.x(self._log_theta(moved(rows, t))) @ self.omega

        rows, t, slopes = np.arange(len(y)), np.zeros((len(y), k)), np.zeros((len(y), k, k))
        gap, reach = omega(rows, t), np.ones(len(y))
        for _ in range(120):
            steps = [omega(rows, t[rows] + 1e-6 * unit) for unit in np.eye(k)]
            slopes[rows] = (np.stack(steps, axis=-1) - gap[rows, :, None]) / 1e-6
            fall = (moved(rows, t[rows]) - y[rows]) @ self.shapes
            t[rows[fall < HOPELESS]] = np.inf
            rows = rows[(fall >= HOPELESS) & ~(np.abs(gap[rows]).max(axis=1) < 1e-8)]
            if not len(rows):
                return t, moved(np.arange(len(y)), np.nan_to_num(t, posinf=0)), slopes
            step = -np.linalg.solve(slopes[rows] + 1e-12 * np.eye(k), gap[rows, :, None])[..., 0]
            step *= np.minimum(1, reach[rows] / np.linalg.norm(step, axis=1))[:, None]
            trial = omega(rows, t[rows] + step)
            better = np.linalg.norm(trial, axis=1) < np.linalg.norm(gap[rows], axis=1)
            reach[rows] = np.linalg.norm(step, axis=1) * np.where(better, 2, 0.25)
            t[rows[better]] += step[better]
            gap[rows[better]] = trial[better]
        raise unsuited("some draws could not be moved onto the hypothesis")

    @np.errstate(all="ignore")
    def _slid_weigher(self) -> Callable[[int], FloatArray]:
        k = self.omega.shape[1]
        pilot = self._slide(self._draw(PILOT // 2))[0]
        if len(pilot := pilot[np.isfinite(pilot[:, 0])]) < PILOT // 4:
            raise unsuited("the hypothesis lies too far from the data")
        usual = np.abs(pilot - np.median(pilot, axis=0)).max(axis=1)
        pilot = pilot[usual <= np.quantile(usual, 0.97)]  # a light tail bounds the weights
        distance = Gaussian(pilot.mean(axis=0), np.linalg.cholesky(np.atleast_2d(np.cov(pilot.T))))

        @np.errstate(all="ignore")
        def weigh(n: int) -> FloatArray:
            y = self._draw(n)
            t, ends, slopes = self._slide(y)
            reached = np.isfinite(t[:, 0])
            log_g = -0.5 * np.sum(distance.whiten(np.where(reached[:, None], t, 0)) ** 2, axis=1)
            log_g -= distance.log_det + k / 2 * np.log(2 * np.pi)
            log_weights = log_g + (ends - y) @ self.shapes - np.linalg.slogdet(slopes)[1]
            log_weights += self._log_prior_ratio(self._log_theta(ends))
            return np.where(reached, log_weights, -np.inf)

        return weigh

    def log_mass(self, mcse: float, most: int = MAX_DRAWS) -> LogEstimate:
        """The log evidence of the subspace, up to a constant that all subspaces share."""
        k = self.omega.shape[1]
        weigh = self._slid_weigher() if k else lambda n: self.propose(n)[1]
        affordable = max(25 * PILOT, MAX_WORK // (len(self.shapes) * (1 + 3 * k)))
        return refine(in_batches(weigh, len(self.shapes)), mcse, min(most, affordable))
