"""Functions of theta, named by the table's labels."""

import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import product
from typing import Any, ClassVar

import numpy as np

from bayestab.tables.arrays import BoolArray, FloatArray
from bayestab.tables.errors import InputError, listing, position
from bayestab.tables.table import Table

type Event = Mapping[str, Any]
"""For each of some variables, a level or a list of levels."""


class Estimand(ABC):
    """A number that theta determines."""

    null: ClassVar[float | None] = 0.0
    """The value that means no effect."""

    @abstractmethod
    def draws(self, table: Table, theta: FloatArray) -> FloatArray:
        """Its value for theta of shape (chain, draw, cell)."""

    def in_each_stratum(self, table: Table) -> list["Estimand"]:
        """Itself, or a copy for each stratum if it leaves the strata open."""
        return [self]


def _levels(value: Any) -> list[str]:
    return [
        str(x) for x in (value if isinstance(value, list | tuple | set | frozenset) else [value])
    ]


def _holds(table: Table, event: Event) -> BoolArray:
    holds = np.ones(len(table.codes), dtype=bool)
    for name, value in event.items():
        axis = table.axis(name)
        chosen = [position(x, table.levels[axis], f"{name!r} level") for x in _levels(value)]
        holds &= np.isin(table.codes[:, axis], chosen)
    return holds


def _strata_left_open(table: Table, *conditions: Event) -> Iterator[dict[str, str]]:
    names = [name for name in table.by if any(name not in given for given in conditions)]
    for levels in product(*[table.levels[table.axis(name)] for name in names]):
        yield dict(zip(names, levels, strict=True))


@dataclass(frozen=True)
class Probability(Estimand):
    """The probability of an event, such as `{"vote": "yes"}`, perhaps given another.

    Subtract two for their `Difference`, and divide them for their `RiskRatio`.
    """

    event: Event
    given: Event = field(default_factory=dict)
    null = None

    def __str__(self) -> str:
        sides = [
            ", ".join(f"{name}={' or '.join(_levels(value))}" for name, value in event.items())
            for event in (self.event, self.given)
        ]
        return f"P({' | '.join(filter(None, sides))})"

    def __sub__(self, other: "Probability") -> "Difference":
        return Difference(self, other)

    def __truediv__(self, other: "Probability") -> "RiskRatio":
        return RiskRatio(self, other)

    def cells(self, table: Table) -> tuple[BoolArray, BoolArray]:
        """The cells in which the event and the condition hold, and those of the condition."""
        for name in table.by:
            if name in self.event or len(_levels(self.given.get(name))) != 1:
                raise InputError(
                    f"{name!r} defines the strata, so {self} can only be given one of its levels."
                )
        condition = _holds(table, self.given)
        if not condition.any():
            raise InputError(f"The condition of {self} cannot occur.")
        return _holds(table, self.event) & condition, condition

    def parts(self, table: Table, theta: FloatArray) -> tuple[FloatArray, FloatArray]:
        """The mass of the event and of its complement, within the condition."""
        event, condition = self.cells(table)
        return theta @ event, theta @ (condition & ~event)

    def draws(self, table: Table, theta: FloatArray) -> FloatArray:
        inside, outside = self.parts(table, theta)
        return inside / (inside + outside)

    def within(self, stratum: Event) -> "Probability":
        return Probability(self.event, {**stratum, **self.given})

    def in_each_stratum(self, table: Table) -> list[Estimand]:
        return [self.within(stratum) for stratum in _strata_left_open(table, self.given)]


@dataclass(frozen=True)
class _Contrast(Estimand):
    first: Probability
    second: Probability

    def in_each_stratum(self, table: Table) -> list[Estimand]:
        return [
            type(self)(self.first.within(stratum), self.second.within(stratum))
            for stratum in _strata_left_open(table, self.first.given, self.second.given)
        ]


class Difference(_Contrast):
    """One probability less another."""

    def __str__(self) -> str:
        return f"{self.first} - {self.second}"

    def draws(self, table: Table, theta: FloatArray) -> FloatArray:
        return self.first.draws(table, theta) - self.second.draws(table, theta)


class RiskRatio(_Contrast):
    """One probability over another."""

    null = 1.0

    def __str__(self) -> str:
        return f"{self.first} / {self.second}"

    def draws(self, table: Table, theta: FloatArray) -> FloatArray:
        return self.first.draws(table, theta) / self.second.draws(table, theta)


