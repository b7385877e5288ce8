"""The log prior and the log likelihood behind ArviZ's diagnostic."""

import arviz as az
import numpy as np
import pytest
import xarray as xr
from scipy import stats
from scipy.special import digamma, xlogy

import bayestab as bt
from bayestab.inference.sensitivity.power import log_prior_of_theta, log_terms, power_scaling

LEVELS = (("x", "y"),)


def coin(heads, tails, prior, unseen=0, mechanism=None):
    table = bt.Table(("a",), LEVELS, {("x",): heads, ("y",): tails, (None,): unseen})
    return bt.CensoredModel(
        table, mechanism, prior=bt.DirichletPrior(dict(zip("xy", prior, strict=True)))
    )


def exact_sensitivity(fixed, scaled):
    """Kallioinen et al.'s figure from the exact distribution functions of beta posteriors.

    ArviZ integrates between the extreme draws, which lie near the quantiles used here.
    """
    base = stats.beta(*(fixed + scaled))
    grid, slopes = np.linspace(*base.ppf([1e-5, 1 - 1e-5]), 20_001), []
    for power in (0.99, 1.01):
        moved = stats.beta(*(fixed + power * scaled))
        distances = []
        for p, q in ((base.cdf(grid), moved.cdf(grid)), (base.sf(grid), moved.sf(grid))):
            divergence = xlogy(p, 2 * p / (p + q)) + xlogy(q, 2 * q / (p + q))
            distances.append(np.sqrt(divergence.sum() / np.log(2) / (p + q).sum()))
        slopes.append(max(distances) / abs(np.log2(power)))
    return np.mean(slopes)


@pytest.mark.parametrize("mechanism", ["informative", "mar"])
@pytest.mark.parametrize(("counts", "prior"), [((12, 3), (4, 9)), ((6, 6), (2, 3))])
def test_the_figures_match_the_conjugate_closed_form(counts, prior, mechanism):
    model = coin(*counts, prior, mechanism=mechanism)
    (found,) = bt.sensitivity(
        model, "P(a=x)", weights=[1], draws=20_000, seed=1
    ).result.power_scaling
    n, a = np.array(counts), np.array(prior)
    assert found.prior == pytest.approx(exact_sensitivity(n + 1, a - 1), rel=0.1)
    assert found.likelihood == pytest.approx(exact_sensitivity(a, n), rel=0.1)


def test_a_uniform_prior_has_no_sensitivity_although_its_jacobian_would():
    (found, _) = bt.sensitivity(coin(3, 1, (1, 1)), weights=[1], seed=1).result.power_scaling
    assert (found.prior, found.diagnosis) == (0, None)


def test_a_prior_at_odds_with_the_data_is_called_a_conflict():
    frame = bt.sensitivity(coin(18, 2, (2, 18)), weights=[1], seed=1)
    assert set(frame.power_scaling.diagnosis) == {"potential prior-data conflict"}


def test_counts_too_small_to_scale_give_no_diagnostic():
    frame = bt.sensitivity(coin(5, 0, (0.001, 0.001)), weights=[1], seed=1)
    assert frame.power_scaling.empty
    assert "no power-scaling" in repr(frame)


@pytest.mark.filterwarnings("ignore:DataTree.ds is deprecated")  # within az.psense
def test_the_figures_are_arvizs_own():
    fitted, *terms = log_terms(coin(12, 3, (4, 9)), None, 1000, 1)
    arrays = zip(
        ("posterior", "log_prior", "log_likelihood"), (fitted.theta[..., 0], *terms), strict=True
    )
    tree = xr.DataTree.from_dict({g: xr.Dataset({"p": (("chain", "draw"), a)}) for g, a in arrays})
    found, _ = power_scaling("xy", fitted.theta, *terms)
    expected = [float(az.psense(tree, group=group)["p"]) for group in ("prior", "likelihood")]
    assert [found.prior, found.likelihood] == pytest.approx(expected, rel=0.03)


def differ_by_a_constant(first, second):
    return np.ptp(np.asarray(first - second)) < 1e-7


def test_the_marginal_prior_is_the_normal_density_of_beta():
    theta = np.random.default_rng(1).dirichlet(np.ones(4), 20)
    a, b, c, d = theta.T
    beta = np.log([(a + b) / (c + d), (a + c) / (b + d), np.sqrt(a * d / b / c)]) / 2
    model = bt.MarginalModel(bt.datasets.load("pm_approval"), variance=0.7)
    expected = stats.norm(0, np.sqrt(0.7)).logpdf(beta).sum(axis=0)
    assert differ_by_a_constant(log_prior_of_theta(model, theta), expected)


@pytest.mark.parametrize(
    "prior", [bt.EvenPrior(count=2), bt.GeneralisedPrior(bt.EvenPrior(count=2))]
)
def test_under_informative_censoring_the_likelihood_is_that_of_the_reports(prior):
    # The report probabilities are Dirichlet(2 + 5, 2 + 1, 4 + 9), so each mean log is a digamma.
    model = bt.CensoredModel(coin(5, 1, (1, 1), 9).table, prior=prior)
    _, log_prior, log_likelihood = log_terms(model, None, 4000, 1)
    reports, split = digamma([7, 3, 13]) - digamma(23), digamma(2) - digamma(4)
    expected = reports @ [1, 1, 2] + 2 * split
    if isinstance(prior, bt.GeneralisedPrior):  # Dirichlet(4, 4), then (2, 2) within each pattern
        patterns = digamma([10, 13]) - digamma(23)
        expected = 3 * patterns.sum() + (digamma([7, 3]) - digamma(10)).sum() + 2 * split
    for values, mean in ((log_likelihood, reports @ [5, 1, 9]), (log_prior, expected)):
        assert values.mean() == pytest.approx(mean, abs=4 * stats.sem(values, axis=None))


def test_a_mechanisms_prior_counts_with_the_prior_and_not_with_the_likelihood():
    table = coin(5, 3, (1, 1), 4).table
    model = bt.CensoredModel(table, bt.Selection({"a": "a"}, scale=1.5), prior_count=2)
    fitted, log_prior, log_likelihood = log_terms(model, None, 1000, 1)
    theta, chances = (fitted.idata["posterior"][name].values for name in ("theta", "reporting"))
    seen, unseen = chances[:, :, 0], chances[:, :, 1]
    log_odds_ratio = np.diff(np.log(unseen / seen))[..., 0]
    assert differ_by_a_constant(
        log_prior, np.log(theta).sum(-1) + stats.norm(0, 1.5).logpdf(log_odds_ratio)
    )
    expected = np.log(theta * seen) @ [5, 3] + 4 * np.log((theta * unseen).sum(-1))
    assert differ_by_a_constant(log_likelihood, expected)


def test_the_prior_of_error_rates_is_their_dirichlet_density():
    rates = {"x": {"x": 0.8, "y": 0.2}, "y": {"x": 0.1, "y": 0.9}}
    error = bt.Misclassification("a", rates=rates, confidence=50)
    model = bt.CensoredModel(coin(9, 6, (1, 1)).table, misclassification=error, prior_count=2)
    fitted, log_prior, log_likelihood = log_terms(model, None, 1000, 1)
    theta, found = (fitted.idata["posterior"][name].values for name in ("theta", "error_rate_a"))
    expected = stats.beta([40, 5], [10, 45]).logpdf(found[..., 0]).sum(-1) + np.log(theta).sum(-1)
    assert differ_by_a_constant(log_prior, expected)
    assert differ_by_a_constant(log_likelihood, np.log((theta[..., None] * found).sum(-2)) @ [9, 6])
