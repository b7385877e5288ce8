"""The model of an incomplete table."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Self

import numpy as np

from bayestab.models.incomplete.latent import Stages, stages
from bayestab.models.incomplete.mechanisms import (
    CompleteCases,
    Informative,
    Mechanism,
    resolve_mechanism,
)
from bayestab.models.incomplete.misclassification import Misclassification, Recording
from bayestab.models.incomplete.priors import DirichletPrior, EvenPrior, GeneralisedPrior, Prior
from bayestab.models.matched.parameters import term_root, terms
from bayestab.tables.arrays import FloatArray
from bayestab.tables.display import Displayed
from bayestab.tables.errors import InputError, position, positive
from bayestab.tables.table import Cell, Table

if TYPE_CHECKING:
    import pymc as pm

MAX_DESIGN = 20_000_000


@dataclass(frozen=True, init=False, repr=False)
class CensoredModel(Displayed):
    """Cell probabilities `theta` for a table whose units may be only partly classified.

    Args:
        table: The data. Each stratum gets a model of its own.
        mechanism: "informative" (the default), "mar", "mcar", "complete-cases", "hierarchical",
            "brd1" to "brd9", or a `Selection`, `Tilt` or `Hierarchical`. With
            `misclassification` the default is "mar", as in a validation design.
        prior: An `EvenPrior`, `DirichletPrior` or `GeneralisedPrior`. The default spreads four
            prior counts evenly.
        prior_count: Short for `prior=EvenPrior(count=prior_count)`.
        structure: The margins of a hierarchical log-linear model, such as `["a:b", "b:c"]`.
            Its normal prior takes the place of the Dirichlet prior on theta.
        variance: The prior variance of each log-linear effect under `structure`.
        misclassification: The variables that are recorded with error.
    """

    table: Table
    mechanism: Mechanism
    prior: Prior
    structure: tuple[str, ...] | None
    variance: float
    misclassification: tuple[Misclassification, ...]

    def __init__(
        self,
        table: Table,
        mechanism: str | Mechanism | None = None,
        *,
        prior: Prior | None = None,
        prior_count: float | None = None,
        structure: str | Sequence[str] | None = None,
        variance: float = 4.0,
        misclassification: Misclassification | Sequence[Misclassification] = (),
    ) -> None:
        check_table(table)
        if isinstance(misclassification, Misclassification):
            misclassification = [misclassification]
        if isinstance(structure, str):
            structure = [structure]
        if mechanism is None:
            mechanism = "mar" if misclassification else "informative"
        if structure is not None and prior is None and prior_count is None:
            prior_count = 1  # it bears on the reports alone, so it invents no observations
        vars(self).update(
            table=table,
            mechanism=resolve_mechanism(mechanism, table),
            prior=choose_prior(prior, prior_count),
            structure=None if structure is None else tuple(structure),
            variance=positive(variance, "The variance"),
            misclassification=tuple(misclassification),
        )
        if isinstance(self.prior, GeneralisedPrior) and not self.is_paulino_pereira:
            raise InputError(
                "A generalised prior needs the informative mechanism, with no structure and no "
                "misclassification."
            )
        for stratum in self.strata:
            stratum.check()

    @property
    def is_paulino_pereira(self) -> bool:
        """Whether this is the paper's model, whose posterior has a closed form."""
        saturated = self.structure is None and not self.misclassification
        return saturated and isinstance(self.mechanism, Informative)

    @cached_property
    def theta_table(self) -> Table:
        """The table whose cells theta describes: the true one, if there is misclassification."""
        errors = self.misclassification
        return Recording(self.table, errors).true_table if errors else self.table

    @cached_property
    def strata(self) -> list["Stratum"]:
        return [Stratum(self, key, table) for key, table in self.table.strata.items()]

    @property
    def assumptions(self) -> dict[str, str]:
        """The mechanism and the prior, in words."""
        prior = str(self.prior)
        if self.structure is not None:
            reports = f"; reports {prior}" if isinstance(self.mechanism, Informative) else ""
            margins = ", ".join(self.structure) or "main effects"
            prior = f"log-linear ({margins}), variance {self.variance:g}{reports}"
        said = {"mechanism": str(self.mechanism), "prior": prior}
        if self.misclassification:
            said["errors"] = "; ".join(map(str, self.misclassification))
        return said

    def under(self, mechanism: str | Mechanism) -> Self:
        """This model with another mechanism."""
        return replace(self, mechanism=resolve_mechanism(mechanism, self.table))

    def __repr__(self) -> str:
        return describe(self, self.table, self.assumptions)

    def to_pymc(self) -> "pm.Model":
        """This model as a plain PyMC model, with `theta` among its variables."""
        from bayestab.models.graphs.censored import censored_graph

        return censored_graph(self)


