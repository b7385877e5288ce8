"""From files and objects to sheets. A format's library is imported when it is first needed."""

from os import PathLike, fsdecode
from pathlib import Path
from typing import Any

from bayestab.tables.errors import InputError
from bayestab.tables.reading.options import Options
from bayestab.tables.reading.sheet import Sheet
from bayestab.tables.reading.sources.text import read_text

MAX_BYTES = 2**30

_WORKBOOKS = {".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"}
_DATA_FILES = {".parquet", ".pq", ".sav", ".zsav", ".dta"}


def read_sheet(source: Any, options: Options, whole: bool) -> Sheet:
    """Read a path, an open text file or a data frame. With `whole`, every column is kept."""
    if isinstance(source, str | PathLike):
        name = fsdecode(source)
        try:
            return _read_file(Path(name).expanduser(), name, options, whole)
        except OSError as error:
            cause = error.strerror or str(error).partition("\n")[0]
            raise InputError(
                f"{name}: the file cannot be read ({cause}). Check the path."
            ) from error
    if hasattr(type(source), "read"):
        return read_text(source.read(), str(getattr(source, "name", "the file")), options, whole)

    from bayestab.tables.reading.sources.frames import read_frame

    return read_frame(source, options, whole)


def _read_file(path: Path, name: str, options: Options, whole: bool) -> Sheet:
    if path.stat().st_size > MAX_BYTES:
        raise InputError(
            f"{name}: the file is larger than the limit of {MAX_BYTES // 2**30} GB. Save only the "
            "columns that are analysed, or a row per count."
        )
    if path.suffix.lower() in _WORKBOOKS:
        from bayestab.tables.reading.sources.workbooks import read_workbook

        return read_workbook(path, name, options, whole)
    if path.suffix.lower() in _DATA_FILES:
        from bayestab.tables.reading.sources.frames import read_data_file

        return read_data_file(path, name, options, whole)
    return read_text(path.read_bytes(), name, options, whole)
