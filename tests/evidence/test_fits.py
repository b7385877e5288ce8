"""Fits and prior predictive tables of marginal models, and both papers' results."""

import json

import arviz as az
import numpy as np
import pytest
from matplotlib import pyplot
from pytest import approx

import bayestab as bt
from tests.evidence import simulation
from tests.evidence.weighing import table_of

TABLE = table_of([[21, 9, 4], [5, 17, 11], [6, 3, 14]])


@pytest.mark.parametrize("hypothesis", [None, "homogeneity", "symmetry"])
def test_nuts_and_importance_sampling_agree(hypothesis):
    model = bt.MarginalModel(TABLE, hypothesis=hypothesis)
    nuts, other = (
        az.summary(bt.fit(model, method=method, seed=1), var_names="theta", round_to="none")
        for method in ("nuts", "importance")
    )
    for name in ("mean", "sd"):
        error = np.hypot(nuts[f"mcse_{name}"], other[f"mcse_{name}"])
        assert (abs(nuts[name] - other[name]) < 4 * error).all()


def test_every_draw_of_the_null_model_has_equal_margins():
    theta = bt.fit(bt.MarginalModel(TABLE, hypothesis="homogeneity"), seed=1).posterior["theta"]
    assert theta.sum("a").values == approx(theta.sum("b").values, abs=1e-8)


def test_arviz_draws_the_energy_plot_of_a_fit():
    idata = bt.fit(bt.MarginalModel(TABLE), seed=1)
    figure = az.plot_energy(idata, backend="matplotlib").viz["figure"].item()
    pyplot.close(figure)
    assert any(axes.lines for axes in figure.axes)
    assert az.bfmi(idata)["energy"].min() > 0.3


@pytest.mark.parametrize("hypothesis", [None, "homogeneity"])
def test_prior_predictive_tables_follow_the_posters_prior(hypothesis):
    model = bt.MarginalModel(TABLE, variance=0.3, hypothesis=hypothesis)
    counts = bt.predictive(model, seed=1).prior_predictive["count"].values.reshape(-1, 9)
    rng = np.random.default_rng(0)
    beta = rng.multivariate_normal(np.zeros(8), simulation.covariance(3, [0.3, 0.3], 0.3), 8000).T
    if hypothesis:
        beta[:2] = beta[2:4] = (beta[:2] + beta[2:4]) / 2
    theta = simulation.tables(beta, np.ones((3, 3)))[0].reshape(9, -1).T
    found, expected = counts**2, rng.multinomial(90, theta) ** 2
    error = np.sqrt(found.var(axis=0) / len(found) + expected.var(axis=0) / len(expected))
    assert (counts.sum(axis=1) == 90).all()
    assert (abs(found.mean(axis=0) - expected.mean(axis=0)) < 4 * error).all()


@pytest.fixture(scope="module")
def papers():
    return bt.reproduce(seed=1)


def test_the_misprints_of_table_two_are_six_standard_deviations(papers):
    misprints = [(f.prior, f.quantity, f.statistic) for f in papers.figures if f.misprint]
    assert misprints == [
        (1, "theta1", "sd"),
        (1, "theta3", "sd"),
        *[(2, name, "sd") for name in ("theta1", "theta2", "theta3", "delta")],
    ]
    exact = [0.101605, 0.078807, 0.068042, 0.054899, 0.057539, 0.081698]
    assert [f.exact for f in papers.figures if f.misprint] == approx(exact, abs=1e-6)
    assert "Misprint: 6 of the 24" in str(papers)


def test_the_posters_results_are_reproduced(papers):
    found = json.loads(bt.to_json(papers))["baviera_consonni_la_rocca"]
    factors = [found[name]["bf01"] for name in ("poster", "common", "default")]
    assert factors == approx([3.06, 2.96, 0.3286], rel=0.05)
    assert [hdi["contains_zero"] for hdi in found["hdis"]] == [False, True, True, False]
