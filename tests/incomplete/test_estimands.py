"""Estimands, their summaries, and their identification bounds."""

from collections import Counter
from itertools import combinations_with_replacement, product

import numpy as np
import pytest
from arviz_stats.base import array_stats
from pytest import approx
from scipy import optimize, stats

import bayestab as bt
from bayestab.inference.estimands.bounds import estimand_bounds
from bayestab.inference.estimands.summaries import hdi, summarise_draws
from tests.incomplete.oracles import assert_mean, incidence, table_of

P = bt.Probability
COMPLETE = table_of({("0", "0"): 19, ("0", "1"): 9, ("1", "0"): 14, ("1", "1"): 29})


@pytest.fixture(scope="module")
def idata():
    return bt.fit(bt.CensoredModel(COMPLETE), seed=1)


@pytest.mark.parametrize(("estimand", "formula"), [
    ("P(a=1)", lambda w, x, y, z: y + z),
    ("p( a = 0 or 1 , b=1 )", lambda w, x, y, z: x + z),
    ("P(b=1 | a=0)", lambda w, x, y, z: x / (w + x)),
    ("P(a=1)-P(b=1)", lambda w, x, y, z: y - x),
    ("P(b=1 | a=1) / P(b=1 | a=0)", lambda w, x, y, z: z / (y + z) * (w + x) / x),
    ("odds(b=1 | a=1) / odds(b=1 | a=0)", lambda w, x, y, z: w * z / (x * y)),
    (P({"a": 1}, {"b": [0]}) - P({"a": 1}), lambda w, x, y, z: y / (w + y) - y - z),
    (lambda theta: theta.sel(a="0").prod("b"), lambda w, x, y, z: w * x),
])  # fmt: skip
def test_an_estimand_is_its_formula_at_each_draw(idata, estimand, formula):
    values = formula(*idata["posterior"]["theta"].values.reshape(-1, 4).T)
    row = bt.summarise(idata, {"it": estimand}).loc["it"]
    assert (row["mean"], row["sd"]) == approx((values.mean(), values.std()))
    assert np.mean((row["hdi_low"] <= values) & (values <= row["hdi_high"])) == approx(
        0.95, abs=1e-3
    )
    if "null" in row:
        assert row["null"] == (isinstance(estimand, str) and "/" in estimand)
        assert row["p_positive"] == np.mean(values > row["null"])


@pytest.mark.parametrize(
    ("estimand", "message"),
    [
        ("P(c=1)", "'c'"),
        ("P(a=2)", "'2'"),
        ("P(a)", "variable=level"),
        ("P(a=0, a=1)", "each variable once"),
        ("P(a=1) + P(b=1)", "Cannot read"),
        ("P(a=1) / odds(b=1)", "Cannot read"),
        ("P(a=1) - P(b=1) - P(b=0)", "Cannot read"),
        ("P(a=1 | )", "Cannot read"),
        (lambda theta: theta.sum("a"), "chain and draw"),
    ],
)
def test_a_bad_estimand_is_explained(idata, estimand, message):
    with pytest.raises(bt.InputError, match=message):
        bt.summarise(idata, estimand)


@pytest.mark.parametrize("level", ["a, b", "this or that", "<=5", "low (1-2)", "-", "x, y=2"])
def test_a_level_may_hold_the_signs_of_the_syntax(level):
    table = table_of({(level, level): 5, ("other", level): 1}, (level, "other"))
    texts = [f"P(a={level}, b={level})", f"P(a={level}) - P(b={level})"]
    result = bt.estimate(bt.CensoredModel(table), texts, seed=1)
    assert [summary.mean for summary in result.estimands] == approx([0.6, -0.1])


def test_an_estimand_is_given_in_each_stratum_that_it_leaves_open():
    model = bt.CensoredModel(table_of(dict(COMPLETE.counts), by=("a",)), prior_count=1)
    found = {s.name: s.mean for s in bt.estimate(model, "P(b=1)", seed=1).estimands}
    assert found == approx({"P(b=1 | a=0)": 1 / 3, "P(b=1 | a=1)": 2 / 3})
    with pytest.raises(bt.InputError, match="defines the strata"):
        bt.estimate(model, "P(a=1)")


