"""The machine misbehaves: interrupts, broken caches and missing compilers."""

import json
import os
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

pytestmark = [pytest.mark.slow, pytest.mark.skipif(os.name != "posix", reason="uses signals")]

TEST = ["test", "pm_approval", "--variance", "1", "--method", "importance", "--seed", "1", "--json"]
REFERENCE = -4.521  # by importance and bridge sampling, apart from bayestab


def log_bf01(**environment):
    done = subprocess.run(
        [sys.executable, "-m", "bayestab", *TEST],
        env=os.environ | environment,
        capture_output=True,
        text=True,
    )
    assert (done.returncode, done.stderr) == (0, "")
    return json.loads(done.stdout)["log_bf01"]


def test_a_cache_that_is_shared_and_then_damaged_gives_the_same_answer(tmp_path):
    def run(_=None):
        return log_bf01(NUMBA_CACHE_DIR=str(tmp_path))

    with ThreadPoolExecutor(2) as pool:
        first, second = pool.map(run, range(2))
    assert first == second == pytest.approx(REFERENCE, abs=0.05)
    for pattern, keep in (("*.nbc", 0.5), ("*.nbi", 0.0)):
        entries = list(tmp_path.rglob(pattern))
        assert entries
        for entry in entries:
            content = entry.read_bytes()
            entry.write_bytes(content[: int(keep * len(content))])
        assert run() == first


def test_no_cache_folder_and_no_compiler_are_needed(tmp_path):
    blocked = tmp_path / "a file"
    blocked.touch()
    found = log_bf01(
        NUMBA_CACHE_DIR=str(blocked / "cache"),
        NUMBA_CACHE_LOCATOR_CLASSES="UserProvidedCacheLocator",
        PATH=str(tmp_path),
    )
    assert found == pytest.approx(REFERENCE, abs=0.05)


def test_a_cache_never_serves_a_kernel_whose_source_has_changed(tmp_path):
    script = tmp_path / "answer.py"
    for answer in (1, 2):
        script.write_text(
            "from bayestab.models.densities.compiling import kernel\n"
            f"ANSWER = {answer}\n"
            "@kernel\n"
            "def answer():\n"
            "    return ANSWER\n"
            "print(answer())\n"
        )
        os.utime(script, (0, 0))  # the same size and date, as a package manager may leave them
        assert subprocess.check_output([sys.executable, script], text=True) == f"{answer}\n"


INTERRUPTED = """
import logging, os, signal, sys, threading
from bayestab.cli import main

class Interrupt(logging.Handler):
    def emit(self, record):
        if record.getMessage().startswith("Sampling"):
            threading.Timer(1, os.kill, (os.getpid(), signal.SIGINT)).start()

signal.signal(signal.SIGINT, signal.default_int_handler)
logging.getLogger("bayestab").setLevel(logging.INFO)
logging.getLogger("bayestab").addHandler(Interrupt())
main()
"""


@pytest.mark.parametrize("method", ["nuts", "gibbs"])
def test_ctrl_c_ends_a_long_run_with_no_result_and_no_traceback(method):
    command = ["estimate", "older", "--mechanism", "mar", "--method", method, "--draws", "300000"]
    done = subprocess.run(
        [sys.executable, "-c", INTERRUPTED, *command], capture_output=True, text=True, timeout=300
    )
    assert done.returncode == 128 + signal.SIGINT
    assert done.stdout == ""
    assert "Traceback" not in done.stderr
