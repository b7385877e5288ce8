"""The time and memory of a whole process."""

import json
import os
import subprocess
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

BAYESTAB = str(Path(sys.executable).with_name("bayestab"))
LIMIT = 300

# A child's peak memory starts from its parent's, so a small parent stands in between.
WATCH = """
import json, resource, subprocess, sys, time
start = time.perf_counter()
child = subprocess.Popen(sys.argv[2:], stdout=subprocess.PIPE, text=True)
try:
    printed = child.communicate(timeout=float(sys.argv[1]))[0]
except subprocess.TimeoutExpired:
    child.kill()
    sys.exit(f"stopped after {sys.argv[1]} s")
seconds = time.perf_counter() - start
peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss
print(json.dumps([seconds, peak * (1 if sys.platform == "darwin" else 1024) / 1e6, printed]))
sys.exit(child.returncode)
"""


class Failed(Exception):
    """A process gave no result. The message is its last line of errors."""


@dataclass(frozen=True)
class Usage:
    seconds: float
    megabytes: float
    """Peak resident memory."""
    output: str


def empty_caches(folder: str | Path) -> dict[str, str]:
    """The environment in which numba and PyTensor keep what they compile in this folder."""
    return {"NUMBA_CACHE_DIR": f"{folder}/numba", "PYTENSOR_FLAGS": f"base_compiledir={folder}"}


def measure(command: Sequence[str], environment: Mapping[str, str] | None = None) -> Usage:
    """Run a command in an empty folder."""
    with TemporaryDirectory() as folder:
        done = subprocess.run(
            [sys.executable, "-S", "-c", WATCH, str(LIMIT), *command],
            env=os.environ | dict(environment or {}),
            cwd=folder,
            capture_output=True,
            text=True,
        )
    if done.returncode:
        raise Failed((done.stderr.strip().splitlines() or ["no message"])[-1])
    return Usage(*json.loads(done.stdout))
