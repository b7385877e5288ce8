"""How far an estimand rests on the mechanism."""

import numpy as np
from matplotlib.figure import Figure

from bayestab.inference.incomplete.results import SideBySide, TippingPoint
from bayestab.reporting.plots import canvas
from bayestab.reporting.plots.canvas import BLUE, GREY, INK, ORANGE, RED, chart, wrapped


def mechanisms(result: SideBySide) -> Figure:
    """The result of `compare`: one estimand under each mechanism, within its bounds."""
    canvas.expect(result, SideBySide, "compare")
    height = canvas.rows_height(len(result.rows)) + 0.5
    figure, [axes] = chart(f"{result.estimand} under each mechanism", height)
    figures = canvas.spans([row.summary for row in result.rows])
    worse = np.array([row.fits is False for row in result.rows])
    canvas.intervals(axes, np.flatnonzero(~worse), figures[~worse], canvas.MEDIAN_AND_HDI)
    if worse.any():
        name = "predicts the reports worse"
        canvas.intervals(axes, np.flatnonzero(worse), figures[worse], name, GREY, "s")
    nulls = {row.summary.null for row in result.rows if row.summary}
    for null in (null for null in nulls if null is not None):
        axes.axvline(null, color=GREY, linewidth=1)
    if result.bounds:
        known = [end for end in result.bounds if np.isfinite(end)]
        axes.update_datalim([(end, 0) for end in known])
        axes.autoscale_view()
        view = axes.set_xlim(axes.get_xlim())
        axes.axvspan(
            *np.clip(result.bounds, *view), color=ORANGE, alpha=0.18, lw=0, label=canvas.BOUNDS
        )
    canvas.name_rows(
        axes,
        [r.model.mechanism.name + " (failed its checks)" * bool(r.failure) for r in result.rows],
    )
    axes.set_xlabel(wrapped(result.estimand, 70))
    canvas.legend(figure)
    return figure


def tipping_point(result: TippingPoint) -> Figure:
    """The result of `tipping_point`: the estimand, and the probability that decides."""
    canvas.expect(result, TippingPoint, "tipping_point")
    figure, [top, bottom] = chart(
        f"Tipping point of {result.estimand}", 5.2, 2, sharex=True, height_ratios=[2, 1]
    )
    ratios = [point.odds_ratio for point in result.curve]
    median, low, high = canvas.spans([point.summary for point in result.curve]).T
    top.fill_between(ratios, low, high, color=BLUE, alpha=0.2, linewidth=0)
    top.plot(ratios, median, "o-", color=BLUE, markersize=3, label=canvas.MEDIAN_AND_HDI)
    top.axhline(result.threshold, color=INK, linewidth=1, label=f"threshold {result.threshold:g}")
    top.set_ylabel("estimand")
    bottom.plot(ratios, [point.probability for point in result.curve], "o-", color=BLUE, ms=3)
    for level in (result.confidence, 1 - result.confidence):
        bottom.axhline(level, color=GREY, linestyle=":", label=f"decided at {result.confidence:g}")
    bottom.set(ylabel=f"P(> {result.threshold:g})", ylim=(-0.08, 1.08), xscale="log")
    for axes in (top, bottom):
        axes.axvline(1, color=GREY, linewidth=1)
        for tip in result.tips:
            axes.axvline(tip.odds_ratio, color=RED, ls="--", label=f"tips at {tip.odds_ratio:.3g}")
    for ratio in result.failed:
        bottom.plot(ratio, 0.5, "x", color=RED, label="the fit failed its checks")
    bottom.xaxis.set_major_formatter(
        lambda ratio, _: "1 (MAR)" if ratio == 1 else f"{float(f'{ratio:.3g}'):g}"
    )
    bottom.tick_params(which="minor", labelbottom=False)
    bottom.set_xticks(
        sorted(
            {
                ratios[0],
                1.0,
                ratios[-1],
                *(10.0**k for k in range(-6, 7) if 2 * ratios[0] < 10.0**k < ratios[-1] / 2),
            }
        )
    )
    bottom.set_xlabel(
        wrapped(f"odds ratio that {result.variable} is missing when it is {result.level}")
    )
    canvas.legend(figure, 3 if len(result.tips) > 1 else 4)
    return figure
