"""Priors on theta."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations

import numpy as np
from numpy.random import Generator
from scipy.linalg import orth
from scipy.special import softmax

from benchmarks.validate.truth.reports import Array, Design


def dirichlet(rng: Generator, design: Design, weight: float = 4) -> Array:
    """So many prior counts, spread evenly."""
    return rng.dirichlet([weight / len(design.cells)] * len(design.cells))


def _centring(shape: tuple[int, ...], term: Sequence[int]) -> Array:
    """Maps white noise to a term's effect in each cell: it sums to zero, and has variance 1."""
    matrix = np.ones((1, 1))
    for v, s in enumerate(shape):
        factor = (np.eye(s) - 1 / s) * np.sqrt(s / (s - 1)) if v in term else np.ones((s, 1))
        matrix = np.kron(matrix, factor)
    return matrix


def log_linear(rng: Generator, design: Design, terms: Sequence[Sequence[int]], v: float) -> Array:
    root = np.hstack([_centring(design.shape, term) for term in terms])
    return softmax(root @ rng.normal(0, np.sqrt(v), root.shape[1]))


@dataclass(frozen=True)
class MarginalPrior:
    """The poster's prior: every effect of a margin or an interaction is N(0, variance).

    The effects are a linear map of white noise, so conditioning on a hypothesis leaves white
    noise in the subspace where its constraints vanish.
    """

    shape: tuple[int, ...]
    variance: float
    hypothesis: str | None = None
    zeros: tuple[tuple[int, ...], ...] = ()
    """Cells of a two-way table that cannot occur, no two in one row or column."""

    def __call__(self, rng: Generator, design: Design | None = None) -> Array:
        """Margins are drawn again unless the row and the column of each zero sum to under 1."""
        while True:
            z = rng.standard_normal((1, self.size))
            rows, columns, *_ = self.margins(z)[0]
            if all(rows[i] + columns[j] < 1 for i, j in self.zeros):
                return self.theta(z)[0]

    @property
    def size(self) -> int:
        return self.root.shape[1]

    @cached_property
    def _indicators(self) -> Array:
        """Sums cells into margins, as (cell, occasion * level)."""
        cells = Design(self.shape, zeros=self.zeros).cells
        return np.eye(self.shape[0])[cells].reshape(len(cells), -1)

    @cached_property
    def root(self) -> Array:
        """Maps standard normals to each margin's effects, and then each cell's interaction."""
        k, s = len(self.shape), self.shape[0]
        terms = [term for order in range(2, k + 1) for term in combinations(range(k), order)]
        joint = np.hstack([_centring(self.shape, term) for term in terms])
        root = np.zeros((k * s + len(joint), k * s + joint.shape[1]))
        root[: k * s, : k * s] = np.kron(np.eye(k), _centring((s,), [0]))
        root[k * s :, k * s :] = joint
        if self.hypothesis:
            effects = root[: k * s].reshape(k, s, -1), root[k * s :].reshape(*self.shape, -1)
            fixed = orth(_constraints(self.hypothesis, *effects).T, 1e-9)
            root = root - root @ fixed @ fixed.T
        possible = [cell not in self.zeros for cell in np.ndindex(self.shape)]
        return np.sqrt(self.variance) * root[[True] * (k * s) + possible] @ orth(root.T, 1e-9)

    def margins(self, z: Array) -> Array:
        """As (draw, occasion, level), for standard normals of shape (draw, coordinate)."""
        k, s = len(self.shape), self.shape[0]
        return softmax((z @ self.root[: k * s].T).reshape(-1, k, s), axis=-1)

    def theta(self, z: Array) -> Array:
        """The tables with these margins and interactions, by damped Newton steps."""
        sums = self._indicators
        margins = self.margins(z).reshape(len(z), -1)
        theta = softmax(z @ self.root[sums.shape[1] :].T + np.log(margins) @ sums.T, axis=1)
        pairs = (sums[:, :, None] * sums[:, None]).reshape(len(sums), -1)
        ridge = 1 + 1e-12 * np.eye(sums.shape[1])
        rows = np.arange(len(z))
        for _ in range(500):
            gap = margins[rows] - theta[rows] @ sums
            unmet = np.abs(gap / margins[rows]).max(axis=1) > 1e-9
            if not len(rows := rows[unmet]):
                return theta
            curvature = (theta[rows] @ pairs).reshape(-1, *ridge.shape) * ridge
            step = np.linalg.solve(curvature, gap[unmet, :, None])[..., 0] @ sums.T
            longest = np.abs(step).max(axis=1, keepdims=True)
            theta[rows] *= np.exp(step * np.log1p(longest) / longest)
        raise ArithmeticError("The simulator found no table with the margins that it drew.")


def same_shift(prior: MarginalPrior, rng: Generator, design: Design) -> Array:
    """Each stratum has the prior, given that the margins' effects change alike in all of them."""
    strata, occasions, levels = design.shape[0], len(prior.shape), prior.shape[0]
    effects = prior.root[: occasions * levels].reshape(occasions, levels, -1)
    shifts = orth(np.diff(effects, axis=0).reshape(-1, prior.size).T, 1e-9)
    z = rng.standard_normal((strata, prior.size))
    return prior.theta(z - (z - z.mean(axis=0)) @ shifts @ shifts.T).ravel()


def _constraints(hypothesis: str, margins: Array, joint: Array) -> Array:
    """What a hypothesis sets to zero. The last axis of each array runs over the noise."""
    shifts = np.diff(margins, axis=0)
    asymmetry = joint - joint.swapaxes(0, 1)
    log_odds_ratios = np.diff(np.diff(joint, axis=0), axis=1).reshape(-1, joint.shape[-1])
    parts = {
        "homogeneity": [shifts],
        "linear-shift": [np.diff(shifts, 2, axis=1)],
        "quasi-symmetry": [asymmetry],
        "symmetry": [shifts, asymmetry],
        "independence": [joint],
        "uniform-association": [np.diff(log_odds_ratios, axis=0)],
    }
    return np.vstack([part.reshape(-1, joint.shape[-1]) for part in parts[hypothesis]])


def increasing(margins: Array) -> Array:
    """Whether the second occasion is the stochastically larger, for (..., occasion, level)."""
    below = margins[..., :-1].cumsum(axis=-1)
    return (below[..., 1, :] <= below[..., 0, :]).all(axis=-1)


def equivalent(margins: Array, tolerance: float) -> Array:
    return (np.abs(margins[..., 1, :] - margins[..., 0, :]) <= tolerance).all(axis=-1)
