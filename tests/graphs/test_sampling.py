"""`pm.sample` on the graphs, against closed forms and the poster's intervals."""

import arviz as az
import numpy as np
import pymc as pm
import pytest
import xarray as xr
from numpy.testing import assert_allclose

import bayestab.tables.datasets as datasets
from bayestab.models.censored import CensoredModel
from bayestab.models.graphs.censored import completed_graph
from bayestab.models.marginal import MarginalModel
from bayestab.tables.table import Table
from tests.models.examples import ASTHMA, YES_NO

pytestmark = pytest.mark.slow


def sample(graph, **options):
    options = {"draws": 2000, "chains": 2, "cores": 1, "random_seed": 1} | options
    return pm.sample(model=graph, progressbar=False, **options)


def assert_estimate(draws, statistic, expected):
    """Within four Monte Carlo standard errors."""
    estimate = {"mean": draws.mean, "sd": draws.std}[statistic](["chain", "draw"])
    error = az.mcse(draws.to_dataset(name="x"), method=statistic)["x"]
    assert (abs(estimate - expected) < 4 * error).all()


def test_informative_asthma_graph_has_the_exact_moments():
    model = CensoredModel(ASTHMA, prior_count=1)
    idata = sample(model.to_pymc())
    theta = idata.posterior["theta"]
    assert_estimate(theta, "mean", np.array([[0.330601, 0.245902], [0.240437, 0.183060]]))
    assert_estimate(theta, "sd", np.array([[0.101605, 0.092772], [0.078807, 0.067147]]))

    options = {"random_seed": 2, "progressbar": False}
    drawn = pm.sample_posterior_predictive(
        idata, completed_graph(model), var_names="latent_counts", **options
    )
    # Each report's units fall evenly on its cells, on average.
    expected = np.array([[12, 4], [5, 2]]) + np.add.outer([50, 31], [27, 12]) / 2 + 24 / 4
    assert_estimate(drawn.posterior_predictive["latent_counts"], "mean", expected)

    drawn = pm.sample_posterior_predictive(idata, model.to_pymc(), **options)
    shapes = np.array([12, 4, 5, 2, 50, 31, 27, 12, 24]) + np.array([1, 1, 1, 1, 2, 2, 2, 2, 4])
    assert_estimate(drawn.posterior_predictive["counts"], "mean", 167 * shapes / shapes.sum())


@pytest.mark.parametrize("sampler", ["nutpie", "pymc"])
def test_eye_grade_graph_has_the_posters_intervals(sampler):
    graph = MarginalModel(datasets.load("vision_women")).to_pymc()
    idata = sample(graph, nuts_sampler=sampler, draws=4000)
    assert not idata.sample_stats["diverging"].any()
    theta = idata.posterior["theta"].values
    log_ratio = np.log(theta.sum(axis=-1) / theta.sum(axis=-2))
    shift = xr.DataArray(
        log_ratio - log_ratio.mean(axis=-1, keepdims=True), dims=("chain", "draw", "grade")
    )
    hdi = az.hdi(shift, prob=0.95).values
    expected = np.array([[0.013, 0.074], [-0.012, 0.059], [-0.048, 0.024], [-0.105, -0.002]])
    # The end of an HDI from a few thousand effective draws has an error of about 0.08 sd.
    tolerance = 4 * 0.08 * shift.std(["chain", "draw"]).values[:, None] + 0.0005
    assert (np.abs(hdi - expected) < tolerance).all()


def test_users_term_on_theta_updates_the_posterior():
    """A uniform prior, 3 of 10 in the table and 12 of 20 in a second study make Beta(16, 16)."""
    table = Table(("cured",), (YES_NO,), {("yes",): 3, ("no",): 7})
    with CensoredModel(table, prior_count=1).to_pymc() as graph:
        pm.Binomial("second_study", n=20, p=graph["theta"][0], observed=12)
    cured = sample(graph).posterior["theta"].sel(cured="yes")
    assert_estimate(cured, "mean", 0.5)
    assert_estimate(cured, "sd", np.sqrt(0.25 / 33))


def test_users_term_on_theta_passes_through_the_inversion():
    with MarginalModel(ASTHMA, "mar").to_pymc() as graph:
        pm.Binomial("census", n=10**5, p=graph["theta"][0].sum(), observed=40_000)
    margin = sample(graph).posterior["theta"].sel(five="yes").sum("seven")
    assert_allclose(margin.mean(), 0.4, atol=0.002)
