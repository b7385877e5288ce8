"""A matched table's density within a region, in coordinates that fill all of space."""

import numpy as np

from bayestab.models.densities.posterior import Density
from bayestab.models.matched.regions import Region
from bayestab.models.matched.space import Space
from bayestab.tables.arrays import FloatArray

STEP = 1e-6


class Charted(Density):
    """`inner`, whose last coordinates are the margins', with those replaced by the region's chart.

    Its integral is that of `inner` over the region.
    """

    def __init__(self, inner: Density, space: Space, region: Region) -> None:
        self.inner, self.space, self.region = inner, space, region
        self.size = len(space.margin_coordinates)
        self.start = np.concatenate([inner.start[: -self.size], np.zeros(self.size)])
        self.whitener = np.linalg.pinv(space.margin_root)
        # A margin's volume is sqrt(s) times the product of its probabilities, in Helmert units.
        helmert = np.log(len(space.levels)) * space.margin_rows[..., 0].size / 2
        self.log_units = np.log(np.linalg.norm(space.margin_root, axis=0)).sum() + helmert

    @np.errstate(all="ignore")
    def _margin_coordinates(self, u: FloatArray) -> tuple[FloatArray, FloatArray]:
        shape = (*u.shape[:-1], *self.space.margin_rows.shape[:2], -1)
        margins, log_jacobian = self.region.chart(self.space, u.reshape(shape))
        logs = np.log(margins).reshape(*u.shape[:-1], -1)
        log_jacobian = log_jacobian - logs.sum(axis=-1) - self.log_units
        inside = np.isfinite(log_jacobian)  # false only where a probability rounds to zero
        own = np.where(inside[..., None], logs, 0) @ self.whitener.T
        return own, np.where(inside, log_jacobian, -np.inf)

    @np.errstate(all="ignore")
    def __call__(self, x: FloatArray) -> tuple[float, FloatArray]:
        k, steps = self.size, STEP * np.eye(self.size)
        own, log_jacobians = self._margin_coordinates(
            x[-k:] + np.vstack([steps, -steps, 0 * x[-k:]])
        )
        value, gradient = self.inner(np.concatenate([x[:-k], own[-1]]))
        change = own @ gradient[-k:] + log_jacobians
        gradient[-k:] = (change[:k] - change[k:-1]) / (2 * STEP)
        return value + log_jacobians[-1], gradient

    def evaluate(self, points: FloatArray) -> tuple[FloatArray, FloatArray]:
        own, log_jacobian = self._margin_coordinates(points[..., -self.size :])
        values, eta = self.inner.evaluate(np.concatenate([points[..., : -self.size], own], axis=-1))
        return values + log_jacobian, eta
