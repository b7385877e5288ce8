"""Writing files so that nothing is lost, and so that text stays text in a spreadsheet."""

import re
import secrets
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from bayestab.tables.errors import InputError

if TYPE_CHECKING:
    import pandas as pd

# A lone sign and a signed number are values. Anything else that starts so would run as a formula.
FORMULA = re.compile(r"\s*(?![-+]+$|[-+][\d.,]+(?:[eE][-+]?\d+)?%?\s*$)[-+=@].", re.DOTALL)


@contextmanager
def replacing(path: str | Path) -> Iterator[Path]:
    """A scratch file that takes the place of `path` only once it has been written whole."""
    target = Path(path).resolve()
    scratch = target.with_name(f".{target.name}.{secrets.token_hex(4)}.part")
    try:
        if target.exists() and not target.is_file():
            raise InputError(f"Cannot write {str(path)!r}: it is not a regular file.")
        scratch.touch()
        if target.exists():
            scratch.chmod(target.stat().st_mode)
        yield scratch
        scratch.replace(target)
    except OSError as error:
        raise InputError(f"Cannot write {str(path)!r}: {error.strerror or error}.") from None
    finally:
        if scratch.exists():
            scratch.unlink()


def check_writable(path: Path) -> None:
    """Raise what `replacing` would, and leave the file as it is."""
    with suppress(_Trial), replacing(path):
        raise _Trial


class _Trial(Exception):
    """Ends a trial write before it replaces anything."""


def check_web_page(path: Path) -> None:
    if path.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"A report is a web page, so {path.name!r} should end in .html.")


def _as_text(value: Any) -> Any:
    return f"'{value}" if isinstance(value, str) and FORMULA.match(value) else value


def for_spreadsheets(frame: "pd.DataFrame") -> "pd.DataFrame":
    """The frame with an apostrophe before any text that a spreadsheet would run as a formula."""
    safe = frame.rename(columns=_as_text)
    for i, dtype in enumerate(frame.dtypes):
        column = frame.iloc[:, i]
        if dtype.kind not in "OU":  # Arrow's text is of the second kind
            continue
        cells = column.array if dtype.name == "object" else column.unique()  # lists have no hash
        if any(isinstance(cell, str) and FORMULA.match(cell) for cell in cells):
            safe.isetitem(i, column.map(_as_text).array)
    return safe
