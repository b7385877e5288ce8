"""Results go to standard output, and progress to standard error."""

import logging
import os
import shlex
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

import typer

import bayestab as bt
from bayestab.reporting.files import check_web_page, check_writable
from bayestab.tables.errors import InputError, printable


@contextmanager
def progress(first_step: str = "Reading") -> Iterator[None]:
    """Show the library's latest step beside a spinner, if a person is watching."""
    if not sys.stderr.isatty():
        yield
        return
    from rich.console import Console
    from rich.text import Text

    log = logging.getLogger("bayestab")
    with Console(stderr=True).status(first_step) as status:

        class Spinner(logging.Handler):
            def emit(self, record: logging.LogRecord) -> None:
                status.update(Text(printable(record.getMessage())))

        log.setLevel(logging.INFO)
        log.addHandler(spinner := Spinner())
        try:
            yield
        finally:
            log.removeHandler(spinner)


@dataclass(frozen=True)
class Output:
    context: typer.Context
    json: Annotated[bool, typer.Option("--json", help="Print the result as JSON.")] = False
    report: Annotated[
        Path | None, typer.Option(help="Also write a report, as one web page.", metavar="OUT.html")
    ] = None
    save: Annotated[
        Path | None, typer.Option(help="Also save the result, as netCDF.", metavar="OUT.nc")
    ] = None

    def deliver(self, analyse: Callable[[], Any]) -> None:
        """Run an analysis, print its result once it is whole, and only then write the files."""
        self._check_paths()
        with progress():
            result = analyse()
        typer.echo(bt.to_json(result) if self.json else bt.to_text(result))
        writers: list[tuple[Path | None, Callable[[Path], object]]] = [
            (self.save, lambda path: bt.save(result, path)),
            (self.report, lambda path: bt.report(result, path, command=self._command(result))),
        ]
        failures = []
        for path, write in writers:
            if path:
                try:
                    with progress("Writing"):
                        write(path)
                    typer.echo(f"Wrote {printable(str(path))}", err=True)
                except InputError as error:  # the other file may still be written
                    failures.append(str(error))
        if failures:
            raise InputError(" ".join(failures))

    def _check_paths(self) -> None:
        """Refuse now what would fail after a long run, or would destroy an input."""
        given = [v for name, v in self.context.params.items() if name not in ("report", "save")]
        inputs = [text for text in given if isinstance(text, str) and os.path.isfile(text)]  # noqa: PTH113 - never raises
        for path in filter(None, (self.report, self.save)):
            check_writable(path)
            if path.exists() and any(map(path.samefile, inputs)):
                raise InputError(
                    f"{str(path)!r} is an input, and would be lost. Choose another name."
                )
        if self.report and self.save and self.report.resolve() == self.save.resolve():
            raise InputError("--report and --save name the same file. Give each its own.")
        if self.report:
            check_web_page(self.report)

    def _command(self, result: Any) -> str:
        """The command as it was typed, with the seed that it drew if none was given."""
        from bayestab.reporting.html.repeating import seed_of

        words = sys.argv[1:]
        if self.context.params.get("seed", 0) is None:
            words.insert(
                words.index("--") if "--" in words else len(words), f"--seed={seed_of(result)}"
            )
        return shlex.join(["bayestab", *words])
