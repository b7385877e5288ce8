"""What the plots share: figures, colours, labels and rows of intervals."""

import io
import textwrap
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.layout_engine import ConstrainedLayoutEngine
from numpy.typing import ArrayLike

from bayestab.inference.estimands.summaries import Summary
from bayestab.tables.errors import InputError, printable

# Okabe and Ito's colours, which stay distinct under the common kinds of colour blindness.
BLUE, ORANGE, GREEN, RED, PINK = "#0072B2", "#E69F00", "#009E73", "#D55E00", "#CC79A7"
INK, GREY, PALE = "#222222", "#8C8C8C", "#DDDDDD"

WIDTH = 7.5
ROW_HEIGHT = 0.22
MAX_ROWS = 64


class Chart(Figure):
    """A figure that pyplot does not track, so a notebook shows it once, as a cell's value."""

    def _repr_png_(self) -> bytes:
        picture = io.BytesIO()
        self.savefig(picture, format="png", dpi=110)
        return picture.getvalue()


def label(text: object, most: int = 36) -> str:
    """A user's text as one line that Matplotlib will not read as mathematics."""
    line = printable(str(text))
    if len(line) > most:  # names often differ only at one end, so keep both
        line = f"{line[: most // 2]}…{line[len(line) - (most - 1) // 2 :]}"
    return line.replace("$", r"\$")


def wrapped(text: str, width: int = 80) -> str:
    return "\n".join(label(line, width) for line in textwrap.wrap(text, width))


def chart(
    title: str, height: float, rows: int = 1, columns: int = 1, width: float = WIDTH, **grid: Any
) -> tuple[Figure, list[Axes]]:
    """A titled figure, and its panels row by row."""
    layout = ConstrainedLayoutEngine(h_pad=0.07, w_pad=0.09)
    figure = Chart(figsize=(width, height), layout=layout, facecolor="white")
    figure.suptitle(wrapped(title, int(10.5 * width)), fontsize=11, fontweight="bold", color=INK)
    panels: list[Axes] = list(figure.subplots(rows, columns, squeeze=False, **grid).flat)
    for axes in panels:
        axes.spines[["top", "right"]].set_visible(False)
        axes.tick_params(labelsize=9)
    return figure, panels


def legend(figure: Figure, columns: int = 4) -> None:
    """One legend under the figure, with each entry once."""
    entries = {
        name: handle
        for axes in figure.axes
        for handle, name in zip(*axes.get_legend_handles_labels(), strict=True)
    }
    figure.legend(
        entries.values(),
        entries,
        loc="outside lower center",
        ncols=columns,
        frameon=False,
        fontsize=9,
    )


def rows_height(n_rows: int) -> float:
    return 1.9 + ROW_HEIGHT * n_rows


def first_of(n_rows: int) -> str:
    """A title's note that rows are left out."""
    return f" (the first {MAX_ROWS} of {n_rows:,})" * (n_rows > MAX_ROWS)


def name_rows(axes: Axes, names: Sequence[str], most: int = 44) -> None:
    """Label rows 0, 1, ... from the top."""
    axes.set_yticks(range(len(names)), [label(name, most) for name in names])
    axes.set_ylim(len(names) - 0.4, -0.6)
    axes.tick_params(axis="y", length=0)
    axes.grid(axis="y", color="#EEEEEE")
    axes.set_axisbelow(True)


def intervals(
    axes: Axes,
    rows: ArrayLike,
    figures: ArrayLike,
    name: str,
    colour: str = BLUE,
    marker: str = "o",
) -> None:
    """A point and a line on each row, from figures of shape (row, [centre, low, high])."""
    centre, low, high = np.asarray(figures, dtype=float).reshape(-1, 3).T
    axes.hlines(rows, low, high, color=colour, linewidth=1.8, zorder=3)
    axes.plot(centre, rows, marker, color=colour, markersize=4.5, label=name, zorder=4)


def spans(summaries: Sequence[Summary | None]) -> np.ndarray[Any, np.dtype[np.float64]]:
    """The median and the HDI of each, with NaN for what is not known. Not all have a mean."""
    known = [(s.median, s.hdi_low, s.hdi_high) if s else (None,) * 3 for s in summaries]
    return np.array(known, dtype=float).reshape(-1, 3)


MEDIAN_AND_HDI = "median and 95% HDI"
BOUNDS = "identification bounds"


def expect(value: object, kind: type | tuple[type, ...], maker: str) -> None:
    if not isinstance(value, kind):
        raise InputError(f"This plot takes the result of {maker}, not a {type(value).__name__}.")
