"""What must hold of Bayes factors, rankings and effects, whatever the counts."""

import math
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from pytest import approx
from statsmodels.stats.inter_rater import cohens_kappa

import bayestab as bt
from bayestab.inference.estimands.effects import effects_of
from tests.evidence.weighing import assert_agrees, table_of, weigh

few = settings(max_examples=4, derandomize=True, deadline=None)
COUNTS = np.array([[21, 9, 4], [5, 17, 11], [6, 3, 14]])


def squares(size):
    return arrays(int, (size, size), elements=st.integers(3, 40), fill=st.nothing())


def log_bf01(counts, hypothesis, against=None):
    return weigh(bt.MarginalModel(table_of(counts), variance=1, hypothesis=against), hypothesis)


def assert_equal(one, other):
    assert_agrees(one - other, 0)


@pytest.mark.parametrize(
    "hypothesis",
    ["homogeneity", "symmetry", "quasi-symmetry", "independence", "quasi-independence"],
)
@few
@given(squares(3), st.permutations(range(3)))
def test_level_order_and_occasion_order_do_not_change_the_bayes_factor(hypothesis, counts, order):
    found = log_bf01(counts, hypothesis)
    assert_equal(found, log_bf01(counts[np.ix_(order, order)], hypothesis))
    assert_equal(found, log_bf01(counts.T, hypothesis))


@few
@given(squares(2))
def test_homogeneity_and_symmetry_of_a_two_by_two_table_agree(counts):
    assert_equal(log_bf01(counts, "homogeneity"), log_bf01(counts, "symmetry"))


@few
@given(squares(3))
def test_nested_bayes_factors_multiply(counts):
    within = log_bf01(counts, "symmetry", against="quasi-symmetry")
    assert_equal(log_bf01(counts, "symmetry"), log_bf01(counts, "quasi-symmetry") + within)


@pytest.mark.parametrize("zeros", [[], [(level, level) for level in "012"]])
def test_no_data_give_no_evidence(zeros):
    table = table_of(0 * COUNTS).with_structural_zeros(zeros)
    assert_agrees(weigh(bt.MarginalModel(table, variance=1)), 0)


def test_a_ranking_is_bayes_rule_on_the_separate_bayes_factors():
    names, weights = ["homogeneity", "symmetry", "independence"], np.array([1, 2, 3, 4])
    model = bt.MarginalModel(table_of(COUNTS), variance=1)
    ranking = bt.rank(model, names, prior_probabilities=list(weights), method="importance", seed=1)
    assert all(a.probability >= b.probability for a, b in pairwise(ranking.rows))
    by_name = {str(row.hypothesis): row for row in ranking.rows}
    rows = [by_name[name] for name in [*names, "None"]]
    odds = weights * np.exp([row.log_bf01 for row in rows])
    assert [row.probability for row in rows] == approx(odds / odds.sum())
    for name in names:
        assert_agrees(log_bf01(COUNTS, name), by_name[name].log_bf01, by_name[name].log_bf01_mcse)


def test_a_ranking_refuses_one_hypothesis_under_two_names():
    with pytest.raises(bt.InputError, match="are the same"):
        bt.rank(bt.MarginalModel(bt.datasets.load("pm_approval")), ["homogeneity", "symmetry"])


def test_effects_match_their_definitions():
    theta = COUNTS / COUNTS.sum()
    jitter = 1 + 1e-10 * np.random.default_rng(0).standard_normal((4, 100, 9))
    found = {}
    for effect in effects_of(table_of(COUNTS), theta.ravel() * jitter):
        found.setdefault(effect.kind, []).append(effect.summary.mean)
    first, second = theta.sum(axis=1), theta.sum(axis=0)
    cuts = zip(first.cumsum()[:2], second.cumsum()[:2], strict=True)
    expected = {
        "probability difference": first - second,
        "parameter difference": np.log(first / second) - np.log(first / second).mean(),
        "cumulative log odds ratio": [math.log(p * (1 - q) / q / (1 - p)) for p, q in cuts],
        "kappa": [cohens_kappa(COUNTS).kappa],
        "linearly weighted kappa": [cohens_kappa(COUNTS, wt="linear").kappa],
        "quadratically weighted kappa": [cohens_kappa(COUNTS, wt="quadratic").kappa],
    }
    assert found == {kind: approx(values, abs=1e-8) for kind, values in expected.items()}


@pytest.mark.parametrize("method", ["nuts", "importance"])
def test_a_seed_repeats_the_whole_result(method):
    model = bt.MarginalModel(table_of(COUNTS))
    first, again, other = (bt.bayes_factor(model, method=method, seed=s) for s in (1, 1, 2))
    assert bt.to_json(first) == bt.to_json(again)
    assert first.log_bf01 != other.log_bf01


@pytest.mark.slow
@pytest.mark.parametrize("method", ["nuts", "importance"])
@pytest.mark.parametrize("name", ["pm_approval", "three_drugs"])
def test_the_reported_error_is_the_scatter_between_seeds(name, method):
    model = bt.MarginalModel(bt.datasets.load(name), variance=1)
    found = [weigh(model, method=method, seed=seed) for seed in range(30)]
    scatter = np.std([each.value for each in found], ddof=1)
    reported = math.sqrt(np.mean([each.mcse**2 for each in found]))
    assert scatter / reported == approx(1, abs=4 / math.sqrt(2 * 29))
