"""How far a conclusion rests on the prior."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from bayestab.inference.sensitivity.results import (
    JEFFREYS,
    CurvePoint,
    Framed,
    PriorSensitivity,
    Setting,
    VarianceSensitivity,
)
from bayestab.reporting.documents import phrases as say
from bayestab.reporting.plots import canvas
from bayestab.reporting.plots.canvas import BLUE, GREY, INK, RED, chart
from bayestab.reporting.plots.evidence import LOG_TEN, powers_of_ten

MAX_ESTIMANDS = 8
RULES = {
    "contrast": ("variance of the tested contrast", BLUE, "-"),
    "common": ("one variance for all", RED, "--"),
}


def sensitivity(run: Any) -> Figure:
    """The result of `sensitivity`: a Bayes factor, or each estimand, as the prior changes."""
    result: Any = run.result if isinstance(run, Framed) else run
    canvas.expect(result, (VarianceSensitivity, PriorSensitivity), "sensitivity")
    return _curves(result) if isinstance(result, VarianceSensitivity) else _estimands(result)


def _coordinates(points: Sequence[CurvePoint]) -> tuple[list[float], np.ndarray, np.ndarray]:
    """The variances, log10 BF01 and its error. A point that failed leaves a gap."""
    logs = np.array([(p.log_bf01, p.log_bf01_mcse) for p in points], dtype=float).reshape(-1, 2)
    return [p.variance for p in points], logs[:, 0] / LOG_TEN, logs[:, 1] / LOG_TEN


def _log_axis(axes: Axes, name: str) -> None:
    axes.set(xscale="log", xlabel=name)
    axes.xaxis.set_major_formatter("{x:g}")


def _curves(result: VarianceSensitivity) -> Figure:
    figure, [axes] = chart(f"The evidence for {result.hypothesis} as the prior changes", 4.8)
    for rule in result.rules:
        name, colour, style = RULES[rule]
        variances, logs, errors = _coordinates(result.curve(rule))
        axes.plot(variances, logs, style, marker=".", markersize=4, color=colour, label=name)
        axes.fill_between(variances, logs - 2 * errors, logs + 2 * errors, color=colour, alpha=0.25)
    axes.fill_between([], [], color=BLUE, alpha=0.25, label="two Monte Carlo errors")
    for point in result.calibrated:
        if point.log_bf01 is not None:
            at, colour = (point.variance, point.log_bf01 / LOG_TEN), RULES[point.rule][1]
            name = f"calibrated at {point.variance:.3g}: BF01 = {say.from_log(point.log_bf01)}"
            axes.plot(*at, "D", color=colour, markeredgecolor="white", markersize=9, label=name)
    for point in (p for p in result.points if p.log_bf01 is None):
        at_foot = axes.get_xaxis_transform()
        axes.plot(point.variance, 0.03, "x", color=INK, transform=at_foot, label="not estimated")
    _log_axis(axes, "prior variance")
    axes.set_ylabel("BF01")
    _jeffreys(axes)
    canvas.legend(figure, 2)
    return figure


def _jeffreys(axes: Axes) -> None:
    """Shade the grades of evidence, and name those that have room."""
    low, high = axes.get_ylim()
    low, high = axes.set_ylim(min(low, -1.05), max(high, 1.05))
    powers_of_ten(axes.yaxis)
    axes.axhline(0, color=INK, linewidth=0.8)
    starts, names = list(JEFFREYS.values()), {}
    for name, start, end in zip(JEFFREYS, starts, [*starts[1:], math.inf], strict=True):
        for sign, side in ((1, "for"), (-1, "against")):
            a, b = np.clip([sign * start, sign * end], low, high)
            axes.axhspan(a, b, color=GREY, alpha=0.1 * start, linewidth=0, zorder=0)
            if abs(b - a) > 0.035 * (high - low):
                names[(a + b) / 2] = f"{name} {side}"
    scale = axes.secondary_yaxis("right")
    scale.set_ticks(list(names), list(names.values()), fontsize=8)
    scale.tick_params(length=0)


def _estimands(result: PriorSensitivity) -> Figure:
    names, sweeps = result.estimands[:MAX_ESTIMANDS], result.sweeps
    listed = [len(each) for each in sweeps.values() if each[0].value is None]
    height = 1.1 + len(names) * max(1.9, 0.8 + 0.2 * max(listed, default=0))
    title = "Estimates as the assumptions change"
    if len(names) < len(result.estimands):
        title += f" (the first {len(names)} of {len(result.estimands)})"
    figure, panels = chart(title, height, len(names), len(sweeps), max(7.5, 3.4 * len(sweeps)))
    for k, axes in enumerate(panels):
        i, (varied, settings) = k // len(sweeps), list(sweeps.items())[k % len(sweeps)]
        _sweep(axes, varied, settings, i, result.baseline)
        axes.set_title(canvas.wrapped(names[i], max(80 // len(sweeps), 30)), fontsize=9)
    canvas.legend(figure)
    return figure


def _sweep(axes: Axes, varied: str, settings: Sequence[Setting], i: int, given: Setting) -> None:
    """Estimand `i` along a curve, or in a forest if the settings are not numbers."""
    figures = canvas.spans([s.summaries[i] if s.summaries else None for s in settings])
    values = [s.value for s in settings if s.value is not None]
    if values:
        axes.fill_between(values, figures[:, 1], figures[:, 2], color=BLUE, alpha=0.2, linewidth=0)
        axes.plot(values, figures[:, 0], "o-", color=BLUE, ms=3, label=canvas.MEDIAN_AND_HDI)
        _log_axis(axes, f"prior {varied}")
    else:
        canvas.intervals(axes, range(len(settings)), figures, canvas.MEDIAN_AND_HDI)
        canvas.name_rows(axes, [s.label + " (failed)" * bool(s.failure) for s in settings], 24)
    if given.summaries:
        line, summary = axes.axhline if values else axes.axvline, given.summaries[i]
        if summary.null is not None:
            line(summary.null, color=GREY, linewidth=1)
        if summary.median is not None:
            line(summary.median, color=RED, linestyle=":", label="median under the model as given")
