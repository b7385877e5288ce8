"""Lists, assignments and small JSON files, as they are typed on a command line."""

import csv
import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from bayestab.tables.errors import InputError


def items(text: str) -> list[str]:
    """Split at commas. Double quotes keep a comma inside an item."""
    return [item.strip() for item in next(csv.reader([text], skipinitialspace=True), [])]


def items_of(texts: Sequence[str] | None) -> list[str]:
    """The items of an option that may be repeated."""
    return [item for text in texts or () for item in items(text)]


def number(text: str, option: str) -> float:
    try:
        return float(text)
    except ValueError:
        raise InputError(f"{option} needs a number, not {text!r}.") from None


def assignment(text: str, option: str, form: str) -> tuple[str, str]:
    name, sign, value = text.partition("=")
    if not sign or not name.strip() or not value.strip():
        raise InputError(f"{option} takes {form}, not {text!r}.")
    return name.strip(), value.strip()


def json_value(text: str, option: str) -> Any:
    """JSON that is typed in place, or held in a file of this name."""
    try:
        return json.loads(text if text.lstrip()[:1] in "[{" else Path(text).read_bytes())
    except OSError as error:
        raise InputError(f"{option}: cannot read {text!r}: {error.strerror}.") from None
    except ValueError as error:
        raise InputError(f"{option} is not valid JSON: {error}.") from None
