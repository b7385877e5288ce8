"""The log densities, against finite differences and SciPy's distributions."""

from itertools import product

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import special, stats

import bayestab.tables.datasets as datasets
from bayestab.models.censored import CensoredModel
from bayestab.models.densities.likelihoods import Ignorable, Selected, report_probabilities
from bayestab.models.densities.posterior import (
    Posterior,
    censored_posterior,
    filled_posterior,
    forward_posterior,
    marginal_posterior,
)
from bayestab.models.densities.structures import Dirichlet, LogLinear, Marginal, MarginalForward
from bayestab.models.incomplete.mechanisms import Mar, Mcar, Selection, Tilt
from bayestab.models.incomplete.priors import EvenPrior
from bayestab.models.marginal import MarginalModel
from bayestab.tables.table import Table
from tests.incomplete.oracles import incidence
from tests.models.differences import jacobian, log_determinant
from tests.models.examples import ASTHMA, CENSORED, MARGINAL, RATES, misclassified, square


def points(start, n=3):
    return start + np.random.default_rng(1).normal(0, 0.5, (n, len(start)))


def assert_gradient(density):
    for x in points(density.start):
        value, gradient = density(x)
        assert np.isfinite(value)
        assert_allclose(gradient, jacobian(lambda x: density(x)[0], x), rtol=1e-6, atol=1e-6)


@pytest.mark.parametrize("name", CENSORED)
def test_censored_gradient_matches_finite_differences(name):
    for stratum in CENSORED[name]().strata:
        assert_gradient(censored_posterior(stratum))


@pytest.mark.parametrize("name", MARGINAL)
def test_marginal_gradient_matches_finite_differences(name):
    model = MARGINAL[name]()
    assert_gradient(marginal_posterior(model, model.basis))


@pytest.mark.parametrize("name", ["square", "three-occasions", "zeros", "informative", "mar"])
def test_forward_gradient_matches_finite_differences(name):
    model = MARGINAL[name]()
    assert_gradient(forward_posterior(model, model.basis))


@pytest.mark.parametrize("mechanism", [Mar(), Mcar()], ids=lambda m: m.name)
@pytest.mark.parametrize("table", [ASTHMA, datasets.load("dental_caries")], ids=["pairs", "sets"])
def test_gradient_of_an_ignorable_model_of_the_reports_matches_finite_differences(table, mechanism):
    likelihood = Selected.of(table.reports, mechanism.reporting(table, EvenPrior()))
    assert_gradient(Posterior(LogLinear.of(np.eye(len(table.cells))), likelihood))


def test_gradient_in_bent_gamma_coordinates_matches_finite_differences():
    assert_gradient(filled_posterior(CensoredModel(ASTHMA, "mar").strata[0]))


@pytest.mark.parametrize("seed", range(20))
def test_shared_partial_sums_give_the_plain_likelihood(seed):
    rng = np.random.default_rng(seed)
    values = ["x", "y", "z", None, frozenset("xy"), frozenset("yz")]
    listed = [r for r in product(values, repeat=3) if rng.random() < (seed + 1) / 20]
    counts = {report: int(rng.integers(1, 9)) for report in listed}
    table = Table(("a", "b", "c"), (tuple("xyz"),) * 3, counts)
    theta, slope = rng.dirichlet(np.ones(27)), np.empty(27)
    inside, n = incidence(table)
    value = Ignorable.of(table.reports).at(np.log(theta), theta, None, slope, None)
    assert_allclose(value, n @ np.log(inside @ theta))
    assert_allclose(slope, theta * ((n / (inside @ theta)) @ inside))


def test_gamma_coordinates_give_a_dirichlet_theta_and_an_independent_sum():
    shapes, n = np.array([0.05, 1, 3.5]), 7
    structure = Dirichlet.of(shapes, n)

    def theta_and_sum(x):
        gamma = np.exp(x - np.exp(-x))
        return np.append(gamma[:-1] / gamma.sum(), gamma.sum())

    gaps = []
    for x in points(np.zeros(3)):
        *theta, total = theta_and_sum(x)
        expected = stats.dirichlet.logpdf(theta, shapes) + stats.gamma.logpdf(
            total, sum(shapes) + n
        )
        assert_allclose(structure.forward(x)[2][:-1], theta)
        gaps.append(structure.forward(x)[0] - expected - log_determinant(theta_and_sum, x))
    assert np.ptp(gaps) < 1e-6


def forward_gaps(model, basis, parameters_of, log_prior):
    """The forward prior, less a prior on other parameters times a gamma sum and the Jacobian."""
    structure = forward_posterior(model, basis).structure

    def mapped(x):
        means = np.exp(structure.straighten(x))
        return np.append(parameters_of(means / means.sum()), means.sum())

    return [
        structure.forward(x)[0]
        - log_prior(mapped(x)[:-1])
        - stats.gamma.logpdf(mapped(x)[-1], structure.inner.shape)
        - log_determinant(mapped, x)
        for x in 2 * points(structure.start, n=5)
    ]


