"""The asthma means are those of Paulino and Pereira (1992), with more digits by closed form."""

from dataclasses import replace
from itertools import product

import numpy as np
import pytest
from pytest import approx
from scipy import stats

import bayestab as bt
from tests.incomplete.oracles import (
    assert_mean,
    assert_moments,
    incidence,
    informative_moments,
    table_of,
    theta_of,
)

load = bt.datasets.load
ASTHMA = load("asthma")
HUNDREDFOLD = replace(ASTHMA, counts={r: 100 * n for r, n in ASTHMA.counts.items()})
DELTA = "P(five_minutes=positive) - P(seven_minutes=positive)"
# For each cell: both seen, only five minutes, only seven minutes, neither.
SECOND = np.array([(1, 3, 2, 4), (1, 0.5, 2, 1.5), (1.5, 2, 0.5, 1), (4, 2, 3, 1)])
PAPER = [
    (
        np.ones((4, 4)),
        [0.330601, 0.245902, 0.240437, 0.183060, 0.005464],
        [0.101605, 0.092772, 0.078807, 0.067147, 0.126328],
    ),
    (
        SECOND,
        [0.503843, 0.130674, 0.173096, 0.192386, -0.042422],
        [0.068042, 0.054899, 0.057539, 0.051461, 0.081698],
    ),
]


def as_array(by_cell):
    patterns = [(r[1] is None) + 2 * (r[0] is None) for r in ASTHMA.possible]
    return incidence(ASTHMA, ASTHMA.possible)[0] * by_cell.T[patterns]


def by_label(by_cell):
    reporting = dict(zip(ASTHMA.cells, by_cell.tolist(), strict=True))
    return bt.DirichletPrior({cell: sum(a) for cell, a in reporting.items()}, reporting)


def with_delta(model):
    result = bt.estimate(model, DELTA, seed=1)
    return [*result.mean, result.estimands[0].mean], [*result.sd, result.estimands[0].sd]


@pytest.mark.parametrize(("a", "mean", "sd"), PAPER)
def test_the_papers_priors_give_its_moments_by_label_and_as_an_array(a, mean, sd):
    for prior in by_label(a), bt.DirichletPrior.from_array(ASTHMA, as_array(a)):
        found = with_delta(bt.CensoredModel(ASTHMA, prior=prior))
        assert found == (approx(mean, abs=1e-6), approx(sd, abs=1e-6))


def test_the_degenerate_prior_gives_the_papers_third_row():
    mean, sd = with_delta(bt.CensoredModel(ASTHMA, "complete-cases", prior_count=1))
    assert mean == approx([0.481481, 0.185185, 0.222222, 0.111111, -0.037037], abs=1e-6)
    assert sd == approx([0.094426, 0.073410, 0.078567, 0.059391, 0.120421], abs=1e-6)


@pytest.mark.parametrize(("table", "count", "mean", "sd"), [
    (ASTHMA, None, [.336257, .245614, .239766, .178363], [.147397, .134714, .112753, .095645]),
    (HUNDREDFOLD, 1, [.338239, .245513, .239531, .176717], [.102086, .093133, .076344, .063881]),
    (load("crime"), 1, [.591645, .139573, .166775, .102008], [.038427, .03443, .034589, .03164]),
    (load("slovenia2"), 1, [.779187, .106459, .067943, .046411],
     [.033685, .027471, .024805, .016216]),
    (load("dental_caries"), 1, [.288462, .413462, .298077], [.091461, .107085, .068847]),
    (load("dental_caries"), None, [.318152, .363696, .318152], None),
])  # fmt: skip
def test_published_tables_have_their_reference_moments(table, count, mean, sd):
    exact = bt.moments(bt.CensoredModel(table, prior_count=count))
    assert exact.mean == approx(mean, abs=1e-6)
    assert sd is None or exact.sd == approx(sd, abs=1e-6)


def test_a_hundred_times_the_data_leave_the_posterior_as_wide_and_the_summary_says_why():
    small, large = (
        bt.estimate(bt.CensoredModel(table, prior_count=1), seed=1)
        for table in (ASTHMA, HUNDREDFOLD)
    )
    assert large.sd == approx(small.sd, rel=0.06)
    said = " ".join(bt.to_text(large).split())
    assert "Over 99% of the posterior variance would remain" in said
    assert "cannot tell how incomplete reports divide" in said


@pytest.mark.parametrize("seed", range(10))
def test_covariances_match_the_closed_form_with_sets_and_structural_zeros(seed):
    rng, values = np.random.default_rng(seed), [*"xyz", None, frozenset("xy"), frozenset("yz")]
    counts = {r: rng.poisson(4) for r in product(values, repeat=2) if rng.random() < 0.4}
    counts = {r: n for r, n in counts.items() if r != ("x", "z")} | {("y", "y"): 1}
    table = table_of(counts, "xyz").with_structural_zeros([("x", "z")])
    inside, n = incidence(table, table.possible)
    a = inside * rng.gamma(1, 1, inside.shape)
    exact = bt.moments(bt.CensoredModel(table, prior=bt.DirichletPrior.from_array(table, a)))
    mean, covariance = informative_moments(a, n)
    assert exact.mean == approx(mean)
    assert exact.covariance == approx(covariance, abs=1e-12)


