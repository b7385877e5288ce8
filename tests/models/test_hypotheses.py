"""Each hypothesis has the textbook's degrees of freedom, and its tables have its property."""

from dataclasses import replace
from itertools import permutations

import numpy as np
import pytest
from numpy.testing import assert_allclose

from bayestab.models.densities.structures import Marginal
from bayestab.models.marginal import MarginalModel
from bayestab.models.matched.hypotheses import (
    Constraint,
    Homogeneity,
    LinearShift,
    UniformAssociation,
)
from bayestab.tables.errors import InputError
from tests.models.examples import square

S = 5
SCORES = np.array([0, 1, 3, 4, 9.0])
OFF_DIAGONAL = ~np.eye(S, dtype=bool)
# Agresti, Categorical Data Analysis, on square tables.
DEGREES_OF_FREEDOM = {
    "homogeneity": S - 1,
    "symmetry": S * (S - 1) // 2,
    "quasi-symmetry": (S - 1) * (S - 2) // 2,
    "independence": (S - 1) ** 2,
    "quasi-independence": (S - 1) ** 2 - S,
    "uniform-association": (S - 1) ** 2 - 1,
    "linear-shift": S - 2,
    "homogeneity&quasi-symmetry": S * (S - 1) // 2,
    "symmetry&homogeneity": S * (S - 1) // 2,
}
WITHOUT_DIAGONAL = DEGREES_OF_FREEDOM | {
    "independence": (S - 1) ** 2 - S,
    "uniform-association": (S - 1) ** 2 - S - 1,
}


def n_constraints(table, hypothesis):
    return MarginalModel(table).split(hypothesis)[1].shape[1]


def null_draw(table, hypothesis):
    variance = {"x": 0.1, "y": 0.2, "association": 0.5}
    model = MarginalModel(table, hypothesis=hypothesis, variance=variance)
    structure = Marginal.of(model.space, model.basis)
    x = np.random.default_rng(2).normal(size=len(structure.start))
    value, log_theta, _, _ = structure.forward(x)
    assert np.isfinite(value)
    return table.spread(np.exp(log_theta))


def shift(theta):
    """lambda_X - lambda_Y."""
    log_ratio = np.log(theta.sum(axis=1) / theta.sum(axis=0))
    return log_ratio - log_ratio.mean()


def misfit(theta, cells, *terms):
    """What rows, columns and these terms leave of log theta in these cells."""
    i, j = np.nonzero(cells)
    design = np.column_stack([np.eye(S)[i], np.eye(S)[j], *[term[cells] for term in terms]])
    log_theta = np.log(theta[cells])
    return log_theta - design @ np.linalg.lstsq(design, log_theta)[0]


def cycles(theta):
    around = np.einsum("ij,jk,ki->ijk", theta, theta, theta)
    return (around - around.swapaxes(0, 1)) / around.max()


DEPARTURES = {
    "homogeneity": lambda theta: theta.sum(axis=0) - theta.sum(axis=1),
    "symmetry": lambda theta: theta - theta.T,
    "quasi-symmetry": cycles,
    "independence": lambda theta: misfit(theta, theta > 0),
    "quasi-independence": lambda theta: misfit(theta, OFF_DIAGONAL),
    "uniform-association": lambda theta: misfit(theta, theta > 0, np.outer(range(S), range(S))),
    "linear-shift": lambda theta: np.diff(shift(theta), 2),
    "homogeneity&quasi-symmetry": lambda theta: theta - theta.T,
}


@pytest.mark.parametrize("name", DEGREES_OF_FREEDOM)
def test_number_of_constraints_is_the_textbooks(name):
    assert n_constraints(square(S), name) == DEGREES_OF_FREEDOM[name]
    assert n_constraints(square(S, strata=True), name) == 2 * DEGREES_OF_FREEDOM[name]
    assert n_constraints(square(S, hollow=True), name) == WITHOUT_DIAGONAL[name]


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("homogeneity", 2 * 2),
        ("symmetry", 27 - 10),
        ("quasi-symmetry", 27 - 10 - 4),
        ("independence", 26 - 6),
        ("quasi-independence", 26 - 6 - 3),
        ("uniform-association", 26 - 6 - 3),
        ("linear-shift", 2),
    ],
)
def test_number_of_constraints_on_three_occasions(name, expected):
    assert n_constraints(square(3, 3), name) == expected


