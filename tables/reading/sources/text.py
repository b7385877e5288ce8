"""Delimited text: CSV, TSV and their regional forms."""

import csv
import io
import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain, islice
from typing import TextIO

import charset_normalizer
import numpy as np

from bayestab.tables.errors import InputError
from bayestab.tables.reading.options import Options
from bayestab.tables.reading.sheet import Sheet
from bayestab.tables.reading.sources.grid import BLOCK, Block, read_grid

_ENCODINGS = ["ascii", "utf_8", "utf_16", "cp1252"]
_SAMPLE_LINES = 100


def read_text(data: bytes | str, source: str, options: Options, whole: bool) -> Sheet:
    try:
        file = io.StringIO(data, newline="") if isinstance(data, str) else _open(data, options)
        top = [file.readline().removeprefix("\ufeff"), *islice(file, _SAMPLE_LINES)]
        sample = "".join(top)
        if sample.count("\0") > len(sample) / 4 or "\0" in top[0].strip("\0\r\n"):
            raise UnicodeError
        delimiter = _delimiter(sample, options)
        spaced = delimiter == " " or f'{delimiter} "' in sample
        blocks = _blocks(chain(top, file), source, delimiter, spaced)
        return replace(read_grid(blocks, source, options, whole), delimiter=delimiter)
    except UnicodeError as error:
        raise InputError(
            f"{source}: this is not text in {options.encoding or 'UTF-8, UTF-16 or Windows-1252'}. "
            "Name its encoding with --encoding, or give the file its format's extension."
        ) from error


def _open(data: bytes, options: Options) -> TextIO:
    # The library decodes a file whole, several times over, which plain text is spared.
    if (encoding := options.encoding or ("ascii" if data.isascii() else None)) is None:
        # Short labels are too little text to be judged as language, so any strict decoding will do.
        matches = charset_normalizer.from_bytes(
            data, cp_isolation=_ENCODINGS, threshold=np.inf, preemptive_behaviour=False
        )
        encoding = min((m.encoding for m in matches), key=_ENCODINGS.index, default="utf_8")
    try:
        return io.TextIOWrapper(io.BytesIO(data), encoding, newline="")
    except LookupError as error:
        raise InputError(f"There is no encoding {encoding!r}. Try utf-8 or cp1250.") from error


def _delimiter(sample: str, options: Options) -> str:
    if options.delimiter is not None:
        delimiter = {"tab": "\t", "\\t": "\t", "space": " "}.get(
            options.delimiter, options.delimiter
        )
        if len(delimiter) != 1 or delimiter in '"\r\n':
            raise InputError(f"--delimiter is one character, tab or space, not {delimiter!r}.")
        return delimiter
    present = [mark for mark in ",;\t" if mark in sample] or [","]
    if len(present) == 1:
        return present[0]

    import clevercsv  # a tenth of a second, which a file with one candidate is spared

    dialect = clevercsv.Detector().detect(sample[:20_000].replace("\0", ""), delimiters=present)
    return (dialect and dialect.delimiter) or present[0]


def _blocks(lines: Iterator[str], source: str, delimiter: str, spaced: bool) -> Iterator[Block]:
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=spaced, strict=True)
    start = 1
    try:
        while rows := list(islice(reader, BLOCK)):
            if reader.line_num + 1 - start == len(rows):
                yield rows, np.arange(start, start + len(rows), dtype=np.int32)
            else:
                spans = [1 + len(re.findall(r"\r\n?|\n", ",".join(row))) for row in rows]
                yield rows, np.cumsum([start, *spans[:-1]], dtype=np.int32)
            start = reader.line_num + 1
    except csv.Error as error:
        cause = str(error).replace("\t", "\\t")
        raise InputError(
            f"{source}, line {reader.line_num}: the row cannot be split into fields ({cause}). "
            "Look for a stray quotation mark on or above this line."
        ) from error
