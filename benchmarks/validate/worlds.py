"""Parameters and data drawn from a prior, and the model that bayestab is given for them."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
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
MOVERS = Design((3, 3), zeros=((0, 0), (1, 1), (2, 2)))


def _named(value: int | frozenset[int] | None) -> str | frozenset[str] | None:
    if isinstance(value, frozenset):
        return frozenset(map(str, value))
    return None if value is None else str(value)


def table_of(shape: tuple[int, ...], counts: Counts) -> bt.Table:
    """Every level is declared, whether or not a unit has it."""
    return bt.Table(
        tuple(VARIABLES[: len(shape)]),
        tuple(tuple(map(str, range(size))) for size in shape),
        {tuple(map(_named, report)): n for report, n in counts.items()},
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
        return table_of(self.design.shape, self.counts).with_structural_zeros(self.design.zeros)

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
    prior = MarginalPrior(design.shape, variance, hypothesis, design.zeros)
    return partial(simulate, design, n, prior, truth, model)


# What the missingness of each variable depends on, in brd1 to brd9.
BRD = ({}, {1: 0}, {0: 1}, {1: 1}, {0: 0}, {0: 0, 1: 0}, {0: 1, 1: 1}, {0: 0, 1: 1}, {0: 1, 1: 0})


def any_brd(rng: Generator) -> World:
    number = rng.integers(len(BRD))
    return censored(ANY, partial(reports.selection, causes=BRD[number]), f"brd{number + 1}")(rng)


def mildly_informative(rng: Generator) -> World:
    """A prior count of 1 and a narrow prior, under which NUTS seldom needs a second attempt."""
    world = matched(DROP_OUT, 15, 0.5, partial(reports.informative, weight=8), "informative")(rng)
    return replace(world, model=partial(world.model, prior_count=1))


def filled(rng: Generator) -> World:
    """Enough cells and prior counts for the quickest settings of NUTS."""
    design, prior = Design((3, 3, 2), ((), (1,), (0,))), partial(priors.dirichlet, weight=18)
    model = partial(bt.CensoredModel, mechanism="mar", prior_count=1)
    return simulate(design, 150, prior, reports.mar, model, rng)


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


def validated(rng: Generator) -> World:
    """b records c with error. Whether c is followed up depends on a and b."""
    design = Design((2, 2, 2), ((), (2,)))
    theta, rates = priors.dirichlet(rng, PAIRS), rng.dirichlet([1, 1], 2)
    recorded = np.einsum("ac,cb->abc", theta.reshape(2, 2), rates).ravel()
    model = partial(bt.CensoredModel, misclassification=bt.Misclassification("b", validated_by="c"))
    units = draw_units(rng, 30, recorded * reports.mar(rng, design))
    return World(design, theta, units, model, {"theta_recorded": recorded, "error_rate_0": rates})


def _by_first(kind: Callable[..., Model], table: bt.Table, **options) -> Model:
    return kind(replace(table, by=table.variables[:1]), **options)


def censored_strata(rng: Generator) -> World:
    """Two strata under informative censoring. Only the first has drop-outs."""
    lossy = censored(DROP_OUT, reports.informative, "informative")(rng)
    if not lossy.shows_every_pattern:
        return censored_strata(rng)
    whole = priors.dirichlet(rng, PAIRS)
    units = np.hstack([lossy.units, draw_units(rng, 10, np.outer([1, 0], whole))])
    model = partial(_by_first, bt.CensoredModel)
    return World(Design((2, 2, 2), ((), (2,))), np.r_[lossy.theta, whole], units, model)


def matched_strata(rng: Generator) -> World:
    model = partial(_by_first, bt.MarginalModel, variance=1, hypothesis="same-shift")
    prior = partial(priors.same_shift, MarginalPrior((2, 2), 1))
    return simulate(Design((2, 2, 2)), 30, prior, reports.mar, model, rng)
