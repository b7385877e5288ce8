"""Predictive checks, the side-by-side comparison, and the tipping point."""

import numpy as np
import pytest
from arviz_stats import loo
from pytest import approx
from scipy import optimize, stats

import bayestab as bt
from bayestab.inference.sampling import checks
from tests.incomplete.oracles import assert_mean, assert_moments, incidence, table_of

ASTHMA = bt.datasets.load("asthma")
ONE = table_of({("0",): 12, ("1",): 28, (None,): 20})


def dirichlet_multinomial(n, shapes):
    law = stats.betabinom(n, shapes, shapes.sum() - shapes)
    return law.mean(), law.std()


def test_informative_predictions_are_dirichlet_multinomial_and_loo_is_exact():
    tree = bt.predictive(bt.CensoredModel(ASTHMA, prior_count=1), seed=1)
    inside, n = incidence(ASTHMA, ASTHMA.possible)
    a = inside.sum(axis=1)
    assert (tree["observed_data"]["count"] == n).all()
    assert_moments(tree["prior"]["theta"].values, 0.25, stats.beta(4, 12).std())
    assert_moments(tree["prior_predictive"]["count"].values, *dirichlet_multinomial(167, a))
    assert_moments(tree["posterior_predictive"]["count"].values, *dirichlet_multinomial(167, a + n))
    exact = np.repeat(np.log((a + n - 1) / (166 + a.sum())), n.astype(int))
    error = np.repeat(1 / np.sqrt(4000 * (a + n - 2)), n.astype(int))
    found = loo(tree, pointwise=True).elpd_i.values
    np.testing.assert_array_less(np.abs(found - exact), 5 * error)


@pytest.mark.parametrize("mechanism", ["mar", bt.Tilt("a", "1", 1)])
def test_predictions_under_mar_include_the_chance_of_being_missing(mechanism):
    tree = bt.predictive(bt.CensoredModel(ONE, mechanism, prior_count=1), seed=1)
    for group, shapes in (("prior_predictive", (1, 1)), ("posterior_predictive", (21, 41))):
        law = stats.betabinom(60, *shapes)
        assert_moments(tree[group]["count"].values[..., 2], law.mean(), law.std())
    chances = np.exp(tree["log_likelihood"]["count"].values[..., [0, 12, 40]])
    assert_mean(chances, [41 / 62 * 13 / 42, 41 / 62 * 29 / 42, 21 / 62])


def test_fixed_pattern_sizes_stay_fixed_in_predictions():
    prior = bt.GeneralisedPrior(fixed_patterns=True)
    tree = bt.predictive(bt.CensoredModel(ONE, prior=prior), seed=1)
    for group in ("prior_predictive", "posterior_predictive"):
        assert (tree[group]["count"][..., 2] == 20).all()


@pytest.mark.parametrize("mechanism", ["informative", "mar"])
def test_a_marginal_model_predicts_its_incomplete_reports(mechanism):
    crime = bt.datasets.load("crime")
    tree = bt.predictive(bt.MarginalModel(crime, mechanism), seed=1)
    assert_mean(tree["prior"]["theta"].values, 0.25)
    counts, observed = tree["posterior_predictive"]["count"], tree["observed_data"]["count"]
    assert (counts.sum("report") == 756).all()
    assert (abs(counts.mean(["chain", "draw"]) - observed) < counts.std(["chain", "draw"])).all()
    assert loo(tree).n_data_points == 756


def test_each_stratum_keeps_its_size_in_predictions():
    table = bt.datasets.load("older", variables="mental", by="sex")
    counts = bt.predictive(bt.CensoredModel(table), seed=1)["posterior_predictive"]["count"]
    for (sex,), stratum in table.strata.items():
        chosen = [label for label in counts["report"].values if label.startswith(sex)]
        assert (counts.sel(report=chosen).sum("report") == stratum.n).all()


@pytest.mark.slow
def test_arviz_plots_the_predictions():
    import arviz_plots
    from matplotlib import pyplot

    pyplot.switch_backend("agg")
    tree = bt.predictive(bt.CensoredModel(ASTHMA), draws=100, seed=1)
    for plot in arviz_plots.plot_ppc_interval, arviz_plots.plot_ppc_rootogram:
        assert plot(tree, backend="matplotlib").viz["figure"].item().axes
    pyplot.close("all")


def test_slovenia_shows_which_mechanisms_the_data_cannot_tell_apart():
    """Molenberghs et al. (2008) give BRD1 a log likelihood 64.23 below the saturated models."""
    names = ["complete-cases", "mar", "informative", "brd1", "brd9"]
    table = bt.datasets.load("slovenia2")
    result = bt.compare(table, "P(attendance=yes, independence=yes)", names, seed=1)
    frame = result.to_frame().set_index("mechanism")
    assert list(frame.index) == names
    assert frame["mean"].values == approx([1440 / 1553, 0.891, 0.7817, 0.892, 0.867], abs=0.003)
    assert list(frame["fits"]) == [None, True, True, False, True]
    assert frame.loc["brd1", "elpd_gap"] == approx(64.23 - 2, abs=1)  # two parameters fewer
    assert result.bounds == approx((1439 / 2074, 1878 / 2074))
    said = " ".join(bt.to_text(result).split())
    assert "mar, informative and brd9 predict the observed reports about equally well" in said
    assert "predicted worse by brd1" in said


def test_other_mechanisms_take_the_base_of_a_generalised_prior():
    prior = bt.GeneralisedPrior(bt.EvenPrior(count=1), fixed_patterns=True)
    rows = bt.compare(
        bt.CensoredModel(ONE, prior=prior), "P(a=1)", ["informative", "mar"], seed=1
    ).rows
    assert [row.summary.mean for row in rows] == approx([2 / 3 * 29 / 42 + 1 / 6, 29 / 42])
    assert rows[0].elpd_gap is None


@pytest.mark.slow
def test_a_mechanism_that_fails_its_checks_is_left_blank(monkeypatch):
    monkeypatch.setattr(checks, "MAX_R_HAT", 0.9)
    result = bt.compare(ONE, "P(a=1)", ["informative", "hierarchical"], draws=200, seed=1)
    assert [row.summary is None for row in result.rows] == [False, True]
    assert "hierarchical is left blank" in bt.to_text(result)


def test_the_tipping_point_matches_quadrature():
    grid = (np.arange(1000) + 0.5) / 1000
    p, base = grid[:, None], grid / (1 - grid)

    def below_half(log_ratio):
        seen0, seen1 = (1 - p) / (1 + base), p / (1 + base * np.exp(log_ratio))
        density = p * (1 - p) * seen0**12 * seen1**28 * (1 - seen0 - seen1) ** 20
        return density[:500].sum() / density.sum()

    result = bt.tipping_point(ONE, "P(a=1)", "a", "1", threshold=0.5, confidence=0.9, seed=1)
    (tip,) = result.tips
    assert (result.conclusion, tip.becomes) == ("above", "undecided")
    exact = optimize.brentq(lambda x: below_half(x) - 0.1, -4, 0)
    assert np.log(tip.odds_ratio) == approx(exact, abs=4 * tip.log_mcse)
    assert tip.log_mcse < 0.1
    assert "As the odds ratio falls past" in " ".join(bt.to_text(result).split())
