"""What is timed. To add a feature, add an entry to FEATURES."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from benchmarks import tables


@dataclass(frozen=True)
class Data:
    """A random table: incomplete if it has a number of variables, and otherwise matched pairs."""

    levels: int
    n: int
    variables: int | None = None
    unit_rows: bool = False

    def __str__(self) -> str:
        shape = "x".join([str(self.levels)] * (self.variables or 2))
        return f"{shape}, {self.n:,} {'rows' if self.unit_rows else 'units'}"

    def file(self, folder: Path, seed: int) -> Path:
        """Write the table once. It depends on the seed, and not on which features are run."""
        if (path := folder / f"{self}.csv").exists():
            return path
        rng = np.random.default_rng([seed, self.levels, self.n])
        if self.variables:
            frame = tables.tidy(tables.incomplete(rng, self.variables, self.levels, self.n), True)
        else:
            frame = tables.tidy(tables.matched(rng, self.levels, self.n), False)
        if self.unit_rows:
            tables.write_units(frame, path, rng)
        else:
            frame.to_csv(path, index=False)
        return path


@dataclass(frozen=True)
class Feature:
    name: str
    python: str
    """A statement that may use `bt`, `path`, `seed`, and the `table` read from the path."""
    command: str
    """The arguments of `bayestab`, to which the file and the seed are added."""
    sizes: tuple[Data, ...]
    """The usual size, and then ten times the units in four to ten times the cells."""
    setup: str = "table = bt.read_table(path)"
    """Runs before the statement, and counts only towards the whole process."""


ROWS = Data(3, 1_000, 2, unit_rows=True), Data(3, 10_000, 4, unit_rows=True)
INCOMPLETE = Data(2, 1_000, 3), Data(3, 10_000, 4)
TWO_WAY = Data(2, 1_000, 2), Data(4, 10_000, 2)
MATCHED = Data(3, 1_000), Data(9, 10_000)

DIFFERENCE = "P(a=1) - P(b=1)"
FITTED = "result = bt.estimate(bt.CensoredModel(bt.read_table(path)), seed=seed)"

FEATURES = [
    Feature("read", "bt.read_table(path)", "estimate", ROWS, setup=""),
    Feature("exact estimate", "bt.estimate(bt.CensoredModel(table), seed=seed)", "estimate",
            INCOMPLETE),
    Feature("MAR estimate", "bt.estimate(bt.CensoredModel(table, 'mar'), seed=seed)",
            "estimate --mechanism mar", INCOMPLETE),
    Feature("selection model",
            "bt.estimate(bt.CensoredModel(table, bt.Selection({'a': ['a']})), seed=seed)",
            "estimate --depends a=a", TWO_WAY),
    Feature("Bayes factor by NUTS",
            "bt.bayes_factor(bt.MarginalModel(table), method='nuts', seed=seed)",
            "test --method nuts", MATCHED),
    Feature("Bayes factor by importance",
            "bt.bayes_factor(bt.MarginalModel(table), method='importance', seed=seed)",
            "test --method importance", MATCHED),
    Feature("Bayes factor, informative censoring",
            "bt.bayes_factor(bt.MarginalModel(table), seed=seed)", "test", TWO_WAY),
    Feature("ranking",
            "bt.rank(bt.MarginalModel(table), ['homogeneity', 'symmetry'], seed=seed)",
            "test --hypothesis homogeneity,symmetry", MATCHED),
    Feature("region", "bt.bayes_factor(bt.MarginalModel(table), bt.Equivalence(0.05), seed=seed)",
            "test --tolerance 0.05", MATCHED),
    Feature("compare", f"bt.compare(table, '{DIFFERENCE}', seed=seed)",
            f"compare --estimand '{DIFFERENCE}'", TWO_WAY),
    Feature("tipping point", f"bt.tipping_point(table, '{DIFFERENCE}', 'a', '1', seed=seed)",
            f"tipping-point --estimand '{DIFFERENCE}' --tilt a=1", TWO_WAY),
    Feature("impute", "bt.impute(path, 'mar', seed=seed)",
            "impute --mechanism mar -o completed.csv", ROWS, setup=""),
    Feature("MCAR", "bt.mcar_bayes_factor(table, seed=seed)", "mcar", TWO_WAY),
    Feature("sensitivity", "bt.sensitivity(bt.MarginalModel(table), 'homogeneity', seed=seed)",
            "sensitivity", MATCHED),
    Feature("save", "bt.save(result, 'result.nc')", "estimate --save result.nc", INCOMPLETE,
            setup=FITTED),
    Feature("report", "bt.report(result, 'report.html')", "estimate --report report.html",
            INCOMPLETE, setup=FITTED),
]  # fmt: skip