@pytest.mark.parametrize(
    "law", [stats.norm(), stats.beta(2, 30), stats.beta(0.5, 9), stats.gamma(4), stats.lognorm(1)]
)
def test_the_hdi_is_the_shortest_interval(law):
    def width(tail):
        return law.ppf(tail + 0.95) - law.ppf(tail)

    tail = optimize.minimize_scalar(width, bounds=(0, 0.05), options={"xatol": 1e-9}).x
    draws = law.rvs((4000, 100), random_state=1)
    exact = law.ppf([tail, tail + 0.95])
    ours, arviz = np.transpose(hdi(draws)), array_stats.hdi(draws.T, 0.95)
    errors = [np.sqrt(np.mean((ends - exact) ** 2)) for ends in (ours, arviz)]
    assert errors[0] < 1.1 * errors[1]
    assert ours.mean(axis=0) == approx(exact, abs=0.03 * law.std())


def test_a_ratio_without_a_mean_is_given_by_its_median():
    summary = summarise_draws("ratio", stats.halfcauchy.rvs(size=4000, random_state=1), 1.0)
    assert summary.mean is None and summary.median == approx(1, abs=0.1)


def test_the_asthma_cells_have_their_reference_bounds():
    result = bt.estimate(bt.CensoredModel(bt.datasets.load("asthma")), seed=1)
    assert result.lower_bound == approx([0.071856, 0.023952, 0.029940, 0.011976], abs=1e-6)
    assert result.upper_bound == approx([0.676647, 0.538922, 0.520958, 0.413174], abs=1e-6)


def completions(table, pieces):
    """Every completed table, when each report is dealt out in this many equal pieces."""
    tables = np.zeros((1, len(table.cells)))
    for inside, count in zip(*incidence(table), strict=True):
        deals = combinations_with_replacement(np.flatnonzero(inside), pieces)
        added = np.array([np.bincount(deal, minlength=len(inside)) for deal in deals])
        tables = (tables[:, None] + added * count / pieces).reshape(-1, len(inside))
    return tables


@pytest.mark.parametrize("seed", range(120))
def test_bounds_are_the_extremes_over_all_completions(seed):
    rng, levels = np.random.default_rng(seed), list("uvwxyz")

    def some(most):
        return [str(x) for x in rng.choice(levels, rng.integers(1, most + 1), replace=False)]

    first, second = (P({"a": some(4)}, {"a": some(6)}) for _ in range(2))
    counts = Counter({(frozenset(some(3)),): int(rng.integers(1, 9)) for _ in range(3)})
    counts.update((x,) for x in levels if rng.random() < 0.6 * (seed % 2))
    table = table_of(counts, levels)
    tables = completions(table, 8)
    for estimand in first, first - second:
        with np.errstate(invalid="ignore"):
            values = estimand.draws(table, tables)
        bounds = estimand_bounds(estimand, table, rng)
        if np.isnan(values).all():
            assert bounds is None
            continue
        low, high = bounds[0]
        assert low - 1e-9 <= np.nanmin(values) and np.nanmax(values) <= high + 1e-9
        if low < np.nanmin(values) - 1e-9 or np.nanmax(values) < high - 1e-9:
            assert searched(table, estimand, rng) == approx((low, high), abs=2e-3)


def searched(table, estimand, rng):
    """The extremes by a random search, for those that lie between the pieces or in a limit."""
    inside, counts = incidence(table)
    ends = []
    for sign in (-1, 1):
        logits = np.zeros(inside.shape)
        for scale in np.tile([8, 2, 0.3], 8):
            trials = np.clip(logits + rng.normal(0, scale, (1000, *inside.shape)), -25, 25)
            trials[0] = logits
            shares = np.exp(trials) * inside
            values = estimand.draws(table, counts @ (shares / shares.sum(axis=-1, keepdims=True)))
            logits = trials[(best := np.argmax(sign * values))]
        ends.append(values[best])
    return ends


def test_the_interval_for_the_bounds_has_their_beta_quantiles():
    table, rng = table_of({("1",): 30, ("0",): 20, (None,): 25}), np.random.default_rng(1)
    found = [estimand_bounds(P({"a": 1}), table, rng) for _ in range(40)]
    assert found[0][0] == approx((30 / 75, 55 / 75))
    ends = [stats.beta(32, 47).ppf(0.025), stats.beta(57, 22).ppf(0.975)]
    assert_mean(np.array([around for _, around in found]).reshape(2, -1, 2), ends)


def test_an_estimand_without_bounds_says_so():
    table = table_of(dict.fromkeys(product(["0", "1", None], repeat=2), 5))
    result = bt.estimate(bt.CensoredModel(table), "P(a=1) / P(b=1)", seed=1)
    assert "bounds not given" in " ".join(bt.to_text(result).split())