@pytest.mark.parametrize("method", ["exact", "nuts"])
@pytest.mark.parametrize("by_cell", [np.ones((4, 4)), SECOND, np.full((4, 4), 0.25)])
def test_draws_and_latent_counts_have_the_exact_moments(method, by_cell):
    a, n = as_array(by_cell), incidence(ASTHMA, ASTHMA.possible)[1]
    model = bt.CensoredModel(ASTHMA, prior=by_label(by_cell))
    posterior = bt.fit(model, method=method, seed=1)["posterior"]
    theta, latent = (posterior[v].values.reshape(4, -1, 4) for v in ("theta", "latent_counts"))
    mean, covariance = informative_moments(a, n)
    assert_mean(theta, mean)
    assert_mean((theta - mean)[..., None] * (theta - mean)[..., None, :], covariance)
    assert (latent.sum(axis=-1) == 167).all()
    assert_mean(latent, n @ (a / a.sum(axis=1, keepdims=True)))
    # Given the completed table theta is Dirichlet, which ties the two together.
    residual = theta - (latent + a.sum(axis=0)) / (167 + a.sum())
    assert_mean(residual * (latent - latent.mean(axis=(0, 1))), 0)


@pytest.mark.parametrize("uneven", [False, True])
@pytest.mark.parametrize("count", [1e-5, 5e-4])
def test_large_tables_with_tiny_prior_counts_have_the_exact_moments(uneven, count):
    rng = np.random.default_rng(0)
    rows = product([*"wxyz", None], repeat=4)
    table = table_of({r: rng.poisson(3) for r in rows if r.count(None) < 3}, "wxyz")
    assert len(table.reports.cells) > 1000
    inside, n = incidence(table, table.possible)
    groups = (table.codes[:, :, None] == np.arange(4)).reshape(-1, 16).astype(float)
    a = count * inside * (np.exp(groups @ rng.normal(0, 0.5, 16)) if uneven else 1)
    model = bt.CensoredModel(table, prior=bt.DirichletPrior.from_array(table, a))
    posterior = bt.fit(model, seed=1)["posterior"]
    theta, latent = (posterior[v].values.reshape(4, -1, 256) for v in ("theta", "latent_counts"))
    mean, covariance = informative_moments(a, n)
    assert theta.sum(axis=-1) == approx(1)
    assert (latent.sum(axis=-1) == table.n).all() and latent.min() >= 0
    assert_moments(theta @ groups, mean @ groups, np.sqrt(np.diag(groups.T @ covariance @ groups)))
    assert_mean(np.sum((theta - mean) ** 2, axis=-1), np.trace(covariance))
    assert_mean(latent @ groups, n @ (a / a.sum(axis=1, keepdims=True)) @ groups)


@pytest.mark.parametrize("method", ["exact", "nuts"])
@pytest.mark.parametrize("fixed", [False, True])
def test_a_generalised_prior_matches_its_stages_drawn_by_hand(method, fixed):
    table = table_of({("0",): 5, ("1",): 2, (None,): 9})
    prior = bt.GeneralisedPrior(
        bt.DirichletPrior(reporting={"0": [1, 2], "1": [1, 0.5]}),
        patterns=None if fixed else [3, 7],
        reports={"0": 4, "1": 6},
        fixed_patterns=fixed,
    )
    seen, split, complete = stats.beta(9, 8), stats.beta(2, 0.5), stats.beta(10, 16)
    p, pp = (7 / 16, 49 / 256) if fixed else (complete.mean(), complete.moment(2))
    mean = p * seen.mean() + (1 - p) * split.mean()
    square = pp * seen.moment(2) + (1 - 2 * p + pp) * split.moment(2)
    sd = np.sqrt(square + 2 * (p - pp) * seen.mean() * split.mean() - mean**2)
    model = bt.CensoredModel(table, prior=prior)
    assert (bt.moments(model).mean[0], bt.moments(model).sd[0]) == approx((mean, sd))
    assert_moments(theta_of(model, method=method)[..., 0], mean, sd)


def test_strata_are_independent_and_their_contrast_adds_their_variances():
    table = load("muscatine", variables=["obese_1977", "obese_1979"], by="sex")
    contrast = "P(obese_1977=yes | sex=male) - P(obese_1977=yes | sex=female)"
    result = bt.estimate(bt.CensoredModel(table, prior_count=1), contrast, seed=1)
    obese, parts = np.array([0, 0, 1, 1]), []
    for stratum in table.strata.values():
        mean, covariance = informative_moments(*incidence(stratum, stratum.possible))
        parts.append((mean @ obese, obese @ covariance @ obese))
    mean, sd = parts[0][0] - parts[1][0], np.sqrt(parts[0][1] + parts[1][1])
    assert (result.estimands[0].mean, result.estimands[0].sd) == approx((mean, sd))
    assert_moments(result.fit.theta @ np.concatenate([obese, -obese]), mean, sd)


def test_a_prior_that_rules_out_the_data_names_the_row():
    with pytest.raises(bt.InputError, match=r"line 6: the prior rules out .*'positive,NA'"):
        bt.CensoredModel(ASTHMA, prior=by_label(np.ones((4, 4)) * [1, 0, 1, 1]))
