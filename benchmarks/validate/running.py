"""Seeded trials on several processes, with their refusals counted."""

import time
import zlib
from collections.abc import Callable
from concurrent.futures import Executor
from contextlib import nullcontext
from dataclasses import dataclass, field
from functools import partial

import numpy as np
from numpy.random import Generator

from bayestab.inference.result import UnreliableResult
from benchmarks.validate.faults import FAULTS

LEVEL = 0.01
"""The most that a part may fail by chance, over all its statistical tests together."""
MOST_REFUSED = 0.1


@dataclass(frozen=True)
class Trials[T]:
    answers: list[T]
    refused: int
    seconds: float
    """Processor time."""

    @property
    def mostly_answered(self) -> bool:
        return self.refused <= MOST_REFUSED * (len(self.answers) + self.refused)


@dataclass
class Runner:
    """Runs trials, and keeps the names of the checks that failed."""

    pool: Executor | None = None
    scale: float = 1.0
    """Multiplies every number of trials."""
    seed: int = 0
    fault: str | None = None
    """The name of a fault to plant in bayestab during each trial."""
    failures: list[str] = field(default_factory=list)

    def repeat[T](self, trial: Callable[[Generator], T], name: str, count: int) -> Trials[T]:
        """Each trial's random stream depends on the seed, the name and its number alone."""
        seeds = [(self.seed, zlib.crc32(name.encode()), i) for i in range(self.scaled(count))]
        work = partial(_attempt, trial, self.fault)
        chunk = 1 + len(seeds) // 40
        done = list(self.pool.map(work, seeds, chunksize=chunk) if self.pool else map(work, seeds))
        answers = [answer for answer, _ in done if answer is not None]
        return Trials(answers, len(done) - len(answers), sum(seconds for _, seconds in done))

    def scaled(self, count: int) -> int:
        return max(round(count * self.scale), 2)

    def verdict(self, name: str, passed: bool) -> str:
        if not passed:
            self.failures.append(name)
        return "pass" if passed else "**FAIL**"


def _attempt[T](
    trial: Callable[[Generator], T], fault: str | None, seed: tuple[int, ...]
) -> tuple[T | None, float]:
    start = time.process_time()
    try:
        with FAULTS[fault]() if fault else nullcontext():
            answer = trial(np.random.default_rng(seed))
    except UnreliableResult:
        answer = None
    return answer, time.process_time() - start
