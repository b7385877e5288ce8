"""What a user of a graph relies on: its names, its predictions and its refusals."""

from dataclasses import replace

import numpy as np
import pymc as pm
import pytest
from numpy.testing import assert_allclose

from bayestab.models.censored import CensoredModel
from bayestab.models.densities.kernels import inversion
from bayestab.models.graphs import inversion as op
from bayestab.models.graphs.censored import completed_graph
from bayestab.models.incomplete.misclassification import Misclassification
from bayestab.models.incomplete.priors import DirichletPrior, GeneralisedPrior
from bayestab.models.marginal import MarginalModel
from bayestab.tables.errors import InputError
from bayestab.tables.table import Table
from tests.graphs.interpreter import INTERPRETED, Interpreter
from tests.models.examples import (
    ASTHMA,
    CENSORED,
    MARGINAL,
    SECOND_PRIOR,
    YES_NO,
    square,
    uneven_strata,
)

OPTIONS = {"random_seed": 1, "compile_kwargs": {"mode": INTERPRETED}}


def prior_draws(graph, draws=20):
    return pm.sample_prior_predictive(draws, graph, **OPTIONS)


def assert_mean(draws, expected):
    """Within four standard errors of independent draws."""
    error = draws.std("draw").values[0] / np.sqrt(draws.sizes["draw"])
    assert (np.abs(draws.mean("draw").values[0] - expected) <= 4 * error).all()


@pytest.mark.parametrize(
    "build",
    [CENSORED["zeros"], CENSORED["strata"], CENSORED["uncertain-errors"], MARGINAL["strata"]],
)
def test_theta_is_labelled_and_sums_to_one_in_each_stratum(build):
    model = build()
    table, theta = model.theta_table, prior_draws(model.to_pymc(), 3).prior["theta"]
    assert theta.dims == ("chain", "draw", *table.variables)
    assert tuple(tuple(theta[name].values) for name in table.variables) == table.levels
    assert_allclose(theta.sum(table.variables[len(table.by) :]), 1)
    assert ((theta.values > 0) == table.support).all()


def test_prior_predictive_counts_follow_the_prior_counts():
    model = CensoredModel(ASTHMA, prior=DirichletPrior(reporting=SECOND_PRIOR))
    idata = prior_draws(model.to_pymc(), 400)
    assert_mean(idata.prior["theta"], np.array([[10, 5], [5, 10]]) / 30)
    by_report = np.array([1, 1, 1.5, 4, 3.5, 4, 2.5, 5, 7.5])
    assert_mean(idata.prior_predictive["counts"], 167 * by_report / 30)
    assert idata.observed_data["counts"].sel(report="yes,NA") == 50


def test_reports_that_no_unit_gave_can_be_predicted_unless_the_prior_rules_them_out():
    table = replace(ASTHMA, counts={("yes", "yes"): 3, ("yes", None): 2})
    assert "no,NA" in CensoredModel(table).to_pymc().coords["report"]
    counts = {cell: (1, cell[0] == "yes") for cell in table.cells}
    graph = CensoredModel(table, prior=DirichletPrior(reporting=counts)).to_pymc()
    assert graph.coords["report"] == ("yes,yes", "yes,no", "no,yes", "no,no", "yes,NA")


def test_fixed_pattern_sizes_stay_fixed_in_predictions():
    model = CensoredModel(ASTHMA, prior=GeneralisedPrior(fixed_patterns=True))
    predicted = prior_draws(model.to_pymc()).prior_predictive
    for pattern, size in zip(ASTHMA.pattern_names, [23, 81, 39, 24], strict=True):
        assert (predicted[f"counts[{pattern}]"].values.sum(axis=-1) == size).all()


def latent_counts(model, draws):
    posterior = prior_draws(model.to_pymc(), draws).prior.to_dataset()
    drawn = pm.sample_posterior_predictive(
        posterior,
        completed_graph(model),
        var_names="latent_counts",
        progressbar=False,
        **OPTIONS | {"random_seed": 2},
    )
    return posterior, drawn.posterior_predictive["latent_counts"]


def test_latent_counts_allot_each_report_by_the_sampled_split():
    table = replace(ASTHMA, counts={("no", "yes"): 5, ("no", "no"): 2, ("yes", None): 10**6})
    posterior, latent = latent_counts(CensoredModel(table), 20)
    assert latent.dims == posterior["theta"].dims
    assert (latent.sel(five="no") == [5, 2]).all()
    assert (latent.sel(five="yes").sum("seven") == 10**6).all()
    share = posterior["split"].sel(pair="yes,no in yes,NA")
    assert_allclose(latent.sel(five="yes", seven="no") / 10**6, share, atol=4 * 0.5 / 1000)


