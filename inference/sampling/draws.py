"""What a sampler is asked for, and what it returns."""

import os
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, field
from functools import cache
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import NDArray
from threadpoolctl import ThreadpoolController

from bayestab.tables.arrays import FloatArray
from bayestab.tables.errors import InputError

MAX_VALUES = 100_000_000


@dataclass(frozen=True)
class Run:
    """The size of a run, and its source of randomness."""

    rng: np.random.Generator
    draws: int = 1000
    chains: int = 4

    def __post_init__(self) -> None:
        for name, value in (("draws", self.draws), ("chains", self.chains)):
            if not isinstance(value, Integral) or value < 1:
                raise InputError(f"The number of {name} must be a positive whole number.")

    @property
    def total(self) -> int:
        return self.draws * self.chains

    def limit(self, width: int) -> None:
        """Refuse a run that would keep too many numbers, at `width` of them a draw."""
        if self.total * width > MAX_VALUES:
            raise InputError(
                f"{self.total:,} draws of {width:,} values pass the limit of {MAX_VALUES:,} in "
                "all. Ask for fewer with --draws, or name fewer variables with --variables."
            )

    def by_chain[T: np.generic](self, values: NDArray[T]) -> NDArray[T]:
        """Reshape (draw, ...) to (chain, draw, ...)."""
        return values.reshape(self.chains, self.draws, *values.shape[1:])


@dataclass(frozen=True)
class Diagnostics:
    """The worst figures of a Markov chain run, which passed its checks."""

    r_hat: float
    ess: float
    attempts: int = 1


@dataclass(frozen=True, eq=False)
class Draws:
    """Posterior draws as plain arrays, each of shape (chain, draw, ...)."""

    method: str
    theta: FloatArray
    """By cell, with structural zeros left out."""
    extras: dict[str, NDArray[Any]] = field(default_factory=dict)
    stats: dict[str, NDArray[Any]] = field(default_factory=dict)
    diagnostics: Diagnostics | None = None
    """None for independent draws, which need none."""


def fresh_seed(seed: int | None) -> int:
    """The user's seed, or a new one that the result can record."""
    if seed is None:
        return int(np.random.default_rng().integers(2**31))
    if not isinstance(seed, Integral) or not 0 <= seed < 2**63:
        raise InputError(f"A seed must be a whole number from 0 up, not {seed!r}.")
    return int(seed)


@cache
def _thread_pools() -> ThreadpoolController:
    import scipy.linalg  # noqa: F401  (numba's products go through SciPy's own BLAS)

    return ThreadpoolController()


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """Within it, products run on the caller's thread.

    After each product, idle BLAS threads spin for a while on the cores that the samplers need.
    The limit is the whole process's, so only the main thread sets it.
    """
    is_main = threading.current_thread() is threading.main_thread()
    with _thread_pools().limit(limits=1, user_api="blas") if is_main else nullcontext():
        yield


def in_threads[T, R](work: Callable[[T], R], jobs: Sequence[T]) -> list[R]:
    """Run jobs that release the GIL on all cores. An interrupt cancels those still waiting."""
    if len(jobs) == 1:
        return [work(jobs[0])]
    pool = ThreadPoolExecutor(min(len(jobs), os.cpu_count() or 1, 8))
    try:
        return list(pool.map(work, jobs))
    finally:
        pool.shutdown(cancel_futures=True)
