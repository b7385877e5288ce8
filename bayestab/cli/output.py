"""Results go to standard output, and progress to standard error."""

import logging
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Annotated

import typer

import bayestab as bt
from bayestab.tables.errors import printable


@contextmanager
def progress() -> Iterator[None]:
    """Show the library's latest step beside a spinner, if a person is watching."""
    if not sys.stderr.isatty():
        yield
        return
    from rich.console import Console
    from rich.text import Text

    log = logging.getLogger("bayestab")
    with Console(stderr=True).status("Reading") as status:

        class Spinner(logging.Handler):
            def emit(self, record: logging.LogRecord) -> None:
                status.update(Text(printable(record.getMessage())))

        log.setLevel(logging.INFO)
        log.addHandler(Spinner())
        yield


@dataclass(frozen=True)
class Output:
    json: Annotated[bool, typer.Option("--json", help="Print the result as JSON.")] = False

    def deliver(self, analyse: Callable[[], object]) -> None:
        """Run an analysis, and print its result only once it is whole."""
        with progress():
            result = analyse()
        typer.echo(bt.to_json(result) if self.json else bt.to_text(result))
