"""The observed table, and its pattern of missingness."""

import math
from collections import Counter
from collections.abc import Sequence
from itertools import product

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap, PowerNorm
from matplotlib.figure import Figure

from bayestab.reporting.plots import canvas
from bayestab.reporting.plots.canvas import BLUE, INK, ORANGE, PALE, chart, label, name_rows
from bayestab.reporting.plots.sources import table_of
from bayestab.tables.patterns import Levels, Pattern, Report, Value, positions, spell
from bayestab.tables.table import Table

MAX_HEADINGS = 40
MAX_PATTERNS = 24
MAX_BARS = 25


def _name(value: Value, levels: Sequence[str]) -> str:
    return "(missing)" if value is None else spell(value, levels)


def _headings(reports: Sequence[Report], levels: Levels) -> list[Report]:
    """Every combination of levels, followed by the incomplete ones that occur."""
    partial = {report for report in reports if Pattern.of(report).coarse}

    def order(report: Report) -> list[tuple[int, list[int]]]:
        sets = list(map(positions, report, levels))
        return [(len(chosen), chosen) for chosen in sets]

    return [*product(*levels), *sorted(partial, key=order)]


def _name_columns(axes: Axes, names: Sequence[str], room: float) -> None:
    """Slant the names if they would not fit in `room` inches each."""
    slant = 0.075 * max(map(len, names)) > room
    axes.set_xticks(
        range(len(names)),
        [label(name) for name in names],
        rotation=45 * slant,
        ha="right" if slant else "center",
        rotation_mode="anchor",
    )


def table(source: object) -> Figure:
    """The counts of a table, a model or a result, with incomplete reports in the margins.

    A table with too many cells for that is shown one variable at a time.
    """
    data = table_of(source)
    title = f"{data.n:,.0f} units, {data.n_incomplete:,.0f} incomplete"
    cut = min(
        range(len(data.shape)),
        key=lambda k: max(map(math.prod, (data.shape[:k], data.shape[k:]))) - k / 100,
    )
    sides = slice(cut), slice(cut, None)
    rows, columns = (_headings([r[s] for r in data.counts], data.levels[s]) for s in sides)
    if not cut or max(len(rows), len(columns)) > MAX_HEADINGS:
        return _margins(data, title)
    k = min(len(data.by), cut)  # each stratum's incomplete rows stay with its complete ones
    rows.sort(key=lambda row: list(map(positions, row[:k], data.levels)))
    counts = np.array([[data.counts.get(row + column, 0) for column in columns] for row in rows])
    complete = np.array([[not Pattern.of(r + c).coarse for c in columns] for r in rows])
    room = max(0.32, 0.07 * len(f"{counts.max():,.0f}") + 0.1, min(1.0, 5.5 / len(columns)))
    height = 2.0 + min(0.5, max(0.26, 4 / len(rows))) * len(rows)
    figure, [axes] = chart(title, height, width=max(5.0, 2 + room * len(columns)))
    shade = PowerNorm(0.5, 0, 1.25 * max(counts.max(), 1))
    for chosen, colours in ((complete, "Blues"), (~complete, "Oranges")):
        edges = np.arange(len(columns) + 1) - 0.5, np.arange(len(rows) + 1) - 0.5
        part = np.ma.masked_where(~chosen, counts)
        axes.pcolormesh(*edges, part, cmap=colours, norm=shade, edgecolor="white", linewidth=1)
    for i in range(1, len(rows) * (k < cut)):
        if rows[i][:k] != rows[i - 1][:k]:
            axes.axhline(i - 0.5, color=INK, linewidth=1)
    for (i, j), count in np.ndenumerate(counts):
        impossible = rows[i] + columns[j] in data.structural_zeros
        if count or impossible or counts.size <= 100:
            axes.text(
                j,
                i,
                "\N{MULTIPLICATION SIGN}" if impossible else f"{count:,.0f}",
                color="white" if shade(count) > 0.62 else INK,
                fontsize=10 if counts.size <= 100 else 8,
                ha="center",
                va="center",
            )
    down, across = (
        [", ".join(map(_name, heading, data.levels[side])) for heading in headings]
        for headings, side in zip((rows, columns), sides, strict=True)
    )
    name_rows(axes, down)
    _name_columns(axes, across, room)
    axes.set_ylabel(canvas.wrapped(", ".join(data.variables[:cut]), int(9 * height)))
    axes.set_xlabel(canvas.wrapped(", ".join(data.variables[cut:]), 60))
    axes.grid(False)
    axes.spines[:].set_visible(False)
    axes.tick_params(length=0)
    return figure


