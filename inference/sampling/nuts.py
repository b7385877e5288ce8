"""The No-U-Turn sampler, run by nutpie on a whitened density."""

import ctypes
import logging
import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import count
from typing import Any

import numpy as np
import nutpie
import pyarrow
from numpy.typing import NDArray
from nutpie.compiled_pyfunc import from_pyfunc

from bayestab.inference.sampling.checks import until_sound
from bayestab.inference.sampling.draws import Draws, Run, one_blas_thread
from bayestab.inference.sampling.gaussian import MAX_DENSE, Gaussian, laplace
from bayestab.models.densities.posterior import Density
from bayestab.tables.arrays import FloatArray
from bayestab.tables.errors import InputError
from bayestab.tables.table import Table

log = logging.getLogger("bayestab")

MAX_COORDINATES = 5_000
OUTSIDE_THE_PRIOR = "Bad logp value: -inf"  # as nutpie words it
GIL_WAS_HELD = 0  # CPython's PyGILState_LOCKED

# ArviZ's name for each statistic, and nutpie's.
STATS = {
    "diverging": "diverging",
    "energy": "energy",
    "lp": "logp",
    "tree_depth": "depth",
    "reached_max_treedepth": "maxdepth_reached",
    "n_steps": "n_steps",
    "step_size": "step_size",
    "acceptance_rate": "mean_tree_accept",
}


@dataclass(frozen=True)
class Care:
    tune: int
    target_accept: float
    max_depth: int
    thin: int
    rotates: bool = False
    """Whether each step follows a normal's exact path, which takes a third of the gradients."""
    whitens: bool = True
    """Whether to undo the correlations of the Laplace approximation, which costs size squared."""


LADDER = (Care(120, 0.82, 8, 1), Care(600, 0.95, 10, 2), Care(1000, 0.99, 11, 4))
NEARLY_NORMAL = Care(80, 0.75, 5, 1, rotates=True)
NEARLY_INDEPENDENT = replace(NEARLY_NORMAL, whitens=False)
LONGEST_ROTATION = 1.2  # near pi, each draw would mirror the last, and its spread never mix


class Nuts:
    """Checked runs on one density. Each starts from what the earlier ones learnt.

    `read` turns coordinates of shape (chain, draw, coordinate) into theta and any extras.
    """

    def __init__(
        self,
        density: Density,
        table: Table | None,
        read: Callable[[FloatArray], tuple[FloatArray, dict[str, FloatArray]]],
        guide: Gaussian | None = None,
        ladder: tuple[Care, ...] = LADDER,
    ) -> None:
        if (size := len(density.start)) > MAX_COORDINATES:
            raise InputError(
                f"This model has {size:,} parameters, and the limit for NUTS is "
                f"{MAX_COORDINATES:,}. Leave --method at its default, name fewer variables with "
                "--variables, or give a log-linear --structure."
            )
        self.density, self.table, self.read = density, table, read
        self.guide, self.ladder = guide, ladder

    @one_blas_thread()
    def sample(self, run: Run) -> Draws:
        size = len(self.density.start)
        run.limit(size)
        if not size:
            return Draws("exact", *self.read(np.zeros((run.chains, run.draws, 0))))
        earlier: list[FloatArray] = []

        def attempt(care: Care) -> Draws:
            if earlier and self.guide:
                self.guide = self.guide.refit(earlier.pop().reshape(-1, size))
            elif not self.guide and care.whitens and size <= MAX_DENSE:
                self.guide = laplace(self.density)
            self.ladder = self.ladder[self.ladder.index(care) :]
            log.info("Sampling %d parameters by NUTS", size)
            x, stats = self._run(run, care)
            earlier[:] = [x] if self.guide else []
            return Draws("nuts", *self.read(x), stats)

        return until_sound(attempt, self.ladder, self.table, run)

    def _run(self, run: Run, care: Care) -> tuple[FloatArray, dict[str, Any]]:
        density, guide, size = self.density, self.guide, len(self.density.start)
        centre, root = (guide.mean, guide.root) if guide else (density.start, None)
        log_density, length = density.whitened(centre, root), run.draws * care.thin

        def start(seed: int) -> FloatArray:
            u = np.random.default_rng(seed).normal(scale=1 if guide else 0.1, size=size)
            while not np.isfinite(log_density(u)[0]) and u.any():
                u = np.trunc(u * 5e5) / 1e6
            return u

        model = from_pyfunc(
            size,
            lambda: log_density,
            lambda *_: _holder(care.tune + length),
            expanded_dtypes=[],
            expanded_shapes=[],
            expanded_names=[],
            make_initial_point_fn=start,
        )
        sampler = nutpie.sample(
            model,
            draws=length,
            tune=care.tune,
            chains=run.chains,
            cores=None if density.is_compiled else 1,  # else the chains would fight for the GIL
            seed=int(run.rng.integers(2**63)),
            target_accept=care.target_accept,
            maxdepth=care.max_depth,
            exact_normal_trajectory=care.rotates,
            max_step_size=LONGEST_ROTATION if care.rotates else math.pi,
            store_unconstrained=True,
            progress_bar=False,
            return_raw_trace=True,
            blocking=False,  # when it blocks, nutpie returns a partial run after Ctrl-C
        )
        try:
            trace = sampler.wait()
        except BaseException:
            sampler.cancel()
            raise
        reports = [*map(pyarrow.record_batch, trace.get_arrow_trace()[1])]

        def kept(name: str) -> NDArray[Any]:
            """A statistic after tuning, as (chain, draw, transition)."""
            values = np.array([each[name].to_numpy(zero_copy_only=False) for each in reports])
            return values[:, care.tune :].reshape(run.chains, run.draws, care.thin)

        every = {ours: kept(theirs) for ours, theirs in STATS.items()}
        if self.table and self.table.structural_zeros:
            # A step to margins that the zeros rule out is rightly rejected, and is no divergence.
            every["diverging"] &= kept("divergence_message") != OUTSIDE_THE_PRIOR
        stats = {name: values[..., -1] for name, values in every.items()}
        # Thinning must hide neither a fault nor the work done.
        for name in "diverging", "reached_max_treedepth":
            stats[name] = every[name].any(axis=-1)
        stats["n_steps"] = every["n_steps"].sum(axis=-1)
        x = np.empty((run.chains, run.draws, size))
        for chain in x:
            u = reports.pop(0)["unconstrained_draw"].flatten().to_numpy().reshape(-1, size)
            u = u[care.tune + care.thin - 1 :: care.thin]
            np.add(centre, u if root is None else u @ root.T, out=chain)
        return x, stats


def _holder(length: int) -> Callable[[FloatArray], dict[str, FloatArray]]:
    """What nutpie calls after each transition of one chain, for values to store. It has none.

    nutpie's threads build and destroy a Python thread state around every call, which costs more
    than a gradient. Holding one open from the first transition to the last spares them that.
    """
    transitions = count(1)

    def hold(_: FloatArray) -> dict[str, FloatArray]:
        transition = next(transitions)
        if transition == 1:
            ctypes.pythonapi.PyGILState_Ensure()
        if transition == length:
            ctypes.pythonapi.PyGILState_Release(GIL_WAS_HELD)
        return {}

    return hold
