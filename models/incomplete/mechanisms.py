"""Mechanisms: what the chance of an incomplete report may depend on."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
import scipy

from bayestab.models.incomplete.priors import Prior
from bayestab.models.incomplete.reporting import Reporting, base_reporting
from bayestab.tables.arrays import BoolArray
from bayestab.tables.errors import InputError, listing, position, positive
from bayestab.tables.table import Table


class Mechanism(ABC):
    """An assumption about how units come to be only partly classified."""

    name: str
    ignorable: ClassVar[bool] = False
    """Whether theta can be learnt without modelling the reports."""

    @abstractmethod
    def reporting(self, table: Table, prior: Prior) -> Reporting:
        """The model of each cell's report probabilities, in a table without strata."""

    def check(self, table: Table) -> None:  # noqa: B027 - most mechanisms suit every table
        """Refuse a table that lacks what the mechanism names."""


@dataclass(frozen=True)
class Informative(Mechanism):
    """Paulino and Pereira's: each cell has report probabilities of its own."""

    name = "informative"

    def __str__(self) -> str:
        return "informative (each cell has its own chances of being reported incompletely)"

    def reporting(self, table: Table, prior: Prior) -> Reporting:
        base = base_reporting(table, "none")
        a = prior.pair_counts(table).by_pattern[base.patterns, base.cells]
        if not a.all():
            raise InputError("With a structure on theta, every prior count must be positive.")
        return base.with_own_effects(1)._replace(precision=0.0, pseudo_counts=a)


@dataclass(frozen=True)
class Mar(Mechanism):
    """Missing at random: a report is equally likely from each of its cells."""

    name = "mar"
    ignorable = True

    def __str__(self) -> str:
        return "missing at random (what is missing depends only on what is observed)"

    def reporting(self, table: Table, prior: Prior) -> Reporting:
        return base_reporting(table, "report")


@dataclass(frozen=True)
class Mcar(Mechanism):
    """Missing completely at random. It gives theta the same posterior as `Mar`."""

    name = "mcar"
    ignorable = True

    def __str__(self) -> str:
        return "missing completely at random"

    def reporting(self, table: Table, prior: Prior) -> Reporting:
        return base_reporting(table, "pattern")


@dataclass(frozen=True)
class CompleteCases(Mcar):
    """Set the incomplete units aside, as the third prior of Paulino and Pereira does."""

    name = "complete-cases"

    def __str__(self) -> str:
        return "complete cases alone (the incomplete units are set aside)"


@dataclass(frozen=True)
class Selection(Mechanism):
    """A multinomial logit for the patterns, with stated influences on each variable's missingness.

    Args:
        depends: For each variable, the variables whose values change its odds of being missing.
            It may name itself. A variable that is left out is missing completely at random.
        scale: The prior standard deviation of the log odds ratio between any two levels.
    """

    depends: Mapping[str, str | Sequence[str]]
    scale: float = 2.0
    name: str = "selection"

    def __post_init__(self) -> None:
        positive(self.scale, "The scale of a selection model")

    @property
    def links(self) -> list[tuple[str, str]]:
        """Each variable that may be missing, with one variable that this depends on."""
        return [
            (missing, cause)
            for missing, causes in self.depends.items()
            for cause in dict.fromkeys([causes] if isinstance(causes, str) else causes)
        ]

    @property
    def dependence(self) -> str:
        links = "; ".join(f"missing {missing} depends on {cause}" for missing, cause in self.links)
        return links or "missing completely at random"

    def __str__(self) -> str:
        prior = f"; log odds ratios have prior sd {self.scale:g}" * bool(self.links)
        return f"{self.name} ({self.dependence}{prior})"

    def check(self, table: Table) -> None:
        for link in self.links:
            for name in link:
                position(name, table.variables[len(table.by) :], "variable")

    def reporting(self, table: Table, prior: Prior) -> Reporting:
        base = base_reporting(table, "pattern")
        blocks = []
        for missing, cause in self.links:
            axis = table.axis(cause)
            coding = scipy.linalg.helmert(table.shape[axis]).T * self.scale / np.sqrt(2)
            blocks.append(
                _lacks(table, base, missing)[:, None] * coding[table.codes[base.cells, axis]]
            )
        return base.with_effects(blocks)


