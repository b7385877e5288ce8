"""Data frames, and the files that are read as one: Parquet, SPSS and Stata."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from bayestab.tables.errors import InputError
from bayestab.tables.reading.limits import limit_first_rows
from bayestab.tables.reading.options import Options
from bayestab.tables.reading.sheet import MAX_VALUES, SHORT, Column, Sheet, too_many_values
from bayestab.tables.reading.spelling import text_of

MAX_ROWS = 50_000_000


def read_frame(source: Any, options: Options, whole: bool) -> Sheet:
    """Read a pandas or Polars frame or series, an Arrow table, or a mapping of columns."""
    if isinstance(source, pd.Series):
        labelled = any(source.index.names) or not pd.api.types.is_numeric_dtype(source.index)
        counted = labelled and pd.api.types.is_numeric_dtype(source)
        name = "count" if counted else "variable"
        source = source.to_frame(name if source.name is None else source.name)
    elif not isinstance(source, pd.DataFrame):
        try:
            source = pd.DataFrame(source) if isinstance(source, Mapping) else _from_arrow(source)
        except (ValueError, TypeError, pa.ArrowException) as error:
            raise InputError(
                f"This {type(source).__name__} cannot be read as a table. Give a path, a data "
                "frame, columns of equal length or an array of counts."
            ) from error
    return _sheet(source, "the data frame", options, whole)


def read_data_file(path: Path, name: str, options: Options, whole: bool) -> Sheet:
    read = _read_parquet if path.suffix.lower() in {".parquet", ".pq"} else _read_labelled
    return read(path, name, options, whole)


def _from_arrow(source: Any) -> pd.DataFrame:
    table = pa.table(source.to_frame() if hasattr(source, "to_frame") else source)
    # Left to itself, Arrow turns whole numbers into floats where some are missing.
    gaps = {c.type for c in table.columns if c.null_count and pa.types.is_integer(c.type)}
    frame: pd.DataFrame = table.to_pandas(types_mapper={t: pd.ArrowDtype(t) for t in gaps}.get)
    return frame


def _read_parquet(path: Path, name: str, options: Options, whole: bool) -> Sheet:
    import pyarrow.parquet

    try:
        with pyarrow.parquet.ParquetFile(path) as file:
            _limit_rows(file.metadata.num_rows, name)
            names = file.schema_arrow.names
            short = file.metadata.num_rows <= SHORT
            kept = [column for column in names if whole or short or options.needs(column)]
            if not short:
                _judge_top(_from_arrow(next(file.iter_batches(SHORT))), name, options)
        # Text that is read as a dictionary takes a fraction of the memory.
        coded = [] if whole or short else list(filter(options.is_category, kept))
        with pyarrow.parquet.ParquetFile(path, read_dictionary=coded) as file:
            frame = _from_arrow(file.read(kept or names[:1]))
    except pa.ArrowException as error:
        raise _damaged(name, "Parquet") from error
    sheet = _sheet(frame, name, options, whole)
    return replace(sheet, unread=[*sheet.unread, *(n for n in names if n not in kept)])


def _read_labelled(path: Path, name: str, options: Options, whole: bool) -> Sheet:
    import pyreadstat

    stata = path.suffix.lower() == ".dta"
    read = partial(pyreadstat.read_dta if stata else pyreadstat.read_sav, encoding=options.encoding)
    try:
        about = read(path, metadataonly=True)[1]
        n_rows = about.number_rows or 0  # an SPSS file need not say
        _limit_rows(n_rows, name)
        kept = names = about.column_names
        if n_rows > SHORT:
            kept = [column for column in names if whole or options.needs(column)] or names[:1]
            _judge_top(read(path, usecols=kept, row_limit=2 * MAX_VALUES)[0], name, options)
        frame, about = read(path, usecols=kept, **({} if stata else {"user_missing": True}))
    except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError, UnicodeError) as error:
        raise _damaged(name, "Stata" if stata else "SPSS") from error
    sheet = _sheet(frame, name, options, whole)
    labels, missing = about.variable_value_labels, about.missing_ranges
    columns = [
        _labelled(column, labels.get(column.header, {}), missing.get(column.header, []), stata)
        for column in sheet.columns
    ]
    return replace(
        sheet, columns=columns, unread=[*sheet.unread, *(n for n in names if n not in kept)]
    )


def _labelled(
    column: Column, labels: dict[Any, str], missing: list[dict[str, Any]], stata: bool
) -> Column:
    """A column of codes, with its value labels and the codes that the file declares missing."""
    if stata:  # the labels of the missing values .a to .z stand under letters
        labels = {code: label for code, label in labels.items() if not isinstance(code, str)}
    if not labels and not missing:
        return column
    scale = sorted({*column.values, *labels} - {None})
    absent = {code: "" for code in scale if any(r["lo"] <= code <= r["hi"] for r in missing)}
    places = {code: i for i, code in enumerate([*scale, None])}
    codes = np.array([places[value] for value in column.values])[column.codes]
    return Column(column.header, list(places), codes, "listed", labels | absent)


def _damaged(name: str, kind: str) -> InputError:
    return InputError(f"{name}: this is not a whole {kind} file. Save it again, or as CSV.")


def _limit_rows(n: int, source: str) -> None:
    if n > MAX_ROWS:
        raise InputError(
            f"{source}: there are {n:,} rows, and the limit is {MAX_ROWS:,}. Give a row per count."
        )


def _judge_top(top: pd.DataFrame, source: str, options: Options) -> None:
    """Judge a long source by its first rows, before the rest takes time and memory."""
    columns = [
        _column(h, cells, False) for h, cells in top.items() if options.is_category(text_of(h))
    ]
    for column in columns:
        if len(column.values) > MAX_VALUES + 1:
            raise too_many_values(source, column.name)
    limit_first_rows(source, columns, options)


def _sheet(frame: pd.DataFrame, source: str, options: Options, whole: bool) -> Sheet:
    if frame.empty:
        raise InputError(f"{source}: there are no rows of data.")
    _limit_rows(len(frame), source)
    if len(frame) > SHORT:
        _judge_top(frame.head(SHORT), source, options)
    index, heads = frame.index, frame.columns
    headed = any(name is not None for name in heads.names) or heads.nlevels > 1
    # Mere row numbers say nothing, unless the columns too are headed as a crosstab's are.
    numbered = index.names == [None] and pd.api.types.is_integer_dtype(index)
    depth = index.nlevels if not numbered or headed or pd.api.types.is_integer_dtype(heads) else 0
    parts = [
        *((index.names[i], index.get_level_values(i), True) for i in range(depth)),
        *((header, cells, False) for header, cells in frame.items()),
    ]
    kept = [whole or len(frame) <= SHORT or options.needs(text_of(part[0])) for part in parts]
    kept[-1] |= not any(kept)
    return Sheet(
        source,
        [_column(*part) for part, keep in zip(parts, kept, strict=True) if keep],
        unread=[text_of(part[0]) for part, keep in zip(parts, kept, strict=True) if not keep],
        heads=[
            _column(name, heads.get_level_values(i), False)
            for i, name in enumerate(heads.names if headed else [])
        ],
        frame=frame,
    )


def _column(header: Any, cells: Any, is_index: bool) -> Column:
    ordered = isinstance(cells.dtype, pd.CategoricalDtype) and cells.dtype.ordered
    if ordered:
        codes, values = cells.array.codes, cells.dtype.categories
    else:
        try:
            codes, values = pd.factorize(cells)
        except (TypeError, pa.ArrowException):
            codes, values = pd.factorize(pd.Series([_hashable(cell) for cell in cells]))
    codes = np.where(codes < 0, np.int32(len(values)), codes.astype(np.int32))
    name, held = None if header is pd.NA else header, [*values.tolist(), None]
    return Column(name, held, codes, "declared" if ordered else None, is_index=is_index)


def _hashable(cell: Any) -> Any:
    """A list or a set of levels as a file would write it."""
    if isinstance(cell, list | set | np.ndarray):
        return "|".join(sorted(map(text_of, cell)))
    return str(cell) if isinstance(cell, dict) else cell
