"""Reports as the sums that the likelihood adds up, with each partial sum found once."""

import numpy as np

from bayestab.tables.arrays import FloatArray, IndexArray, IntArray
from bayestab.tables.reports import Reports, starts_of

type Sums = tuple[FloatArray, IndexArray, IndexArray, FloatArray]
"""Each cell's own count, and the larger reports' starts, members and counts.

The larger reports are numbered on from the cells, and a member is a cell or an earlier report.
"""

MAX_SEARCH = 100_000_000


def sums_of(reports: Reports) -> Sums:
    sets = reports.select(reports.sizes > 1)
    starts, members, counts = sets.starts, sets.cells, sets.counts
    if 0 < len(np.unique(sets.patterns)) ** 2 * sets.n_cells < MAX_SEARCH:
        starts, members, counts = _nested(sets)
    return reports.certain_counts, starts.astype(np.uint32), members.astype(np.uint32), counts


def _nested(reports: Reports) -> tuple[IntArray, IntArray, FloatArray]:
    """Build each pattern's reports from those of the coarsest pattern that subdivides them."""
    n, owners, cells = reports.n_cells, reports.owners, reports.cells
    order = np.argsort(reports.sizes, kind="stable")
    number = (n + np.argsort(order))[owners]
    pattern = np.unique(reports.patterns, return_inverse=True)[1][owners]
    # For each pattern, and then for none: the report that holds each cell, and its first cell.
    holder, first = np.tile(np.arange(n), (2, int(pattern.max()) + 2, 1))
    holder[pattern, cells], first[pattern, cells] = number, cells[reports.starts[owners]]
    is_first, sources = first == np.arange(n), []
    for own in holder[:-1]:
        listed = own >= n
        label = np.where(listed, own, -1)
        divides = ((label[first] == label) & ((holder < own) | ~listed)).all(axis=1)
        sources.append(np.argmin(np.where(divides, (is_first & listed).sum(axis=1), n + 1)))
    source = np.array(sources)[pattern]
    kept = is_first[source, cells]
    members = holder[source, cells][kept][np.argsort(number[kept], kind="stable")]
    return starts_of(np.bincount(number[kept] - n)), members, reports.counts[order]


def side_by_side(strata: list[Reports]) -> Reports:
    """The reports of consecutive strata, as those of one table."""
    offsets = starts_of(np.array([reports.n_cells for reports in strata]))
    return Reports(
        int(offsets[-1]),
        starts_of(np.concatenate([reports.sizes for reports in strata])),
        np.concatenate([reports.cells + offsets[i] for i, reports in enumerate(strata)]),
        np.concatenate([reports.counts for reports in strata]),
        np.concatenate([reports.patterns for reports in strata]),
    )
