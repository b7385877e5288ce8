"""Vectors that fall into groups of unequal size."""

from collections.abc import Iterator, Sequence

import numpy as np
import pymc as pm
import pytensor.tensor as pt

from bayestab.models.graphs.scope import Scope, Tensor
from bayestab.tables.arrays import FloatArray, IntArray


def sum_by(groups: IntArray, values: Tensor, n_groups: int) -> Tensor:
    """Sum values within each group, as `np.bincount` does."""
    return pt.zeros(n_groups, dtype=values.dtype)[groups].inc(values)


def blocks(starts: IntArray) -> Iterator[tuple[IntArray, IntArray]]:
    """For each size above one, the groups of that size and their members, as (group, member)."""
    sizes = np.diff(starts)
    for size in np.unique(sizes[sizes > 1]):
        groups = np.flatnonzero(sizes == size)
        yield groups, starts[groups, None] + np.arange(size)


def dirichlets(
    scope: Scope, name: str, shapes: FloatArray, starts: IntArray, labels: Sequence[str]
) -> Tensor:
    """Independent Dirichlet shares within each labelled group, as one vector.

    The groups of k members are one variable, `{name}_of_{k}`. A group of one has a share of one.
    """
    shares = pt.ones(len(shapes))
    for groups, members in blocks(starts):
        size = members.shape[1]
        dims = (
            scope.dim(f"{name}_of_{size}_group", [labels[group] for group in groups]),
            scope.dim(f"member_of_{size}", range(size)),
        )
        block = pm.Dirichlet(scope.name(f"{name}_of_{size}"), shapes[members], dims=dims)
        shares = shares[members.ravel()].set(block.ravel())
    return shares


def dirichlet(scope: Scope, name: str, shapes: FloatArray, dim: str) -> Tensor:
    """One Dirichlet vector, which is a constant if it has a single member."""
    if len(shapes) == 1:
        return pt.ones(1)
    return pm.Dirichlet(scope.name(name), shapes, dims=dim)
