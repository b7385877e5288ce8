"""The model of a matched table."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Self

import numpy as np

from bayestab.models.censored import check_table, choose_prior, describe, units_used
from bayestab.models.incomplete.mechanisms import Informative, Mechanism, resolve_mechanism
from bayestab.models.incomplete.priors import GeneralisedPrior, Prior
from bayestab.models.matched.hypotheses import Hypothesis, resolve_hypothesis
from bayestab.models.matched.parameters import (
    ASSOCIATION,
    Parameters,
    block_variances,
    column_space,
    complement,
)
from bayestab.models.matched.space import Space
from bayestab.tables.arrays import FloatArray
from bayestab.tables.display import Displayed
from bayestab.tables.errors import InputError, position, positive
from bayestab.tables.matching import matched
from bayestab.tables.table import Table

if TYPE_CHECKING:
    import pymc as pm

DEFAULT_VARIANCE = 4.0
VARIANCE_RANGE = (1e-10, 1e4)
MAX_CELLS = 1_000


@dataclass(frozen=True, init=False, repr=False)
class MarginalModel(Displayed):
    """Cell probabilities `theta` under a normal prior on their marginal log-linear parameters.

    Args:
        table: The data, with one variable for each occasion. Their levels are aligned by name.
        mechanism: How incomplete units arose, as in `CensoredModel`.
        variance: The prior variance of each parameter. Give one number; a mapping from the
            variables, "margins" and "association"; or "by-levels" for 2(s - 1) in each margin and
            2(s - 1)^2 in the association. If it is left out, estimates use 4, and Bayes factors
            calibrate it.
        hypothesis: A subspace to which the model is restricted: the null model.
        prior: Under the informative mechanism, the Dirichlet prior of the reports.
        prior_count: Short for `prior=EvenPrior(count=prior_count)`.
    """

    table: Table
    mechanism: Mechanism
    variance: float | Mapping[str, float] | str | None
    hypothesis: Hypothesis | None
    prior: Prior

    def __init__(
        self,
        table: Table,
        mechanism: str | Mechanism = "informative",
        *,
        variance: float | Mapping[str, float] | str | None = None,
        hypothesis: Hypothesis | str | None = None,
        prior: Prior | None = None,
        prior_count: float | None = None,
    ) -> None:
        check_table(table)
        table = matched(table)
        if table.support.size > MAX_CELLS:
            raise InputError(
                f"{table.source}: the matched table has {table.support.size:,} cells, and the "
                f"limit is {MAX_CELLS:,}. Choose fewer occasions with --variables, or merge levels."
            )
        if isinstance(prior, GeneralisedPrior):
            raise InputError("A matched table takes an EvenPrior or a DirichletPrior of reports.")
        vars(self).update(
            table=table,
            mechanism=resolve_mechanism(mechanism, table),
            variance=dict(variance) if isinstance(variance, Mapping) else variance,
            hypothesis=None if hypothesis is None else resolve_hypothesis(hypothesis),
            prior=choose_prior(prior, prior_count),
        )
        low, high = VARIANCE_RANGE
        for value in self.variances.values():
            if not low <= positive(value, "The variance") <= high:
                raise InputError(
                    f"The variance must lie between {low:g} and {high:g}, and is {value:g}. Give "
                    "one in that range, or leave it at its default."
                )
        if self.hypothesis:
            self.split(self.hypothesis)
        for data in self.data if self.is_informative else ():
            if not self.prior.pair_counts(data).at(data.possible_reports).all():
                raise InputError("In a matched table, every report needs a positive prior count.")

    @cached_property
    def variances(self) -> dict[str, float]:
        """The prior variance of each occasion's margin, and of the association."""
        variance = DEFAULT_VARIANCE if self.variance is None else self.variance
        if isinstance(variance, str):
            position(variance, ["by-levels"], "variance preset")
            free = self.table.shape[-1] - 1
            variance = {"margins": 2.0 * free, ASSOCIATION: 2.0 * free**2}
        occasions = self.table.variables[len(self.table.by) :]
        return block_variances(occasions, variance, DEFAULT_VARIANCE)

    @property
    def common_variance(self) -> float | None:
        """The variance of every block, if they share one."""
        values = set(self.variances.values())
        return float(values.pop()) if len(values) == 1 else None

    def scaled(self, factor: float) -> "MarginalModel":
        """This model with every variance multiplied."""
        return replace(self, variance={name: v * factor for name, v in self.variances.items()})

    @cached_property
    def space(self) -> Space:
        return Space(self.table, self.variances)

    @property
    def parameters(self) -> Parameters:
        """beta = A log(B theta) in one stratum, with its names and its inverse."""
        return self.space.strata[0]

    @property
    def theta_table(self) -> Table:
        return self.table

    @cached_property
    def data(self) -> list[Table]:
        """The units of each stratum that the likelihood uses."""
        return [units_used(table, self.mechanism) for table in self.table.strata.values()]

    @property
    def is_unrestricted(self) -> bool:
        """Whether neither a hypothesis nor structural zeros restrict the margins."""
        return self.hypothesis is None and not self.table.structural_zeros

    @property
    def models_reports(self) -> bool:
        """Whether the mechanism has a bearing on theta."""
        return bool(self.table.n_incomplete) and not self.mechanism.ignorable

    @property
    def is_informative(self) -> bool:
        return bool(self.table.n_incomplete) and isinstance(self.mechanism, Informative)

    @cached_property
    def basis(self) -> FloatArray:
        """An orthonormal basis, as (x, coordinate), of the subspace that the model allows."""
        if self.hypothesis is None:
            return np.eye(self.space.size)
        return complement(self.hypothesis.contrasts(self.space))

    def split(self, hypothesis: Hypothesis | str) -> tuple[FloatArray, FloatArray]:
        """Orthonormal bases of psi, which a hypothesis leaves free, and omega, which it zeroes.

        Both are (x, coordinate), where x is beta whitened by its prior.
        """
        hypothesis = resolve_hypothesis(hypothesis)
        omega = hypothesis.contrasts(self.space)
        if not omega.shape[1]:
            raise InputError(f"In this table, {hypothesis} constrains nothing: it always holds.")
        return complement(omega), omega

    def split_nested(self, hypothesis: Hypothesis) -> tuple[FloatArray, FloatArray]:
        """As `split`, with omega only the part that this model does not already set to zero."""
        psi, omega = self.split(hypothesis)
        if self.hypothesis is None:
            return psi, omega
        if not np.allclose(self.basis @ (self.basis.T @ psi), psi, atol=1e-8):
            raise InputError(
                f"{hypothesis} is not a special case of {self.hypothesis}. To compare hypotheses "
                "that are not nested, rank them."
            )
        omega = column_space(omega @ (omega.T @ self.basis))
        if not omega.shape[1]:
            raise InputError(f"In this table, {hypothesis} and {self.hypothesis} are the same.")
        return psi, omega

    @property
    def assumptions(self) -> dict[str, str]:
        """The mechanism and the prior, in words."""
        blocks = ", ".join(f"{value:.3g} for {name}" for name, value in self.variances.items())
        common = self.common_variance
        said = {"prior": f"variance {common:.3g}" if common else f"variance {blocks}"}
        if self.table.n_incomplete:
            reports = f"; reports {self.prior}" if self.is_informative else ""
            said["mechanism"] = f"{self.mechanism}{reports}"
        if self.hypothesis:
            said["assuming"] = str(self.hypothesis)
        return said

    def under(self, mechanism: str | Mechanism) -> Self:
        """This model with another mechanism."""
        return replace(self, mechanism=resolve_mechanism(mechanism, self.table))

    def __repr__(self) -> str:
        return describe(self, self.table, self.assumptions)

    def to_pymc(self) -> "pm.Model":
        """This model as a plain PyMC model, with `theta` among its variables."""
        from bayestab.models.graphs.marginal import marginal_graph

        return marginal_graph(self)
