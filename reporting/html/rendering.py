"""Documents as HTML. Every value passes through Jinja2's escaping."""

import base64
import io
import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING, Self

import jinja2

from bayestab.models.censored import CensoredModel
from bayestab.models.marginal import MarginalModel
from bayestab.reporting.documents import Document, Grid, document
from bayestab.reporting.documents import phrases as say
from bayestab.reporting.documents.blocks import Block
from bayestab.tables.errors import printable
from bayestab.tables.patterns import spell
from bayestab.tables.table import Table

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MAX_COUNTS = 30


@dataclass(frozen=True)
class Picture:
    title: str
    caption: str
    svg: str
    """In base 64."""

    @classmethod
    def of(cls, figure: "Figure", caption: str) -> Self:
        """Text stays text in the SVG, so the browser's fonts draw any script."""
        import matplotlib as mpl

        drawn = io.BytesIO()
        settings = mpl.rc_context({"svg.fonttype": "none", "svg.hashsalt": "bayestab"})
        with settings, warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not")
            figure.savefig(drawn, format="svg", metadata={"Date": None, "Creator": None})
        title = figure.get_suptitle().replace("\n", " ").replace(r"\$", "$")
        return cls(title, caption, base64.b64encode(drawn.getvalue()).decode())


@dataclass(frozen=True)
class Code:
    lines: Sequence[str]


@dataclass(frozen=True)
class References:
    entries: Sequence[str]


type Item = Block | Picture | Code | References


def _plain(value: object) -> object:
    """Spell out control characters in everything but the templates' own markup."""
    return printable(value) if type(value) is str else value


@cache
def templates() -> jinja2.Environment:
    return jinja2.Environment(
        loader=jinja2.PackageLoader(__package__),
        autoescape=True,
        finalize=_plain,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
    )


def _counts(table: Table) -> list[Block]:
    rows = [
        [*map(spell, report, table.levels), f"{table.counts[report]:,.10g}"]
        for report in table.observed[:MAX_COUNTS]
    ]
    more = len(table.counts) - len(rows)
    grid = Grid("Counts", [*table.variables, "count"], rows, len(table.variables))
    return [grid, f"{more:,} more rows are in the table's counts." * bool(more)]


def to_html(shown: object) -> str:
    """A table, a model or a result as a fragment of HTML, as a notebook shows it."""
    if isinstance(shown, Table):
        page = Document("Table", [say.what_was_read(shown), *_counts(shown)])
    elif isinstance(shown, CensoredModel | MarginalModel):
        page = Document(type(shown).__name__, [say.what_was_read(shown.table) | shown.assumptions])
    else:
        page = document(shown)
    return templates().get_template("fragment.html").render(document=page)
