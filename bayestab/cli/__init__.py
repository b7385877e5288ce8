"""The command line. Its modules import an analysis only when a command runs it."""

import io
import os
import sys
import warnings
from typing import NoReturn

from bayestab.inference.result import UnreliableResult
from bayestab.tables.errors import InputError, printable


def _stop(message: object, status: int) -> NoReturn:
    print(f"bayestab: {printable(str(message))}", file=sys.stderr)
    sys.exit(status)


def main() -> None:
    """Bad input exits with 2, and a result that cannot be trusted with 3."""
    # The matrices are small, and the samplers spread their own chains over the cores.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    warnings.formatwarning = lambda message, *_, **__: f"warning: {printable(str(message))}\n"
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")  # labels may be in any script
    from bayestab.cli.commands import app

    try:
        app(prog_name="bayestab")
    except InputError as error:
        _stop(error, 2)
    except UnreliableResult as error:
        _stop(error, 3)
