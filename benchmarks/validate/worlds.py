"""Parameters and data drawn from a prior, and the model that bayestab is given for them."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial

import numpy as np
from numpy.random import Generator

import bayestab as bt
from benchmarks.validate.truth import priors, reports
from benchmarks.validate.truth.priors import MarginalPrior
from benchmarks.validate.truth.reports import Array, Counts, Design, draw_units

type Model = bt.CensoredModel | bt.MarginalModel
type Prior = Callable[[Generator, Design], Array]

VARIABLES = "abc"
PAIRS = Design((2, 2))
DROP_OUT = Design((2, 2), ((), (1,)))
EITHER = Design((2, 2), ((), (1,), (0,)))
ANY = Design((2, 2), ((), (1,), (0,), (0, 1)))


def table_of(shape: tuple[int, ...], counts: Counts) -> bt.Table:
    """Every level is declared, whether or not a unit has it."""
    return bt.Table(
        tuple(VARIABLES[: len(shape)]),
        tuple(tuple(map(str, range(size))) for size in shape),
        {tuple(x if x is None else str(x) for x in report): n for report, n in counts.items()},
    )


@dataclass(frozen=True, eq=False)
class World:
    design: Design
    theta: Array
    units: Array
    """By (pattern, cell)."""
    model: Callable[..., Model]
    extras: dict[str, Array] = field(default_factory=dict)
    """Other true values, under the names that a sampler gives its draws of them."""

    @property
    def counts(self) -> Counts:
        return self.design.observe(self.units)

    @property
    def table(self) -> bt.Table:
        return table_of(self.design.shape, self.counts)

    @property
    def shows_every_pattern(self) -> bool:
        """Otherwise the table's model, which knows only the patterns it shows, has another prior.

        Discarding on this alone leaves the posterior of each data set that is kept as it was.
        """
        return bool(self.units.any(axis=1).all())


type Simulator = Callable[[Generator], World]


def simulate(
    design: Design,
    n: int,
    prior: Prior,
    mechanism: Prior,
    model: Callable[..., Model],
    rng: Generator,
) -> World:
    theta = prior(rng, design)
    units = draw_units(rng, n, theta * mechanism(rng, design))
    return World(design, theta, units, model, {"latent_counts": units.sum(axis=0)})


def censored(
    design: Design, truth: Prior, mechanism: object, prior: Prior = priors.dirichlet, **options
) -> Simulator:
    model = partial(bt.CensoredModel, mechanism=mechanism, **options)
    return partial(simulate, design, 30, prior, truth, model)


def matched(
    design: Design,
    n: int,
    variance: float,
    truth: Prior = reports.mar,
    mechanism: object = "mar",
    hypothesis: str | None = None,
) -> Simulator:
    model = partial(bt.MarginalModel, mechanism=mechanism, variance=variance, hypothesis=hypothesis)
    prior = MarginalPrior(design.shape, variance, hypothesis)
    return partial(simulate, design, n, prior, truth, model)


# What the missingness of each variable depends on, in brd1 to brd9.
BRD = ({}, {1: 0}, {0: 1}, {1: 1}, {0: 0}, {0: 0, 1: 0}, {0: 1, 1: 1}, {0: 0, 1: 1}, {0: 1, 1: 0})


def any_brd(rng: Generator) -> World:
    number = rng.integers(len(BRD))
    return censored(ANY, partial(reports.selection, causes=BRD[number]), f"brd{number + 1}")(rng)


def generalised(rng: Generator) -> World:
    joint = reports.generalised(rng, EITHER, patterns=3, reports=2)
    model = partial(bt.CensoredModel, prior=bt.GeneralisedPrior(patterns=3, reports=2))
    return World(EITHER, joint.sum(axis=0), draw_units(rng, 30, joint), model)


def misclassified(rng: Generator) -> World:
    """The second variable is recorded with error, at rates that are worth 20 units."""
    stated = np.array([[0.9, 0.1], [0.25, 0.75]])
    theta, rates = priors.dirichlet(rng, PAIRS), np.array([rng.dirichlet(20 * p) for p in stated])
    recorded = (theta.reshape(2, 2) @ rates).ravel()
    by_level = {str(i): {"0": row[0], "1": row[1]} for i, row in enumerate(stated)}
    model = partial(bt.CensoredModel, misclassification=bt.Misclassification("b", by_level, 20))
    extras = {"theta_recorded": recorded, "error_rate_0": rates}
    return World(PAIRS, theta, draw_units(rng, 30, recorded[None]), model, extras)