def test_latent_counts_keep_each_stratums_units():
    table = uneven_strata()
    _, latent = latent_counts(CensoredModel(table), 3)
    assert (latent.sum(["x", "y"]) == [stratum.n for stratum in table.strata.values()]).all()
    assert (latent >= table.to_array()).all()


def test_only_the_informative_model_has_latent_counts():
    with pytest.raises(InputError, match="impute"):
        completed_graph(CENSORED["mar"]())


def test_margins_that_no_table_has_get_no_density_and_no_units():
    model = MarginalModel(square(hollow=True)).to_pymc()
    with pytest.warns(UserWarning, match="Potentials"):
        idata = prior_draws(model, 30)
    exists = idata.prior["theta"].notnull().all(["x", "y"])
    assert 0 < exists.sum() < 30
    assert (idata.prior_predictive["counts"].sum("report") == exists * square(hollow=True).n).all()
    absent = idata.prior.to_dataset().isel(chain=0, draw=int(exists.values.argmin()))
    assert Interpreter(model).log_density(np.append(absent["psi"], absent["omega"])) == -np.inf


def test_sampling_starts_at_a_table_that_the_structural_zeros_allow():
    table = replace(square(), counts={}).with_structural_zeros(lambda x, y: y > x)
    model = MarginalModel(table).to_pymc()
    point = model.initial_point()
    start = np.concatenate([point["psi"], point["omega"]])
    assert_allclose(Interpreter(model)(start)["theta"], table.support / 6)


def test_a_graph_with_structural_zeros_can_be_transformed_by_pymc():
    model = MarginalModel(square(hollow=True)).to_pymc()
    null = pm.do(model, {"omega": np.zeros(len(model.coords["omega_coordinate"]))})
    assert [variable.name for variable in null.free_RVs] == ["psi"]


def test_hypothesis_that_the_structural_zeros_rule_out_is_refused():
    """A triangular table with equal margins has nothing off its diagonal."""
    table = replace(square(), counts={}).with_structural_zeros(lambda x, y: y > x)
    with pytest.raises(InputError, match="cannot hold"):
        MarginalModel(table, hypothesis="homogeneity").to_pymc()


def test_theta_is_nan_if_the_inversion_does_not_converge(monkeypatch):
    monkeypatch.setattr(op, "invert_strata", lambda *_: (inversion.FAILED, np.zeros(9), None))
    graph = Interpreter(MARGINAL["square"]().to_pymc())
    assert np.isnan(graph(graph.points()[0])["theta"]).all()


def test_error_rates_that_rule_out_a_recorded_cell_leave_the_gradient_finite():
    table = Table(("test", "truth"), (YES_NO, YES_NO), {("yes", "yes"): 8, ("no", "no"): 5})
    rates = {"yes": {"yes": 0.9, "no": 0.1}, "no": {"no": 1}}
    errors = Misclassification("test", rates, validated_by="truth")
    model = CensoredModel(table, misclassification=errors).to_pymc()
    graph = Interpreter(model)
    assert np.isfinite(graph.function(model.dlogp())(graph.points()[0])).all()


@pytest.mark.parametrize("names", [("report", "cell"), ("pair", "pattern"), ("level", "parameter")])
@pytest.mark.parametrize("kind", [CensoredModel, MarginalModel])
def test_variable_may_have_the_name_of_a_dim(kind, names):
    theta = prior_draws(kind(replace(ASTHMA, variables=names)).to_pymc(), 2).prior["theta"]
    assert [list(theta[name].values) for name in names] == [["yes", "no"]] * 2


@pytest.mark.parametrize("name", ["theta", "counts", "psi", "beta", "chain", "draw", "in/out"])
def test_variable_with_a_name_that_the_graph_needs_is_refused(name):
    with pytest.raises(InputError, match=f"{name!r}.*Rename"):
        MarginalModel(replace(ASTHMA, variables=(name, "seven"))).to_pymc()


def test_fractional_counts_are_refused_and_not_rounded():
    with pytest.raises(InputError, match="whole counts"):
        CensoredModel(replace(ASTHMA, counts={("yes", "no"): 2.5})).to_pymc()
