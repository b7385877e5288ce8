"""Published values are from coin, statsmodels and the SAS/STAT guide."""

import json
import subprocess
import sys
from dataclasses import asdict, replace

import numpy as np
import pytest
from pytest import approx
from scipy import stats
from statsmodels.stats import contingency_tables as sm

from bayestab.inference.classical import classical_tests
from bayestab.models.marginal import MarginalModel
from bayestab.models.matched.hypotheses import Constraint, Homogeneity
from bayestab.tables.datasets import load
from tests.classical.tables import run_tests, sparse_counts, table_of


@pytest.mark.parametrize(
    ("name", "stuart_maxwell", "bhapkar", "bowker"),
    [
        ("vision_women", 11.956570, 11.975720, 19.106550),
        ("coffee", 12.291350, 12.577097, 20.412358),
        ("migration", 235.495742, 236.490589, 238.079999),
        ("premarital_sex", 271.922247, 636.027656, 297.610989),
        ("pm_approval", 17.355932, 17.546265, 17.355932),
    ],
)
def test_statistics_match_the_reference_values(name, stuart_maxwell, bhapkar, bowker):
    tests = run_tests(load(name)) | run_tests(load(name), "symmetry")
    found = [tests[key].statistic for key in ("stuart_maxwell", "bhapkar", "bowker")]
    assert found == approx([stuart_maxwell, bhapkar, bowker], abs=1e-6)


def test_p_values_match_the_published_ones():
    approval = run_tests(load("pm_approval"))
    assert approval["mcnemar"].p == approx(3.099e-05, abs=5e-9)
    assert approval["mcnemar_exact"].p == approx(3.716e-05, abs=5e-9)
    assert run_tests(load("vision_women"))["stuart_maxwell"].p == approx(0.007533, abs=5e-7)
    assert run_tests(load("three_drugs"))["cochran_q"].p == approx(0.0145, abs=5e-5)


def test_homogeneity_against_a_linear_shift_has_the_published_mean_score_tests():
    pairs, triples = (
        classical_tests(MarginalModel(load(name), hypothesis="linear-shift"), "homogeneity")
        for name in ("premarital_sex", "dysmenorrhea")
    )
    assert np.sqrt(pairs["mean_score"].statistic) == approx(16.454, abs=5e-4)
    assert (triples["mean_score"].statistic, triples["mean_score"].df) == approx(
        (53.762, 2), abs=5e-4
    )
    assert set(pairs) == {"mean_score", "g_squared"}


@pytest.mark.parametrize(
    ("counts", "statistic", "df"),
    [
        ([[1, 0, 10], [2, 1, 1], [1, 0, 0]], 9.942857, 2),
        (np.diag([12, 7, 9]), 0, 0),
        ([[30, 0, 0], [0, 10, 2], [0, 4, 8]], 0.666667, 1),
        ([[14, 6], [0, 0]], 6, 1),
        ([[20, 9], [3, 11]], 3, 1),
    ],
)
def test_stuart_maxwell_has_the_rank_as_its_df(counts, statistic, df):
    test = run_tests(counts)["stuart_maxwell"]
    assert (test.statistic, test.df) == approx((statistic, df), abs=1e-6)


@pytest.mark.parametrize("counts", [np.diag([12, 7, 9]), np.diag([3, 4])])
@pytest.mark.parametrize("hypothesis", ["homogeneity", "symmetry"])
def test_no_discordant_pair_is_no_evidence(counts, hypothesis):
    assert {(t.statistic, t.p) for t in run_tests(counts, hypothesis).values()} == {(0, 1)}


@pytest.mark.parametrize("counts", [[[0, 6], [0, 0]], [[0, 3, 0], [0, 0, 4], [0, 0, 0]]])
def test_bhapkar_is_left_out_where_it_is_infinite(counts):
    tests = run_tests(counts)
    assert "bhapkar" not in tests
    assert tests["stuart_maxwell"].statistic == approx(np.sum(counts))


@pytest.mark.parametrize("seed", range(5))
def test_dense_tables_agree_with_statsmodels(seed):
    counts = np.random.default_rng(seed).integers(1, 40, (3 + seed, 3 + seed))
    tests, square = run_tests(counts) | run_tests(counts, "symmetry"), sm.SquareTable(counts)
    for key, theirs in [
        ("stuart_maxwell", square.homogeneity("stuart_maxwell")),
        ("bhapkar", square.homogeneity("bhapkar")),
        ("bowker", square.symmetry()),
    ]:
        ours = tests[key]
        assert (ours.statistic, ours.df, ours.p) == approx(
            (theirs.statistic, theirs.df, theirs.pvalue)
        )


