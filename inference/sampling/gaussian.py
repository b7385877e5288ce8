"""Normal approximations to a posterior: by its curvature, and by its draws."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import scipy

from bayestab.inference.result import UnreliableResult
from bayestab.models.densities.posterior import Density
from bayestab.tables.arrays import FloatArray
from bayestab.tables.errors import InputError

MAX_ROUNDS = 60
BLOCKS = 8
MAX_DENSE = 1_500


@dataclass(frozen=True, eq=False)
class Gaussian:
    """x = mean + root @ u, for standard normal u.

    `root` is lower triangular, so the leading coordinates of u and of x determine each other.
    """

    mean: FloatArray
    root: FloatArray

    @cached_property
    def log_det(self) -> float:
        return float(np.log(np.diag(self.root)).sum())

    def colour(self, u: FloatArray) -> FloatArray:
        return self.mean + u @ self.root.T

    def whiten(self, x: FloatArray) -> FloatArray:
        flat = (x - self.mean).reshape(np.prod(x.shape[:-1], dtype=int), len(self.mean))
        return scipy.linalg.solve_triangular(self.root, flat.T, lower=True).T.reshape(x.shape)

    def leading(self, size: int) -> "Gaussian":
        """The distribution of the first coordinates."""
        return Gaussian(self.mean[:size], self.root[:size, :size])

    def refit(self, x: FloatArray, weights: FloatArray | None = None) -> "Gaussian":
        """Match draws of shape (draw, coordinate), as far as their number warrants.

        The covariance moves from the present one to the draws' by the share of the gap that is
        not noise, which is judged by how far blocks of the draws disagree. A gap that noise alone
        could well make moves nothing.
        """
        u, size = self.whiten(x), len(self.mean)
        weights = np.full(len(u), 1 / len(u)) if weights is None else weights / weights.sum()
        mean = weights @ u
        blocks = np.array_split((u - mean) * np.sqrt(weights)[:, None], BLOCKS)
        total, squares = np.zeros((size, size)), 0.0
        for block in blocks:
            total += (own := block.T @ block)
            squares += np.sum(own**2)
        gap, noise = total - np.eye(size), (BLOCKS * squares - np.sum(total**2)) / (BLOCKS - 1)
        terms = size * (size + 1) / 2
        is_real = np.sum(gap**2) > noise * scipy.special.fdtri(terms, terms * (BLOCKS - 1), 0.999)
        share = min(1 - noise / np.sum(gap**2), 0.999) if is_real else 0.0
        change = np.linalg.cholesky(np.eye(size) + share * gap)
        return Gaussian(self.colour(mean), self.root @ change)


def limit_dense(density: Density) -> None:
    if (size := len(density.start)) > MAX_DENSE:
        raise InputError(
            f"This model has {size:,} parameters, and the limit for this method is {MAX_DENSE:,}. "
            "Name fewer variables with --variables, or choose another --method or --mechanism."
        )


def laplace(density: Density) -> Gaussian:
    """The mode, by damped Newton steps, and the curvature around it.

    Curvature is a difference of gradients over half a standard deviation, so a kink or a flat
    tail at the mode gives a scale that still suits the bulk of the posterior. Where the mode is
    on the edge of what structural zeros allow, the last point inside takes its place.
    """
    limit_dense(density)
    x, root = density.start, 0.01 * np.eye(len(density.start))
    value, gradient = density(x)
    if not np.isfinite(value):
        raise UnreliableResult("The posterior density is not finite at its starting point.")
    inside = None
    for _ in range(MAX_ROUNDS * bool(len(x))):
        if (slopes := _slopes(density, x, root.T)) is None:
            if inside is None:
                raise UnreliableResult("The posterior density is not finite around its start.")
            x = inside
            break
        inside, slopes = x, slopes @ root
        curvatures, axes = np.linalg.eigh(-(slopes + slopes.T) / 2)
        curvatures = np.clip(np.abs(curvatures), 1e-4, 1e12)
        root = root @ axes / np.sqrt(curvatures)
        before = value
        for _ in range(8):
            last = value
            x, value, gradient = _climb(density, x, value, gradient, root)
            if value - last < 1e-7:
                break
        if value - before < 1e-3 and np.abs(np.log(curvatures)).max() < 0.5:
            break
    lower = np.linalg.qr(root.T, mode="r").T
    return Gaussian(x, lower * np.sign(np.diag(lower)))


@np.errstate(all="ignore")
def _slopes(density: Density, x: FloatArray, directions: FloatArray) -> FloatArray | None:
    """The rate of change of the gradient along each direction, over a step that stays finite."""
    slopes, wanted = np.empty(directions.shape), np.arange(len(directions))
    for step in (0.5, 0.05, 1e-3, 1e-6):
        moves = step * directions[wanted]
        values, gradients = zip(*map(density, x + np.vstack([moves, -moves])), strict=True)
        ahead, behind = np.split(np.array(gradients), 2)
        slopes[wanted] = (ahead - behind) / (2 * step)
        sums = np.reshape(values, (2, -1)).sum(axis=0) + slopes[wanted].sum(axis=1)
        if not len(wanted := wanted[~np.isfinite(sums)]):
            return slopes
    return None


def _climb(
    density: Density, x: FloatArray, value: float, gradient: FloatArray, root: FloatArray
) -> tuple[FloatArray, float, FloatArray]:
    step = root @ (gradient @ root)
    step *= min(1, 5 / (np.abs(step).max() + 1e-300)) if np.abs(x).max() < 50 else 1
    for _ in range(30):
        new_value, new_gradient = density(x + step)
        if new_value >= value + 0.1 * gradient @ step and np.isfinite(new_gradient).all():
            return x + step, new_value, new_gradient
        step = step / 2
    return x, value, gradient
