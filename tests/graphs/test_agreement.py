"""Each graph has the posterior that the samplers take from the densities.

The density is moved to the graph's coordinates, with a Jacobian by finite differences. The two
must then differ by a constant.
"""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import special, stats

import bayestab.tables.datasets as datasets
from bayestab.models.censored import CensoredModel
from bayestab.models.densities.likelihoods import Selected
from bayestab.models.densities.posterior import Posterior, censored_posterior, marginal_posterior
from bayestab.models.graphs.marginal import marginal_graph
from bayestab.models.graphs.scope import Scope
from bayestab.models.incomplete.priors import DirichletPrior, GeneralisedPrior
from tests.graphs.interpreter import Interpreter
from tests.models.differences import jacobian, log_determinant
from tests.models.examples import ASTHMA, CENSORED, MARGINAL, SECOND_PRIOR, square, uneven_strata

MODELS = CENSORED | {
    "prior-count": lambda: CensoredModel(ASTHMA, prior_count=1),
    "second-prior": lambda: CensoredModel(ASTHMA, prior=DirichletPrior(reporting=SECOND_PRIOR)),
    "informative-sets": lambda: CensoredModel(datasets.load("dental_caries")),
    "informative-zeros": lambda: CensoredModel(square(hollow=True, incomplete=True)),
    "informative-strata": lambda: CensoredModel(uneven_strata()),
}


def in_stratum(values, key):
    """A stratum's variables, under the names that they have without strata."""
    suffix = Scope(key).qualify("")
    return {name.removesuffix(suffix): v for name, v in values.items() if name.endswith(suffix)}


def log_odds_against_complete(by_cell_and_pattern):
    odds = by_cell_and_pattern[:, 1:] / by_cell_and_pattern[:, :1]
    return np.log(odds[odds > 0])


def mechanism_coordinates(values):
    if "rate_shares" in values:
        slack, *rates = np.log(values["rate_shares"])
        return np.concatenate([rates - slack, values.get("selection", [])])
    return log_odds_against_complete(values["reporting"]) if "reporting" in values else []


def gamma_coordinates(gamma):
    """The u for which u - exp(-u) = log(gamma)."""
    return np.log(gamma) + special.lambertw(1 / gamma).real


def censored_coordinates(stratum, density, values, total):
    if stratum.model.is_paulino_pereira:
        reports = stratum.table.possible_reports
        mu = np.zeros((reports.n_cells, len(stratum.table.patterns)))
        joint = values["report_probs"][reports.owners] * values["split"]
        mu[reports.cells, reports.patterns[reports.owners]] = joint
        return [log_odds_against_complete(mu), gamma_coordinates(total * mu.sum(axis=1))]
    parts = [mechanism_coordinates(values)]
    for i, error in enumerate(stratum.model.misclassification):
        if not error.known:
            rates = values[f"error_rates[{error.variable}]"]
            likeliest = stratum.recording.matrices[i].argmax(axis=1, keepdims=True)
            odds = rates / np.take_along_axis(rates, likeliest, axis=1)
            parts.append(np.log(odds[density.structure.free[i]]))
    if "log_linear" in values:
        return [*parts, values["log_linear"]]
    return [*parts, gamma_coordinates(total * values["cell_probs"])]


def censored_density(stratum):
    """Under MCAR the graph has the rates too, which the samplers can ignore."""
    model, density = stratum.model, censored_posterior(stratum)
    if model.mechanism.name != "mcar":
        return density
    reporting = model.mechanism.reporting(stratum.table, model.prior)
    return Posterior(density.structure, Selected.of(stratum.table.reports, reporting))


@pytest.mark.parametrize("name", MODELS)
def test_censored_graph_has_the_samplers_posterior(name):
    model = MODELS[name]()
    graph = Interpreter(model.to_pymc())
    densities = [censored_density(stratum) for stratum in model.strata]
    size, ends = graph.ends[-1], np.cumsum([len(density.start) for density in densities])

    def coordinates(point):
        """The point ends with the sum of each stratum's gamma variables, if it has any."""
        values, totals = graph(point[:size]), [*point[size:], None]
        parts = [
            censored_coordinates(stratum, density, in_stratum(values, stratum.key), total)
            for stratum, density, total in zip(model.strata, densities, totals, strict=False)
        ]
        return np.concatenate([part for stratum in parts for part in stratum])

    gaps = []
    for u in graph.points():
        point = np.append(u, np.ones(ends[-1] - size))
        xs = np.split(coordinates(point), ends[:-1])
        expected = sum(density(x)[0] for density, x in zip(densities, xs, strict=True))
        gaps.append(graph.log_density(u) - expected - log_determinant(coordinates, point))
        if not model.misclassification:
            thetas = [
                special.softmax(d.evaluate(x[None])[1][0])
                for d, x in zip(densities, xs, strict=True)
            ]
            assert_allclose(graph(u)["theta"], model.table.spread(np.concatenate(thetas)))
    assert np.ptp(gaps) < 1e-6


