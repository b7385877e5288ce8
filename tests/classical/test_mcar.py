import numpy as np
import pytest
from pytest import approx
from scipy import optimize, stats

from bayestab.inference.classical import mcar_test
from bayestab.tables.datasets import load
from bayestab.tables.errors import InputError
from bayestab.tables.table import Table


def best_rates(table, rate_of):
    """The largest log likelihood of the mechanism, by a direct search over its rates."""
    reports = table.possible_reports
    shares, complete = reports.counts / table.n, reports.patterns == 0
    takes = np.eye(rate_of.max() + 1)[rate_of[~complete]][:, np.unique(rate_of[~complete])]
    holds = np.zeros((len(reports), reports.n_cells))
    holds[reports.owners, reports.cells] = 1
    loads = holds[~complete].T @ takes
    slopes = np.vstack([-loads, takes])

    def objective(rates):
        chances = np.maximum(complete + slopes @ rates, 1e-12)
        return -shares @ np.log(chances), -(shares / chances) @ slopes

    fit = optimize.minimize(
        objective,
        np.full(takes.shape[1], 0.1),
        jac=True,
        method="SLSQP",
        constraints=optimize.LinearConstraint(slopes, lb=-1.0 * complete),
        options={"ftol": 1e-14, "maxiter": 500},
    )
    return -fit.fun * table.n


def test_asthma_matches_the_reference_value():
    test = mcar_test(load("asthma"))
    assert (test.statistic, test.df, test.n) == approx((0.622914, 2, 167), abs=1e-6)


@pytest.mark.parametrize("zeros", [[], [("2", "0")]])
@pytest.mark.parametrize("seed", range(6))
def test_sparse_tables_with_sets_match_a_direct_search_over_the_rates(seed, zeros):
    rng, levels = np.random.default_rng(seed), ("0", "1", "2")
    values = [*levels, None, frozenset("01")]
    counts = {
        (a, b): rng.poisson(5) * (rng.random() < 0.6)
        for a in values
        for b in [*levels, None]
        if (a, b) not in zeros
    }
    table = Table(("a", "b"), (levels, levels), counts).with_structural_zeros(zeros)
    reports = table.possible_reports
    expected = 2 * (
        best_rates(table, np.arange(len(reports))) - best_rates(table, reports.patterns)
    )
    assert mcar_test(table).statistic == approx(expected, abs=1e-4)


@pytest.mark.parametrize("levels", ["012", "0123"])
def test_drop_out_gives_the_test_of_independence_whatever_levels_are_unused(levels):
    counts = {("0", "0"): 9, ("0", "1"): 4, ("1", "0"): 7, ("2", "1"): 12}
    counts |= {("0", None): 2, ("1", None): 11}
    test = mcar_test(Table(("a", "b"), (tuple(levels), ("0", "1")), counts))
    theirs = stats.chi2_contingency([[13, 2], [7, 11], [12, 1e-300]], lambda_="log-likelihood")
    assert (test.statistic, test.df, test.p) == approx((theirs.statistic, 2, theirs.pvalue))


def test_one_report_in_each_pattern_leaves_nothing_to_test():
    test = mcar_test(load("dental_caries"))
    assert (test.statistic, test.df, test.p) == (0, 0, 1)


def test_strata_add_their_statistics_and_df():
    table = load("muscatine", by=["sex", "age_1977"])
    test = mcar_test(table)
    assert test.statistic == approx(sum(mcar_test(s).statistic for s in table.strata.values()))
    assert test.df == 10 * (3 * 3 + 3 * 1)


def test_an_empty_stratum_adds_nothing():
    asthma = load("asthma")
    counts = {("x", *report): count for report, count in asthma.counts.items()}
    table = Table(("s", *asthma.variables), (("x", "y"), *asthma.levels), counts, by=("s",))
    assert mcar_test(table) == mcar_test(asthma)


def test_a_complete_table_is_refused():
    with pytest.raises(InputError, match="no incomplete unit"):
        mcar_test(load("coffee"))


def test_a_sparse_table_carries_a_warning():
    assert "unreliable" in mcar_test(load("older")).note
    assert not mcar_test(load("slovenia2")).note
