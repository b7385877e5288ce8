"""Names and dims in a graph, kept apart from those of the user's variables."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt

from bayestab.tables.errors import InputError
from bayestab.tables.table import Table

type Tensor = Any
"""A PyTensor variable."""


def new_graph(table: Table) -> pm.Model:
    """An empty model with a dim for each of the table's variables."""
    for name in table.variables:
        if name in ("chain", "draw") or "/" in name:
            raise InputError(f"PyMC cannot have a dim called {name!r}. Rename that variable.")
    return pm.Model(coords=dict(zip(table.variables, table.levels, strict=True)))


@dataclass(frozen=True)
class Scope:
    """Part of the current model, such as a stratum, whose labels follow its names in brackets."""

    labels: tuple[str, ...] = ()

    def within(self, *labels: str) -> "Scope":
        return Scope((*self.labels, *labels))

    def qualify(self, name: str) -> str:
        return f"{name}[{','.join(self.labels)}]".replace("/", "_") if self.labels else name

    def name(self, name: str) -> str:
        """The name of a new variable. Users look these up, so a clash is an error."""
        graph, name = pm.modelcontext(None), self.qualify(name)
        if name in graph.coords or name in graph.named_vars:
            raise InputError(
                f"The PyMC model needs the name {name!r} for itself. Rename the variable or the "
                "level that has it."
            )
        return name

    def dim(self, name: str, labels: Iterable[str | int]) -> str:
        """Add a dim. It gains an underscore if one of the user's variables has its name."""
        graph, name, labels = pm.modelcontext(None), self.qualify(name), tuple(labels)
        while graph.coords.get(name, labels) != labels:
            name += "_"
        graph.add_coord(name, labels)
        return name

    def cell_dim(self, table: Table, name: str = "cell") -> str:
        return self.dim(name, map(",".join, table.cells))


def labelled_table(name: str, table: Table, strata: Sequence[Tensor]) -> Tensor:
    """Each stratum's values by cell, as one variable with the table's dims."""
    values = pt.concatenate(strata)
    if table.structural_zeros:
        zeros = pt.zeros(table.support.size, dtype=values.dtype)
        values = zeros[np.flatnonzero(table.support)].set(values)
    return pm.Deterministic(Scope().name(name), values.reshape(table.shape), dims=table.variables)
