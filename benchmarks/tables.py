"""Random tables of counts, as arrays and as files."""

from pathlib import Path
from string import ascii_lowercase

import numpy as np
import pandas as pd
from numpy.typing import NDArray

type Counts = NDArray[np.int64]


def incomplete(
    rng: np.random.Generator, variables: int, levels: int, n: int, missing: float = 0.3
) -> Counts:
    """Counts with a last level for "missing", which each value is with the same chance."""
    chances = rng.dirichlet(np.full(levels**variables, 2.0)).reshape((levels,) * variables)
    for axis in range(variables):
        unseen = chances.sum(axis, keepdims=True)
        chances = np.concatenate([(1 - missing) * chances, missing * unseen], axis)
    return rng.multinomial(n, chances.ravel()).reshape(chances.shape)


def matched(rng: np.random.Generator, levels: int, n: int, decay: float = 0.5) -> Counts:
    """A square table whose mass falls by the factor `decay` with each step from the diagonal."""
    steps = np.abs(np.subtract.outer(np.arange(levels), np.arange(levels)))
    chances = decay**steps * rng.lognormal(sigma=0.1, size=steps.shape)
    return rng.multinomial(n, (chances / chances.sum()).ravel()).reshape(steps.shape)


def tidy(counts: Counts, has_missing: bool) -> pd.DataFrame:
    """A row for each count, with the variables a, b, ... and the levels 1, 2, ..."""
    labels = [str(level + 1) for level in range(len(counts) - has_missing)] + ["NA"] * has_missing
    names = list(ascii_lowercase[: counts.ndim])
    index = pd.MultiIndex.from_product([labels] * counts.ndim, names=names)
    return pd.DataFrame({"count": counts.ravel()}, index).reset_index()


def write_units(frame: pd.DataFrame, path: Path, rng: np.random.Generator) -> None:
    """Write a tidy frame with a row for each unit, in a random order."""
    header, *lines = frame.drop(columns="count").to_csv(index=False).splitlines(keepends=True)
    rows = rng.permutation(np.repeat(np.arange(len(lines)), frame["count"]))
    path.write_text(header + "".join(np.array(lines, dtype=object)[rows]))