@pytest.mark.parametrize(("n12", "n21"), [(17, 2), (0, 6), (5, 5), (4, 5), (100, 700)])
def test_binomial_mcnemar_tests_match_the_binomial_distribution(n12, n21):
    tests, fewer = run_tests([[3, n12], [n21, 8]]), min(n12, n21)
    null = stats.binom(n12 + n21, 0.5)
    assert tests["mcnemar_exact"].p == approx(
        stats.binomtest(n12, n12 + n21).pvalue, abs=0, rel=1e-9
    )
    assert tests["mcnemar_mid_p"].p == approx(
        2 * null.cdf(fewer) - null.pmf(fewer), abs=0, rel=1e-9
    )


def test_three_occasions_match_the_tests_computed_from_units():
    units = np.random.default_rng(0).random((60, 3)) < [0.3, 0.5, 0.6]
    counts = np.zeros((2, 2, 2))
    np.add.at(counts, tuple(units.T.astype(int)), 1)
    changes = np.diff(units.astype(float))
    total, tests = changes.sum(axis=0), run_tests(counts)
    assert tests["cochran_q"].statistic == approx(sm.cochrans_q(units).statistic)
    assert tests["stuart_maxwell"].statistic == approx(
        total @ np.linalg.solve(changes.T @ changes, total)
    )
    assert tests["bhapkar"].statistic == approx(
        total @ np.linalg.solve(60 * np.cov(changes.T, ddof=0), total)
    )


def test_bowker_counts_only_the_mirrored_cells_that_have_units():
    test = run_tests([[5, 6, 0], [2, 5, 1], [0, 3, 5]], "symmetry")["bowker"]
    assert (test.statistic, test.df) == approx((16 / 8 + 4 / 4, 2))
    assert "df from 3" in test.note


def test_tests_go_by_the_subspace_and_not_by_its_name():
    table, binary = load("vision_women"), load("pm_approval")
    assert "bowker" in run_tests(table, "homogeneity&quasi-symmetry")
    assert "mcnemar" in run_tests(binary, Constraint([1, -1, 0]))
    assert set(run_tests(table, Homogeneity(table.levels[0][:1]))) == {"g_squared"}


@pytest.mark.parametrize("hypothesis", ["homogeneity", "symmetry"])
def test_strata_add_their_statistics_and_df(hypothesis):
    table = load("ms_diagnosis", by="patients")
    apart = [run_tests(stratum, hypothesis) for stratum in table.strata.values()]
    for key, test in run_tests(table, hypothesis).items():
        assert test.statistic == approx(sum(each[key].statistic for each in apart), abs=1e-4)
        assert (test.df, test.n) == (sum(each[key].df for each in apart), 218)


def test_a_hypothesis_within_a_stratum_uses_that_stratum_alone():
    table = load("ms_diagnosis", by="patients")
    for key, stratum in table.strata.items():
        within = run_tests(table, Homogeneity().within(*key))
        for name, alone in run_tests(stratum).items():
            assert within[name].statistic == approx(alone.statistic, abs=1e-4)
            assert (within[name].df, within[name].n) == (alone.df, stratum.n)


def test_an_empty_stratum_adds_nothing_to_the_statistics():
    counts = np.array([[20, 9], [3, 11]])
    tests = run_tests(table_of([counts, 0 * counts], stratified=True))
    for key in ("mcnemar", "bhapkar", "g_squared"):
        assert tests[key].statistic == approx(run_tests(counts)[key].statistic, abs=1e-4)


def test_incomplete_tables_use_the_complete_cases_and_say_so():
    for test in run_tests(load("asthma")).values():
        assert test.n == 23
        assert "complete cases only, 144" in test.note


def test_there_are_no_tests_without_a_complete_unit():
    table = replace(table_of(np.ones((2, 2))), counts={("0", None): 4, (None, "1"): 5})
    assert run_tests(table) == {}


@pytest.mark.parametrize("seed", range(10))
def test_sparse_tables_give_finite_numbers_that_ignore_the_labels(seed):
    counts = sparse_counts(seed, (4, 4))
    order = np.random.default_rng(seed).permutation(4)
    for hypothesis in ("homogeneity", "symmetry", "quasi-symmetry"):
        tests, relabelled = (
            run_tests(counts, hypothesis),
            run_tests(counts[order][:, order].T, hypothesis),
        )
        json.dumps([asdict(test) for test in tests.values()], allow_nan=False)
        for key, test in tests.items():
            assert (relabelled[key].statistic, relabelled[key].df) == approx(
                (test.statistic, test.df), abs=1e-4
            )


def test_the_tests_import_no_slow_library():
    slow = {"numba", "statsmodels", "scipy.stats", "pandas"}
    code = f"import sys, bayestab.inference.classical; assert not {slow} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)
