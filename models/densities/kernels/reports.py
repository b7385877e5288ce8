"""The likelihood of reports, with or without a model of the reporting."""

import numpy as np

from bayestab.models.densities.kernels.compiling import kernel
from bayestab.models.densities.kernels.sums import Sums
from bayestab.models.incomplete.reporting import Reporting
from bayestab.tables.arrays import FloatArray


@kernel
def report_likelihood(
    log_theta: FloatArray, theta: FloatArray, reports: Sums, slope: FloatArray
) -> float:
    """The sum over reports of count * log(probability). Fills in the gradient in log theta."""
    certain, starts, members, counts = reports
    n_cells, value = len(theta), 0.0
    mass, pull = np.empty(n_cells + len(counts)), np.zeros(n_cells + len(counts))
    for j in range(n_cells):
        mass[j] = theta[j]
        if certain[j] > 0:
            value += certain[j] * log_theta[j]
    for r in range(len(counts)):
        total = 0.0
        for pair in range(starts[r], starts[r + 1]):
            total += mass[members[pair]]
        mass[n_cells + r] = total
    for r in range(len(counts) - 1, -1, -1):
        value += counts[r] * np.log(mass[n_cells + r])
        share = pull[n_cells + r] + counts[r] / mass[n_cells + r]
        for pair in range(starts[r], starts[r + 1]):
            pull[members[pair]] += share
    for j in range(n_cells):
        slope[j] = certain[j] + theta[j] * pull[j]
    return value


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
    log_theta: FloatArray,
    theta: FloatArray,
    z: FloatArray,
    model: Reporting,
    reports: Sums,
    d_log_theta: FloatArray,
    d_z: FloatArray,
) -> float:
    """`report_likelihood` over theta * lambda, plus the log prior of z. Fills in the gradients."""
    first, n_entries = model.cell_starts, len(model.offset)
    log_lambda, lambda_, load = np.empty(n_entries), np.empty(n_entries), np.empty(len(theta))
    log_mu, mu, slope = np.empty(n_entries), np.empty(n_entries), np.empty(n_entries)
    heaviest = log_reporting(z, model, log_lambda, load)
    for j in range(len(theta)):
        for e in range(first[j], first[j + 1]):
            lambda_[e] = np.exp(log_lambda[e])
            log_mu[e], mu[e] = log_theta[j] + log_lambda[e], theta[j] * lambda_[e]
    value = report_likelihood(log_mu, mu, reports, slope)
    value -= (model.n_rates + 1) * np.log1p(load[heaviest])
    for i in range(len(z)):
        is_rate = i < model.n_rates
        value += z[i] if is_rate else -0.5 * model.precision * z[i] ** 2
        d_z[i] = 1.0 if is_rate else -model.precision * z[i]
    d_heaviest = -(model.n_rates + 1) / (1 + load[heaviest])
    for j in range(len(theta)):
        d_log_theta[j], total = 0.0, 0.0
        for e in range(first[j], first[j + 1]):
            value += model.pseudo_counts[e] * log_lambda[e]
            d_log_theta[j] += slope[e]
            slope[e] += model.pseudo_counts[e]
            total += slope[e]
        for e in range(first[j], first[j + 1]):
            slope[e] -= lambda_[e] * total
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