class OddsRatio(_Contrast):
    """The odds of one probability over those of another."""

    null = 1.0

    def __str__(self) -> str:
        return f"odds{str(self.first)[1:]} / odds{str(self.second)[1:]}"

    def draws(self, table: Table, theta: FloatArray) -> FloatArray:
        (a, b), (c, d) = self.first.parts(table, theta), self.second.parts(table, theta)
        return a / b * (d / c)


@dataclass(frozen=True)
class Function(Estimand):
    """Any function from theta, as a labelled xarray array, to one number for each draw."""

    function: Callable[[Any], Any] | None
    """None in a result that was loaded from a file, since code is never saved."""
    name: str

    def __str__(self) -> str:
        return self.name

    def draws(self, table: Table, theta: FloatArray) -> FloatArray:
        from bayestab.inference.labelling import dataset, table_axes

        if self.function is None:
            raise InputError(f"The function {self.name!r} was not saved. Give it again.")
        labelled = dataset([("theta", table.spread(theta), table_axes(table))], table)["theta"]
        values = self.function(labelled)
        if set(getattr(values, "dims", ())) != {"chain", "draw"}:
            raise InputError(
                f"The function {self.name!r} must keep the dimensions chain and draw, and no "
                f"others, but it has {listing(getattr(values, 'dims', ())) or 'none'}. Select "
                "levels with .sel, and sum over variables by name."
            )
        return np.asarray(values.transpose("chain", "draw"), dtype=float)


type EstimandLike = Estimand | str | Callable[[Any], Any]

_TERM = r"(P|odds)\s*\((.*?)\)"
_FORMS: dict[tuple[str, ...], type[_Contrast]] = {
    ("p", "-", "p"): Difference,
    ("p", "/", "p"): RiskRatio,
    ("odds", "/", "odds"): OddsRatio,
}


def resolve_estimand(estimand: EstimandLike, table: Table) -> Estimand:
    """An estimand from a function, or from text such as "P(b=yes | a=yes) - P(b=yes | a=no)"."""
    if isinstance(estimand, Estimand):
        return estimand
    if callable(estimand):
        name = getattr(estimand, "__name__", "")
        return Function(estimand, name if name.isidentifier() else "function")
    text = str(estimand).strip()
    signs = len(re.findall(r"\)\s*[-+*/]\s*(?:P|odds)\s*\(", text, re.IGNORECASE))
    if signs == 1 and (pair := re.fullmatch(rf"{_TERM}\s*([-/])\s*{_TERM}", text, re.IGNORECASE)):
        kind, first, sign, other, second = pair.groups()
        if contrast := _FORMS.get((kind.lower(), sign, other.lower())):
            return contrast(_probability(first, table), _probability(second, table))
    elif not signs and (single := re.fullmatch(r"P\s*\((.*)\)", text, re.IGNORECASE)):
        return _probability(single[1], table)
    raise InputError(
        f"Cannot read the estimand {text!r}. Write P(a=x, b=y or z | c=w), or P(...) - P(...), "
        "P(...) / P(...) or odds(...) / odds(...)."
    )


def _probability(text: str, table: Table) -> Probability:
    event, _, given = text.partition("|")
    return Probability(_event(event, table), _event(given, table) if given else {})


def _event(text: str, table: Table) -> Event:
    """Only a comma that comes before "variable=" ends a clause, so levels may hold commas."""
    event: dict[str, Sequence[str]] = {}
    levels, clauses = {level for each in table.levels for level in each}, list[str]()
    for piece in re.split(r",(?=[^,=]+=)", text):
        if clauses and f"{clauses[-1]},{piece}".partition("=")[2].strip() in levels:
            piece = f"{clauses.pop()},{piece}"
        clauses.append(piece)
    for clause in clauses:
        name, sign, value = (part.strip() for part in clause.partition("="))
        if not sign or name in event:
            raise InputError(
                f"Cannot read {clause.strip()!r} in the estimand. Name each variable once, as "
                "variable=level, with 'or' between levels and '|' before the condition."
            )
        known = table.levels[table.axis(name)]
        event[name] = [value] if value in known else re.split(r"\s+or\s+", value)
    return event
