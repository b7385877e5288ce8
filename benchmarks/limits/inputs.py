"""Files of a given size. Each function writes one in a folder, and returns its path."""

import re
import zipfile
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet

NAMES = [*"abcdefghijklm", *(f"v{i}" for i in range(1000))]


def text(folder: Path, header: Sequence[str], rows: Iterable[Iterable[object]]) -> Path:
    path = folder / "data.csv"
    lines = (",".join(map(str, row)) for row in [header, *rows])
    path.write_text("\n".join(lines) + "\n")
    return path


def grid(folder: Path, shape: Sequence[int], missing: str = "", count: float = 3) -> Path:
    """Few rows of counts that show every level, and then each named variable missing once."""
    names = NAMES[: len(shape)]
    rows = [[f"x{i % size}" for size in shape] for i in range(max(shape))]
    rows += [["NA" if name == gone else "x0" for name in names] for gone in missing]
    return text(folder, [*names, "count"], ([*row, count] for row in rows))


def letters(folder: Path, codes: np.ndarray) -> Path:
    """A row for each unit, from codes of shape (unit, variable). A code of -1 is unobserved."""
    cells = np.full((*codes.shape, 2), ord(","), np.uint8)
    cells[..., 0] = np.where(codes < 0, ord("."), ord("p") + codes)
    cells[:, -1, 1] = ord("\n")
    path = folder / "data.csv"
    path.write_bytes(",".join(NAMES[: codes.shape[1]]).encode() + b"\n" + cells.tobytes())
    return path


def units(folder: Path, rows: int, variables: int, levels: int, missing: float = 0) -> Path:
    rng, shape = np.random.default_rng(0), (rows, variables)
    codes = rng.integers(levels, size=shape, dtype=np.int8)
    return letters(folder, np.where(rng.random(shape, np.float32) < missing, -1, codes))


def different_rows(folder: Path, rows: int) -> Path:
    """Of eleven variables with three levels, any of which may be missing."""
    numbers = np.random.default_rng(0).permutation(4**11)[:rows].astype(np.int32)
    return letters(folder, (numbers[:, None] >> np.arange(0, 22, 2, np.int32)) % 4 - 1)


def hollow(folder: Path, size: int) -> Path:
    """A file of this many bytes, which takes no room on most disks."""
    path = grid(folder, (2, 2))
    with path.open("ab") as file:
        file.truncate(size)
    return path


def workbook(folder: Path, stray: str = "A3", padding: int = 0, declared: bool = True) -> Path:
    """With a stray cell, megabytes of padding, and perhaps no statement of its used range."""
    book, plain, path = openpyxl.Workbook(), folder / "plain.xlsx", folder / "data.xlsx"
    sheet = book.worksheets[0]
    sheet["A1"], sheet["A2"], sheet[stray] = "a", "x", "y"
    book.save(plain)
    with (
        zipfile.ZipFile(plain) as source,
        zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as target,
    ):
        for name in source.namelist():
            part = source.read(name)
            target.writestr(name, part if declared else re.sub(rb"<dimension .*?>", b"", part))
        with target.open("padding", "w", force_zip64=True) as file:
            file.writelines([bytes(2**20)] * padding)
    return path


def parquet(folder: Path, millions: int) -> Path:
    """One row more than so many million."""
    path, batch = folder / "data.parquet", pa.table({"a": np.zeros(10**6, np.int32)})
    with pyarrow.parquet.ParquetWriter(path, batch.schema) as writer:
        for part in [*[batch] * millions, batch[:1]]:
            writer.write_table(part)
    return path


def stata(folder: Path, millions: int) -> Path:
    """One row more than so many million."""
    path = folder / "data.dta"
    pd.DataFrame({"a": np.zeros(millions * 10**6 + 1, np.int8)}).to_stata(path, write_index=False)
    return path