@dataclass(frozen=True, eq=False)
class Stratum:
    """The arrays of a `CensoredModel` in one stratum."""

    model: CensoredModel
    key: Cell
    table: Table

    @cached_property
    def data(self) -> Table:
        """The units that the likelihood uses."""
        return units_used(self.table, self.model.mechanism)

    @cached_property
    def recording(self) -> Recording | None:
        errors = self.model.misclassification
        return Recording(self.table, errors) if errors else None

    @property
    def theta_table(self) -> Table:
        return self.recording.true_table if self.recording else self.table

    @property
    def is_dirichlet_mar(self) -> bool:
        """Whether theta is Dirichlet and the mechanism has no bearing on it."""
        saturated = self.model.structure is None and not self.recording
        return saturated and (self.model.mechanism.ignorable or not self.table.n_incomplete)

    @cached_property
    def stages(self) -> Stages:
        return stages(self.table, self.model.prior)

    @cached_property
    def cell_counts(self) -> FloatArray:
        """The Dirichlet parameters of theta, where it is saturated."""
        same_cells = self.theta_table.variables == self.table.variables
        if isinstance(self.model.mechanism, Informative) and same_cells:
            return self.model.prior.pair_counts(self.table).totals
        return self.model.prior.cell_counts(self.theta_table)

    @cached_property
    def terms(self) -> list[tuple[int, ...]]:
        """The log-linear terms that the margins imply. Every main effect is among them."""
        variables = self.theta_table.variables
        margins = [
            {position(name.strip(), variables, "variable") for name in margin.split(":")}
            for margin in self.model.structure or ()
        ]
        implied = {
            tuple(sorted(margin)[v] for v in term)
            for margin in margins
            for term in terms(len(margin))
        }
        return sorted(implied | {(v,) for v in range(len(variables))}, key=lambda t: (len(t), t))

    @cached_property
    def log_linear_root(self) -> FloatArray:
        """Maps standard normals to log theta, up to a constant, as (cell, coordinate)."""
        table = self.theta_table
        size = sum(np.prod([table.shape[v] - 1 for v in term]) for term in self.terms)
        if size * table.support.size > MAX_DESIGN:
            raise InputError(
                f"The structure has {size:,} effects in {table.support.size:,} cells, and the "
                f"limit is {MAX_DESIGN:,} in all. Leave out interactions, or merge levels."
            )
        root = np.hstack([term_root(table.shape, term) for term in self.terms])
        return np.asarray(root[table.support.ravel()] * np.sqrt(self.model.variance))

    def check(self) -> None:
        """Build what can refuse the input, so that a model that exists can be fitted."""
        if self.model.is_paulino_pereira:
            _ = self.stages
        elif self.model.structure is None:
            _ = self.cell_counts
        else:
            _ = self.terms
        if self.recording:
            _ = self.recording.matrices


def units_used(table: Table, mechanism: Mechanism) -> Table:
    return table.complete_cases() if isinstance(mechanism, CompleteCases) else table


def choose_prior(prior: Prior | None, prior_count: float | None) -> Prior:
    if prior is None:
        return EvenPrior(count=prior_count)
    if prior_count is not None:
        raise InputError("Give a prior or a prior count, not both.")
    if not isinstance(prior, EvenPrior | DirichletPrior | GeneralisedPrior):
        raise InputError(
            "A prior is an EvenPrior, a DirichletPrior or a GeneralisedPrior. For an array "
            "a[r, j], use DirichletPrior.from_array(table, a)."
        )
    return prior


def check_table(table: Table) -> None:
    """Refuse what is no table, and a table with a variable about which it says nothing."""
    if not isinstance(table, Table):
        raise InputError(f"A model takes a Table, not a {type(table).__name__}. Use read_table.")
    for axis, name in enumerate(table.variables):
        if table.n and table.shape[axis] != 1 and all(row[axis] is None for row in table.counts):
            raise InputError(
                f"{table.source}: the variable {name!r} is never observed. Leave it out with "
                "--variables."
            )


def describe(model: object, table: Table, assumptions: dict[str, str]) -> str:
    lines = "".join(f"\n  {name}: {text}" for name, text in assumptions.items())
    return f"{type(model).__name__} on a t{repr(table)[1:]}{lines}"
