"""The command line, run in this process."""

import io
import json
import sys
import warnings
from contextlib import redirect_stderr, redirect_stdout
from typing import NamedTuple
from unittest.mock import patch

import pytest

from bayestab.cli import main


class Outcome(NamedTuple):
    status: int
    out: str
    err: str


def run(*arguments):
    with (
        patch.object(sys, "argv", ["bayestab", *map(str, arguments)]),
        patch.object(warnings, "formatwarning", warnings.formatwarning),
        redirect_stdout(io.StringIO()) as out,
        redirect_stderr(io.StringIO()) as err,
        pytest.raises(SystemExit) as stop,
    ):
        main()
    return Outcome(stop.value.code, out.getvalue(), err.getvalue())


def run_json(*arguments):
    status, out, err = run(*arguments, "--json")
    assert (status, err) == (0, "")
    return json.loads(out, parse_constant=lambda name: pytest.fail(f"{name} is not JSON"))


def refusal(*arguments, status=2):
    """The one line with which a command stops."""
    found = run(*arguments)
    assert (found.status, found.out, found.err.count("\n")) == (status, "", 1), found
    return found.err
