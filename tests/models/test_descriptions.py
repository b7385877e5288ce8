"""Priors by label and by array, and the input that the models refuse."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose

import bayestab.tables.datasets as datasets
from bayestab.models.censored import CensoredModel
from bayestab.models.incomplete.mechanisms import Selection, Tilt
from bayestab.models.incomplete.misclassification import Misclassification
from bayestab.models.incomplete.priors import DirichletPrior, EvenPrior, GeneralisedPrior
from bayestab.models.marginal import MarginalModel
from bayestab.tables.errors import InputError
from tests.models.examples import ASTHMA, RATES, SECOND_PRIOR, misclassified, square

SECOND_ARRAY = np.vstack(
    [
        np.diag([1, 1, 1.5, 4]),
        [[3, 0.5, 0, 0], [0, 0, 2, 2]],
        [[2, 0, 0.5, 0], [0, 2, 0, 3]],
        [4, 1.5, 1, 1],
    ]
)
PATTERNS = ["complete", "seven missing", "five missing", "five missing, seven missing"]
BY_NAME = {cell: dict(zip(PATTERNS, a, strict=True)) for cell, a in SECOND_PRIOR.items()}
SECOND_MEANS = [0.503843, 0.130674, 0.173096, 0.192386]
ONES = dict.fromkeys(ASTHMA.cells, 1.0)


def posterior_means(prior):
    """Equation 3.14 of Paulino and Pereira, whose stages are independent."""
    stages = CensoredModel(ASTHMA, prior=prior).strata[0].stages
    groups = stages.group_shapes / stages.group_shapes.sum()
    within = stages.report_shapes / np.bincount(stages.groups, stages.report_shapes)[stages.groups]
    splits = stages.reports.shares(stages.split_shapes)
    return stages.reports.by_cell((groups[stages.groups] * within)[stages.reports.owners] * splits)


@pytest.mark.parametrize(
    ("prior", "means"),
    [
        (EvenPrior(), [0.336257, 0.245614, 0.239766, 0.178363]),
        (DirichletPrior(theta=ONES), [0.336257, 0.245614, 0.239766, 0.178363]),
        (EvenPrior(count=1), [0.330601, 0.245902, 0.240437, 0.183060]),
        (DirichletPrior(reporting=SECOND_PRIOR), SECOND_MEANS),
        (DirichletPrior(reporting=BY_NAME), SECOND_MEANS),
        (DirichletPrior.from_array(ASTHMA, SECOND_ARRAY), SECOND_MEANS),
        (GeneralisedPrior(DirichletPrior(reporting=SECOND_PRIOR)), SECOND_MEANS),
    ],
)
def test_each_way_to_give_a_prior_has_the_closed_form_means(prior, means):
    assert_allclose(posterior_means(prior), means, atol=1e-6)


def test_default_prior_is_even_over_cells_and_then_over_their_reports():
    table = datasets.load("dental_caries")
    a = EvenPrior().pair_counts(table).at(table.possible_reports)
    choices = np.array([2, 3, 2])[table.possible_reports.cells]
    assert_allclose(a, 4 / 3 / choices)


def test_variances_can_be_given_by_block():
    model = MarginalModel(square(), variance={"margins": 2, "y": 3})
    assert model.variances == {"x": 2, "y": 3, "association": 4}
    model = MarginalModel(square(4), variance="by-levels")
    assert model.variances == {"x": 6, "y": 6, "association": 18}


def test_margins_of_a_structure_imply_their_lower_terms():
    model = CensoredModel(square(2, 3), structure=["z:x"])
    assert model.strata[0].terms == [(0,), (1,), (2,), (0, 2)]


def with_prior(prior):
    return CensoredModel(ASTHMA, prior=prior)


REFUSED = {
    "takes a Table": lambda: CensoredModel(np.ones((2, 2))),
    "no mechanism 'mnar'": lambda: CensoredModel(ASTHMA, "mnar"),
    "model of two variables": lambda: CensoredModel(square(2, 3), "brd1"),
    "no variable 'six'": lambda: CensoredModel(ASTHMA, Selection({"five": "six"})),
    "nothing to tilt": lambda: CensoredModel(square(), Tilt("x", "a", 2)),
    "never observed": lambda: CensoredModel(replace(ASTHMA, counts={("yes", None): 3})),
    "prior count must be a positive": lambda: CensoredModel(ASTHMA, prior_count=0),
    "not both": lambda: CensoredModel(ASTHMA, prior=EvenPrior(), prior_count=1),
    "from_array": lambda: with_prior(SECOND_ARRAY),
    "has shape": lambda: DirichletPrior.from_array(ASTHMA, np.ones((4, 4))),
    "does not hold it": lambda: DirichletPrior.from_array(ASTHMA, np.ones((9, 4))),
    "zero or more": lambda: with_prior(DirichletPrior.from_array(ASTHMA, -SECOND_ARRAY)),
    "leaves out the cells": lambda: with_prior(DirichletPrior({("yes", "yes"): 1})),
    "must sum to": lambda: with_prior(DirichletPrior(ONES, SECOND_PRIOR)),
    "rules out the report": lambda: with_prior(
        DirichletPrior(reporting=dict.fromkeys(ASTHMA.cells, (1, 0, 0, 0)))
    ),
    "needs the informative": lambda: CensoredModel(ASTHMA, "mar", prior=GeneralisedPrior()),
    "have no prior": lambda: GeneralisedPrior(patterns=1, fixed_patterns=True),
    "no variable 'w'": lambda: CensoredModel(square(), structure="x:w"),
    "or a validation column": lambda: Misclassification("five"),
    "sum to 1": lambda: misclassified(rates={"yes": RATES["yes"]}),
    "not on itself": lambda: misclassified(rates=RATES, depends_on="five"),
    "two or more variables": lambda: MarginalModel(datasets.load("dental_caries")),
    "variance must be a positive": lambda: MarginalModel(square(), variance=-1),
    "must lie between": lambda: MarginalModel(square(), variance=1e9),
    "no block": lambda: MarginalModel(square(), variance={"w": 1}),
    "no variance preset": lambda: MarginalModel(square(), variance="wide"),
    "matched table takes": lambda: MarginalModel(ASTHMA, prior=GeneralisedPrior()),
}


@pytest.mark.parametrize("message", REFUSED)
def test_bad_input_is_refused_with_its_cause(message):
    with pytest.raises(InputError, match=message):
        REFUSED[message]()
