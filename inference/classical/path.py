"""Maximum likelihood under constraints on log(B theta), with the maximum possibly on the boundary.

Every count is raised to a floor, which keeps the maximum inside the simplex. Newton's method on
the Lagrangian (Aitchison and Silvey) follows that maximum as the floor sinks towards zero.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import scipy

from bayestab.tables.arrays import BoolArray, FloatArray

ACCURACY = 1e-5
"""About how much the last floor adds to G-squared."""
MAX_NEWTON_STEPS = 40
MAX_FLOORS = 80


@dataclass(frozen=True, eq=False)
class Restriction:
    """Log counts eta that `design` spans, with on_margins @ log(margins) + on_cells @ eta = 0."""

    design: FloatArray
    """Orthonormal columns, as (cell, parameter)."""
    indicators: FloatArray
    """Sums cells into margins, as (margin, cell)."""
    on_margins: FloatArray
    on_cells: FloatArray

    @cached_property
    def free(self) -> BoolArray:
        """Whether the design gives each cell a parameter of its own."""
        return np.asarray((self.design**2).sum(axis=1) > 1 - 1e-9)


def follow_path(
    restriction: Restriction, counts: FloatArray, weights: FloatArray
) -> FloatArray | None:
    """The log fitted counts at a maximum, or None. `weights` scale each cell's floor."""
    design, n_cells = restriction.design, len(counts)
    height = np.log(counts.max())
    lowest = np.log(max(ACCURACY / 2 / n_cells, 1e-14 * counts.sum()))
    eta = design @ (design.T @ (height + np.log(weights)))
    multipliers, slope, drop = np.zeros(len(restriction.on_margins)), np.zeros(n_cells), 0.0
    for _ in range(MAX_FLOORS):
        floor = np.exp(height - drop)
        raised = np.maximum(counts, floor * weights)
        solved = _solve(restriction, raised, eta + drop * slope, multipliers, floor)
        if solved is None:
            if drop < 0.02:
                return None
            drop /= 3
            continue
        if drop:
            slope = (solved[0] - eta) / drop
        (eta, multipliers), height = solved, height - drop
        if height < lowest + 1e-9:
            return eta
        drop = min(2 * drop or 1.0, 2.5, height - lowest)
        if (raised == counts).all():  # the floor holds up no count, so the path has ended
            drop, slope = height - lowest, 0 * slope
    return None


@np.errstate(all="ignore")
def _solve(
    restriction: Restriction,
    counts: FloatArray,
    eta: FloatArray,
    multipliers: FloatArray,
    floor: float,
) -> tuple[FloatArray, FloatArray] | None:
    """Damped Newton steps, until they are negligible at a point where the curvature is negative."""
    for _ in range(MAX_NEWTON_STEPS):
        try:
            step, target, error = _newton_step(restriction, counts, eta, multipliers)
        except np.linalg.LinAlgError:
            return None
        # A cell far below the floor may move far, since nothing depends on it.
        move = np.max(np.abs(step) / (1 + np.maximum(np.log(floor) - eta, 0)))
        if not np.isfinite(move):
            return None
        length = 1 / max(move, 1.0)
        eta, multipliers = eta + length * step, multipliers + length * (target - multipliers)
        if move < 0.1 and error < floor:
            return eta, multipliers
    return None


def _newton_step(
    restriction: Restriction, counts: FloatArray, eta: FloatArray, multipliers: FloatArray
) -> tuple[FloatArray, FloatArray, float]:
    """A step in eta, the new multipliers, and the error left in the Poisson log likelihood."""
    fitted = np.exp(eta)
    margins = restriction.indicators @ fitted
    shares = restriction.indicators * fitted / margins[:, None]
    violation = restriction.on_margins @ np.log(margins) + restriction.on_cells @ eta
    jacobian = restriction.on_margins @ shares + restriction.on_cells
    pull = multipliers @ restriction.on_margins
    gradient = counts - fitted + multipliers @ jacobian
    # In a free cell the second form tends to the first, which is always positive.
    diagonal = np.where(
        restriction.free & ~restriction.on_cells.any(axis=0), counts, fitted - pull @ shares
    )
    basis = _scaled_basis(restriction, counts, fitted, [gradient, *shares])
    spread = shares @ basis
    curvature = (basis.T * diagonal) @ basis + (spread.T * pull) @ spread

    left, lengths, right = np.linalg.svd(jacobian @ basis)
    rank = int(np.sum(lengths > 1e-14 * lengths.max(initial=0)))
    inverse, tangent = (right[:rank].T / lengths[:rank]) @ left[:, :rank].T, right[rank:].T
    slope, step = gradient @ basis, -inverse @ violation
    along, concave = _ascend(tangent.T @ curvature @ tangent, (slope - curvature @ step) @ tangent)
    step += tangent @ along
    target = multipliers + (curvature @ step - slope) @ inverse
    error = step @ step + abs(target @ violation) if concave else np.inf
    return basis @ step, target, float(error)


def _scaled_basis(
    restriction: Restriction, counts: FloatArray, fitted: FloatArray, forces: list[FloatArray]
) -> FloatArray:
    """Directions that span the step, scaled so that each has a curvature near one."""
    root = np.sqrt(np.where(restriction.free, counts, fitted))[:, None]
    if restriction.free.all() and not restriction.on_cells.any():
        # The curvature is diagonal apart from these forces, so the step lies in their span.
        return np.asarray(np.linalg.qr(np.column_stack(forces) / root)[0] / root)
    upper = np.linalg.qr(root * restriction.design, mode="r")
    design = restriction.design.T
    return scipy.linalg.solve_triangular(upper, design, trans="T", check_finite=False).T


def _ascend(curvature: FloatArray, slope: FloatArray) -> tuple[FloatArray, bool]:
    """Newton's step, turned uphill if need be, and whether it went uphill as it stood."""
    try:
        lower = np.linalg.cholesky(curvature)
    except np.linalg.LinAlgError:
        values, vectors = np.linalg.eigh(curvature)
        return vectors @ (slope @ vectors / np.abs(values)), False
    return scipy.linalg.cho_solve((lower, True), slope, check_finite=False), True
