"""How units come to be reported: designs, and the prior of each mechanism."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray
from scipy.special import xlogy

type Array = NDArray[np.float64]
type Report = tuple[int | frozenset[int] | None, ...]
type Counts = Mapping[Report, float]


@dataclass(frozen=True)
class Design:
    """A table's shape, and the variables that each pattern lacks. The complete one is first."""

    shape: tuple[int, ...]
    patterns: tuple[tuple[int, ...], ...] = ((),)
    sets: tuple[frozenset[int], ...] = ()
    """Further patterns, in which the first variable is known only to lie in a set."""
    zeros: tuple[tuple[int, ...], ...] = ()
    """The cells that cannot occur."""

    @cached_property
    def cells(self) -> NDArray[np.int64]:
        """Each cell's levels, as (cell, variable)."""
        return np.array([cell for cell in np.ndindex(self.shape) if cell not in self.zeros])

    @cached_property
    def reports(self) -> list[list[Report]]:
        """The report that each cell gives, as (pattern, cell)."""
        return [
            [tuple(None if v in lacks else x for v, x in enumerate(cell)) for cell in self._levels]
            for lacks in self.patterns
        ] + [[(known, *cell[1:]) for cell in self._levels] for known in self.sets]

    @cached_property
    def allowed(self) -> NDArray[np.bool_]:
        """Whether each cell can give that report: not if it lies outside the set."""
        return np.array([list(map(_holds, row, self._levels)) for row in self.reports])

    @cached_property
    def _levels(self) -> list[list[int]]:
        return self.cells.tolist()

    @cached_property
    def numbers(self) -> NDArray[np.int64]:
        """A number for each different report, rising from 0, as (pattern, cell)."""
        seen: dict[Report, int] = {}
        return np.array([[seen.setdefault(r, len(seen)) for r in row] for row in self.reports])

    def lacks(self, variable: int) -> Array:
        """Whether each pattern lacks the variable, as (pattern, 1)."""
        return np.array([[float(variable in pattern)] for pattern in self.patterns])

    def observe(self, units: NDArray[np.int64]) -> Counts:
        """The count of each report, from units by (pattern, cell)."""
        counts: Counter[Report] = Counter()
        for (pattern, cell), count in np.ndenumerate(units):
            counts[self.reports[pattern][cell]] += int(count)
        return +counts

    def log_likelihood(self, counts: Counts, theta: Array) -> Array:
        """The sum over reports of count * log(theta's mass in it), for theta of (..., cell)."""
        holds = [[_holds(report, cell) for report in counts] for cell in self._levels]
        return xlogy(list(counts.values()), theta @ np.array(holds, float)).sum(axis=-1)


def _holds(report: Report, cell: list[int]) -> bool:
    pairs = zip(report, cell, strict=True)
    return all(y in x if isinstance(x, frozenset) else x in (None, y) for x, y in pairs)


def draw_units(rng: Generator, n: int, joint: Array) -> NDArray[np.int64]:
    return rng.multinomial(n, joint.ravel() / joint.sum()).reshape(joint.shape)


# Each mechanism draws the probability of each pattern given each cell, as (pattern, cell).


def informative(rng: Generator, design: Design, weight: float = 4) -> Array:
    """The prior counts are spread evenly over the cells and then over their reports."""
    counts = weight / len(design.cells) * design.allowed / design.allowed.sum(axis=0)
    return np.array([rng.dirichlet(cell) for cell in counts.T]).T


def mcar(rng: Generator, design: Design) -> Array:
    return np.outer(rng.dirichlet([1] * len(design.patterns)), np.ones(len(design.cells)))


def mar(rng: Generator, design: Design) -> Array:
    """A uniform rate for each incomplete report, given that no cell's rates sum past 1."""
    while True:
        rates = rng.random(design.numbers.max() + 1)[design.numbers] * design.allowed
        rates[0] = 1 - rates[1:].sum(axis=0)
        if rates[0].min() > 0:
            return rates


def selection(rng: Generator, design: Design, causes: Mapping[int, int], scale: float = 2) -> Array:
    """The log odds that a variable is missing differ by N(0, scale^2) between levels of a cause."""
    log_odds = np.zeros(design.numbers.shape)
    for missing, cause in causes.items():
        effects = rng.normal(0, scale / np.sqrt(2), design.shape[cause])
        log_odds += design.lacks(missing) * (effects - effects.mean())[design.cells[:, cause]]
    return _shifted(mcar(rng, design), log_odds)


def hierarchical(rng: Generator, design: Design, spread: float = 1) -> Array:
    log_odds = rng.normal(0, spread, design.numbers.shape)
    log_odds[0] = 0
    return _shifted(mcar(rng, design), log_odds)


def tilt(rng: Generator, design: Design, variable: int, level: int, odds_ratio: float) -> Array:
    tilted = design.lacks(variable) * (design.cells[:, variable] == level)
    return _shifted(mar(rng, design), tilted * np.log(odds_ratio))


def _shifted(rates: Array, log_odds: Array) -> Array:
    odds = rates * np.exp(log_odds)
    return odds / odds.sum(axis=0)


def generalised(rng: Generator, design: Design, patterns: float, reports: float) -> Array:
    """The joint probabilities of three Dirichlet stages: a pattern, a report, and a cell in it."""
    joint = np.empty(design.numbers.shape)
    for row, numbers in zip(joint, design.numbers, strict=True):
        distinct = np.unique(numbers)
        for number, share in zip(distinct, rng.dirichlet([reports] * len(distinct)), strict=True):
            inside = numbers == number
            row[inside] = share * rng.dirichlet([4 / joint.size] * inside.sum())
    return joint * rng.dirichlet([patterns] * len(joint))[:, None]
