"""Excel and OpenDocument workbooks."""

import math
import re
import zipfile
import zlib
from pathlib import Path
from typing import IO, Any

import numpy as np
import python_calamine as calamine

from bayestab.tables.errors import InputError, listing
from bayestab.tables.reading.options import Options
from bayestab.tables.reading.sheet import Sheet, warn
from bayestab.tables.reading.sources.grid import BLOCK, Row, read_grid

MAX_UNPACKED_BYTES = 500 * 2**20
MAX_RANGE_CELLS = 30_000_000

_RANGE_END = re.compile(rb'dimension ref="\w+:([A-Z]+)(\d+)"')
_SPANNED = re.compile(rb'number-rows-spanned="(?!1")')
_FILLED_CELL = re.compile(rb'<c r="([A-Z]+)(\d+)"[^>/]*>')


def read_workbook(path: Path, name: str, options: Options, whole: bool) -> Sheet:
    merges = path.suffix.lower() != ".ods"  # calamine cannot tell which of its cells are merged
    try:
        _limit_size(path, name)
        if not merges:
            _refuse_merged_rows(path, name)
        with calamine.CalamineWorkbook.from_path(path) as book:
            sheet = _choose(book, name, options.sheet, merges)
            source = f"{name} (sheet {sheet.name!r})" if len(book.sheet_names) > 1 else name
            if math.prod(last + 1 for last in sheet.end or ()) > MAX_RANGE_CELLS:
                raise _too_wide(name)
            rows = _rows(sheet, merges)
    except (calamine.CalamineError, zipfile.BadZipFile, zlib.error) as error:
        if "Cell limit exceeded" in str(error):  # calamine's own, which is higher
            raise _too_wide(name) from error
        raise InputError(
            f"{name}: the workbook cannot be opened ({' '.join(str(error).split())}). Save it "
            "again without a password, or as CSV."
        ) from error
    lines = np.arange(1, len(rows) + 1, dtype=np.int32)
    blocks = ((rows[i : i + BLOCK], lines[i : i + BLOCK]) for i in range(0, len(rows), BLOCK))
    return read_grid(blocks, source, options, whole)


def _limit_size(path: Path, name: str) -> None:
    """Refuse a workbook that would fill the memory. Each cell of a used range takes some."""
    if not zipfile.is_zipfile(path):
        return
    with zipfile.ZipFile(path) as archive:
        if sum(part.file_size for part in archive.infolist()) > MAX_UNPACKED_BYTES:
            raise InputError(
                f"{name}: the workbook unpacks to more than the limit of "
                f"{MAX_UNPACKED_BYTES // 2**20} MB. Save the sheet as CSV."
            )
        for part in archive.namelist():
            if part.startswith("xl/worksheets/") and part.endswith(".xml"):
                with archive.open(part) as file:
                    _limit_sheet(file, name)


def _limit_sheet(file: IO[bytes], name: str) -> None:
    """Go by the range that a sheet declares. Some programs declare none, and there by its cells."""
    width = height = 0
    while chunk := file.read(2**20):
        declared = _RANGE_END.findall(chunk)
        if cells := declared or _FILLED_CELL.findall(chunk):
            width = max(width, *map(_column_number, {letters for letters, _ in cells}))
            height = max(height, int(cells[-1][1]))
        if width * height > MAX_RANGE_CELLS:
            raise _too_wide(name)
        if declared:
            return


def _refuse_merged_rows(path: Path, name: str) -> None:
    """In an OpenDocument sheet, the rows below a merged label would be read as unobserved."""
    with zipfile.ZipFile(path) as archive:
        if "content.xml" in archive.namelist() and _SPANNED.search(archive.read("content.xml")):
            raise InputError(
                f"{name}: a cell is merged over several rows, which cannot be read from this "
                "format. Save the workbook as .xlsx."
            )


def _too_wide(name: str) -> InputError:
    return InputError(
        f"{name}: a sheet's used range passes the limit of {MAX_RANGE_CELLS:,} cells. Copy the "
        "table alone to a new workbook."
    )


def _column_number(letters: bytes) -> int:
    return sum((letter - ord("A") + 1) * int(26**i) for i, letter in enumerate(reversed(letters)))


def _choose(
    book: calamine.CalamineWorkbook, name: str, wanted: str | None, merges: bool
) -> calamine.CalamineSheet:
    """The sheet that the user named, or the first visible one. A single column comes last."""
    if wanted is not None:
        if wanted not in book.sheet_names:
            known = listing(book.sheet_names)
            raise InputError(f"{name}: there is no sheet {wanted!r}. Choose from {known}.")
        return book.get_sheet_by_name(wanted, load_merged_cells=merges)
    sheets = (
        book.get_sheet_by_name(about.name, load_merged_cells=merges)
        for about in book.sheets_metadata
        if about.visible == calamine.SheetVisibleEnum.Visible
        and about.typ == calamine.SheetTypeEnum.WorkSheet
    )
    filled = sorted((sheet for sheet in sheets if sheet.height), key=lambda sheet: sheet.width < 2)
    if not filled:
        raise InputError(f"{name}: the workbook is empty. It needs a header and rows of data.")
    sheet, *others = filled
    if others:
        unread = listing(other.name for other in others)
        warn(f"{name}: sheet {sheet.name!r} was read, and not {unread}. Choose with --sheet.")
    return sheet


def _rows(sheet: calamine.CalamineSheet, merges: bool) -> list[Row]:
    """The cells from row 1 on. Errors keep their text, and a merged label fills its rows."""
    left = sheet.start[1] if sheet.start else 0
    rows: list[Any] = sheet.to_python(skip_empty_area=False, preserve_errors=True)
    for row in rows:
        row[:] = [x.value if isinstance(x, calamine.CellError) else x for x in row[left:]]
    for (top, column), (bottom, _) in sheet.merged_cell_ranges if merges else ():
        if top < len(rows) and 0 <= (i := column - left) < len(rows[top]):
            for row in rows[top + 1 : bottom + 1]:
                row[i] = rows[top][i] if any(cell != "" for cell in row) else ""
    return rows
