"""For each limit, a command that is just past it and one that is far past it."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from benchmarks.limits import inputs
from benchmarks.limits.inputs import grid


@dataclass(frozen=True)
class Limit:
    command: str
    """The words after `bayestab`, but for the file. A size may stand in for `{}`."""
    write: Callable[[Path, Any], Path]
    just_past: Any
    far_past: Any
    message: str
    """A pattern for the cause and the cure."""
    large: bool = False
    """Whether the file just past the limit takes a second or so to write or to read."""

    def words(self, folder: Path, size: Any) -> list[str]:
        name, *options = self.command.replace("{}", str(size)).split()
        return [name, str(self.write(folder, size)), *options]


def small(folder: Path, _: object) -> Path:
    return grid(folder, (2, 2), "a")


def one_missing(folder: Path, shape: tuple[int, ...]) -> Path:
    return grid(folder, shape, "a")


def two_missing(folder: Path, shape: tuple[int, ...]) -> Path:
    return grid(folder, shape, "ab")


def counted(folder: Path, units: int) -> Path:
    return inputs.text(folder, ["a", "b", "count"], [("x", "y", units - 1), ("y", "x", 1)])


FEWER = "Name fewer"
RATES = json.dumps({"a": {"rates": {f"x{i}": {f"x{i}": 1} for i in range(100)}}}).replace(" ", "")

LIMITS = {
    "Bytes of a file": Limit("estimate", inputs.hollow, 2**30 + 1, 2**36, "1 GB. Save only"),
    "Unpacked workbook": Limit(
        "estimate", lambda f, mb: inputs.workbook(f, padding=mb), 500, 2000, "500 MB. Save", True
    ),
    "Used range": Limit("estimate", inputs.workbook, "AD1000001", "XFD1048576", "cells. Copy"),
    "Used range, undeclared": Limit(
        "estimate",
        lambda f, cell: inputs.workbook(f, cell, declared=False),
        "AD1000001",
        "XFD1048576",
        "30,000,000 cells. Copy",
    ),
    "Rows, Parquet": Limit("estimate", inputs.parquet, 50, 500, "50,000,000. Give", True),
    "Rows, Stata": Limit("estimate", inputs.stata, 50, 200, "50,000,000. Give", True),
    "Values of a column": Limit("estimate", grid, (10_001, 2), (10**6, 2), "10,000 diff.* Name"),
    "Occasions": Limit(
        "estimate --id id --occasion t --value y",
        lambda f, n: inputs.text(f, ["id", "t", "y"], ((1, t, "x") for t in range(n))),
        101,
        10_000,
        "limit is 100. Give",
    ),
    "Variables": Limit(
        "estimate",
        lambda f, size: inputs.units(f, *size, levels=2),
        (100, 31),
        (200_000, 300),
        f"30 variables.* {FEWER}",
    ),
    "Cells": Limit("estimate", grid, (501, 500), (5000,) * 12, f"250,000 cells. {FEWER}"),
    "Cells, in a long file": Limit(
        "estimate",
        lambda f, size: inputs.units(f, *size),
        (60_000, 18, 2),
        (5_000_000, 12, 10),
        f"250,000 cells. {FEWER}",
    ),
    "Different rows": Limit(
        "estimate", inputs.different_rows, 500_001, 4_000_000, f"500,000. {FEWER}", True
    ),
    "Units of a table": Limit("estimate", counted, 10**15 + 1, 10**30, r"1e\+15. Check"),
    "Cells spanned": Limit(
        "estimate --draws 100",
        lambda f, rows: inputs.units(f, rows, 17, 2, 0.5),
        21_500,
        100_000,
        f"20,000,000 cells in all. {FEWER}",
        True,
    ),
    "Cells, matched": Limit("test", grid, (32, 32), (500, 500), "1,000. Choose fewer"),
    "Cells, misclassified": Limit(
        f"mode --error-rates {RATES} --variables a,b --structure a",
        one_missing,
        (100, 26),
        (100, 300),
        f"250,000 combinations. {FEWER}",
    ),
    "Draws": Limit("estimate --draws {}", small, 6_250_001, 10**12, "100,000,000 in all. Ask"),
    "Draws times cells": Limit(
        "estimate", two_missing, (159, 158), (500, 500), "100,000,000 in all. Ask"
    ),
    "Draws times cells, many patterns": Limit(
        "estimate",
        lambda f, size: inputs.units(f, *size, 2, 0.15),
        (1000, 15),
        (10_000, 17),
        "100,000,000 in all. Ask",
    ),
    "Parameters, nuts": Limit(
        "estimate --mechanism mar --method nuts --draws 200",
        two_missing,
        (2, 2501),
        (350, 350),
        "NUTS is 5,000. Leave",
    ),
    "Parameters, nuts, informative": Limit(
        "estimate --method nuts --draws 200",
        two_missing,
        (70, 70),
        (350, 350),
        "NUTS is 5,000. Leave",
    ),
    "Parameters, importance": Limit(
        "estimate --mechanism mar --method importance --draws 200",
        two_missing,
        (2, 751),
        (350, 350),
        f"1,500. {FEWER}",
    ),
    "Parameters, Bayes factor": Limit(
        "test --mechanism hierarchical",
        lambda f, shape: grid(f, shape, "abc"[: len(shape)]),
        (23, 23),
        (10, 10, 10),
        f"1,500. {FEWER}",
    ),
    "Patterns times cells": Limit(
        "estimate --depends a=b --draws 200",
        one_missing,
        (73, 137),
        (350, 350),
        f"20,000 in all. {FEWER}",
    ),
    "Cells times effects": Limit(
        "estimate --mechanism mar --structure a:b --draws 200",
        one_missing,
        (67, 67),
        (350, 350),
        "20,000,000.* Leave",
    ),
    "Parameters, mode": Limit(
        "mode --mechanism mar --structure a:b", two_missing, (2, 301), (66, 66), f"600 .* {FEWER}"
    ),
    "Rates of MCAR": Limit("mcar", one_missing, (2, 2001), (2, 5000), f"2,000. {FEWER}"),
    "Linked rates of MCAR": Limit("mcar", two_missing, (50, 51), (2, 1990), f"100. {FEWER}"),
    "Units, by density": Limit("test", counted, 2 * 10**10 + 1, 10**15, "rounding.* closed-form"),
    "Variance, high": Limit("test --variance {}", small, 10_001, 1e300, "between .* Give"),
    "Variance, low": Limit("test --variance {}", small, 0.99e-10, 1e-300, "between .* Give"),
    "Copies": Limit(
        "impute -m {}",
        lambda f, _: inputs.units(f, 1000, 2, 2, 0.1),
        100_001,
        10**12,
        "100,000,000. Ask",
    ),
    "Rows times cells": Limit(
        "impute --probabilities",
        lambda f, rows: inputs.units(f, rows, 4, 10, 0.99),
        10_500,
        500_000,
        "100,000,000 cells in all. Use",
    ),
}
