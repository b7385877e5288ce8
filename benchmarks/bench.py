"""Running Python statements and commands in new processes, cold or warm."""

import shlex
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from tempfile import mkdtemp

from benchmarks.features import Data
from benchmarks.processes import BAYESTAB, Usage, empty_caches, measure

SCRIPT = """
import time
import bayestab as bt
path, seed = {path!r}, {seed}
{setup}
start = time.perf_counter()
{statement}
print(time.perf_counter() - start)
{after}
"""


@dataclass(frozen=True)
class Bench:
    """A run's files and its seed."""

    folder: Path
    seed: int
    repeats: int = 3

    def file(self, data: Data | str) -> str:
        """The file of a random table, or the name of a built-in one."""
        return data if isinstance(data, str) else str(data.file(self.folder, self.seed))

    def new_cache(self) -> dict[str, str]:
        """An environment in which the first process is cold, and those after it are warm."""
        return empty_caches(mkdtemp(dir=self.folder))

    def command(self, arguments: str, data: Data | str, cache: dict[str, str]) -> Usage:
        options = [self.file(data), "--seed", str(self.seed)]
        return measure([BAYESTAB, *shlex.split(arguments), *options], cache)

    def python(
        self, setup: str, statement: str, data: Data | str, cache: dict[str, str], after: str = ""
    ) -> Usage:
        """Its output is the statement's seconds, and then whatever `after` prints."""
        parts = {"setup": setup, "statement": statement, "after": after}
        script = SCRIPT.format(path=self.file(data), seed=self.seed, **parts)
        return measure([sys.executable, "-c", script], cache)


def warm(run: Callable[[], Usage], cache: dict[str, str]) -> Usage:
    """A run that compiled nothing: the second, if the first added to the cache."""
    folder = Path(cache["NUMBA_CACHE_DIR"])
    before, usage = set(folder.rglob("*.nbc")), run()
    return usage if set(folder.rglob("*.nbc")) == before else run()


def printed(usage: Usage) -> list[float]:
    return [float(line) for line in usage.output.split()]


def again(statement: str, times: int = 1) -> str:
    """Code that repeats a statement, and prints the seconds of each call."""
    timed = f"start = time.perf_counter(); {statement}; print(time.perf_counter() - start)"
    return "\n".join([timed] * times)
