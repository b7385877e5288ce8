"""What the user says about a source, checked and put in one form."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from bayestab.tables.errors import InputError, listing, position
from bayestab.tables.reading.spelling import key, name_key, text_of

type Names = tuple[str, ...]

_CHOICES = {
    "layout": ("units", "crosstab"),
    "blank_rows": ("units", "skip"),
    "thousands": (",", "."),
}


@dataclass(frozen=True)
class Options:
    """The options of `read_table`, which describes them."""

    variables: Names = ()
    levels: Names | Mapping[str, Names] = ()
    by: Names | None = None
    count: str | None = None
    missing: Names = ()
    id: Names = ()
    occasion: str | None = None
    value: str | None = None
    structural_zeros: Any = None
    layout: str | None = None
    blank_rows: str | None = None
    sheet: str | None = None
    header_line: int | None = None
    delimiter: str | None = None
    encoding: str | None = None
    thousands: str | None = None

    @classmethod
    def of(cls, **given: Any) -> "Options":
        """Options from keywords, of which any may be None."""
        given = {name: value for name, value in given.items() if value is not None}
        for name in given.keys() & {"variables", "by", "id"}:
            given[name] = _distinct(given[name], name)
        for name in given.keys() & {"count", "occasion", "value", "sheet"}:
            given[name] = text_of(given[name])
        for name in given.keys() & _CHOICES.keys():
            position(given[name], _CHOICES[name], f"--{name.replace('_', '-')}")
        if isinstance(levels := given.get("levels", ()), Mapping):
            given["levels"] = {text_of(v): _distinct(x, "levels") for v, x in levels.items()}
        else:
            given["levels"] = _distinct(levels, "levels")
        given["missing"] = _texts(given.get("missing", ()))
        return cls(**given)

    def __post_init__(self) -> None:
        if (self.occasion or self.value) and not (self.id and self.occasion and self.value):
            raise InputError("The long form needs all three of --id, --occasion and --value.")
        if self.occasion and (self.count or self.layout == "crosstab"):
            raise InputError("The long form has a row per measurement, and takes no counts.")
        if self.count and self.layout:
            raise InputError(f"--count does not go with --layout {self.layout}. Give one of them.")
        if self.header_line is not None and self.header_line < 1:
            raise InputError(f"--header-line counts from 1, so it cannot be {self.header_line}.")

    @property
    def strata(self) -> Names:
        return self.by or ()

    @cached_property
    def missing_keys(self) -> frozenset[str]:
        return frozenset(map(key, self.missing))

    def levels_of(self, variable: str) -> Names:
        """The levels that the user listed for a variable, if any."""
        if not isinstance(self.levels, Mapping):
            return () if _among(variable, self.strata) else self.levels
        alike = (x for name, x in self.levels.items() if _among(variable, [name]))
        return self.levels.get(variable) or next(alike, ())

    def lists(self, variable: str, text: str) -> bool:
        """Whether the user listed this text as a level of the variable."""
        return key(text) in map(key, self.levels_of(variable))

    def names(self, column: str) -> bool:
        """Whether the user named this column as a variable or a stratum."""
        return _among(column, (*self.variables, *self.strata))

    def is_category(self, column: str) -> bool:
        """Whether this column is to be read as levels."""
        if self.occasion and self.value:
            return _among(column, (self.occasion, self.value, *self.strata))
        if self.variables:
            return self.names(column)
        return bool(column) and not _among(column, (self.count or "count", *self.id))

    def needs(self, column: str) -> bool:
        """Whether the table depends on this column."""
        others = self.id if self.occasion else [self.count or "count"]
        return self.is_category(column) or _among(column, others)


def _among(name: str, names: Iterable[str]) -> bool:
    return name_key(name) in map(name_key, names)


def _texts(values: object) -> Names:
    if isinstance(values, Iterable) and not isinstance(values, str | bytes):
        return tuple(map(text_of, values))
    return (text_of(values),)


def _distinct(values: object, option: str) -> Names:
    if isinstance(values, set | frozenset):
        raise InputError(f"The order of {option} matters, so give a list and not a set.")
    texts = _texts(values)
    if "" in texts:
        raise InputError(f"--{option} has an empty name among {listing(texts)}. Remove it.")
    if repeated := [text for text, n in Counter(texts).items() if n > 1]:
        raise InputError(f"--{option} has {repeated[0]!r} twice. Give it once.")
    return texts
