"""Help, the list of data sets, and what each route imports."""

import subprocess
import sys

import pytest

import bayestab as bt
from tests.cli.running import run

HEAVY = {"arviz", "matplotlib", "numba", "nutpie", "pandas", "pymc", "pytensor", "xarray"}
LIST_IMPORTS = """
import atexit, sys
atexit.register(lambda: print(*sys.modules, file=sys.stderr))
from bayestab.cli import main
main()
"""


@pytest.mark.parametrize("command", ["reproduce", "estimate", "test", "datasets"])
def test_each_command_is_listed_and_has_help(command):
    assert command in run("--help").out
    status, out, _ = run(command, "--help")
    assert (status, f"bayestab {command}" in out) == (0, True)


def test_every_data_set_is_listed_with_its_source():
    status, out, _ = run("datasets")
    assert status == 0
    assert out.splitlines()[::3] == bt.datasets.names()
    assert "Bishop and Fienberg (1969)" in out


@pytest.mark.parametrize(
    ("command", "unwanted"),
    [
        ("--help", HEAVY),
        ("estimate asthma", HEAVY),
        ("test pm_approval --method importance --seed 1", {"pymc", "pytensor", "nutpie"}),
    ],
)
def test_quick_routes_leave_slow_imports_out(command, unwanted):
    arguments = [sys.executable, "-c", LIST_IMPORTS, *command.split()]
    done = subprocess.run(arguments, capture_output=True, text=True, check=True)
    imported = set(done.stderr.split())
    assert "bayestab.cli" in imported
    assert not imported & unwanted
