"""The plots draw the right numbers, and leave the user's session as it was."""

import io
import math
from dataclasses import replace
from itertools import pairwise

import matplotlib as mpl
import matplotlib.pyplot as plt
import numpy as np
import pytest
from pytest import approx
from scipy import stats

import bayestab as bt
from bayestab.inference.incomplete.predictive import prior_cells
from bayestab.inference.sampling.draws import Run

DELTA = "P(five_minutes=positive) - P(seven_minutes=positive)"


def lines(axes, name):
    return [line for line in axes.lines if name in (line.get_label(), line.get_gid())]


def drawn_text(figure):
    """The figure's SVG, in which text that was read as mathematics would be broken up."""
    with mpl.rc_context({"svg.fonttype": "none"}):
        figure.savefig(svg := io.StringIO(), format="svg")
    return svg.getvalue()


def log_ordinates(figure):
    found = (lines(figure.axes[-1], f"{name} ordinate")[0] for name in ("prior", "posterior"))
    return [line.get_xdata()[0] * math.log(10) for line in found]


def test_the_table_shows_table_one_of_paulino_and_pereira(asthma):
    [axes] = bt.plots.table(asthma).axes
    counts = {text.get_position()[::-1]: int(text.get_text()) for text in axes.texts}
    assert [[counts[i, j] for j in range(3)] for i in range(3)] == [
        [12, 4, 50],
        [5, 2, 31],
        [27, 12, 24],
    ]
    assert axes.get_ylabel() == "five_minutes"


@pytest.mark.parametrize("name", ["muscatine", "dental_caries", "stroke", "three_drugs"])
def test_the_counts_in_a_picture_of_a_table_sum_to_n(name):
    table = bt.datasets.load(name)
    texts = [text.get_text().replace(",", "") for text in bt.plot(table).axes[0].texts]
    assert sum(int(text) for text in texts if text.isdigit()) == table.n


def test_the_patterns_are_counted(asthma):
    bars = bt.plots.missingness(asthma).axes[1].patches
    assert [bar.get_width() for bar in bars] == [23, 81, 39, 24]


def test_the_bounds_are_drawn_where_the_counts_put_them(asthma):
    bounds = lines(asthma.plot().axes[0], "identification bounds")
    assert [line.get_xdata()[0] for line in bounds] == approx([12 / 167, 113 / 167])


def test_the_prior_that_is_drawn_is_the_beta_margin_of_the_dirichlet(asthma):
    [prior] = [p for p in asthma.plot().axes[0].patches if p.get_label() == "prior"]
    heights, edges, _ = prior.get_data()
    expected = np.diff(stats.beta(4, 12).cdf(edges))  # four reports hold each of four cells
    assert heights * np.diff(edges) == approx(expected, abs=4 * math.sqrt(expected.max() / 20_000))


def test_each_stratum_has_a_prior_of_its_own():
    model = bt.CensoredModel(bt.datasets.load("muscatine", by="sex"))
    theta = prior_cells(model, Run(np.random.default_rng(1), 10))
    assert theta.reshape(40, 2, -1).sum(axis=-1) == approx(1)


def test_a_fit_and_its_datatree_give_one_plot(asthma):
    ours, theirs = (bt.plot(x).axes[2].patches[0].get_data()[0] for x in (asthma, asthma.idata))
    assert ours == approx(theirs)


def test_the_forest_is_centred_on_the_differences_of_stuarts_margins(vision):
    [points] = lines(bt.plots.differences(vision).axes[0], "median and 95% HDI")
    observed = np.subtract([1976, 2256, 2456, 789], [1907, 2222, 2507, 841]) / 7477
    assert points.get_xdata() == approx(observed, abs=5e-4)


def test_three_contrasts_get_their_joint_ordinates_and_no_curve(vision):
    figure = vision.plot()
    prior, posterior = log_ordinates(figure)
    assert len(figure.axes) == 1
    assert prior == approx(3 * stats.norm.logpdf(0))
    assert posterior - prior == approx(6.985, abs=0.05)


@pytest.mark.parametrize("options", [{}, {"contrast_variance": 0.05}])
def test_the_kernel_estimate_passes_through_the_posterior_ordinate(options):
    model = bt.MarginalModel(bt.read_table(np.array([[40, 22], [19, 50]])))
    figure = bt.bayes_factor(model, method="importance", seed=1, **options).plot()
    [curve] = lines(figure.axes[0], "posterior (kernel estimate)")
    # A kernel estimate from 8,000 draws has a relative error of 2%, and a bias of 1%.
    assert np.interp(0, *curve.get_data()) == approx(math.exp(log_ordinates(figure)[1]), rel=0.1)


def test_far_in_the_tail_the_curve_stops_short_and_the_ordinate_is_still_drawn():
    model = bt.MarginalModel(bt.read_table(np.array([[4000, 3000], [300, 5000]])), variance=1)
    result = bt.bayes_factor(model, method="importance", seed=1)
    figure = result.plot()
    assert lines(figure.axes[0], "posterior (kernel estimate)")[0].get_xdata().min() > 0
    assert np.diff(log_ordinates(figure))[0] == approx(result.log_bf01)
    assert result.log_bf01 < -1000
    assert "No draw reaches 0" in drawn_text(figure)


