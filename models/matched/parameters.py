"""Marginal log-linear parameters, beta = A log(B theta), and the poster's prior on them."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property, reduce
from itertools import combinations, product

import numpy as np
import scipy

from bayestab.tables.arrays import FloatArray, IntArray
from bayestab.tables.errors import InputError, position
from bayestab.tables.table import Table

ASSOCIATION = "association"


def terms(n_variables: int, lowest_order: int = 1) -> list[tuple[int, ...]]:
    """The sets of variables that have a log-linear term, by rising order."""
    orders = range(lowest_order, n_variables + 1)
    return [term for order in orders for term in combinations(range(n_variables), order)]


def term_root(shape: tuple[int, ...], term: tuple[int, ...]) -> FloatArray:
    """Maps standard normals to a term's effect in each cell, as (cell, coordinate).

    The effects sum to zero over each of the term's variables, are exchangeable, and have
    variance one: a Helmert basis, scaled by sqrt(s / (s - 1)) for each variable.
    """
    factors = [
        scipy.linalg.helmert(s).T * np.sqrt(s / max(s - 1, 1)) if v in term else np.ones((s, 1))
        for v, s in enumerate(shape)
    ]
    return np.asarray(reduce(np.kron, factors), dtype=float)


def term_contrasts(shape: tuple[int, ...], term: tuple[int, ...]) -> FloatArray:
    """Maps log probabilities to a term's effects at all levels but the last."""
    factors = [
        (np.eye(s) - 1 / s)[:-1] if v in term else np.full((1, s), 1 / s)
        for v, s in enumerate(shape)
    ]
    return np.asarray(reduce(np.kron, factors), dtype=float)


def column_space(matrix: FloatArray) -> FloatArray:
    """An orthonormal basis of the columns, leaving out directions that are only rounding."""
    vectors, lengths, _ = np.linalg.svd(matrix, full_matrices=False)
    return vectors[:, lengths > 1e-9]


def complement(basis: FloatArray) -> FloatArray:
    """An orthonormal basis of what is orthogonal to an orthonormal one."""
    return np.linalg.qr(basis, mode="complete")[0][:, basis.shape[1] :]


@dataclass(frozen=True, eq=False)
class Parameters:
    """The parameters of one stratum's matched table, in three linear forms.

    - beta: the poster's effect-coded parameters, each margin's and then the interactions.
    - effects: each margin's log probabilities, then the interaction in each cell that can occur.
      Constants and the main effects in the interaction have no influence on theta.
    - x: coordinates in which the prior is standard normal.
    """

    table: Table
    variances: Mapping[str, float]
    """The prior variance of each variable's margin, and of the association."""

    @property
    def n_levels(self) -> int:
        return self.table.shape[0]

    @property
    def n_occasions(self) -> int:
        return len(self.table.variables)

    @property
    def n_margins(self) -> int:
        """The number of marginal probabilities."""
        return self.n_levels * self.n_occasions

    @cached_property
    def margin_of(self) -> IntArray:
        """The marginal probability that each cell adds to, as (cell, occasion)."""
        return self.table.codes + self.n_levels * np.arange(self.n_occasions)

    @cached_property
    def indicators(self) -> FloatArray:
        """Sums cells into marginal probabilities, as (cell, margin)."""
        return np.asarray(np.eye(self.n_margins)[self.margin_of].sum(axis=1))

    @cached_property
    def A(self) -> FloatArray:
        """The contrasts in beta = A log(B theta)."""
        shape = self.table.shape
        margins = [term_contrasts(shape[:1], (0,))] * self.n_occasions
        joint = np.vstack([term_contrasts(shape, term) for term in terms(len(shape), 2)])
        return scipy.linalg.block_diag(*margins, joint)

    @cached_property
    def B(self) -> FloatArray:
        """The sums in beta = A log(B theta): the margins, and then the cells."""
        return np.vstack([self.indicators.T, np.eye(len(self.indicators))])

    @cached_property
    def names(self) -> list[str]:
        """The name of each component of beta."""
        variables, levels = self.table.variables, self.table.levels[0][:-1]
        return [
            f"{':'.join(variables[v] for v in term)}[{','.join(cell)}]"
            for term in terms(self.n_occasions)
            for cell in product(levels, repeat=len(term))
        ]

    @cached_property
    def full_root(self) -> FloatArray:
        """Maps standard normals to the prior's effects, as if no cell were a structural zero."""
        shape = self.table.shape
        margin = term_root(shape[:1], (0,))
        joint = np.hstack([term_root(shape, term) for term in terms(len(shape), 2)])
        return scipy.linalg.block_diag(
            *[margin * np.sqrt(self.variances[name]) for name in self.table.variables],
            joint * np.sqrt(self.variances[ASSOCIATION]),
        )

    @cached_property
    def _kept_root(self) -> FloatArray:
        """`full_root` in the cells that can occur, less what is a main effect among them."""
        if not self.table.structural_zeros:
            return self.full_root
        main = column_space(self.indicators)
        if main.shape[1] < self.n_margins - self.n_occasions + 1:
            raise InputError(
                f"{self.table.source}: the structural zeros tie the margins to each other or "
                "empty a level, so the margins have no parameters of their own."
            )
        joint = self.full_root[self.n_margins :][self.table.support.ravel()]
        return np.vstack([self.full_root[: self.n_margins], joint - main @ (main.T @ joint)])

    @cached_property
    def identified(self) -> FloatArray:
        """Maps x to the coordinates of `full_root`. Structural zeros make x the shorter."""
        if not self.table.structural_zeros:
            return np.eye(self.full_root.shape[1])
        k = self.n_margins - self.n_occasions
        joint = self._kept_root[self.n_margins :, k:] / np.sqrt(self.variances[ASSOCIATION])
        return scipy.linalg.block_diag(np.eye(k), column_space(joint.T))

    @cached_property
    def root(self) -> FloatArray:
        """Maps x to the effects."""
        return self._kept_root @ self.identified

    @cached_property
    def whitener(self) -> FloatArray:
        """Maps effects, such as log(B theta), to x. The columns of `root` are orthogonal."""
        return np.asarray((self.root / np.sum(self.root**2, axis=0)).T)

    def beta(self, theta: FloatArray) -> FloatArray:
        """beta for cell probabilities of shape (..., cell), in a table with no structural zero."""
        return np.log(theta @ self.B.T) @ self.A.T

    def theta(self, beta: FloatArray) -> FloatArray:
        """The cell probabilities that have this beta: the inverse of `beta`."""
        from bayestab.models.densities.kernels.inversion import log_theta_of

        effects = self.root @ np.linalg.solve(self.A @ self.root, beta)
        return np.exp(log_theta_of(effects, self.margin_of, self.n_levels))


def block_variances(
    occasions: tuple[str, ...], variance: float | Mapping[str, float], default: float
) -> dict[str, float]:
    """The variance of each block, from one number or from some of them by name."""
    blocks = [*occasions, ASSOCIATION]
    if not isinstance(variance, Mapping):
        return dict.fromkeys(blocks, variance)
    for name in variance:
        position(name, [*blocks, "margins"], "block of the prior")
    margins = dict.fromkeys(occasions, variance.get("margins", default))
    given = {ASSOCIATION: default} | margins | dict(variance)
    return {name: given[name] for name in blocks}
