"""Imputations as a CSV file."""

import sys
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path

import bayestab as bt
from bayestab.cli.data import Data
from bayestab.inference.sampling.draws import fresh_seed
from bayestab.reporting.documents.phrases import what_was_read
from bayestab.reporting.files import for_spreadsheets, replacing
from bayestab.reporting.text import facts_text
from bayestab.tables.errors import InputError
from bayestab.tables.reading import read_units


def write_imputations(
    data: Data,
    model: Callable[[bt.Table], bt.CensoredModel],
    out: Path | None,
    m: int | None,
    method: str | None,
    seed: int | None,
) -> str:
    """Write `m` completed copies, or without it the cell probabilities. Returns what was done."""
    source = bt.datasets.load(data.file) if data.is_built_in else Path(data.file)
    units, seed = read_units(source, **data.options), fresh_seed(seed)
    if out and out.exists() and isinstance(source, Path) and out.samefile(source):
        raise InputError(f"{str(out)!r} is the data file, and would be lost. Choose another name.")
    if out and out.suffix.lower() in (".xlsx", ".xls", ".parquet", ".sav", ".dta", ".tsv"):
        raise InputError(f"Imputations are written as CSV, so {out.name!r} should end in .csv.")
    built = model(units.table)
    if m is None:
        chances = bt.cell_probabilities(units, lambda _: built, method=method, seed=seed)
        frames = [chances.rename(lambda row: row + 1, level=0).reset_index(allow_duplicates=True)]
    else:
        frames, column = (
            bt.impute(units, lambda _: built, m, method=method, seed=seed),
            "imputation",
        )
        while column in frames[0].columns:
            column += "_"
        for copy, frame in enumerate(frames, start=1):
            frame.insert(0, column, copy)
    with ExitStack() as stack:
        file = sys.stdout
        if out:
            file = stack.enter_context(
                stack.enter_context(replacing(out)).open("w", encoding="utf-8", newline="")
            )
        for i, frame in enumerate(frames):
            for_spreadsheets(frame).to_csv(file, header=not i, index=False, lineterminator="\n")
    written = "cell probabilities" if m is None else f"{m:,} completed copies"
    done = {"written": f"{written} to {out or 'standard output'}; seed {seed}"}
    return facts_text(what_was_read(units.table) | built.assumptions | done)
