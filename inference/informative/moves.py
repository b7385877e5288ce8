"""Metropolis moves on the masses g, one for each pair of a report and a cell in it.

The density of log g is prod(g ** a * exp(-g)) * exp(linear . e - |e @ root| ** 2 / 2) * J ** power.
e holds the logs of sums of g: over each report, cell, margin and stratum. J is the Jacobian of the
marginal parameters.
"""

from typing import NamedTuple

import numpy as np

from bayestab.models.densities.kernels.compiling import kernel
from bayestab.models.densities.kernels.marginal_prior import log_jacobian
from bayestab.tables.arrays import FloatArray, IntArray

TINY = 1e-300
REPORT, CELL = 0, 1


class Sums(NamedTuple):
    """Which masses add up to which sums. The reports come first, and the strata last."""

    of_pair: IntArray
    """As (pair, kind), with the kinds REPORT and CELL first."""
    starts: IntArray
    pairs: IntArray
    """The pairs of each sum in turn."""
    cell_starts: IntArray
    """Where each stratum's cells start among the sums."""
    margin_of: IntArray
    n_levels: int


class Target(NamedTuple):
    a: FloatArray
    linear: FloatArray
    root: FloatArray
    power: float
    directions: FloatArray
    """Steps in log theta of about one standard deviation, as (direction, cell)."""


@kernel
def _total(g: FloatArray, starts: IntArray, pairs: IntArray, s: int) -> float:
    total = TINY
    for i in range(starts[s], starts[s + 1]):
        total += g[pairs[i]]
    return total


@kernel
def add_up(masses: FloatArray, sums: Sums, totals: FloatArray) -> None:
    """Fill in the sums of each row."""
    for i, g in enumerate(masses):
        for s in range(totals.shape[1]):
            totals[i, s] = _total(g, sums.starts, sums.pairs, s)


@kernel
def log_jacobians(totals: FloatArray, sums: Sums, values: FloatArray) -> None:
    """Fill in log J for each row."""
    starts, theta = sums.cell_starts, np.empty(len(sums.margin_of))
    for i, total in enumerate(totals):
        values[i] = 0.0
        for k in range(1, len(starts)):
            first, last = starts[k - 1] - starts[0], starts[k] - starts[0]
            for j in range(first, last):
                theta[j] = total[starts[0] + j] / total[k - len(starts)]
            margin_of = sums.margin_of[first:last]
            values[i] += log_jacobian(theta[first:last], margin_of, sums.n_levels)[0]
        if not np.isfinite(values[i]):  # a level has underflowed
            values[i] = -np.inf


@kernel
def _share(a: float, b: float, g: float, h: float, rng: np.random.Generator) -> tuple[float, ...]:
    """Share out two masses anew, by their prior or by a step. Last is the log Hastings ratio."""
    total = g + h
    if rng.random() < 0.25:
        step = 4 * rng.standard_normal() * np.exp(-0.5 * rng.random() * np.log(4 + total))
        ratio = g / h * np.exp(step)
        new_g, new_h = total / (1 + 1 / ratio), total / (1 + ratio)
        return new_g, new_h, a * step + (a + b) * np.log(new_h / h)
    ratio = np.exp(rng.standard_exponential() / b - rng.standard_exponential() / a)
    if a + b > 1:  # these make it a beta variable's odds, but small shapes can do without
        ratio *= rng.standard_gamma(a + 1) / rng.standard_gamma(b + 1)
    new_g, new_h = total / (1 + 1 / ratio), total / (1 + ratio)
    return new_g, new_h, 0.0 if a + b > 1 else (a + b) * np.log(max(new_g, new_h) / max(g, h))


