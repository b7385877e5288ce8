"""The posteriors that the peers sample, as plain arrays."""

from dataclasses import dataclass
from functools import reduce
from pathlib import Path
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import helmert

TOOLS = Path(__file__).resolve().parents[2] / ".tools"
CHAINS, CORES = 4, 2

type Array = NDArray[Any]


class Unavailable(Exception):
    """A contender gave no result, for the reason in the message."""


@dataclass(frozen=True, eq=False)
class Problem:
    """Counts with an axis for each variable. In an incomplete table, the last level is "missing".

    The incomplete models have a prior count of one, and the marginal model has `variance`.
    """

    model: Literal["informative", "mar", "marginal"]
    counts: Array
    variance: float = 1.0

    def data(self) -> dict[str, Any]:
        """What the peers' programs read, with a starting point where one is cheap."""
        s = len(self.counts)
        if self.model == "informative":
            return {"s": s - 1, "counts": self.counts}
        if self.model == "mar":
            one = np.vstack([np.eye(s - 1), np.ones(s - 1)])
            sums = reduce(np.kron, [one] * (self.counts.ndim // 2))
            r, s = sums.shape
            counts, even = self.counts.reshape(r, r), np.log(self.counts.sum() / s**2)
            return {"s": s, "r": r, "sums": sums, "counts": counts, "start": np.full(s * s, even)}
        start = np.log(self.counts + 0.5).ravel(order="F")
        prior = {"helmert": helmert(s), "variance": self.variance}
        return {"s": s, "counts": self.counts, "homogeneous": 0, "start": start} | prior

    def homogeneous_data(self) -> dict[str, Any]:
        """As `data`, with the cells above the diagonal solved to make the margins equal."""
        s = len(self.counts)
        column, row = np.divmod(np.arange(s * s), s)
        solved = column == row + 1
        cuts = np.arange(s - 1)[:, None]
        flow = (column <= cuts).astype(float) - (row <= cuts)
        return self.data() | {
            "homogeneous": 1,
            "solved": np.flatnonzero(solved) + 1,
            "others": np.flatnonzero(~solved) + 1,
            "balance": flow[:, ~solved],
            "start": np.log((self.counts + self.counts.T + 1) / 2).ravel()[~solved],
        }


@dataclass(frozen=True, eq=False)
class Sample:
    """One timed run."""

    theta: Array
    """As (chain, draw, cell)."""
    seconds: float
    divergences: int
    capped: bool = False
    checking: float = 0.0
    """The seconds that bayestab then spent on convergence checks, which the peers do not make."""


def salvage(thetas: list[Array], seconds: float, divergences: int, capped: bool) -> Sample:
    """The run with chains of one length. After a cap, those that got far enough are cut to fit."""
    longest = max(map(len, thetas), default=0)
    if longest < 20:
        raise Unavailable(f"capped at {seconds:.0f} s, before the end of warm-up")
    kept = [theta for theta in thetas if len(theta) >= longest / 2]
    length = min(map(len, kept))
    return Sample(np.array([theta[:length] for theta in kept]), seconds, divergences, capped)