@pytest.mark.parametrize(("s", "k"), [(2, 2), (4, 2), (2, 3), (3, 3)])
@pytest.mark.parametrize("rescaled", [None, "homogeneity", "symmetry"])
def test_log_jacobian_of_the_forward_prior_matches_a_numerical_determinant(s, k, rescaled):
    model = MarginalModel(square(s, k), variance={"margins": 1.5, "association": 0.7})
    basis = model.basis
    if rescaled:
        psi, omega = model.split(rescaled)
        basis = np.hstack([psi, 0.4 * omega])
    root = model.parameters.A @ model.parameters.root @ basis
    prior = stats.multivariate_normal(cov=root @ root.T)
    assert np.ptp(forward_gaps(model, basis, model.parameters.beta, prior.logpdf)) < 1e-6


@pytest.mark.parametrize("scale", [1, 1e7])
@pytest.mark.parametrize(("s", "k"), [(3, 2), (2, 3)])
def test_log_units_make_the_forward_prior_a_standard_normal_in_other_coordinates(s, k, scale):
    model = MarginalModel(square(s, k), variance=0.6)
    expected = scale * np.arange(1.0, s**k + 1)
    structure = MarginalForward.of(model.parameters, model.basis, expected)

    def mapped(eta):
        return np.append(model.space.x(eta), np.logaddexp.reduce(eta))

    eta = np.log(special.softmax(points(structure.start)[0]) * structure.shape)
    *x, log_sum = mapped(eta)
    wanted = -np.sum(np.square(x)) / 2 + stats.loggamma.logpdf(log_sum, structure.shape)
    found = structure.forward(eta)[0] + structure.log_units(model.parameters.whitener)
    assert_allclose(found, wanted + log_determinant(mapped, eta), atol=1e-4)


def test_forward_and_inverted_priors_agree_with_structural_zeros():
    model = MARGINAL["zeros"]()
    inverted = Marginal.of(model.space, model.basis)
    gaps = forward_gaps(
        model,
        model.basis,
        lambda theta: model.space.x(np.log(theta)),
        lambda x: inverted.forward(x)[0],
    )
    assert np.ptp(gaps) < 1e-6


@pytest.mark.parametrize("mechanism", [Mar(), Mcar()], ids=lambda m: m.name)
@pytest.mark.parametrize(
    "table",
    [ASTHMA, datasets.load("dental_caries"), square(hollow=True, incomplete=True)],
    ids=["pairs", "sets", "zeros"],
)
def test_rates_are_uniform_on_their_polytope(table, mechanism):
    reporting = mechanism.reporting(table, EvenPrior())
    nothing = Selected.of(table.reports.select(table.reports.counts < 0), reporting)
    prior = Posterior(LogLinear.of(np.zeros((len(table.cells), 0))), nothing)
    first_entries = [list(reporting.rate_of).index(i) for i in range(reporting.n_rates)]

    def rates(z):
        return report_probabilities(reporting, z)[first_entries]

    zs = 3 * points(prior.start, n=8)
    assert np.ptp([prior(z)[0] - log_determinant(rates, z) for z in zs]) < 1e-6
    for z in zs:
        lambda_ = report_probabilities(reporting, z)
        tied = reporting.rate_of >= 0
        assert_allclose(lambda_[tied], rates(z)[reporting.rate_of[tied]])
        assert_allclose(np.bincount(reporting.cells, lambda_), 1)
        # Far along any ray, some cell has no complete reports left: the map is onto.
        assert report_probabilities(reporting, z + 25)[~tied].min() < 1e-8


def test_tilt_multiplies_the_odds_of_the_level_among_units_that_lack_it():
    reporting = Tilt("five", "yes", 3).reporting(ASTHMA, EvenPrior())
    tilted, plain = (
        report_probabilities(r, np.linspace(-1, 1, 5)).reshape(4, 4)
        for r in (reporting, Mar().reporting(ASTHMA, EvenPrior()))
    )
    ratios = (tilted / tilted[:, :1]) / (plain / plain[:, :1])
    assert_allclose(ratios, [[1, 1, 3, 3], [1, 1, 3, 3], [1, 1, 1, 1], [1, 1, 1, 1]])


def test_log_odds_ratios_of_a_selection_model_have_the_stated_scale():
    table = square(incomplete=True)
    reporting = Selection({"x": "y"}, scale=1.5).reporting(table, EvenPrior())
    x_missing = table.pattern_names.index("x missing")

    def log_odds_ratio(effects):
        z = np.concatenate([np.zeros(reporting.n_rates), effects])
        log_lambda = np.log(report_probabilities(reporting, z)).reshape(9, 4)
        log_odds = log_lambda[:, x_missing] - log_lambda[:, 0]
        return log_odds[0] - log_odds[2]

    assert_allclose(np.linalg.norm(jacobian(log_odds_ratio, np.zeros(2))), 1.5)


def test_known_error_rates_mix_the_true_cells():
    structure = censored_posterior(misclassified(rates=RATES).strata[0]).structure
    x = points(structure.start)[0]
    true = structure.true.forward(x)[2].reshape(2, 2)
    recorded = structure.forward(x)[2].reshape(2, 2)
    assert_allclose(recorded, np.array([[0.9, 0.2], [0.1, 0.8]]) @ true)


def test_informative_prior_of_theta_sums_the_counts_of_its_reports():
    """Equation 2.2 of Paulino and Pereira: four patterns, with one count each."""
    assert_allclose(CensoredModel(ASTHMA, prior_count=1).strata[0].cell_counts, 4)
    assert_allclose(CensoredModel(ASTHMA, "mar", prior_count=1).strata[0].cell_counts, 1)