@kernel
def _move(
    g: FloatArray, totals: FloatArray, sums: Sums, target: Target, rng: np.random.Generator
) -> None:
    """As many moves as masses, as if J were 1. They come in random order, which is reversible.

    Mass passes between two cells of a report, which the data cannot see, or between two reports
    of a cell, which the prior of theta cannot see. Or a report is scaled, or all the cells are.
    """
    (of_pair, starts, pairs), (a, linear, root, _, directions) = sums[:3], target
    n_pairs, n_reports, (n_sums, size) = len(a), sums.cell_starts[0], root.shape
    x, new_x, new_totals = np.zeros(size), np.empty(size), np.empty(n_sums)
    changed, before, after = np.empty(n_pairs, np.int64), np.empty(n_pairs), np.empty(n_pairs)
    touched, seen = np.empty(n_sums, np.int64), np.zeros(n_sums, np.bool_)
    for s in range(n_reports, n_sums):
        log = np.log(totals[s])
        for i in range(size):
            x[i] += log * root[s, i]
    for _ in range(n_pairs):
        kind, gain = rng.random(), 0.0
        if kind < 0.88:
            p = int(rng.random() * n_pairs)
            s = of_pair[p, REPORT if kind < 0.8 else CELL]
            # The partner is chosen by its mass, so the two are as likely to be chosen again.
            q, rest = p, rng.random() * totals[s]
            for i in range(starts[s], starts[s + 1]):
                rest -= g[pairs[i]]
                if rest < 0:
                    q = pairs[i]
                    break
            if q == p:
                continue
            n, changed[0], changed[1] = 2, p, q
            after[0], after[1], gain = _share(a[p], a[q], g[p], g[q], rng)
        elif kind < 0.98:
            s = int(rng.random() * n_reports)
            n, shape = starts[s + 1] - starts[s], 0.0
            for i in range(n):
                changed[i] = pairs[starts[s] + i]
                shape += a[changed[i]]
            count = shape + linear[s]
            step = 2 * rng.standard_normal() * np.sqrt(count + 1) / count
            gain, factor = shape * step, np.exp(step)
            for i in range(n):
                after[i] = g[changed[i]] * factor
        else:
            n, d = n_pairs, int(rng.random() * len(directions))
            step = 2 * rng.standard_normal()
            for j in range(directions.shape[1]):
                factor = np.exp(step * directions[d, j])
                for i in range(starts[n_reports + j], starts[n_reports + j + 1]):
                    p = pairs[i]
                    changed[p], after[p] = p, g[p] * factor
                    gain += a[p] * step * directions[d, j]

        n_touched = 0
        for i in range(n):
            p = changed[i]
            before[i], g[p] = g[p], after[i]
            rise = after[i] - before[i]
            gain -= rise
            for v in range(of_pair.shape[1]):
                s = of_pair[p, v]
                if not seen[s]:
                    seen[s], new_totals[s], touched[n_touched] = True, totals[s], s
                    n_touched += 1
                new_totals[s] += rise
        for i in range(size):
            new_x[i] = x[i]
        for t in range(n_touched):
            s = touched[t]
            seen[s] = False
            if abs(new_totals[s] - totals[s]) <= 1e-15 * totals[s]:
                continue
            if new_totals[s] < 0.01 * totals[s]:  # the subtraction has lost digits
                new_totals[s] = _total(g, starts, pairs, s)
            rise = np.log(new_totals[s] / totals[s])
            gain += linear[s] * rise
            if s >= n_reports:
                for i in range(size):
                    new_x[i] += rise * root[s, i]
        for i in range(size):
            gain += (x[i] ** 2 - new_x[i] ** 2) / 2
        if np.isfinite(gain) and gain > -rng.standard_exponential():
            for t in range(n_touched):
                totals[touched[t]] = new_totals[touched[t]]
            for i in range(size):
                x[i] = new_x[i]
        else:
            for i in range(n):
                g[changed[i]] = before[i]


@kernel
def _copy_last(rows: FloatArray, i: int) -> None:
    for j in range(rows.shape[1]):
        rows[i, j] = rows[i - 1, j]


@kernel
def walk(
    masses: FloatArray, length: int, sums: Sums, target: Target, rng: np.random.Generator
) -> tuple[FloatArray, FloatArray]:
    """Fill each `length` rows with a chain from their first. Returns their sums and log J."""
    totals, values = np.empty((len(masses), len(target.linear))), np.empty(len(masses))
    for i in range(len(masses)):
        if i % length:
            _copy_last(masses, i)
            _copy_last(totals, i)
            _move(masses[i], totals[i], sums, target, rng)
        add_up(masses[i : i + 1], sums, totals[i : i + 1])
        log_jacobians(totals[i : i + 1], sums, values[i : i + 1])
        if i % length and target.power * (values[i - 1] - values[i]) > rng.standard_exponential():
            _copy_last(masses, i)
            _copy_last(totals, i)
            values[i] = values[i - 1]
    return totals, values
