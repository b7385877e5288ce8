"""Extreme tables and priors give a right, finite answer or a clear refusal."""

import json
import math
from contextlib import suppress
from itertools import product

import numpy as np
import pytest
from hypothesis import HealthCheck, example, given, settings
from hypothesis import strategies as st

import bayestab as bt

COUNTS = st.sampled_from([0, 0, 0, 1, 2, 30, 10**4, 10**9])
PRIOR_COUNTS = st.sampled_from([1e-6, 1e-2, 1.0, 1e6])
VARIANCES = st.sampled_from([1e-6, 1e-2, 1.0, 1e3])
REFUSALS = (bt.InputError, bt.UnreliableResult)


def seeded(examples):
    return settings(
        max_examples=examples,
        derandomize=True,
        database=None,
        deadline=None,
        suppress_health_check=list(HealthCheck),
    )


def pairs(counts, levels="xy"):
    """A table from counts such as {"xy": 3, "x-": 1}, where "-" is unobserved."""
    reports = {tuple(None if v == "-" else v for v in key): n for key, n in counts.items()}
    return bt.Table(("a", "b"), (tuple(levels),) * 2, reports)


@st.composite
def tables(draw, incomplete, fewest_levels=1):
    levels = "xyz"[: draw(st.integers(fewest_levels, 3))]
    keys = map("".join, product(levels + "-" * incomplete, repeat=2))
    return pairs({key: draw(COUNTS) for key in keys}, levels)


def shown(result):
    """The result as strict JSON, once its text has been checked too."""
    assert "nan" not in str(result).lower().split()
    return json.loads(bt.to_json(result))


def informative_means(table, a):
    """Equation 3.15 of Paulino and Pereira: each report's total is shared evenly."""
    totals = dict.fromkeys(table.cells, 0.0)
    for report in table.possible:
        members = [c for c in totals if all(v in (None, x) for v, x in zip(report, c, strict=True))]
        for cell in members:
            totals[cell] += a + table.counts.get(report, 0) / len(members)
    return np.array(list(totals.values())) / sum(totals.values())


@seeded(80)
@given(tables(incomplete=True), PRIOR_COUNTS)
@example(pairs({}), 1e-6)
@example(pairs({"xx": 10**9}), 1e-6)
@example(pairs({"x-": 30, "-y": 20}), 1e6)
def test_informative_estimates_are_exact_at_every_extreme(table, a):
    never_seen = any(table.n and all(r[v] is None for r in table.counts) for v in (0, 1))
    if never_seen and table.shape != (1, 1):
        with pytest.raises(bt.InputError, match="never observed"):
            bt.CensoredModel(table, prior_count=a)
        return
    result = bt.estimate(bt.CensoredModel(table, prior_count=a), "P(a=x)", seed=1)
    assert len(shown(result)["cells"]) == len(table.cells)
    np.testing.assert_allclose(result.mean, informative_means(table, a), rtol=1e-9)
    draws = result.fit.theta.reshape(4000, -1)
    np.testing.assert_allclose(draws.sum(axis=1), 1)
    # A cell that is almost always empty has a skewed mean, which one rare draw moves by 1 / 4000.
    assert (np.abs(draws.mean(axis=0) - result.mean) < 5 * result.sd / 4000**0.5 + 2 / 4000).all()


@seeded(25)
@given(st.lists(COUNTS, min_size=6, max_size=6), PRIOR_COUNTS)
def test_data_augmentation_matches_the_closed_form_or_refuses(counts, a):
    table = pairs(dict(zip(["xx", "xy", "yx", "yy", "x-", "y-"], counts, strict=True)))
    complete = np.reshape(counts[:4], (2, 2)) + a
    rows = complete.sum(axis=1) + counts[4:]
    expected = (rows / rows.sum())[:, None] * complete / complete.sum(axis=1, keepdims=True)
    with suppress(*REFUSALS):
        model = bt.CensoredModel(table, "mar", prior_count=a)
        result = bt.estimate(model, method="gibbs", seed=1)
        shown(result)
        error = 5 * bt.moments(model).sd / 400**0.5 + 1e-3
        assert (np.abs(result.mean - expected.ravel()) < error).all()


def bayes_factor_is_sane(table, variance, method):
    with suppress(*REFUSALS):
        model = bt.MarginalModel(table, "mar", variance=variance)
        found = shown(bt.bayes_factor(model, method=method, mcse=0.05, seed=1))
        assert math.isfinite(found["log_bf01"]) and 0 <= found["log_bf01_mcse"] < 0.5
        # Swapping the occasions changes the sampler's coordinates, and must not change the answer.
        swapped = bt.MarginalModel(
            bt.read_table(table, variables=["b", "a"]), "mar", variance=variance
        )
        other = bt.bayes_factor(swapped, method=method, mcse=0.05, seed=2)
        error = math.hypot(found["log_bf01_mcse"], other.log_bf01_mcse)
        assert other.log_bf01 == pytest.approx(found["log_bf01"], abs=5 * error + 0.01)


@pytest.mark.slow
@seeded(12)
@given(tables(incomplete=False, fewest_levels=2), VARIANCES)
@example(pairs({"xy": 10**9}, "xyz"), 1.0)
@example(pairs({"xx": 10**8, "yy": 10**7}), 1e-6)
def test_bayes_factors_are_finite_and_repeatable_or_refused(table, variance):
    bayes_factor_is_sane(table, variance, "nuts")


@pytest.mark.parametrize("variance", [1e-6, 1.0, 1e3])
def test_no_data_give_no_evidence(variance):
    result = bt.bayes_factor(
        bt.MarginalModel(pairs({}), variance=variance), method="importance", seed=1
    )
    assert result.log_bf01 == pytest.approx(0, abs=4 * result.log_bf01_mcse + 1e-9)


def test_a_billion_units_give_the_large_sample_bayes_factor():
    n, discordant, gap = 10**9, 2 * 10**8, 20_000
    table = pairs(
        {"xx": 4 * 10**8, "xy": 10**8 - gap // 2, "yx": 10**8 + gap // 2, "yy": 4 * 10**8}
    )
    # With margins of one half, the contrast of their parameters is twice that of the probabilities.
    estimate, variance = 2 * gap / n, 4 * discordant / n**2
    expected = 0.5 * math.log(2 / variance) - estimate**2 / (2 * variance)
    result = bt.bayes_factor(bt.MarginalModel(table, variance=1), seed=1)
    assert result.log_bf01 == pytest.approx(expected, abs=0.01)
