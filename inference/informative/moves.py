"""Metropolis moves on the masses g, one for each pair of a report and a cell in it.

The density of log g is prod(g ** a * exp(-g)) * exp(linear . e - |e @ root| ** 2 / 2), where e
holds the logs of sums of g: over each report, cell, margin and stratum.
"""

from typing import NamedTuple

import numpy as np

from bayestab.models.densities.compiling import kernel
from bayestab.tables.arrays import FloatArray, IntArray

TINY = 1e-300
REPORT, CELL = 0, 1


class Sums(NamedTuple):
    """Which masses add up to which sums."""

    of_pair: IntArray
    """As (pair, kind), with the kinds REPORT and CELL first."""
    starts: IntArray
    pairs: IntArray
    """The pairs of each sum in turn."""


class Target(NamedTuple):
    a: FloatArray
    linear: FloatArray
    root: FloatArray
    directions: FloatArray
    """Steps in log theta of about one standard deviation, as (direction, cell)."""


@kernel
def _add_up(g: FloatArray, starts: IntArray, pairs: IntArray, s: int) -> float:
    total = TINY
    for i in range(starts[s], starts[s + 1]):
        total += g[pairs[i]]
    return total


@kernel
def _share(a: float, b: float, g: float, h: float, rng: np.random.Generator) -> tuple[float, ...]:
    """Share out two masses anew, by their prior or by a step. Last is the log Hastings ratio."""
    total, fresh = g + h, rng.random() < 0.5
    if fresh:  # a beta variable's log odds, which stay finite however small the shapes
        odds = np.log(rng.standard_gamma(a + 1) / rng.standard_gamma(b + 1))
        odds += rng.standard_exponential() / b - rng.standard_exponential() / a
    else:
        odds = np.log(g / h) + 4 * rng.standard_normal() * (4 + total) ** (-0.5 * rng.random())
    ratio = np.exp(odds)
    new_g, new_h = total / (1 + 1 / ratio), total / (1 + ratio)
    return new_g, new_h, 0.0 if fresh else a * np.log(new_g / g) + b * np.log(new_h / h)


@kernel
def move(
    masses: FloatArray, sums: Sums, target: Target, n_moves: int, rng: np.random.Generator
) -> None:
    """Move each row of masses in place. The moves come in random order, so the whole is reversible.

    Mass passes between two cells of a report, which the data cannot see, or between two reports
    of a cell, which the prior of theta cannot see. Or a report is scaled, or all the cells are.
    """
    (of_pair, starts, pairs), (a, linear, root, directions) = sums, target
    n_pairs, n_sums, size = len(a), len(linear), root.shape[1]
    n_reports = of_pair[:, CELL].min()
    totals, logs, x = np.empty(n_sums), np.empty(n_sums), np.empty(size)
    new_totals, new_logs, new_x = np.empty(n_sums), np.empty(n_sums), np.empty(size)
    changed, before, after = np.empty(n_pairs, np.int64), np.empty(n_pairs), np.empty(n_pairs)
    touched, seen = np.empty(n_sums, np.int64), np.zeros(n_sums, np.bool_)
    factors = np.empty(directions.shape[1])
    for g in masses:
        x[:] = 0.0
        for s in range(n_sums):
            totals[s] = _add_up(g, starts, pairs, s)
            logs[s] = np.log(totals[s])
            for i in range(size):
                x[i] += logs[s] * root[s, i]
        for _ in range(n_moves):
            kind, gain = rng.random(), 0.0
            if kind < 0.75:
                p = int(rng.random() * n_pairs)
                s = of_pair[p, REPORT if kind < 0.55 else CELL]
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
            elif kind < 0.95:
                s = int(rng.random() * n_reports)
                n, shape = starts[s + 1] - starts[s], 0.0
                for i in range(n):
                    changed[i] = pairs[starts[s] + i]
                    shape += a[changed[i]]
                count = shape + linear[s]
                step = 2 * rng.standard_normal() * np.sqrt(count + 1) / count
                gain = shape * step
                for i in range(n):
                    after[i] = g[changed[i]] * np.exp(step)
            else:
                n, d = n_pairs, int(rng.random() * len(directions))
                step = 2 * rng.standard_normal()
                for j in range(len(factors)):
                    factors[j] = np.exp(step * directions[d, j])
                for p in range(n):
                    j = of_pair[p, CELL] - n_reports
                    changed[p], after[p] = p, g[p] * factors[j]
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
                if new_totals[s] < 0.01 * totals[s]:  # the subtraction has lost digits
                    new_totals[s] = _add_up(g, starts, pairs, s)
                new_logs[s] = np.log(new_totals[s])
                rise = new_logs[s] - logs[s]
                gain += linear[s] * rise
                if s >= n_reports:
                    for i in range(size):
                        new_x[i] += rise * root[s, i]
            for i in range(size):
                gain += (x[i] ** 2 - new_x[i] ** 2) / 2
            if np.isfinite(gain) and gain > -rng.standard_exponential():
                for t in range(n_touched):
                    s = touched[t]
                    totals[s], logs[s] = new_totals[s], new_logs[s]
                for i in range(size):
                    x[i] = new_x[i]
            else:
                for i in range(n):
                    g[changed[i]] = before[i]
