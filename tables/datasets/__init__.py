"""Published tables that ship with the package."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from bayestab.tables.datasets.catalogue import CATALOGUE, Entry
from bayestab.tables.errors import position
from bayestab.tables.reading import read_table
from bayestab.tables.table import Table

__all__ = ["citation", "description", "load", "names", "path"]


def names() -> list[str]:
    """The names of the built-in data sets."""
    return list(CATALOGUE)


def description(name: str) -> str:
    """What a data set holds, in one line."""
    return _entry(name).description


def citation(name: str) -> str:
    """Where a data set's counts were published."""
    return _entry(name).citation


def path(name: str) -> Path:
    """A data set's CSV file."""
    _entry(name)
    return Path(__file__).with_name(f"{name}.csv")


def load(name: str, **options: Any) -> Table:
    """A data set as a table. The options are those of `read_table`."""
    table = read_table(path(name), structural_zeros=_entry(name).structural_zeros)
    table = replace(table, source=name, unordered=frozenset())
    return read_table(table, **options)


def _entry(name: str) -> Entry:
    position(name, names(), "built-in data set")
    return CATALOGUE[name]