@pytest.mark.parametrize("name", DEPARTURES)
@pytest.mark.parametrize("hollow", [False, True])
@pytest.mark.parametrize("strata", [False, True])
def test_null_tables_have_the_property_and_others_do_not(name, hollow, strata):
    table = square(S, strata=strata, hollow=hollow)
    for theta in null_draw(table, name).reshape(-1, S, S):
        assert_allclose(theta.sum(), 1)
        assert_allclose(DEPARTURES[name](theta), 0, atol=1e-10)
    for theta in null_draw(table, None).reshape(-1, S, S):
        assert np.abs(DEPARTURES[name](theta)).max() > 1e-3


def test_uniform_association_has_equal_local_odds_ratios_per_unit_of_score():
    log_theta = np.log(null_draw(square(S), UniformAssociation(list(SCORES))))
    local = np.diff(np.diff(log_theta, axis=0)) / np.outer(np.diff(SCORES), np.diff(SCORES))
    assert_allclose(local, local[0, 0])


def test_linear_shift_follows_scores_given_by_label():
    by_label = dict(reversed(list(zip("abcde", SCORES, strict=True))))
    slopes = np.diff(shift(null_draw(square(S), LinearShift(by_label)))) / np.diff(SCORES)
    assert_allclose(slopes, slopes[0])


def test_homogeneity_of_chosen_levels_leaves_the_others_free():
    hypothesis = Homogeneity(["b", "d"])
    assert n_constraints(square(S), hypothesis) == 2
    differences = shift(null_draw(square(S), hypothesis))
    assert list(np.abs(differences) < 1e-10) == [False, True, False, True, False]


def test_three_occasions_have_equal_margins_under_homogeneity():
    theta = null_draw(square(3, 3), "homogeneity")
    assert_allclose(theta.sum(axis=(1, 2)), theta.sum(axis=(0, 2)))
    assert_allclose(theta.sum(axis=(1, 2)), theta.sum(axis=(0, 1)))


def test_three_occasions_are_exchangeable_under_symmetry():
    theta = null_draw(square(3, 3), "symmetry")
    for order in permutations(range(3)):
        assert_allclose(theta, theta.transpose(order))


@pytest.mark.parametrize("hollow", [False, True])
def test_same_shift_ties_the_strata(hollow):
    table = square(S, strata=True, hollow=hollow)
    assert n_constraints(table, "same-shift") == S - 1
    north, south = null_draw(table, "same-shift")
    assert_allclose(shift(north), shift(south))
    assert np.abs(shift(north)).max() > 1e-3


def test_hypothesis_within_a_stratum_leaves_the_other_free():
    table, hypothesis = square(S, strata=True), Homogeneity().within("south")
    assert n_constraints(table, hypothesis) == S - 1
    north, south = null_draw(table, hypothesis)
    assert_allclose(shift(south), 0, atol=1e-10)
    assert np.abs(shift(north)).max() > 1e-3


def test_constraint_matrix_acts_on_beta():
    matrix = np.random.default_rng(3).normal(size=(2, 8))
    theta = null_draw(square(), Constraint(matrix))
    beta = MarginalModel(square()).parameters.beta(theta.ravel())
    assert_allclose(matrix @ beta, 0, atol=1e-10)


@pytest.mark.parametrize("variance", [1e-10, 1e4, {"margins": 1e-10, "association": 1e4}], ids=str)
def test_number_of_constraints_does_not_depend_on_the_variance(variance):
    for hollow, expected in [(False, DEGREES_OF_FREEDOM), (True, WITHOUT_DIAGONAL)]:
        model = MarginalModel(square(S, hollow=hollow), variance=variance)
        assert {name: model.split(name)[1].shape[1] for name in expected} == expected


def test_symmetry_adds_homogeneity_to_quasi_symmetry():
    model = MarginalModel(square(S), hypothesis="quasi-symmetry")
    symmetry = MarginalModel(square(S), hypothesis="symmetry").hypothesis
    assert model.split_nested(symmetry)[1].shape[1] == S - 1
    with pytest.raises(InputError, match="not a special case"):
        model.split_nested(Homogeneity())


@pytest.mark.parametrize(
    ("table", "hypothesis", "message"),
    [
        (square(), "sameness", "no hypothesis 'sameness'"),
        (square(2), "quasi-symmetry", "constrains nothing"),
        (square(), Constraint(np.zeros((1, 8))), "constrains nothing"),
        (square(), Constraint(np.ones((1, 3))), "has 3 columns"),
        (square(), "same-shift", "strata"),
        (square(), LinearShift([1, 1, 1]), "not all the same"),
        (square(), Homogeneity(["q"]), "no level 'q'"),
        (replace(square(), unordered=frozenset("xy")), "linear-shift", "--levels"),
    ],
)
def test_hypothesis_that_cannot_be_tested_is_refused(table, hypothesis, message):
    with pytest.raises(InputError, match=message):
        MarginalModel(table, hypothesis=hypothesis)