@pytest.mark.parametrize("name", MARGINAL)
def test_marginal_graph_has_the_samplers_posterior(name):
    model = MARGINAL[name]()
    graph = Interpreter(model.to_pymc())
    basis = model.basis if model.hypothesis else np.hstack(model.split("homogeneity"))
    density = marginal_posterior(model, basis)

    def coordinates(u):
        values = graph(u)
        own = [mechanism_coordinates(in_stratum(values, key)) for key in model.table.strata]
        return np.concatenate([*own, values["psi"], values.get("omega", [])])

    gaps = []
    for u in graph.points():
        (expected,), (log_theta,) = density.evaluate(coordinates(u)[None])
        gaps.append(graph.log_density(u) - expected - log_determinant(coordinates, u))
        assert_allclose(graph(u)["theta"], model.table.spread(np.exp(log_theta)))
    assert np.ptp(gaps) < 1e-6


@pytest.mark.parametrize("fixed", [False, True])
def test_generalised_graph_has_a_dirichlet_posterior_at_each_stage(fixed):
    prior = GeneralisedPrior(patterns=None if fixed else 2, reports=3, fixed_patterns=fixed)
    model = CensoredModel(ASTHMA, prior=prior).to_pymc()
    graph, sizes = Interpreter(model), np.array([23, 81, 39, 24])
    log_density = graph.function(model.logp(jacobian=False))
    gaps = []
    for u in graph.points():
        values = graph(u)
        within = [*values["reports_of_4"], *values["reports_of_2"]]
        splits = [*values["split_of_2"], *values["split_of_4"]]
        counts = [12, 4, 5, 2], [50, 31], [27, 12]
        stages = [(p, np.add(n, 3)) for p, n in zip(within, counts, strict=True)]
        stages += [(p, np.full(len(p), 0.25)) for p in splits]
        stages += [] if fixed else [(values["pattern_probs"], sizes + 2)]
        gaps.append(log_density(u) - sum(stats.dirichlet.logpdf(*stage) for stage in stages))
        patterns = sizes / 167 if fixed else values["pattern_probs"]
        first_cell = within[0][0], within[1][0] * splits[0][0], within[2][0] * splits[2][0]
        assert_allclose(values["theta"][0, 0], patterns @ [*first_cell, splits[4][0]])
    assert np.ptp(gaps) < 1e-9


@pytest.mark.parametrize(
    "build",
    [
        *[MARGINAL[name] for name in ["three-occasions", "zeros", "strata-selection", "mar"]],
        *[MODELS[name] for name in ["informative", "mcar", "tilt", "one-sided-errors"]],
        *[MODELS[name] for name in ["zeros", "sets-hierarchical", "validated-errors"]],
    ],
)
def test_gradient_matches_finite_differences(build):
    model = build().to_pymc()
    graph = Interpreter(model)
    u = graph.points()[0]
    expected = jacobian(graph.log_density, u)
    assert_allclose(graph.function(model.dlogp())(u), expected, rtol=1e-6, atol=1e-6)


@pytest.mark.parametrize("name", ["square", "null", "strata"])
def test_beta_is_that_of_theta(name):
    model = MARGINAL[name]()
    graph = Interpreter(model.to_pymc())
    values = graph(graph.points()[0])
    theta = values["theta"].reshape(*values["theta"].shape[:-2], -1)
    assert_allclose(values["beta"], model.parameters.beta(theta), atol=1e-10)


def test_beta_holds_only_the_margins_if_there_are_structural_zeros():
    graph = Interpreter(MARGINAL["zeros"]().to_pymc())
    values = graph(graph.points()[0])
    margins = np.log([values["theta"].sum(axis=1), values["theta"].sum(axis=0)])
    expected = margins - margins.mean(axis=1, keepdims=True)
    assert_allclose(values["beta"], expected[:, :-1].ravel())


def test_hypothesis_holds_where_omega_is_zero():
    graph = Interpreter(marginal_graph(MARGINAL["square"](), "symmetry"))
    u = graph.points()[0]
    u[-3:] = 0
    values = graph(u)
    assert list(values["omega"]) == [0, 0, 0]
    assert_allclose(values["theta"], values["theta"].T)
