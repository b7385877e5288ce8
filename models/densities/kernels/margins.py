"""The margins of a matched table, and the second moments of their indicators."""

import numpy as np

from bayestab.models.densities.kernels.compiling import kernel
from bayestab.tables.arrays import FloatArray, IntArray


@kernel
def sum_margins(theta: FloatArray, margin_of: IntArray, margins: FloatArray) -> None:
    margins.fill(0.0)
    for j in range(len(theta)):
        for v in range(margin_of.shape[1]):
            margins[margin_of[j, v]] += theta[j]


@kernel
def factorise(
    theta: FloatArray, margin_of: IntArray, margins: FloatArray, s: int, lower: FloatArray
) -> None:
    """The Cholesky factor of E[T T'], for the indicators T of every level.

    The likeliest level of each later occasion is redundant, and gets a zero row and column.
    What is left has the determinant of Cov(T) in any coding of the levels.
    """
    size, k = len(margins), margin_of.shape[1]
    lower.fill(0.0)
    for j in range(len(theta)):
        for v in range(k):
            for w in range(v + 1):
                lower[margin_of[j, v], margin_of[j, w]] += theta[j]
    for v in range(1, k):
        pinned = v * s
        for a in range(v * s, (v + 1) * s):
            if margins[a] > margins[pinned]:
                pinned = a
        lower[pinned, pinned] = -1.0
    for a in range(size):
        if lower[a, a] < 0:
            for b in range(a + 1):
                lower[a, b] = 0.0
            continue
        for b in range(a + 1):
            rest = lower[a, b]
            if a >= s:  # the first occasion's block is diagonal
                for c in range(b if b >= s else 0):
                    rest -= lower[a, c] * lower[b, c]
            if b == a:
                lower[a, a] = np.sqrt(max(rest, 1e-15 * lower[a, a]))
            else:
                lower[a, b] = rest / lower[b, b] if lower[b, b] > 0 else 0.0


@kernel
def solve(lower: FloatArray, x: FloatArray) -> None:
    """Overwrite x with the solution of lower lower' y = x, which is zero at pinned levels."""
    for a in range(len(x)):
        rest = x[a]
        for b in range(a):
            rest -= lower[a, b] * x[b]
        x[a] = rest / lower[a, a] if lower[a, a] > 0 else 0.0
    for a in range(len(x) - 1, -1, -1):
        x[a] = x[a] / lower[a, a] if lower[a, a] > 0 else 0.0
        for b in range(a):
            x[b] -= lower[a, b] * x[a]
