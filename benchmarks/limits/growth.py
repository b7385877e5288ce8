"""Each step of an analysis at a usual size, and at ten times that size in one respect."""

import time
import tracemalloc
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np

import bayestab as bt
from benchmarks import tables


@dataclass(frozen=True)
class Size:
    units: int = 100_000
    variables: int = 2
    levels: int = 10
    strata: int = 1
    draws: int = 1000
    unit_rows: bool = False


USUAL = Size()
PAIRS = {
    "rows": (Size(30_000, unit_rows=True), Size(300_000, unit_rows=True)),
    "units": (USUAL, Size(10**6)),
    "cells": (USUAL, Size(variables=3)),
    "strata": (Size(1000, levels=3, strata=10), Size(1000, levels=3, strata=100)),
    "draws": (USUAL, Size(draws=10_000)),
}


def write(size: Size, path: Path) -> None:
    rng = np.random.default_rng(0)
    frame = tables.tidy(tables.incomplete(rng, size.variables, size.levels, size.units), True)
    if size.strata > 1:
        frame = frame.assign(site=[range(size.strata)] * len(frame)).explode("site")
    if size.unit_rows:
        tables.write_units(frame, path, rng)
    else:
        frame.to_csv(path, index=False)


def steps(size: Size, folder: Path) -> Iterator[tuple[str, Callable[[], object]]]:
    write(size, path := folder / "data.csv")
    by = "site" if size.strata > 1 else None
    table = bt.read_table(path, by=by)

    def estimate() -> object:
        return bt.estimate(bt.CensoredModel(replace(table)), draws=size.draws, seed=0)

    yield "read", partial(bt.read_table, path, by=by)
    yield "estimate", estimate
    yield "impute", partial(bt.impute, path, m=size.draws // 50, seed=0, by=by)
    yield "save", partial(bt.save, result := estimate(), folder / "result.nc")
    yield "report", partial(bt.report, result, folder / "result.html")


def cost(step: Callable[[], object]) -> tuple[float, float]:
    """CPU seconds, and the most megabytes that Python and NumPy hold for the step."""
    start = time.process_time()
    step()
    seconds = time.process_time() - start
    tracemalloc.start()
    step()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return seconds, peak / 1e6
