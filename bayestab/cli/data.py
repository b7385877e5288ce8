"""The options that say which table to read, and how."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

import bayestab as bt
from bayestab.cli.parsing import assignment, items, items_of

if TYPE_CHECKING:
    from bayestab.tables.table import Table


def _option(help: str, metavar: str | None = None) -> Any:
    return typer.Option(help=help, metavar=metavar, rich_help_panel="Reading the data")


@dataclass(frozen=True)
class Data:
    file: Annotated[
        str, typer.Argument(help="A data file, or the name of a built-in data set.", metavar="FILE")
    ]
    variables: Annotated[list[str] | None, _option("The columns to analyse, in order.", "A,B")] = (
        None
    )
    levels: Annotated[
        list[str] | None, _option("The levels in order: low,high for all, or A=low,high.", "X,Y")
    ] = None
    by: Annotated[list[str] | None, _option("Columns that define strata.", "COLUMN")] = None
    count: Annotated[str | None, _option("The column of counts.", "COLUMN")] = None
    missing: Annotated[list[str] | None, _option("More codes for unobserved.", "CODE")] = None
    structural_zeros: Annotated[
        list[str] | None, _option("A cell that cannot occur, or 'diagonal'. Repeatable.", "X,Y")
    ] = None
    id: Annotated[list[str] | None, _option("The column that identifies a unit.", "COLUMN")] = None
    occasion: Annotated[str | None, _option("Long form: the column of occasions.", "COLUMN")] = None
    value: Annotated[str | None, _option("Long form: the column of levels.", "COLUMN")] = None
    layout: Annotated[
        Literal["units", "crosstab"] | None, _option("What a row is, where that is not plain.")
    ] = None
    blank_rows: Annotated[
        Literal["units", "skip"] | None, _option("What a blank row among unit rows is.")
    ] = None
    sheet: Annotated[str | None, _option("The sheet of a workbook.", "NAME")] = None
    header_line: Annotated[int | None, _option("The line of the column names.", "N")] = None
    delimiter: Annotated[str | None, _option("The character between fields.", "CHAR")] = None
    encoding: Annotated[str | None, _option("The encoding of a text file.", "NAME")] = None
    thousands: Annotated[Literal[",", "."] | None, _option("The mark that groups digits.")] = None

    @property
    def is_built_in(self) -> bool:
        return self.file in bt.datasets.names() and not Path(self.file).is_file()

    @property
    def options(self) -> dict[str, Any]:
        """As `read_table` takes them."""
        options = {name: value for name, value in vars(self).items() if name != "file" and value}
        for name in options.keys() & {"variables", "by", "missing", "id"}:
            options[name] = items_of(options[name])
        if self.levels and all("=" in items(text)[0][1:-1] for text in self.levels if text):
            pairs = (assignment(text, "--levels", "VARIABLE=X,Y") for text in self.levels)
            options["levels"] = {name: items(levels) for name, levels in pairs}
        elif self.levels:
            options["levels"] = items_of(self.levels)
        if zeros := self.structural_zeros:
            options["structural_zeros"] = (
                "diagonal" if zeros == ["diagonal"] else [*map(items, zeros)]
            )
        return options

    def table(self) -> "Table":
        read = bt.datasets.load if self.is_built_in else bt.read_table
        return read(self.file, **self.options)
