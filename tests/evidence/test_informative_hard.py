"""Hypotheses beyond 2x2 under informative censoring, against sums over the latent counts."""

import os
from collections import Counter
from itertools import combinations_with_replacement, product

import numpy as np
import pytest
from pytest import param
from scipy.special import betaln, gammaln, logsumexp
from scipy.stats import chi2

import bayestab as bt
from bayestab.inference.evidence.comparison import Comparison
from bayestab.models.densities.kernels.marginal_prior import log_jacobian
from bayestab.models.densities.structures import Marginal
from tests.evidence import quadrature
from tests.evidence.weighing import assert_agrees, weigh

slow = pytest.mark.slow
EYES = np.array([[260, 45, 21, 11], [40, 258, 74, 13], [20, 62, 302, 35], [6, 14, 31, 84]])
FEW = {"00": 2, "01": 2, "11": 1, "20": 1, "22": 1, "0?": 3, "?2": 2, "??": 1}


@pytest.fixture
def read(tmp_path):
    """Reports are spelt with a character for each variable, and "?" where it is missing."""

    def read(counts, **options):
        names = "sab"[-len(next(iter(counts))) :]
        rows = [f"{','.join(report).replace('?', '')},{n}" for report, n in counts.items()]
        (path := tmp_path / "table.csv").write_text("\n".join([",".join([*names, "count"]), *rows]))
        return bt.read_table(path, **options)

    return read


