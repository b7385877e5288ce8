"""bayestab's side of each comparison."""

import multiprocessing
import time
from dataclasses import replace

import numpy as np

import bayestab as bt
from bayestab.inference import fit
from benchmarks.peers.problems import CHAINS, Problem, Sample, Unavailable
from benchmarks.tables import tidy


def built_in(name: str) -> np.ndarray:
    """The counts of a two-way data set, laid out as a `Problem` has them."""
    table = bt.datasets.load(name)
    rows, columns = ([*levels, *[None] * bool(table.n_incomplete)] for levels in table.levels)
    return np.array([[int(table.counts.get((r, c), 0)) for c in columns] for r in rows])


def table_of(problem: Problem) -> bt.Table:
    return bt.read_table(tidy(problem.counts, has_missing=problem.model != "marginal"))


def sample(problem: Problem, draws: int, seed: int) -> Sample:
    """Time all that `bt.fit` does but label the draws: set-up, warm-up, checks and retries."""
    table = table_of(problem)
    began = time.perf_counter()
    try:
        if problem.model == "marginal":
            model = bt.MarginalModel(table, variance=problem.variance)
            fitted = fit.sample(model, "nuts", draws, CHAINS, seed)
        else:
            censored = bt.CensoredModel(table, problem.model, prior_count=1)
            fitted = fit.sample(censored, None, draws, CHAINS, seed)
    except bt.UnreliableResult as error:
        raise Unavailable(f"refused after {time.perf_counter() - began:.0f} s: {error}") from None
    theta, seconds = fitted.theta, time.perf_counter() - began
    return Sample(theta, seconds, int(np.sum(fitted.parts[0].stats.get("diverging", 0))))


def sample_within(problem: Problem, draws: int, seed: int, cap: float) -> Sample:
    """As `sample`, in a process that is warmed on a small table, and stopped at the cap."""
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        pool.apply(sample, (replace(problem, counts=built_in("vision_women")), 1000, seed))
        try:
            return pool.apply_async(sample, (problem, draws, seed)).get(cap)
        except multiprocessing.TimeoutError:
            raise Unavailable(f"no result within {cap:.0f} s") from None


def bayes_factor(problem: Problem, method: str, mcse: float, seed: int) -> dict[str, float]:
    """Time the whole public call, with its effects, nearby priors and classical tests."""
    table = table_of(problem)
    began = time.perf_counter()
    model = bt.MarginalModel(table, variance=problem.variance)
    result = bt.bayes_factor(model, method=method, mcse=mcse, seed=seed)
    seconds = time.perf_counter() - began
    return {"seconds": seconds, "log_bf01": result.log_bf01, "mcse": result.log_bf01_mcse}
