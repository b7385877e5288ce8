"""Reading tables from files, data frames and arrays.

A source becomes a sheet of columns (`sources`), its layout is undone (`layouts`), and the rows
are counted (`tabulating`).
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import product
from typing import TYPE_CHECKING, Any, Literal

from bayestab.tables.errors import InputError
from bayestab.tables.matching import matched
from bayestab.tables.reading.layouts import records_of
from bayestab.tables.reading.layouts.counts import counted
from bayestab.tables.reading.layouts.tidy import choose
from bayestab.tables.reading.options import Options
from bayestab.tables.reading.sheet import InputWarning, Records, Sheet
from bayestab.tables.reading.sources import read_sheet
from bayestab.tables.reading.sources.arrays import is_array, read_array, read_reports
from bayestab.tables.reading.spelling import name_key
from bayestab.tables.reading.tabulating import Tabulation, tabulate
from bayestab.tables.table import Table

if TYPE_CHECKING:
    from bayestab.tables.reading.units import Units

__all__ = ["InputWarning", "read_table", "read_units"]


def read_table(
    source: Any,
    *,
    variables: str | Sequence[str] | None = None,
    levels: Sequence[Any] | Mapping[str, Sequence[Any]] | None = None,
    by: str | Sequence[str] | None = None,
    count: str | None = None,
    missing: Any = (),
    id: str | Sequence[str] | None = None,
    occasion: str | None = None,
    value: str | None = None,
    structural_zeros: Iterable[Sequence[str]]
    | Callable[..., bool]
    | Literal["diagonal"]
    | None = None,
    layout: Literal["units", "crosstab"] | None = None,
    blank_rows: Literal["units", "skip"] | None = None,
    sheet: str | None = None,
    header_line: int | None = None,
    delimiter: str | None = None,
    encoding: str | None = None,
    thousands: Literal[",", "."] | None = None,
) -> Table:
    """Read a table from a file, a data frame, an array of counts or another table.

    An empty field or `NA` is unobserved, and `low|medium` is one of those two levels.

    Args:
        source: A CSV, TSV, workbook, Parquet, SPSS or Stata file; a pandas or Polars frame; an
            array or xarray array of counts; or a `Table`.
        variables: The columns to analyse, in order. The others are summed over. For an array or
            a crosstab, the names of its axes.
        levels: The levels in order, for every variable but the strata, or by variable.
        by: The columns that define strata. They become the leading variables.
        count: The column of counts, if it is not called "count".
        missing: Further codes that mean unobserved, such as 99.
        id: The column or columns that identify a unit.
        occasion: In the long form, the column that names each row's occasion.
        value: In the long form, the column that holds each row's level.
        structural_zeros: The cells that cannot occur, as in `Table.with_structural_zeros`.
        layout: Whether each row is one unit, or a row of a crosstab, where that is not plain.
        blank_rows: Whether a blank row among unit rows is a wholly unobserved unit.
        sheet: The name of a workbook's sheet.
        header_line: The line that holds the column names, counting from 1.
        delimiter: The character between the fields of a text file.
        encoding: The encoding of a file that is not UTF-8, UTF-16 or Windows-1252.
        thousands: The mark that groups the digits of counts.

    Raises:
        InputError: If the source cannot be read, or could be misread.
    """
    options = Options.of(**{name: given for name, given in locals().items() if name != "source"})
    if isinstance(source, Table) and options == Options(structural_zeros=options.structural_zeros):
        return _with_zeros(source, options)
    return _with_zeros(_tabulation(source, options, whole=False).table, options)


def read_units(source: Any, **options: Any) -> "Units":
    """Read a table together with its rows, for imputation. The options are `read_table`'s."""
    from bayestab.tables.reading.units import Units

    checked = Options.of(**options)
    tabulation = _tabulation(source, checked, whole=True)
    return Units(_with_zeros(tabulation.table, checked), tabulation)


def _tabulation(source: Any, options: Options, whole: bool) -> Tabulation:
    if not isinstance(source, Table) and not is_array(source):
        return tabulate(records_of(read_sheet(source, options, whole), options), options)
    if options.count or options.id:
        raise InputError("--count and --id name columns, which an array or a table does not have.")
    if not isinstance(source, Table):
        return tabulate(_by_axis(read_array(source, options), options), options)
    sheet, exact = read_reports(source, options)
    tabulation = tabulate(_by_axis(sheet, exact), exact)
    return replace(
        tabulation, table=_inherited(tabulation.table, source, replace(options, by=exact.by))
    )


def _by_axis(sheet: Sheet, options: Options) -> Records:
    """The records of a sheet that has a column per variable, and then the counts."""
    *axes, _ = sheet.columns
    variables = choose(replace(sheet, columns=axes), range(len(axes)), options)
    return counted(sheet, variables, len(axes), options)


def _inherited(table: Table, parent: Table, options: Options) -> Table:
    """Keep what was known of the table from which this one was selected."""
    names = [name_key(name) for name in parent.variables]
    axes = [
        parent.axis(name) if name in parent.variables else names.index(name_key(name))
        for name in table.variables
    ]
    unordered = frozenset(
        name
        for name, axis in zip(table.variables, axes, strict=True)
        if parent.variables[axis] in parent.unordered and not options.levels_of(name)
    )
    table = replace(table, unordered=unordered)
    if not parent.structural_zeros:
        return table
    zeros = {tuple(cell[axis] for axis in axes) for cell in parent.structural_zeros}
    zeros -= {tuple(cell[axis] for axis in axes) for cell in parent.cells}
    return table.with_structural_zeros(zeros.intersection(product(*table.levels)))


def _with_zeros(table: Table, options: Options) -> Table:
    zeros = options.structural_zeros
    if isinstance(zeros, str) and zeros == "diagonal":
        table = matched(table)
    return table if zeros is None else table.with_structural_zeros(zeros)
