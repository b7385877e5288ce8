"""Both papers' results, computed afresh beside the figures that they print."""

from dataclasses import dataclass

import numpy as np

from bayestab.inference.estimands.estimate import moments
from bayestab.inference.evidence.results import BayesFactor
from bayestab.inference.fit import sample
from bayestab.inference.result import Result
from bayestab.inference.sampling.draws import fresh_seed
from bayestab.models.censored import CensoredModel
from bayestab.models.incomplete.priors import DirichletPrior
from bayestab.models.marginal import MarginalModel
from bayestab.tables import datasets

# Table II of Paulino and Pereira (1992): the mean and sd under each of the three priors.
TABLE_II = {
    "theta1": [(0.331, 0.100), (0.504, 0.074), (0.482, 0.094)],
    "theta2": [(0.246, 0.093), (0.131, 0.044), (0.185, 0.073)],
    "theta3": [(0.240, 0.080), (0.173, 0.064), (0.222, 0.079)],
    "delta": [(0.006, 0.126), (-0.042, 0.084), (-0.037, 0.120)],
}
WEIGHTS = dict(zip(TABLE_II, [*np.eye(4)[:3], np.array([0.0, 1, -1, 0])], strict=True))
LAST_DIGIT = 0.001

# The poster of Baviera, Consonni and La Rocca prints no variance. Its rule gives about this one.
POSTER_VARIANCE = 0.005


@dataclass(frozen=True)
class Figure:
    """A number of Table II, from the closed form and from NUTS."""

    prior: int
    quantity: str
    statistic: str
    printed: float
    exact: float
    nuts: float

    @property
    def misprint(self) -> bool:
        """Whether the printed figure is off by more than one in its last digit."""
        return abs(self.printed - self.exact) > LAST_DIGIT


@dataclass(frozen=True, repr=False, eq=False)
class Reproduction(Result):
    figures: tuple[Figure, ...]
    poster: BayesFactor
    """At the variance that the poster most likely used."""
    common: BayesFactor
    """By the poster's own rule."""
    default: BayesFactor
    seed: int
    printed_bf01: float = 3.1
    printed_p_below: float = 0.01
    printed_zero_in: tuple[int, ...] = (2, 3)
    """The grades whose HDI contains zero."""


def paper_models() -> list[CensoredModel]:
    """The asthma data under the priors 3.16, 3.17 and 3.18 of Paulino and Pereira."""
    table = datasets.load("asthma")
    reporting = [(1, 3, 2, 4), (1, 0.5, 2, 1.5), (1.5, 2, 0.5, 1), (4, 2, 3, 1)]
    expert = DirichletPrior(
        theta=dict(zip(table.cells, (10, 5, 5, 10), strict=True)),
        reporting=dict(zip(table.cells, reporting, strict=True)),
    )
    return [
        CensoredModel(table, prior_count=1),
        CensoredModel(table, prior=expert),
        CensoredModel(table, "complete-cases", prior_count=1),
    ]


def reproduce(seed: int | None = None) -> Reproduction:
    """Compute Table II of Paulino and Pereira, and the poster's results on the eye-grade data."""
    from bayestab.inference.evidence.bayes_factor import bayes_factor

    seed, figures = fresh_seed(seed), []
    for prior, model in enumerate(paper_models(), start=1):
        exact, theta = moments(model), sample(model, "nuts", 2500, seed=seed).theta
        for quantity, weights in WEIGHTS.items():
            sampled = float(np.mean(theta @ weights)), float(np.std(theta @ weights))
            columns = ("mean", "sd"), TABLE_II[quantity][prior - 1], exact.linear(weights), sampled
            figures += [Figure(prior, quantity, *row) for row in zip(*columns, strict=True)]
    eyes = datasets.load("vision_women")
    return Reproduction(
        tuple(figures),
        poster=bayes_factor(MarginalModel(eyes, variance=POSTER_VARIANCE), seed=seed),
        common=bayes_factor(MarginalModel(eyes), calibrate="common", seed=seed),
        default=bayes_factor(MarginalModel(eyes), seed=seed),
        seed=seed,
    )