def _margins(data: Table, title: str) -> Figure:
    columns = min(len(data.shape), 2)
    rows = math.ceil(len(data.shape) / columns)
    height = 0.7 + rows * (0.8 + 0.2 * min(max(data.shape) + 1, MAX_BARS))
    figure, panels = chart(f"{title}: the counts of each variable", height, rows, columns)
    for v, (axes, name, levels) in enumerate(
        zip(panels, data.variables, data.levels, strict=False)
    ):
        counts: Counter[Report] = Counter()
        for report, count in data.counts.items():
            counts[report[v : v + 1]] += count  # type: ignore[assignment]
        values = _headings(list(counts), (levels,))
        note = f" (commonest {MAX_BARS} of {len(values)})" * (len(values) > MAX_BARS)
        kept = set(sorted(values, key=lambda value: -counts[value])[:MAX_BARS])
        values = [value for value in values if value in kept]
        colours = [BLUE if isinstance(value, str) else ORANGE for (value,) in values]
        bars = axes.barh(range(len(values)), [counts[value] for value in values], color=colours)
        axes.bar_label(bars, fmt="{:,.0f}", padding=2, fontsize=8)
        name_rows(axes, [_name(value, levels) for (value,) in values], 22)
        axes.set_title(label(name, 24) + note, fontsize=10)
        axes.margins(x=0.15)
    for axes in panels[len(data.shape) :]:
        axes.remove()
    return figure


def missingness(source: object) -> Figure:
    """Which variables each pattern leaves unobserved, and how many units have it."""
    data = table_of(source)
    counts: Counter[Pattern] = Counter()
    for report, count in data.counts.items():
        counts[Pattern.of(report)] += count  # type: ignore[assignment]
    shown = sorted(data.patterns, key=lambda p: (bool(p.coarse), -counts[p]))[:MAX_PATTERNS]
    states = np.zeros((len(shown), len(data.variables)))
    title = "Patterns of missingness"
    if len(shown) < len(data.patterns):
        title += f" (the commonest {len(shown)} of {len(data.patterns)})"
    figure, [grid, bars] = chart(title, 2.0 + 0.28 * len(shown), columns=2, sharey=True)
    for i, pattern in enumerate(shown):
        for v, value in pattern.coarse:
            states[i, v] = 2 if value is None else 1
            if value is not None:
                text = label(spell(value, data.levels[v]), max(44 // len(data.shape), 5))
                grid.text(v, i, text, ha="center", va="center", fontsize=8, color=INK)
    colours = {"observed": BLUE, "known up to a set": PALE, "missing": ORANGE}
    edges = np.arange(len(data.shape) + 1) - 0.5, np.arange(len(shown) + 1) - 0.5
    palette = ListedColormap(list(colours.values()))
    grid.pcolormesh(*edges, states, cmap=palette, vmin=0, vmax=2, edgecolor="white", linewidth=2)
    for state, (name, colour) in enumerate(colours.items()):
        if state in states:
            grid.plot([], [], "s", color=colour, markersize=9, label=name)
    _name_columns(grid, data.variables, 3.4 / len(data.shape))
    grid.set(yticks=[], ylim=(len(shown) - 0.5, -0.5))
    grid.spines[:].set_visible(False)
    grid.tick_params(length=0)
    sizes = [counts[pattern] for pattern in shown]
    drawn = bars.barh(range(len(shown)), sizes, color=canvas.GREY, height=0.7)
    texts = [f"{size:,.0f} ({size / max(data.n, 1):.1%})" for size in sizes]
    bars.bar_label(drawn, texts, padding=3, fontsize=9)
    bars.set(xlabel="units", xlim=(0, 1.45 * max(*sizes, 1)))
    bars.locator_params(axis="x", nbins=4, integer=True)
    canvas.legend(figure)
    return figure
