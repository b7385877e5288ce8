"""Kernels for the likelihood of reports, and for Dirichlet variables.

numba keys its cache on one source file, so kernels that call each other share this one.
"""

import numpy as np

from bayestab.models.densities.compiling import kernel
from bayestab.models.incomplete.reporting import Reporting
from bayestab.tables.arrays import FloatArray, IntArray


@kernel
def _log_sum_exp(values: FloatArray, start: int, stop: int) -> float:
    if stop == start + 1:
        return float(values[start])
    top, total = -np.inf, 0.0
    for i in range(start, stop):
        top = max(top, values[i])
    for i in range(start, stop):
        total += np.exp(values[i] - top)
    return float(top + np.log(total))


@kernel
def report_likelihood(
    eta: FloatArray, starts: IntArray, cells: IntArray, counts: FloatArray, gradient: FloatArray
) -> float:
    """The sum over reports of count * log(sum of softmax(eta) in it). Fills in the gradient."""
    log_total = _log_sum_exp(eta, 0, len(eta))
    theta = np.empty(len(eta))
    for j in range(len(eta)):
        theta[j] = np.exp(eta[j] - log_total)
        gradient[j] = 0.0
    value, n = 0.0, 0.0
    for r in range(len(counts)):
        n += counts[r]
        if starts[r + 1] == starts[r] + 1:
            value += counts[r] * (eta[cells[starts[r]]] - log_total)
            gradient[cells[starts[r]]] += counts[r]
            continue
        total = 0.0
        for pair in range(starts[r], starts[r + 1]):
            total += theta[cells[pair]]
        value += counts[r] * np.log(total)
        for pair in range(starts[r], starts[r + 1]):
            gradient[cells[pair]] += counts[r] / total * theta[cells[pair]]
    for j in range(len(eta)):
        gradient[j] -= n * theta[j]
    return value


@kernel
def report_likelihoods(
    eta: FloatArray, starts: IntArray, cells: IntArray, counts: FloatArray
) -> FloatArray:
    """`report_likelihood` for each row."""
    values, unused = np.empty(len(eta)), np.empty(eta.shape[1])
    for i in range(len(eta)):
        values[i] = report_likelihood(eta[i], starts, cells, counts, unused)
    return values


@kernel
def log_reporting(z: FloatArray, model: Reporting, log_lambda: FloatArray, load: FloatArray) -> int:
    """Fill in log lambda and each cell's load, the sum of exp(z) over its rates.

    The rates are exp(z) / (1 + the largest load), which maps all of z onto the rates that leave
    every cell a positive chance of a complete report. Returns the cell with the largest load.
    """
    starts, heaviest = model.cell_starts, 0
    for j in range(len(load)):
        load[j] = 0.0
        for e in range(starts[j], starts[j + 1]):
            log_lambda[e] = model.offset[e]
            if model.rate_of[e] >= 0:
                log_lambda[e] += z[model.rate_of[e]]
                load[j] += np.exp(z[model.rate_of[e]])
        if load[j] > load[heaviest]:
            heaviest = j
    for i in range(len(model.design_rows)):
        effect = z[model.n_rates + model.design_columns[i]]
        log_lambda[model.design_rows[i]] += model.design_values[i] * effect
    for j in range(len(load)):
        log_lambda[starts[j]] += np.log1p(load[heaviest] - load[j])
        log_total = _log_sum_exp(log_lambda, starts[j], starts[j + 1])
        for e in range(starts[j], starts[j + 1]):
            log_lambda[e] -= log_total
    return heaviest


@kernel
def selection_likelihood(
    eta: FloatArray,
    z: FloatArray,
    model: Reporting,
    starts: IntArray,
    entries: IntArray,
    counts: FloatArray,
    d_eta: FloatArray,
    d_z: FloatArray,
) -> float:
    """`report_likelihood` over theta * lambda, plus the log prior of z. Fills in the gradients."""
    first, n_entries = model.cell_starts, len(model.offset)
    log_lambda, load = np.empty(n_entries), np.empty(len(eta))
    log_mu, slope = np.empty(n_entries), np.empty(n_entries)
    heaviest = log_reporting(z, model, log_lambda, load)
    for j in range(len(eta)):
        for e in range(first[j], first[j + 1]):
            log_mu[e] = eta[j] + log_lambda[e]
    value = report_likelihood(log_mu, starts, entries, counts, slope)
    value -= (model.n_rates + 1) * np.log1p(load[heaviest])
    for i in range(len(z)):
        is_rate = i < model.n_rates
        value += z[i] if is_rate else -0.5 * model.precision * z[i] ** 2
        d_z[i] = 1.0 if is_rate else -model.precision * z[i]
    d_heaviest = -(model.n_rates + 1) / (1 + load[heaviest])
    for j in range(len(eta)):
        d_eta[j], total = 0.0, 0.0
        for e in range(first[j], first[j + 1]):
            value += model.pseudo_counts[e] * log_lambda[e]
            d_eta[j] += slope[e]
            slope[e] += model.pseudo_counts[e]
            total += slope[e]
        for e in range(first[j], first[j + 1]):
            slope[e] -= np.exp(log_lambda[e]) * total
        d_slack = slope[first[j]] / (1 + (load[heaviest] - load[j]))
        d_heaviest += d_slack
        for e in range(first[j], first[j + 1]):
            if model.rate_of[e] >= 0:
                d_z[model.rate_of[e]] += slope[e] - d_slack * np.exp(z[model.rate_of[e]])
    for e in range(first[heaviest], first[heaviest + 1]):
        if model.rate_of[e] >= 0:
            d_z[model.rate_of[e]] += d_heaviest * np.exp(z[model.rate_of[e]])
    for i in range(len(model.design_rows)):
        effect = model.n_rates + model.design_columns[i]
        d_z[effect] += model.design_values[i] * slope[model.design_rows[i]]
    return float(value)


@kernel
def gamma_density(
    u: FloatArray,
    shapes: FloatArray,
    extra: float,
    log_gamma: FloatArray,
    stretch: FloatArray,
    gradient: FloatArray,
) -> float:
    """The log density of gamma variables G with log G = u - exp(-u), times sum(G) ** extra.

    On the log scale a tiny shape has a tail of length 1 / shape that ends at a wall, where NUTS
    diverges. In u it is a Gumbel of unit scale. Fills in log G, its derivative and the gradient.
    """
    value = 0.0
    for j in range(len(u)):
        stretch[j] = 1 + np.exp(-u[j])
        log_gamma[j] = u[j] + 1 - stretch[j]
    log_total = _log_sum_exp(log_gamma, 0, len(u))
    for j in range(len(u)):
        gamma = np.exp(log_gamma[j])
        value += shapes[j] * log_gamma[j] - gamma + np.log(stretch[j])
        slope = shapes[j] - gamma + extra * np.exp(log_gamma[j] - log_total)
        gradient[j] = slope * stretch[j] + 1 / stretch[j] - 1
    return float(value + extra * log_total)
