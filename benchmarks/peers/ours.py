"""bayestab's side of each comparison."""

import multiprocessing
import time
from dataclasses import replace
from typing import Any
from unittest.mock import patch

import numpy as np

import bayestab as bt
from bayestab.inference import fit
from bayestab.inference.sampling import checks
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
    """Time all that `bt.fit` does but label the draws, with its convergence checks apart."""
    table, examine, checking = table_of(problem), checks.examine, []

    def timed_checks(*arguments: Any) -> Any:
        start, found = time.perf_counter(), examine(*arguments)
        checking.append(time.perf_counter() - start)
        return found

    with patch.object(checks, "examine", timed_checks):
        began = time.perf_counter()
        try:
            fitted = _fit(problem, table, draws, seed)
        except bt.UnreliableResult as error:
            seconds = time.perf_counter() - began
            raise Unavailable(f"refused after {seconds:.0f} s: {error}") from None
        theta, seconds = fitted.theta, time.perf_counter() - began
    divergences = int(np.sum(fitted.parts[0].stats.get("diverging", 0)))
    return Sample(theta, seconds - sum(checking), divergences, checking=sum(checking))


def _fit(problem: Problem, table: bt.Table, draws: int, seed: int) -> fit.Fit:
    if problem.model == "marginal":
        model = bt.MarginalModel(table, variance=problem.variance)
        return fit.sample(model, "nuts", draws, CHAINS, seed)
    censored = bt.CensoredModel(table, problem.model, prior_count=1)
    return fit.sample(censored, None, draws, CHAINS, seed)


def sample_within(problem: Problem, draws: int, seed: int, cap: float) -> Sample:
    """As `sample`, in a process that is warmed on a small table, and stopped at the cap."""
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        pool.apply(sample, (replace(problem, counts=built_in("vision_women")), 1000, seed))
        try:
            return pool.apply_async(sample, (problem, draws, seed)).get(cap)
        except multiprocessing.TimeoutError:
            raise Unavailable(f"no result within {cap:.0f} s") from None


def bayes_factor(
    problem: Problem, method: str, mcse: float, seed: int, whole: bool = False
) -> dict[str, float]:
    """Time `bt.rank`, or the `whole` of `bt.bayes_factor` with its effects and nearby priors."""
    table, options = table_of(problem), {"method": method, "mcse": mcse, "seed": seed}
    began = time.perf_counter()
    model = bt.MarginalModel(table, variance=problem.variance)
    if whole:
        result = bt.bayes_factor(model, **options)
    else:
        rows = bt.rank(model, ["homogeneity"], **options).rows
        result = next(row for row in rows if row.hypothesis)
    seconds = time.perf_counter() - began
    return {"seconds": seconds, "log_bf01": result.log_bf01, "mcse": result.log_bf01_mcse}
