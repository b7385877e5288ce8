"""Small tables, and a model of every kind."""

from collections.abc import Callable
from dataclasses import replace
from itertools import product

import numpy as np

import bayestab.tables.datasets as datasets
from bayestab.models.censored import CensoredModel
from bayestab.models.incomplete.mechanisms import Hierarchical, Selection, Tilt
from bayestab.models.incomplete.misclassification import Misclassification
from bayestab.models.marginal import MarginalModel
from bayestab.tables.table import Table

YES_NO = ("yes", "no")
ASTHMA = Table(
    ("five", "seven"),
    (YES_NO, YES_NO),
    {
        ("yes", "yes"): 12,
        ("yes", "no"): 4,
        ("no", "yes"): 5,
        ("no", "no"): 2,
        ("yes", None): 50,
        ("no", None): 31,
        (None, "yes"): 27,
        (None, "no"): 12,
        (None, None): 24,
    },
)
# The second prior of Paulino and Pereira (1992), their equation 3.17.
SECOND_PRIOR = {
    ("yes", "yes"): (1, 3, 2, 4),
    ("yes", "no"): (1, 0.5, 2, 1.5),
    ("no", "yes"): (1.5, 2, 0.5, 1),
    ("no", "no"): (4, 2, 3, 1),
}
RATES = {"yes": {"yes": 0.9, "no": 0.1}, "no": {"yes": 0.2, "no": 0.8}}
ONE_SIDED_RATES = {"yes": {"yes": 0.9, "no": 0.1}, "no": {"no": 1.0}}


def square(s=3, k=2, *, strata=False, hollow=False, incomplete=False):
    """A table of k occasions and s levels, with counts that have no pattern."""
    levels = tuple("abcdefgh"[:s])
    known = (*levels, None) if incomplete else levels
    groups = [("north", "south")] * strata
    rng = np.random.default_rng(0)
    counts = {
        report: int(rng.integers(1, 20))
        for report in product(*groups, *[known] * k)
        if not (hollow and report[-1] and len(set(report[-k:])) == 1)
    }
    by = ("site",) * strata
    table = Table((*by, *"xyz"[:k]), (*groups, *[levels] * k), counts, by)
    return table.with_structural_zeros("diagonal") if hollow else table


def validation_design():
    """y is the true level of x, and is known for some of the units."""
    table = square(2, 3, incomplete=True)
    return replace(table, counts={r: n for r, n in table.counts.items() if r[0] and r[2]})


def uneven_strata():
    """Only the first stratum has incomplete units."""
    table = square(strata=True, incomplete=True)
    kept = {r: n for r, n in table.counts.items() if r[0] == "north" or all(r)}
    return replace(table, counts=kept)


def misclassified(mechanism="mar", **options):
    return CensoredModel(ASTHMA, mechanism, misclassification=Misclassification("five", **options))


CENSORED: dict[str, Callable[[], CensoredModel]] = {
    **{
        name: lambda name=name: CensoredModel(ASTHMA, name)
        for name in ["mar", "mcar", "complete-cases", *[f"brd{i}" for i in range(1, 10)]]
    },
    "informative": lambda: CensoredModel(ASTHMA),
    "hierarchical": lambda: CensoredModel(ASTHMA, Hierarchical(0.7)),
    "tilt": lambda: CensoredModel(ASTHMA, Tilt("five", "yes", 3)),
    "selection": lambda: CensoredModel(
        square(incomplete=True), Selection({"x": ["x", "y"], "y": "x"}, scale=1.5)
    ),
    "sets-informative": lambda: CensoredModel(datasets.load("dental_caries"), structure=[]),
    "sets-hierarchical": lambda: CensoredModel(datasets.load("dental_caries"), "hierarchical"),
    "zeros": lambda: CensoredModel(square(hollow=True, incomplete=True), "brd8"),
    "strata": lambda: CensoredModel(uneven_strata(), "brd5"),
    "log-linear-mar": lambda: CensoredModel(
        square(2, 3, incomplete=True), "mar", structure=["x:y", "y:z"], variance=2
    ),
    "log-linear-informative": lambda: CensoredModel(ASTHMA, structure=[], prior_count=0.7),
    "known-errors": lambda: misclassified(rates=RATES),
    "uncertain-errors": lambda: misclassified("brd4", rates=RATES, confidence=20),
    "one-sided-errors": lambda: misclassified("informative", rates=ONE_SIDED_RATES, confidence=20),
    "validated-errors": lambda: CensoredModel(
        validation_design(),
        misclassification=Misclassification("x", validated_by="y", depends_on="z"),
    ),
}
MARGINAL: dict[str, Callable[[], MarginalModel]] = {
    "square": lambda: MarginalModel(square(), variance={"x": 0.5, "y": 2, "association": 1}),
    "three-occasions": lambda: MarginalModel(square(2, 3)),
    "null": lambda: MarginalModel(square(), hypothesis="homogeneity"),
    "zeros": lambda: MarginalModel(square(4, hollow=True), variance=0.3),
    "zeros-null": lambda: MarginalModel(
        square(4, hollow=True), variance=0.3, hypothesis="quasi-symmetry"
    ),
    "strata": lambda: MarginalModel(square(strata=True)),
    "strata-null": lambda: MarginalModel(square(strata=True), hypothesis="same-shift"),
    "informative": lambda: MarginalModel(ASTHMA, prior_count=1),
    "mar": lambda: MarginalModel(ASTHMA, "mar"),
    "complete-cases": lambda: MarginalModel(ASTHMA, "complete-cases"),
    "strata-selection": lambda: MarginalModel(uneven_strata(), "brd8", hypothesis="symmetry"),
}
