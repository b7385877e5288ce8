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


def python(*words, room=None, **environment):
    """Run Python. With `room`, no file can grow past so many bytes, as on a full disk."""
    import resource

    def fill_disk():
        resource.setrlimit(resource.RLIMIT_FSIZE, (room, room))

    return subprocess.run(
        [sys.executable, *["-B"] * (room is not None), *words],
        env=os.environ | environment,
        preexec_fn=None if room is None else fill_disk,
        capture_output=True,
        text=True,
        timeout=300,
    )


def log_bf01(**conditions):
    done = python("-m", "bayestab", *TEST, **conditions)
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


def printed_by_kernel(folder, answer, room=None):
    script = folder / "answer.py"
    script.write_text(
        "from bayestab.models.densities.kernels.compiling import kernel\n"
        f"ANSWER = {answer}\n"
        "@kernel\n"
        "def answer():\n"
        "    return ANSWER\n"
        "print(answer())\n"
    )
    os.utime(script, (0, 0))  # the same size and date, as a package manager may leave them
    done = python(script, room=room, NUMBA_CACHE_DIR=str(folder / "cache"))
    assert (done.returncode, done.stderr) == (0, "")
    return int(done.stdout)


def test_a_cache_never_serves_a_kernel_whose_source_has_changed(tmp_path):
    assert [printed_by_kernel(tmp_path, answer) for answer in (1, 2)] == [1, 2]


def test_old_code_is_not_served_after_a_full_disk_kept_the_new_from_being_cached(tmp_path):
    """numba writes its index first. Here that fits, and the code that it points to does not."""
    assert printed_by_kernel(tmp_path, 1) == 1
    [index], [code] = (list(tmp_path.rglob(pattern)) for pattern in ("*.nbi", "*.nbc"))
    room = (index.stat().st_size + code.stat().st_size) // 2
    assert printed_by_kernel(tmp_path, 2, room) == 2
    assert printed_by_kernel(tmp_path, 2) == 2


def test_code_for_other_types_is_not_served_after_two_processes_took_one_file(tmp_path):
    script = tmp_path / "doubled.py"
    script.write_text(
        "from bayestab.models.densities.kernels.compiling import kernel\n"
        "@kernel\n"
        "def doubled(x):\n"
        "    return x + x\n"
        "print(doubled(0.75), doubled(3))\n"
    )
    assert python(script, NUMBA_CACHE_DIR=str(tmp_path)).stdout == "1.5 6\n"
    for_floats, for_integers = sorted(tmp_path.rglob("*.nbc"))
    for_floats.write_bytes(for_integers.read_bytes())
    assert python(script, NUMBA_CACHE_DIR=str(tmp_path)).stdout == "1.5 6\n"


def test_a_cache_on_a_disk_with_no_room_at_all_is_done_without(tmp_path):
    assert printed_by_kernel(tmp_path, 1, room=0) == 1
    assert not [path for path in (tmp_path / "cache").rglob("*") if path.is_file()]


def test_a_bayes_factor_is_right_with_a_full_disk_under_the_cache(tmp_path):
    found = log_bf01(room=4000, NUMBA_CACHE_DIR=str(tmp_path))
    assert found == pytest.approx(REFERENCE, abs=0.05)
    assert not list(tmp_path.rglob("*.nbc"))


@pytest.mark.parametrize(
    ("command", "name"),
    [
        (["estimate", "asthma", "--save"], "old.nc"),
        (["estimate", "asthma", "--report"], "old.html"),
        (["impute", "asthma", "-m", "500", "-o"], "old.csv"),
    ],
)
def test_a_full_disk_leaves_the_old_file_whole_and_no_part_of_the_new(tmp_path, command, name):
    (path := tmp_path / name).write_text("old")
    done = python("-m", "bayestab", *command, path, room=4000)
    assert done.returncode == 2
    assert f"Cannot write '{path}'" in done.stderr
    assert "Traceback" not in done.stderr
    assert (list(tmp_path.iterdir()), path.read_text()) == ([path], "old")


INTERRUPTED = """
import logging, os, signal, sys, threading
from bayestab.cli import main

class Interrupt(logging.Handler):
    def emit(self, record):
        if record.getMessage().startswith(os.environ["STEP"]):
            logging.getLogger("bayestab").removeHandler(self)
            threading.Timer(0.5, os.kill, (os.getpid(), signal.SIGINT)).start()

signal.signal(signal.SIGINT, signal.default_int_handler)
logging.getLogger("bayestab").setLevel(logging.INFO)
logging.getLogger("bayestab").addHandler(Interrupt())
main()
"""
OLDER = "estimate older --mechanism mar --draws 300000 --method"


@pytest.mark.parametrize(
    ("command", "step"),
    [
        (f"{OLDER} nuts", "Sampling"),
        (f"{OLDER} gibbs", "Sampling"),
        ("test nes_three_waves --variance 1 --mcse 0.001", "Estimating the Bayes factor"),
        ("sensitivity nes_three_waves --mcse 0.001", ""),
    ],
)
def test_ctrl_c_ends_a_long_run_with_no_result_no_file_and_no_traceback(tmp_path, command, step):
    """A worker that lived on would hold the pipes open, and the run would not return."""
    done = python("-c", INTERRUPTED, *command.split(), "--save", tmp_path / "out.nc", STEP=step)
    assert done.returncode == 128 + signal.SIGINT
    assert (done.stdout, list(tmp_path.iterdir())) == ("", [])
    assert "Traceback" not in done.stderr


def test_ctrl_c_in_a_notebook_stops_the_sampler_and_the_next_fit_is_sound():
    script = INTERRUPTED.replace(
        "main()",
        """
import bayestab as bt
model = bt.CensoredModel(bt.datasets.load("older"), "mar")
try:
    bt.fit(model, method="nuts", draws=300000)
except KeyboardInterrupt:
    beta = bt.CensoredModel(bt.read_table([3, 1]), prior_count=1)
    print(bt.estimate(beta, method="nuts", seed=1).mean[0])
""",
    )
    done = python("-c", script, STEP="Sampling")
    assert (done.returncode, done.stderr) == (0, "")
    assert float(done.stdout) == pytest.approx(4 / 6, abs=4 * 0.18 / 400**0.5)
