"""Multiple imputation of the user's own rows."""

from collections.abc import Iterator
from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd

from bayestab.inference.exact.draws import allocate, dirichlets
from bayestab.inference.fit import sample
from bayestab.inference.incomplete.joint import recorded_theta, require_all_units, sample_joint
from bayestab.inference.record import Model
from bayestab.inference.sampling.draws import MAX_VALUES, fresh_seed
from bayestab.models.censored import CensoredModel
from bayestab.models.incomplete.latent import without_zeros
from bayestab.models.marginal import MarginalModel
from bayestab.tables.arrays import FloatArray, IntArray
from bayestab.tables.errors import InputError
from bayestab.tables.reading import read_units
from bayestab.tables.reading.units import Units
from bayestab.tables.reports import Reports, starts_of
from bayestab.tables.table import Table


@dataclass(frozen=True, eq=False)
class _PriorSplits:
    """Under informative censoring the data never update how a report divides over its cells."""

    reports: Reports
    prior_counts: FloatArray

    def draw(self, place: float, rng: np.random.Generator) -> FloatArray:
        allowed, shapes = without_zeros(self.reports, self.prior_counts)
        splits = np.zeros(len(self.prior_counts))
        splits[self.prior_counts > 0] = dirichlets(rng, shapes, allowed.starts, 1)[0]
        return splits

    def mean(self) -> FloatArray:
        return self.reports.shares(self.prior_counts)


@dataclass(frozen=True, eq=False)
class _SampledSplits:
    """Each report divides in proportion to its pairs' columns in a (draw, column) array."""

    reports: Reports
    draws: FloatArray
    columns: IntArray

    def draw(self, place: float, rng: np.random.Generator) -> FloatArray:
        """The splits at the draw that stands this share of the way through the run."""
        return self.reports.shares(self.draws[int(place * len(self.draws)), self.columns])

    def mean(self) -> FloatArray:
        each = (self.reports.shares(draw[self.columns]) for draw in self.draws)
        return sum(each, np.zeros(1)) / len(self.draws)


def _splits(
    model: Model, m: int, method: str | None, seed: int
) -> Iterator[_PriorSplits | _SampledSplits]:
    """How the observed reports of each stratum divide over their cells."""
    tables, draws = model.table.strata.values(), max(1000, 3 * m)
    if isinstance(model, CensoredModel) and model.is_paulino_pereira:
        for table in tables:
            yield _PriorSplits(table.reports, model.prior.pair_counts(table).at(table.reports))
    elif model.mechanism.ignorable:
        thetas = recorded_theta(sample(model, method, draws, 4, seed))
        for table, theta in zip(tables, thetas, strict=True):
            yield _SampledSplits(table.reports, theta.reshape(4 * draws, -1), table.reports.cells)
    else:
        joints = sample_joint(model, method, draws, 4, seed)[1]
        for table, joint in zip(tables, joints, strict=True):
            pairs = table.possible_reports
            observed = np.flatnonzero(pairs.counts[pairs.owners])
            yield _SampledSplits(table.reports, joint.reshape(4 * draws, -1), observed)


def _prepare(data: Any, model: Any, options: dict[str, Any]) -> tuple[Units, Model]:
    units = data if isinstance(data, Units) else read_units(data, **options)
    built = model(units.table) if callable(model) else model
    if not isinstance(built, CensoredModel | MarginalModel):
        built = CensoredModel(units.table, built)
    if (built.table.variables, built.table.counts) != (units.table.variables, units.table.counts):
        raise InputError("The model is of another table. Read both with the same options.")
    require_all_units(built, "impute them")
    return units, built


def _row_reports(units: Units, table: Table) -> IntArray:
    """Each row's report, numbered through the strata in turn. A row without units has -1."""
    ours = [(*key, *report) for key, stratum in table.strata.items() for report in stratum.observed]
    number = {report: i for i, report in enumerate(ours)}
    return np.array([*(number[report] for report in units.table.observed), -1])[units.reports]


def _first_cells(table: Table) -> IntArray:
    return np.cumsum([0, *(len(stratum.cells) for stratum in table.strata.values())])[:-1]


def _n_pairs(units: Units, table: Table) -> int:
    """The cells that each row could lie in, summed over the rows."""
    sizes = np.concatenate([*(stratum.reports.sizes for stratum in table.strata.values()), [0]])
    return int(sizes[_row_reports(units, table)].sum())


