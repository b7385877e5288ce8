"""Hypotheses about the margins that are regions, and so have a positive prior probability."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import scipy

from bayestab.models.matched.hypotheses import Hypothesis, require_order, resolve_hypothesis
from bayestab.models.matched.space import Space
from bayestab.tables.arrays import BoolArray, FloatArray
from bayestab.tables.errors import InputError, position, positive
from bayestab.tables.table import Table


class Region(ABC):
    """A set of margins. With strata, it must hold in each.

    Margins are arrays of shape (..., stratum, occasion, level).
    """

    @abstractmethod
    def sequence(self, space: Space) -> list[int]:
        """The occasions that the region ties together, in the order in which it does so."""

    @abstractmethod
    def contains(self, space: Space, margins: FloatArray) -> BoolArray: ...

    @abstractmethod
    def limits(
        self, earlier: FloatArray, level: int, used: FloatArray
    ) -> tuple[FloatArray, FloatArray]:
        """The range of one probability, given the earlier occasions and the mass already used."""

    def chart(self, space: Space, u: FloatArray) -> tuple[FloatArray, FloatArray]:
        """Map all of u, with one level fewer, onto the region. Also gives the log-Jacobian.

        Each probability in turn is placed within the range that the earlier ones leave it.
        """
        margins = np.empty((*u.shape[:-1], u.shape[-1] + 1))
        tied, widths = self.sequence(space), np.empty_like(u)
        # A rare region's mass lies against its edge, where plain log odds have exponential tails.
        # These have normal ones. Still lighter tails would make NUTS diverge.
        stretch = np.sqrt(1 + u**2 / 4)
        shares = scipy.special.expit(log_odds := u * stretch)
        for occasion in dict.fromkeys([*tied, *range(u.shape[-2])]):
            earlier = tied[: tied.index(occasion)] if occasion in tied else []
            used = np.zeros(u.shape[:-2])
            for level in range(u.shape[-1]):
                low, high = 0 * used, 1 - used
                if earlier:
                    low, high = self.limits(margins[..., earlier, :], level, used)
                widths[..., occasion, level] = high - low
                margins[..., occasion, level] = low + (high - low) * shares[..., occasion, level]
                used = used + margins[..., occasion, level]
            margins[..., occasion, -1] = 1 - used
        slopes = np.log(widths * (1 + u**2 / 2) / stretch)
        slopes += log_odds + 2 * scipy.special.log_expit(-log_odds)
        return margins, slopes.sum(axis=(-3, -2, -1))


@dataclass(frozen=True)
class Increasing(Region):
    """Each of these occasions is stochastically larger than the one before it.

    Larger means towards the later levels. By default the occasions are all, in the table's order.
    """

    occasions: Sequence[str] | None = None

    def __str__(self) -> str:
        if self.occasions is None:
            return "a stochastic increase over the occasions"
        return f"the stochastic order {' < '.join(self.occasions)}"

    def sequence(self, space: Space) -> list[int]:
        require_order(space.table, self)
        names = space.occasions if self.occasions is None else self.occasions
        if isinstance(names, str) or len(set(names)) < max(2, len(names)):
            raise InputError("An order needs two or more different occasions, smallest first.")
        return [position(name, space.occasions, "occasion") for name in names]

    def contains(self, space: Space, margins: FloatArray) -> BoolArray:
        cumulative = margins[..., self.sequence(space), :-1].cumsum(axis=-1)
        return np.asarray((np.diff(cumulative, axis=-2) <= 0).all(axis=(-3, -2, -1)))

    def limits(
        self, earlier: FloatArray, level: int, used: FloatArray
    ) -> tuple[FloatArray, FloatArray]:
        return 0 * used, earlier[..., -1, : level + 1].sum(axis=-1) - used


@dataclass(frozen=True)
class Equivalence(Region):
    """No level's probability differs between any two occasions by more than `tolerance`."""

    tolerance: float

    def __post_init__(self) -> None:
        if positive(self.tolerance, "The tolerance") >= 1:
            raise InputError("The tolerance is a difference of probabilities, so it is below 1.")

    def __str__(self) -> str:
        return f"margins equal to within {self.tolerance:g}"

    def sequence(self, space: Space) -> list[int]:
        return list(range(len(space.occasions)))

    def contains(self, space: Space, margins: FloatArray) -> BoolArray:
        return np.asarray((np.ptp(margins, axis=-2) <= self.tolerance).all(axis=(-2, -1)))

    def limits(
        self, earlier: FloatArray, level: int, used: FloatArray
    ) -> tuple[FloatArray, FloatArray]:
        low = np.maximum(earlier.max(axis=-2) - self.tolerance, 0)
        high = earlier.min(axis=-2) + self.tolerance
        return (
            np.maximum(low[..., level], 1 - used - high[..., level + 1 :].sum(axis=-1)),
            np.minimum(high[..., level], 1 - used - low[..., level + 1 :].sum(axis=-1)),
        )


REGIONS = ("increasing", "decreasing", "equivalence")


def resolve_claim(
    claim: Hypothesis | Region | str, table: Table, tolerance: float | None = None
) -> Hypothesis | Region:
    """The region or the linear hypothesis of this name."""
    if isinstance(claim, Region):
        return claim
    name = claim.strip().lower() if isinstance(claim, str) else None
    if name not in REGIONS:
        return resolve_hypothesis(claim)
    if name != "equivalence":
        occasions = table.variables[len(table.by) :]
        return Increasing(occasions if name == "increasing" else occasions[::-1])
    if tolerance is None:
        raise InputError("Equivalence needs --tolerance, such as 0.05, or Equivalence(0.05).")
    return Equivalence(tolerance)