def with_holes(complete):
    """A quarter as many units again lack each variable, and a sixteenth lack both."""
    counts = {f"{i}{j}": n for (i, j), n in np.ndenumerate(complete)}
    counts |= {f"{i}?": n // 4 for i, n in enumerate(complete.sum(axis=1))}
    counts |= {f"?{j}": n // 4 for j, n in enumerate(complete.sum(axis=0))}
    return counts | {"??": complete.sum() // 16}


def reports_of(table, prior):
    """The cells, prior counts and number of units of each possible report."""
    reports = table.possible_reports
    cells, a = (
        np.split(values, reports.starts[1:-1])
        for values in (reports.cells, prior.pair_counts(table).at(reports))
    )
    return list(zip(cells, a, reports.counts.astype(int), strict=True))


def log_likelihood(table, prior, log_theta):
    """The sum over every way to classify the units, with the report probabilities integrated."""
    size = log_theta.shape[1]
    ways, totals = {(0,) * size: 1.0}, np.zeros(size)
    for cells, a, n in reports_of(table, prior):
        totals[cells] += a
        before, ways = ways, Counter()
        for units in combinations_with_replacement(range(len(cells)), n):
            z = np.bincount(np.array(units, int), minlength=len(cells))
            weight = np.exp(np.sum(gammaln(a + z) - gammaln(z + 1)))
            for m, earlier in before.items():
                ways[tuple(m + np.bincount(cells, z, size))] += weight * earlier
    m = np.array(list(ways))
    log_ways = np.log(list(ways.values())) - gammaln(totals + m).sum(axis=1)
    parts = np.array_split(log_theta, 50)
    return np.concatenate([logsumexp(part @ m.T + log_ways, axis=1) for part in parts])


def from_the_prior(model, basis, n):
    """The prior's draws of theta that are tables, and the likelihood of each."""
    x = np.random.default_rng(2).standard_normal((n, basis.shape[1]))
    log_prior, log_theta = Marginal.of(model.space, basis).at_each(x)
    log_theta = log_theta[np.isfinite(log_prior)]
    strata = zip(model.data, model.space.cell_slices, strict=True)
    logs = sum(log_likelihood(table, model.prior, log_theta[:, cells]) for table, cells in strata)
    return np.exp(log_theta), np.exp(logs)


def assert_matches_the_prior_mean(model, hypothesis, n, mcse):
    null, full = (from_the_prior(model, b, n)[1] for b in Comparison(model, hypothesis).bases)
    error = np.hypot(*[each.std() / each.mean() / np.sqrt(len(each)) for each in (null, full)])
    assert error <= 2 * mcse
    assert_agrees(weigh(model, hypothesis, mcse=mcse), np.log(null.mean() / full.mean()), error)


@pytest.mark.parametrize("effort", [(20_000, 0.03), param((80_000, 0.015), marks=slow)], ids=str)
@pytest.mark.parametrize(
    ("hypothesis", "options"),
    [
        (bt.Symmetry(), {}),
        (bt.Symmetry(), {"hypothesis": "quasi-symmetry"}),
        (bt.Independence(), {"prior_count": 1}),
    ],
    ids=["symmetry", "nested", "independence"],
)
def test_a_small_table_matches_the_prior_mean_of_its_likelihood(read, hypothesis, options, effort):
    model = bt.MarginalModel(read(FEW), variance=0.4, **options)
    assert_matches_the_prior_mean(model, hypothesis, *effort)


@slow
def test_strata_match_the_prior_mean_of_their_likelihood(read):
    counts = {"x00": 1, "x01": 3, "x11": 1, "x0?": 2, "y10": 2, "y11": 1, "y?1": 3, "y??": 1}
    model = bt.MarginalModel(read(counts, by="s"), variance=0.5)
    assert_matches_the_prior_mean(model, bt.Homogeneity(), 20_000, 0.02)


@slow
def test_structural_zeros_match_the_prior_mean_of_the_likelihood(read):
    counts = {"01": 2, "02": 1, "10": 1, "21": 1, "0?": 2, "?1": 2}
    model = bt.MarginalModel(read(counts, structural_zeros="diagonal"), variance=0.5)
    assert_matches_the_prior_mean(model, bt.Homogeneity(), 60_000, 0.015)


def test_a_null_models_draws_match_the_priors_weighted_by_the_likelihood(read):
    model = bt.MarginalModel(read(FEW), variance=0.4, hypothesis="symmetry")
    theta, weights = from_the_prior(model, model.basis, 20_000)
    weights /= weights.sum()
    mean = weights @ theta
    squares = (theta - mean) ** 2
    drawn = bt.fit(model, seed=1).posterior["theta"].to_numpy()
    np.testing.assert_allclose(drawn, np.swapaxes(drawn, -1, -2), atol=1e-9)
    errors = np.sqrt(weights**2 @ squares + weights @ squares / 400)  # the least ESS that passes
    np.testing.assert_array_less(np.abs(drawn.mean(axis=(0, 1)).ravel() - mean), 4 * errors)


def test_the_result_does_not_depend_on_the_number_of_cores(read, monkeypatch):
    model, found = bt.MarginalModel(read(FEW), variance=0.4), set()
    for cores in (1, 3):
        monkeypatch.setattr(os, "cpu_count", lambda cores=cores: cores)
        found.add(weigh(model, "symmetry", mcse=0.05))
    assert len(found) == 1


@slow
def test_asthma_under_the_default_prior_matches_an_exact_sum():
    likelihood = quadrature.informative([[12, 4], [5, 2]], (50, 31), (27, 12), 24, a=0.25)
    expected = quadrature.log_homogeneity(likelihood, reach=2, nodes=30)
    assert_agrees(weigh(bt.MarginalModel(bt.datasets.load("asthma"), variance=1)), expected, 0.01)


def symmetry_by_latent_counts(model, batches, rng):
    """log BF01 and its error, by plain Monte Carlo over the latent counts, so no mode is missed.

    Given them theta is Dirichlet under the Dirichlet prior, and the log ratios u of mirrored cells
    are independent logits of betas, whose density at 0 is known.
    """
    (stratum,), omega = model.space.strata, model.split("symmetry")[1]
    s, reports = stratum.n_levels, reports_of(model.table, model.prior)
    upper, lower = np.array(
        [(i * s + j, j * s + i) for i, j in product(range(s), repeat=2) if i < j]
    ).T
    totals = sum(np.bincount(cells, a, s * s) for cells, a, _ in reports)

    def shapes(n):
        m = np.tile(totals, (n, 1))
        for cells, a, units in reports:
            m[:, cells] += rng.multinomial(units, rng.dirichlet(a, n)) if len(a) > 1 else units
        return m

    def prior_ratio(g):
        logs = np.log(g / g.sum(axis=1, keepdims=True))
        jacobian = [log_jacobian(theta, stratum.margin_of, s)[0] for theta in np.exp(logs)]
        return np.exp(jacobian - np.sum(model.space.x(logs) ** 2, axis=1) / 2 - logs @ totals)

    def at_symmetry(n):
        m = shapes(n)
        a, b = m[:, upper], m[:, lower]
        density = np.exp(np.sum(-(a + b) * np.log(2) - betaln(a, b), axis=1))
        kept = density > 1e-4 * rng.random(n)  # thin out the draws that hardly count
        g = rng.standard_gamma(m[kept])
        g[:, upper] = g[:, lower] = (g[:, upper] + g[:, lower]) / 2
        steps = 1e-6 * (np.eye(s * s)[upper] - np.eye(s * s)[lower]) / 2
        slopes = model.space.x(np.log(g)[:, None] + steps) @ omega / 1e-6
        weights = np.maximum(density[kept], 1e-4) * prior_ratio(g) / np.abs(np.linalg.det(slopes))
        return weights.sum() / n

    null = np.array([at_symmetry(50_000) for _ in range(batches)])
    full = prior_ratio(rng.standard_gamma(shapes(50_000)))
    error = np.hypot(*[each.std() / each.mean() / np.sqrt(len(each)) for each in (null, full)])
    return np.log(null.mean() / full.mean()) + len(upper) / 2 * np.log(2 * np.pi), error


@slow
def test_symmetry_of_a_large_table_with_many_modes_matches_plain_monte_carlo(read):
    model = bt.MarginalModel(read(with_holes(EYES)))
    expected, error = symmetry_by_latent_counts(model, 40, np.random.default_rng(2))
    assert error < 0.05
    assert_agrees(weigh(model, "symmetry", mcse=0.03), expected, error)


@slow
def test_the_reported_error_is_the_spread_over_seeds(read):
    model = bt.MarginalModel(read(with_holes(EYES)))
    found = [weigh(model, "symmetry", mcse=0.1, seed=seed) for seed in range(20)]
    ratio = np.var([f.value for f in found], ddof=1) / np.mean([f.mcse**2 for f in found])
    low, high = chi2.ppf([1e-4, 1 - 1e-4], 19) / 19
    assert low < ratio < high


@slow
def test_a_table_too_large_for_the_sampler_is_refused(read):
    counts = {f"{i}{j}": 1 + 9 * (i == j) for i, j in product("ghijklmnopqrstuvwxyz", repeat=2)}
    model = bt.MarginalModel(read(counts | {"g?": 9, "?h": 9, "??": 9}))
    with pytest.raises(bt.UnreliableResult, match="out of reach"):
        weigh(model, "symmetry", "quickest")


def test_a_difference_hidden_by_censoring_is_not_taken_for_evidence_of_homogeneity():
    """Obesity rises over the three waves, but by less than the identification bounds allow."""
    waves = ["obese_1977", "obese_1979", "obese_1981"]
    table = bt.datasets.load("muscatine", variables=waves)
    result = bt.bayes_factor(bt.MarginalModel(table), mcse=0.1, seed=1)
    mar = bt.bayes_factor(bt.MarginalModel(table, "mar"), method="importance", seed=1)
    assert result.classical["stuart_maxwell"].p < 0.01
    assert result.contrast_variance == mar.contrast_variance
    assert result.mar_log_bf01 == pytest.approx(mar.log_bf01, abs=0.4)
    assert mar.bf01 < 0.1 and 1 / 3 < result.bf01 < 3