def _by_row(units: Units, table: Table) -> tuple[IntArray, Reports, IntArray]:
    """The rows with units, a report for each, and where its pairs stand among the strata's."""
    strata = [stratum.reports for stratum in table.strata.values()]
    sizes = np.concatenate([each.sizes for each in strata])
    cells = np.concatenate([r.cells + k for r, k in zip(strata, _first_cells(table), strict=True)])
    reports = _row_reports(units, table)
    rows = np.flatnonzero(reports >= 0)
    lengths, ends = sizes[reports[rows]], np.cumsum(sizes)[reports[rows]]
    pairs = np.arange(lengths.sum()) + np.repeat(ends - np.cumsum(lengths), lengths)
    patterns = np.concatenate([each.patterns for each in strata])[reports[rows]]
    counts = units.counts[rows].astype(float)
    return (
        rows,
        Reports(len(table.cells), starts_of(lengths), cells[pairs], counts, patterns),
        pairs,
    )


def impute(
    data: Any,
    model: Any = "informative",
    m: int = 20,
    *,
    method: str | None = None,
    seed: int | None = None,
    **options: Any,
) -> list[pd.DataFrame]:
    """Completed copies of the rows, each from its own draw of the posterior.

    The rows keep their order, and their other columns are untouched. A row of counts is split
    into the cells that its units fall in.

    Args:
        data: A file or a data frame, as for `read_table`, whose options follow `seed`.
        model: A mechanism, a model of these data, or a function that makes one, such as
            `lambda table: CensoredModel(table, "mar", prior_count=0.5)`.
        m: The number of copies.
        method: As for `fit`.
        seed: Makes the result repeatable.
    """
    if not isinstance(m, Integral) or m < 1:
        raise InputError(f"The number of imputations must be a positive whole number, not {m!r}.")
    units, built = _prepare(data, model, options)
    table, seed = built.table, fresh_seed(seed)
    n_pairs = _n_pairs(units, table)
    if m * min(table.n, n_pairs) > MAX_VALUES:
        raise InputError(
            f"{m:,} copies of {table.n:,.0f} units pass the limit of {MAX_VALUES:,}. Ask for fewer "
            "with -m, or for --probabilities."
        )
    rng = np.random.default_rng([seed, 3])
    strata = list(zip(_splits(built, m, method, seed), _first_cells(table), strict=True))
    copies, places = [], (np.arange(m) + 0.5) / m
    if n_pairs < table.n:  # rows of large counts are divided without a step for each unit
        rows, by_row, pairs = _by_row(units, table)
        for place in places:
            splits = np.concatenate([s.draw(place, rng) for s, _ in strata if len(s.reports)])
            counts = allocate(rng, by_row, splits[None, pairs])[0].astype(np.int64)
            kept = np.flatnonzero(counts)
            owners, codes = rows[by_row.owners[kept]], table.codes[by_row.cells[kept]]
            copies.append(units.divided(owners, codes, counts[kept], table.levels))
        return copies
    reports = np.repeat(_row_reports(units, table), units.counts)
    for place in places:
        dealt = [
            first
            + np.repeat(
                s.reports.cells, allocate(rng, s.reports, s.draw(place, rng)[None])[0].astype(int)
            )
            for s, first in strata
            if len(s.reports)
        ]
        # The cells come report by report, and go to that report's units in a random order.
        cells = np.empty(len(reports), np.int64)
        cells[np.lexsort([rng.random(len(reports)), reports])] = np.concatenate(dealt)
        copies.append(units.completed(table.codes[cells], table.levels))
    return copies


def cell_probabilities(
    data: Any,
    model: Any = "informative",
    *,
    method: str | None = None,
    seed: int | None = None,
    **options: Any,
) -> pd.DataFrame:
    """The posterior probability of each cell that each row could lie in.

    The arguments are those of `impute`. The result is indexed by the row's position in the data,
    from 0, and by the cell's levels.
    """
    units, built = _prepare(data, model, options)
    table, seed = built.table, fresh_seed(seed)
    if _n_pairs(units, table) > MAX_VALUES:
        raise InputError(
            f"The rows span over {MAX_VALUES:,} cells in all. Use counts, not unit rows."
        )
    chances = np.concatenate([s.mean() for s in _splits(built, 1, method, seed) if len(s.reports)])
    rows, by_row, pairs = _by_row(units, table)
    labels = [
        np.array(levels)[codes]
        for levels, codes in zip(table.levels, table.codes[by_row.cells].T, strict=True)
    ]
    index = pd.MultiIndex.from_arrays(
        [rows[by_row.owners], *labels], names=["row", *table.variables]
    )
    return pd.DataFrame({"probability": chances[pairs]}, index)
