"""The parameters of all the strata of a matched table, as one vector."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import scipy

from bayestab.models.matched.parameters import Parameters
from bayestab.tables.arrays import FloatArray, IntArray
from bayestab.tables.reports import starts_of
from bayestab.tables.table import Table


@dataclass(frozen=True, eq=False)
class Space:
    """x, the standard normal coordinates of each stratum's `Parameters` in turn."""

    table: Table
    variances: Mapping[str, float]

    @cached_property
    def strata(self) -> list[Parameters]:
        return [Parameters(table, self.variances) for table in self.table.strata.values()]

    @property
    def occasions(self) -> tuple[str, ...]:
        return self.table.variables[len(self.table.by) :]

    @property
    def levels(self) -> tuple[str, ...]:
        return self.table.levels[-1]

    @cached_property
    def root(self) -> FloatArray:
        """Maps x to the effects of each stratum in turn."""
        return scipy.linalg.block_diag(*[stratum.root for stratum in self.strata])

    @property
    def size(self) -> int:
        return int(self.root.shape[1])

    @cached_property
    def effect_slices(self) -> list[slice]:
        return slices([len(stratum.root) for stratum in self.strata])

    @cached_property
    def cell_slices(self) -> list[slice]:
        return slices([len(stratum.margin_of) for stratum in self.strata])

    @cached_property
    def margin_rows(self) -> IntArray:
        """Where the margins stand among the effects, as (stratum, occasion, level)."""
        within = np.arange(self.strata[0].n_margins).reshape(len(self.occasions), -1)
        return np.array([rows.start + within for rows in self.effect_slices])

    @cached_property
    def margin_coordinates(self) -> IntArray:
        """The coordinates of x that belong to the margins."""
        return np.flatnonzero(self.root[self.margin_rows.ravel()].any(axis=0))

    @cached_property
    def margin_root(self) -> FloatArray:
        """Maps those coordinates to the margins' effects."""
        return self.root[np.ix_(self.margin_rows.ravel(), self.margin_coordinates)]

    def margins(self, theta: FloatArray) -> FloatArray:
        """Sum theta of shape (..., cell) into (..., stratum, occasion, level)."""
        sums = [
            theta[..., cells] @ stratum.indicators
            for stratum, cells in zip(self.strata, self.cell_slices, strict=True)
        ]
        return np.stack(sums, axis=-2).reshape(*theta.shape[:-1], *self.margin_rows.shape)

    def x(self, log_theta: FloatArray) -> FloatArray:
        """x for log probabilities of shape (..., cell), which need not be normalised."""
        parts = []
        for stratum, cells in zip(self.strata, self.cell_slices, strict=True):
            eta = log_theta[..., cells] - log_theta[..., cells].max(axis=-1, keepdims=True)
            effects = np.concatenate([np.log(np.exp(eta) @ stratum.indicators), eta], axis=-1)
            parts.append(effects @ stratum.whitener.T)
        return np.concatenate(parts, axis=-1)


def slices(sizes: list[int]) -> list[slice]:
    """Where consecutive blocks of these sizes stand."""
    starts = starts_of(np.array(sizes)).tolist()
    return list(map(slice, starts, starts[1:]))
