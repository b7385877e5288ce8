"""Running the PyMC models under nutpie."""

import time
import warnings
from functools import cache
from typing import Any, Literal

import numpy as np

from benchmarks.peers.problems import CHAINS, CORES, Problem, Sample, Unavailable, salvage


@cache
def _compiled(problem: Problem) -> Any:
    import nutpie

    from benchmarks.peers import pymc_models

    model = getattr(pymc_models, problem.model)(**problem.data())
    return nutpie.compile_pymc_model(model, var_names=["theta"])


def _finished(sampler: Any) -> bool:
    try:
        return bool(sampler.is_finished)
    except TimeoutError:  # how nutpie 0.16 says no
        return False


def sample(
    problem: Problem,
    adaptation: Literal["diag", "low_rank"],
    warmup: int,
    draws: int,
    seed: int,
    cap: float,
) -> Sample:
    """Time warm-up and sampling. Compiling, and labelling the draws, are not timed."""
    import nutpie

    compiled = _compiled(problem)
    began = time.perf_counter()
    sampler = nutpie.sample(
        compiled,
        draws=draws,
        tune=warmup,
        chains=CHAINS,
        cores=CORES,
        seed=seed,
        adaptation=adaptation,
        save_warmup=False,
        progress_bar=False,
        blocking=False,
    )
    while (seconds := time.perf_counter() - began) < cap and not _finished(sampler):
        time.sleep(max(0.001, seconds / 200))
    try:
        with warnings.catch_warnings(action="ignore"):  # ArviZ doubts a trace with no draws
            trace = sampler.abort() if seconds >= cap else sampler.wait()
    except RuntimeError as error:
        raise Unavailable(f"failed: {str(error).splitlines()[0]}") from error
    chains = [chain[np.isfinite(chain).all(axis=1)] for chain in trace["posterior"]["theta"].values]
    return salvage(chains, seconds, int(trace["sample_stats"]["diverging"].sum()), seconds >= cap)
