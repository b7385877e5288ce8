"""The convergence checks give ArviZ's figures, and catch each kind of bad run."""

from itertools import product

import numpy as np
import pytest
from arviz_stats.base import array_stats

import bayestab as bt
from bayestab.inference.sampling.checks import examine
from bayestab.inference.sampling.draws import Draws
from bayestab.inference.sampling.gaussian import Gaussian
from bayestab.inference.sampling.importance import Importance, log_mean


def uniform(seed, cells=5):
    return np.random.default_rng(seed).random((4, 1000, cells))


@pytest.mark.parametrize("decimals", [1, 3, 12])
def test_the_figures_are_arvizs_rank_r_hat_and_bulk_ess_with_or_without_ties(decimals):
    walk = np.cumsum(uniform(decimals) - 0.5, axis=1) / 30
    theta = np.round(0.5 + 0.3 * np.sin(walk + 3 * uniform(0)), decimals)
    found, _ = examine(Draws("nuts", theta), None)
    by_cell = np.moveaxis(theta, -1, 0)
    assert found.r_hat == pytest.approx(array_stats.rhat(by_cell).max(), rel=1e-9)
    assert found.ess == pytest.approx(array_stats.ess(by_cell).min(), rel=1e-9)


ONCE = np.arange(4000).reshape(4, 1000) == 7
BY_CHAIN = np.array([0.3, 1, 1, 1])[:, None, None]


@pytest.mark.parametrize(
    ("theta", "stats", "fault"),
    [
        (uniform(1) * BY_CHAIN, {}, "R-hat"),
        (0.5 + (uniform(1) - 0.5) * BY_CHAIN, {}, "R-hat"),
        (np.full((4, 1000, 1), 0.5), {}, "R-hat"),
        (uniform(1)[:, :50].repeat(20, axis=1), {}, "effective sample size"),
        (uniform(1), {"diverging": ONCE}, "diverged"),
        (uniform(1), {"reached_max_treedepth": uniform(2)[..., 0] < 0.05}, "tree depth"),
        (np.where(ONCE[..., None], np.nan, uniform(1)), {}, "not numbers"),
    ],
)
def test_a_bad_run_is_caught(theta, stats, fault):
    assert fault in "; ".join(examine(Draws("nuts", theta, stats=stats), None)[1])


def test_independent_draws_pass():
    assert examine(Draws("nuts", uniform(3)), None)[1] == []


def test_sticks_of_many_pieces_give_the_closed_form_spread():
    """The wholly unobserved report has 81 cells and a quarter of a prior count."""
    levels = ("1", "2", "3")
    rows = product([*levels, None], repeat=4)
    table = bt.Table(tuple("abcd"), (levels,) * 4, dict.fromkeys(rows, 20))
    result = bt.estimate(bt.CensoredModel(table), "P(a=1)", seed=1)
    share = result.fit.theta[..., :27].sum(axis=-1)
    assert share.mean() == pytest.approx(result.estimands[0].mean, abs=4 * share.std() / 4000**0.5)
    assert share.std() == pytest.approx(result.estimands[0].sd, rel=4 / 8000**0.5)


def test_weights_that_tie_at_the_top_are_averaged_as_they_are():
    log_weights = np.append(-np.random.default_rng(0).exponential(size=1600), np.zeros(400))
    assert log_mean(log_weights).value == pytest.approx(np.log(np.exp(log_weights).mean()))


@pytest.mark.parametrize("size", [2, 15])
def test_a_refit_follows_a_real_gap_in_covariance_and_not_noise(size):
    guide = Gaussian(np.zeros(size), np.eye(size))
    runs = np.random.default_rng(0).standard_normal((20, 2000, size))
    assert sum(not np.array_equal(guide.refit(x).root, guide.root) for x in runs) <= 1
    assert np.diag(guide.refit(2 * runs[0]).root) == pytest.approx(2, abs=4 * 2 / np.sqrt(4000))


def test_a_proposal_stops_adapting_to_weights_that_are_not_numbers():
    class Broken:
        start = np.zeros(2)

        def evaluate(self, x):
            return np.where(x[:, 0] > 1, np.nan, 0.0), x

    proposal = Importance(Broken(), np.random.default_rng(0), Gaussian(np.zeros(2), np.eye(2)))
    with pytest.raises(bt.UnreliableResult, match="efficient"):
        proposal.log_mass(0.01)
