"""beta = A log(B theta), its prior and its inverse, against the poster's formulas."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from numpy.testing import assert_allclose
from scipy import linalg, special

from bayestab.models.densities.kernels.inversion import log_theta_of
from bayestab.models.densities.structures import Marginal
from bayestab.models.marginal import MarginalModel
from bayestab.tables.errors import InputError
from tests.models.examples import square

SHAPES = [(2, 2), (3, 2), (5, 2), (2, 3), (3, 3)]
PARAMETERS = {shape: MarginalModel(square(*shape)).parameters for shape in SHAPES}
seeded = settings(derandomize=True, deadline=None, database=None, max_examples=60)


def vectors(size, limit):
    return arrays(float, size, elements=st.floats(-limit, limit))


def test_beta_holds_the_posters_lambdas():
    pi = np.random.default_rng(0).dirichlet(np.ones(25)).reshape(5, 5)
    rows, columns, cells = np.log(pi.sum(axis=1)), np.log(pi.sum(axis=0)), np.log(pi)
    joint = cells - cells.mean(axis=1, keepdims=True) - cells.mean(axis=0) + cells.mean()
    expected = [(rows - rows.mean())[:-1], (columns - columns.mean())[:-1], joint[:-1, :-1].ravel()]
    assert_allclose(PARAMETERS[5, 2].beta(pi.ravel()), np.concatenate(expected))


def test_names_follow_the_order_of_beta():
    assert PARAMETERS[3, 2].names == [
        *["x[a]", "x[b]", "y[a]", "y[b]"],
        *["x:y[a,a]", "x:y[a,b]", "x:y[b,a]", "x:y[b,b]"],
    ]


@pytest.mark.parametrize("s", [2, 3, 5])
def test_prior_covariance_is_the_posters(s):
    parameters = MarginalModel(square(s), variance={"x": 2, "y": 3, "association": 5}).parameters
    unit = s / (s - 1) * np.eye(s - 1) - np.ones((s - 1, s - 1)) / (s - 1)
    root = parameters.A @ parameters.root
    expected = linalg.block_diag(2 * unit, 3 * unit, 5 * np.kron(unit, unit))
    assert_allclose(root @ root.T, expected, atol=1e-12)


def test_every_parameter_of_three_occasions_has_the_stated_variance():
    parameters = PARAMETERS[3, 3]
    assert_allclose(((parameters.A @ parameters.root) ** 2).sum(axis=1), 4)


@pytest.mark.parametrize("shape", SHAPES, ids=str)
@pytest.mark.parametrize("diagonal", [0, 8, 14])
@seeded
@given(data=st.data())
def test_theta_round_trips(shape, diagonal, data):
    parameters = PARAMETERS[shape]
    agree = np.ptp(parameters.table.codes, axis=1) == 0
    theta = special.softmax(data.draw(vectors(len(agree), 4)) + diagonal * agree)
    assert_allclose(parameters.theta(parameters.beta(theta)), theta, rtol=0, atol=1e-9)


@pytest.mark.parametrize("shape", SHAPES, ids=str)
@seeded
@given(data=st.data())
def test_beta_round_trips(shape, data):
    parameters = PARAMETERS[shape]
    beta = parameters.A @ parameters.root @ data.draw(vectors(len(parameters.names), 3))
    assert_allclose(parameters.beta(parameters.theta(beta)), beta, rtol=0, atol=1e-9)


@seeded
@given(eta=vectors(12, 4))
def test_theta_round_trips_with_a_diagonal_that_cannot_occur(eta):
    model = MarginalModel(square(4, hollow=True))
    log_theta = Marginal.of(model.space, model.basis).forward(model.space.x(eta))[1]
    assert_allclose(np.exp(log_theta), special.softmax(eta), rtol=0, atol=1e-9)


def test_margins_that_no_table_has_are_refused():
    """With an empty diagonal, a level cannot hold 80% of both margins."""
    parameters = MarginalModel(square(hollow=True)).parameters
    effects = np.concatenate([np.log([0.8, 0.1, 0.1] * 2), np.zeros(6)])
    with pytest.raises(InputError, match="No table"):
        log_theta_of(effects, parameters.margin_of, 3)


def test_a_margin_too_small_for_floating_point_still_inverts():
    margin_of = np.array([[0, 2], [0, 3], [1, 2], [1, 3]])
    effects = np.array([0, -2000, np.log(0.25), np.log(0.75), 0, 0, 0, 0])
    assert_allclose(np.exp(log_theta_of(effects, margin_of, 2)), [0.25, 0.75, 0, 0], atol=1e-12)
