"""A result in words and small tables, apart from the medium that shows it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import singledispatch
from typing import Any


@dataclass(frozen=True)
class Grid:
    """A table of text. The first `n_labels` columns are labels, and the rest are numbers."""

    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    n_labels: int = 1


type Facts = Mapping[str, str]
type Block = Facts | Grid | str


@dataclass(frozen=True)
class Document:
    """All of its text is plain, and may hold a user's labels, so each medium must escape it."""

    title: str
    blocks: Sequence[Block]


@singledispatch
def document(result: object) -> Document:
    """A result as a reader sees it."""
    raise TypeError(f"A {type(result).__name__} is not a result of bayestab.")


@singledispatch
def as_json(result: object) -> dict[str, Any]:
    """A result as a program reads it: plain values that strict JSON can hold."""
    raise TypeError(f"A {type(result).__name__} is not a result of bayestab.")