@dataclass(frozen=True)
class Hierarchical(Mechanism):
    """Each cell's report probabilities scatter around shared ones.

    Args:
        spread: The standard deviation, between cells, of each pattern's log odds against the
            complete one. Near 0 this is MCAR, and past about 3 the cells are all but unrelated,
            as under the informative mechanism.
    """

    spread: float = 1.0
    name = "hierarchical"

    def __post_init__(self) -> None:
        positive(self.spread, "The spread of a hierarchical mechanism")

    def __str__(self) -> str:
        return f"hierarchical (the cells' log odds of each pattern scatter with sd {self.spread:g})"

    def reporting(self, table: Table, prior: Prior) -> Reporting:
        return base_reporting(table, "pattern").with_own_effects(self.spread)


@dataclass(frozen=True)
class Tilt(Mechanism):
    """MAR, but with the odds that a variable is missing multiplied at one of its levels.

    Other things being equal, the level's odds among the units that lack the variable are then
    `odds_ratio` times its odds among those that have it. At 1 this is MAR.
    """

    variable: str
    level: str
    odds_ratio: float = 1.0
    name = "tilt"

    def __post_init__(self) -> None:
        positive(self.odds_ratio, "The odds ratio of a tilt")

    def __str__(self) -> str:
        return (
            f"MAR, tilted (the odds that {self.variable} is missing are {self.odds_ratio:.3g} "
            f"times as large when it is {self.level})"
        )

    def check(self, table: Table) -> None:
        position(self.variable, table.variables[len(table.by) :], "variable")
        axis = table.axis(self.variable)
        position(self.level, table.levels[axis], f"{self.variable!r} level")
        if not any(axis in pattern.axes for pattern in table.patterns):
            raise InputError(f"{self.variable!r} is never missing, so there is nothing to tilt.")

    def reporting(self, table: Table, prior: Prior) -> Reporting:
        base = base_reporting(table, "report")
        axis = table.axis(self.variable)
        at_level = table.codes[base.cells, axis] == table.levels[axis].index(self.level)
        tilted = _lacks(table, base, self.variable) & at_level
        return base._replace(offset=tilted * np.log(self.odds_ratio))


def _lacks(table: Table, reporting: Reporting, variable: str) -> BoolArray:
    """Whether each entry's report fails to give this variable exactly."""
    axis = table.axis(variable)
    return np.array([axis in pattern.axes for pattern in table.patterns])[reporting.patterns]


# Baker, Rosenberger and DerSimonian: which variable, if any, the missingness of the first and of
# the second variable depends on.
BRD: dict[str, tuple[int | None, int | None]] = {
    "brd1": (None, None),
    "brd2": (None, 0),
    "brd3": (1, None),
    "brd4": (None, 1),
    "brd5": (0, None),
    "brd6": (0, 0),
    "brd7": (1, 1),
    "brd8": (0, 1),
    "brd9": (1, 0),
}
PLAIN = {m.name: m for m in (Informative(), Mar(), Mcar(), CompleteCases(), Hierarchical())}


def resolve_mechanism(mechanism: str | Mechanism, table: Table) -> Mechanism:
    """The mechanism of this name, or this mechanism, checked against the table."""
    if isinstance(mechanism, Mechanism):
        mechanism.check(table)
        return mechanism
    name = str(mechanism).lower().replace("_", "-")
    position(name, [*PLAIN, *BRD], "mechanism")
    if name in PLAIN:
        return PLAIN[name]
    variables = table.variables[len(table.by) :]
    if len(variables) != 2:
        raise InputError(
            f"{name} is a model of two variables, and the table has {listing(variables)}. Choose "
            "two with --variables, or state a selection model with --depends."
        )
    causes = zip(variables, BRD[name], strict=True)
    return Selection({v: variables[c] for v, c in causes if c is not None}, name=name)
