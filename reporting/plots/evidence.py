"""Bayes factors: as a ratio of ordinates, on Jeffreys' scale, and in a ranking."""

import math

import numpy as np
from arviz_stats.base import array_stats
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from bayestab.inference.evidence.comparison import LOG_SQRT_TAU, Comparison
from bayestab.inference.evidence.results import BayesFactor, Ranking
from bayestab.inference.result import UnreliableResult
from bayestab.inference.sampling.draws import Run
from bayestab.models.matched.regions import Region
from bayestab.reporting.documents import phrases as say
from bayestab.reporting.documents.evidence import headline
from bayestab.reporting.plots import canvas
from bayestab.reporting.plots.canvas import BLUE, GREY, INK, chart

LOG_TEN = math.log(10)


def powers_of_ten(axis: Axis) -> None:
    """Label an axis of log10 values, which may lie far past the range of a float."""
    axis.set_major_locator(MaxNLocator(7, integer=True, steps=[1, 2, 5, 10]))
    axis.set_major_formatter(lambda k, _: f"{10.0**k:,g}" if -4 <= k <= 5 else f"1e{k:.0f}")


def savage_dickey(result: BayesFactor) -> Figure:
    """The prior and posterior densities at the hypothesis, whose ratio is the Bayes factor.

    The posterior ordinate is the result's own Bayes factor times the prior ordinate. Where the
    hypothesis sets one number to zero, both densities are drawn too. For a region, the two are
    probabilities.
    """
    canvas.expect(result, BayesFactor, "bayes_factor")
    comparison = None
    if isinstance(result.hypothesis, Region):
        assert result.prior_probability
        log_prior, scale = result.prior_probability.log, "probability of the region"
    elif result.model.table.structural_zeros:  # they cut the prior off, so it is not normal
        log_prior, scale = 0.0, "density at the hypothesis, relative to the prior's"
    else:
        comparison = Comparison(result.model, result.hypothesis, result.contrast_variance)
        size = comparison.n_constraints
        log_prior, scale = -size * LOG_SQRT_TAU, "density at 0"
        if size > 1:
            comparison = None
            scale = f"joint density at 0 of the {size} contrasts, each in prior standard deviations"
    title = f"BF01 = {headline(result)}"
    if comparison:
        figure, [top, bottom] = chart(title, 5.2, 2, height_ratios=[3, 1])
        _densities(top, comparison, result)
    else:
        figure, [bottom] = chart(title, 2.4)
    _ordinates(bottom, log_prior, result)
    bottom.set_xlabel(scale)
    return figure


def _ordinates(axes: Axes, log_prior: float, result: BayesFactor) -> None:
    logs = log_prior, log_prior + result.log_bf01
    ends = np.array(logs) / LOG_TEN
    axes.plot([ends[0], ends[0], ends[1], ends[1]], [0, 0.5, 0.5, 1], color=GREY, linewidth=1)
    for row, (log, name, colour) in enumerate(
        zip(logs, ("prior", "posterior"), (INK, BLUE), strict=True)
    ):
        axes.plot(ends[row], row, "o", color=colour, markersize=8, gid=f"{name} ordinate")
        axes.annotate(
            say.from_log(log), (ends[row], row), (9, 0), textcoords="offset points", va="center"
        )
    room = 0.15 * np.ptp(ends) + 0.15
    axes.set_xlim(math.floor(ends.min() - room), math.ceil(ends.max() + room))
    powers_of_ten(axes.xaxis)
    canvas.name_rows(axes, ["prior", "posterior"])


def _densities(axes: Axes, comparison: Comparison, result: BayesFactor) -> None:
    """The one contrast's densities, under the prior that the Bayes factor used."""
    at_zero, window = math.exp(-LOG_SQRT_TAU), [-3.0, 3.0]
    try:
        run = Run(np.random.default_rng([result.seed, 3]), 2000)
        theta = comparison.full.by_method("quickest", run).theta
    except UnreliableResult:
        axes.set_title("The posterior is left out: its draws failed their checks", fontsize=10)
    else:
        direction = comparison.bases[1][:, -1]
        omega = result.model.space.x(np.log(theta)).reshape(-1, len(direction)) @ direction
        omega *= np.sign(omega.mean()) / (direction @ direction)  # a basis has no sign of its own
        grid, density, _ = array_stats.kde(omega, bw="scott")
        axes.fill_between(grid, density, color=BLUE, alpha=0.2, linewidth=0)
        axes.plot(grid, density, color=BLUE, label="posterior (kernel estimate)")
        low, high, reach = min(omega.min(), 0), max(omega.max(), 0), min(np.ptp(omega), 3)
        window = [min(low, -reach), max(high, reach)]
        if omega.min() > 0:
            axes.set_title("No draw reaches 0, so the curve stops short of it", fontsize=10)
    x = np.linspace(window[0], window[1], 300)
    axes.plot(x, at_zero * np.exp(-(x**2) / 2), color=INK, linewidth=1.2, label="prior")
    axes.axvline(0, color=GREY, linewidth=1)
    for height, colour in ((at_zero, INK), (at_zero * result.bf01, BLUE)):
        axes.plot(0, height, "o", color=colour, markersize=7, clip_on=False, zorder=5)
    axes.set(xlabel="the tested contrast, in prior standard deviations", ylabel="density")
    axes.set_ylim(bottom=0)
    axes.legend(frameon=False, fontsize=9, loc="upper left")


def ranking(result: Ranking) -> Figure:
    """The result of `rank`: each hypothesis's posterior probability, beside its prior one."""
    canvas.expect(result, Ranking, "rank")
    rows = range(len(result.rows))
    figure, [axes] = chart("Probabilities of the hypotheses", 1.7 + 0.35 * len(rows))
    chances = [row.probability for row in result.rows]
    axes.barh(rows, chances, color=BLUE, alpha=0.6, height=0.6, label="posterior")
    priors = [row.prior_probability for row in result.rows]
    axes.plot(priors, rows, "|", color=INK, markersize=16, markeredgewidth=2, label="prior")
    for row, chance in zip(rows, chances, strict=True):
        axes.text(1.02, row, say.chance(chance), va="center", fontsize=9)
    wider = result.model.hypothesis or "unrestricted"
    canvas.name_rows(axes, [str(row.hypothesis or wider) for row in result.rows])
    axes.set(xlim=(0, 1), xlabel="probability")
    canvas.legend(figure)
    return figure
