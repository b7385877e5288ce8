"""Results as plain text, for terminals and reprs."""

import io
import json
import textwrap

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from bayestab.reporting.documents import Grid, as_json, document
from bayestab.reporting.documents.blocks import Block, Facts
from bayestab.tables.errors import printable

WIDTH = 100


def _wrap(text: str, first: str, rest: str) -> str:
    return textwrap.fill(
        printable(text),
        WIDTH,
        initial_indent=first,
        subsequent_indent=rest,
        break_on_hyphens=False,
        break_long_words=False,
    )


def _grid(grid: Grid) -> str:
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for i, heading in enumerate(grid.header):
        table.add_column(Text(printable(heading)), justify="left" if i < grid.n_labels else "right")
    for row in grid.rows:
        table.add_row(*(Text(printable(cell)) for cell in row))
    # The console is wide enough that no number is ever cut short.
    page = io.StringIO()
    Console(file=page, width=100_000, color_system=None, force_jupyter=False).print(table)
    lines = (f"  {line}".rstrip().replace("─", "-") for line in page.getvalue().splitlines())
    return "\n".join([_wrap(grid.title, "", ""), *lines])


def facts_text(facts: Facts) -> str:
    width = max(len(printable(label)) for label in facts) + 2
    return "\n".join(
        _wrap(text, f"  {printable(label):{width}}", " " * (width + 2))
        for label, text in facts.items()
    )


def _block(block: Block) -> str:
    if isinstance(block, Grid):
        return _grid(block)
    return _wrap(block, "", "") if isinstance(block, str) else facts_text(block)


def to_text(result: object) -> str:
    """A result as it is printed."""
    shown = document(result)
    return f"{_wrap(shown.title, '', '')}\n\n" + "\n\n".join(
        map(_block, filter(None, shown.blocks))
    )


def to_json(result: object) -> str:
    """A result as strict JSON, as `--json` prints it."""
    return json.dumps(as_json(result), indent=2, allow_nan=False)