def test_the_sensitivity_curve_is_the_posters(vision):
    run = bt.sensitivity(
        vision.model, variances=[0.01, 0.1, 1], rules="common", power_scaling=False, seed=1
    )
    [axes] = bt.plot(run).axes
    [curve] = lines(axes, "one variance for all")
    assert 10 ** curve.get_ydata() == approx([4.4, 41.7, 1080], rel=0.1)
    [mark] = [line for line in axes.lines if line.get_label().startswith("calibrated")]
    assert mark.get_xdata()[0] == approx(0.00465, rel=0.05)
    assert "decisive for" in drawn_text(axes.figure)


def test_a_mechanism_that_failed_keeps_its_row_and_gets_no_point(asthma):
    result = bt.compare(asthma.model, DELTA, ["informative", "complete-cases"], seed=1)
    failed = replace(result.rows[1], summary=None, failure="R-hat")
    [axes] = replace(result, rows=(result.rows[0], failed)).plot().axes
    assert np.isnan(lines(axes, "median and 95% HDI")[0].get_xdata()).tolist() == [False, True]
    assert "failed" in axes.get_yticklabels()[1].get_text()


def test_a_model_that_cannot_fit_is_flagged_by_the_predictive_check():
    table = bt.read_table(np.array([[90, 10], [10, 90]]))
    for structure, outside in ((None, 0), ([], 4)):
        checks = bt.predictive(bt.CensoredModel(table, structure=structure), seed=1)
        assert f"{outside} of 4 counts outside" in bt.plot(checks).get_suptitle()


def test_only_nuts_gets_an_energy_plot_and_no_plot_touches_the_session(asthma):
    before = dict(mpl.rcParams.copy()), plt.get_fignums()
    nuts = bt.fit(asthma.model.under("mar"), method="nuts", seed=1)
    assert "BFMI" in drawn_text(bt.plots.diagnostics(nuts))
    assert "BFMI" not in drawn_text(bt.plots.diagnostics(asthma))
    assert (dict(mpl.rcParams.copy()), plt.get_fignums()) == before


@pytest.mark.filterwarnings("ignore:Glyph .* missing")
def test_labels_stay_text(awkward):
    result = bt.estimate(bt.MarginalModel(awkward, "mar"), method="importance", seed=1)
    plots = bt.plots.table, bt.plots.prior_posterior, bt.plots.differences
    figures = [plot(result) for plot in plots]
    censored = bt.CensoredModel(awkward, "mar")
    figures += [bt.mode(censored).plot(), bt.plot(bt.predictive(bt.CensoredModel(awkward), seed=1))]
    for svg in map(drawn_text, figures):
        assert all(text in svg for text in ("&lt;script&gt;", "$x^$", "[bold]", "=1+1", "$a^$"))


def test_no_labels_overlap_at_twenty_levels():
    table = bt.read_table(np.random.default_rng(1).poisson(20, (20, 20)))
    for figure in bt.plot(table), bt.estimate(bt.CensoredModel(table), draws=100, seed=1).plot():
        figure.draw_without_rendering()
        boxes = [text.get_window_extent() for text in figure.axes[0].get_yticklabels()]
        assert len(boxes) >= 20
        assert not any(a.overlaps(b) for a, b in pairwise(boxes))


@pytest.mark.parametrize("name", sorted(set(bt.plots.__all__)))
def test_a_plot_of_the_wrong_thing_says_what_it_takes(name):
    with pytest.raises(bt.InputError, match="not a str"):
        getattr(bt.plots, name)("asthma")


@pytest.mark.slow
def test_a_notebook_shows_a_plot_once_and_a_table_as_html():
    import nbclient
    import nbformat

    sources = [
        "import bayestab as bt; table = bt.datasets.load('asthma'); table",
        "bt.plot(table)",
        "import matplotlib.pyplot as plt; plt.close(plt.figure())",
        "bt.plots.diagnostics(bt.estimate(bt.CensoredModel(table), seed=1))",
    ]
    notebook = nbformat.v4.new_notebook(cells=list(map(nbformat.v4.new_code_cell, sources)))
    cells = nbclient.NotebookClient(notebook).execute().cells
    kinds = [[kind for out in cell.outputs for kind in out.get("data", ())] for cell in cells]
    assert [cell.count("image/png") for cell in kinds] == [0, 1, 0, 1]
    assert "text/html" in kinds[0]


def test_each_stratums_rows_stay_together_and_its_probabilities_are_said_to_be_its_own():
    rows = [(site, a, "x") for site in "ns" for a in ("x", "y", None)]
    table = bt.Table(
        ("site", "a", "b"), (("n", "s"), *[("x", "y")] * 2), dict.fromkeys(rows, 3), ("site",)
    )
    names = [tick.get_text() for tick in bt.plots.table(table).axes[0].get_yticklabels()]
    assert names == [f"{site}, {a}" for site in "ns" for a in ("x", "y", "(missing)")]
    model = bt.CensoredModel(table, "mar", prior_count=2)
    for result in bt.mode(model), bt.estimate(model, seed=1):
        title = result.plot().get_suptitle().replace("\n", " ")
        assert title.endswith("cells of a, b, within each stratum of site")
