import numpy as np
import pytest
import statsmodels.api as sm
from pytest import approx
from scipy import optimize, special

from bayestab.inference.classical import classical_tests, constrained_fit
from bayestab.inference.result import UnreliableResult
from bayestab.models.marginal import MarginalModel
from bayestab.models.matched.hypotheses import Constraint, Homogeneity
from bayestab.tables.datasets import load
from tests.classical.tables import run_tests, sparse_counts, table_of


def g_squared(table, hypothesis):
    return run_tests(table, hypothesis)["g_squared"]


def deviance(counts, fitted):
    return 2 * special.rel_entr(counts, fitted).sum()


def by_slsqp(counts, constraint):
    """The least deviance that a general optimiser finds among counts that meet a constraint."""
    rng, found = np.random.default_rng(0), []
    for _ in range(8):
        fit = optimize.minimize(
            lambda m: 2 * special.kl_div(counts.ravel(), m).sum(),
            counts.ravel() + rng.uniform(0.5, 5, counts.size),
            method="SLSQP",
            jac=lambda m: 2 - 2 * counts.ravel() / m,
            bounds=[(1e-9, None)] * counts.size,
            constraints={"type": "eq", "fun": lambda m: constraint(m.reshape(counts.shape))},
            options={"ftol": 1e-11, "maxiter": 500},
        )
        found += [fit.fun] * bool(fit.success)
    return min(found)


def log_shift(counts):
    return np.log(counts.sum(axis=-1) / counts.sum(axis=-2))


@pytest.mark.parametrize(
    ("name", "hypothesis", "statistic", "df", "digits"),
    [
        ("vision_women", "homogeneity", 11.98720, 3, 5),
        ("vision_women", "symmetry", 19.24919, 6, 5),
        ("vision_women", "quasi-symmetry", 7.27076, 3, 5),
        ("coffee", "symmetry", 22.473, 10, 3),
    ],
)
def test_g_squared_matches_the_reference_values(name, hypothesis, statistic, df, digits):
    test = g_squared(load(name), hypothesis)
    assert (round(test.statistic, digits), test.df) == (statistic, df)


def test_symmetry_against_quasi_symmetry_matches_agresti():
    tests = classical_tests(MarginalModel(load("coffee"), hypothesis="quasi-symmetry"), "symmetry")
    assert set(tests) == {"g_squared"}
    assert (tests["g_squared"].statistic, tests["g_squared"].df) == approx((12.4989, 4), abs=5e-5)


def test_an_empty_cell_can_get_a_positive_count():
    model = MarginalModel(table_of([[14, 6], [0, 0]]))
    assert constrained_fit(model, "homogeneity") == approx(np.array([[14, 3], [3, 0]]), abs=1e-4)


@pytest.mark.parametrize(
    "counts",
    [
        load("nes_three_waves").to_array(),
        np.random.default_rng(0).poisson(0.15 + 8 * np.eye(20)),
        np.array([[10**6, 3, 0], [0, 10**6, 4], [0, 0, 0]]),
        *[sparse_counts(seed, (2 + seed % 5,) * 2) for seed in range(10)],
    ],
)
def test_homogeneity_on_the_boundary_matches_its_convex_dual(counts):
    levels = np.eye(len(counts))[np.indices(counts.shape).reshape(counts.ndim, -1).T][..., 1:]
    changes, n = np.diff(levels, axis=1).reshape(counts.size, -1), counts.ravel()

    def objective(nu):
        slack = np.maximum(1 + changes @ nu, 1e-12)
        return -2 * n @ np.log(slack), -2 * (n / slack) @ changes

    dual = optimize.minimize(
        objective,
        np.zeros(changes.shape[1]),
        jac=True,
        method="SLSQP",
        constraints=optimize.LinearConstraint(changes, lb=-1),
        options={"ftol": 1e-11, "maxiter": 500},
    )
    assert g_squared(counts, "homogeneity").statistic == approx(-dual.fun, abs=1e-4)
    fitted = constrained_fit(MarginalModel(table_of(counts)), "homogeneity")
    assert fitted.ravel() @ changes == approx(0, abs=1e-5)


@pytest.mark.parametrize("size", [3, 5, 8, 20])
def test_symmetry_and_independence_match_their_closed_forms_on_sparse_tables(size):
    counts = sparse_counts(size, (size, size))
    independent = np.outer(counts.sum(axis=1), counts.sum(axis=0)) / counts.sum()
    margin = (counts + counts.T).sum(axis=0) / 2
    for hypothesis, fitted in [
        ("symmetry", (counts + counts.T) / 2),
        ("independence", independent),
        ("independence&homogeneity", np.outer(margin, margin) / counts.sum()),
    ]:
        assert g_squared(counts, hypothesis).statistic == approx(deviance(counts, fitted), abs=1e-4)


@pytest.mark.parametrize(
    ("name", "hypothesis", "terms"),
    [
        ("premarital_sex", "uniform-association", lambda i, j: [i * j]),
        ("migration", "quasi-independence", lambda i, j: [(i == j) & (i == k) for k in range(4)]),
        ("stroke", "independence", lambda i, j: []),
    ],
)
def test_log_linear_hypotheses_match_a_poisson_regression(name, hypothesis, terms):
    table = load(name)
    (i, j), one_hot = table.codes.T, np.eye(table.shape[0])
    design = np.column_stack([one_hot[i], one_hot[j, 1:], *terms(i, j)])
    glm = sm.GLM(table.to_array()[table.support], design, sm.families.Poisson()).fit()
    test = g_squared(table, hypothesis)
    assert (test.statistic, test.df) == approx((glm.deviance, glm.df_resid), abs=1e-4)


@pytest.mark.parametrize(
    "counts",
    [
        [[9, 4, 0], [0, 7, 5], [1, 0, 3]],
        [[2, 0, 9], [3, 0, 0], [0, 4, 1]],
    ],
)
@pytest.mark.parametrize(
    ("hypothesis", "constraint"),
    [
        ("linear-shift", lambda m: np.diff(log_shift(m), 2)),
        (Homogeneity("0"), lambda m: log_shift(m)[0] - log_shift(m).mean()),
    ],
)
def test_curved_hypotheses_match_a_general_optimiser(counts, hypothesis, constraint):
    expected = by_slsqp(np.array(counts), constraint)
    assert g_squared(counts, hypothesis).statistic == approx(expected, abs=1e-4)


def test_a_palindromic_table_does_not_hold_the_shift_at_zero():
    counts = np.array([[0, 0, 0], [6, 1, 6], [0, 0, 0]])
    expected = by_slsqp(counts, lambda m: np.diff(log_shift(m), 2))
    assert g_squared(counts, "linear-shift").statistic == approx(expected, abs=1e-4)


def test_empty_margins_meet_a_constraint_on_their_logs_at_no_cost():
    assert g_squared([[0, 0, 0], [6, 1, 6], [0, 0, 0]], Homogeneity("0")).statistic == 0


def test_the_same_shift_in_each_stratum_matches_a_general_optimiser():
    counts = np.array([[[20, 9], [3, 11]], [[8, 0], [5, 14]]])
    expected = by_slsqp(counts, lambda m: np.diff(np.diff(log_shift(m)).ravel()))
    test = g_squared(table_of(counts, stratified=True), "same-shift")
    assert (test.statistic, test.df) == approx((expected, 1), abs=1e-4)


def test_a_constraint_that_ties_a_margin_to_the_association_matches_a_general_optimiser():
    counts = np.array([[20, 9], [3, 11]])
    expected = by_slsqp(
        counts,
        lambda m: np.log(m[0].sum() / m[1].sum()) / 2 - np.log(m).ravel() @ [1, -1, -1, 1] / 4,
    )
    assert g_squared(counts, Constraint([1, 0, -1])).statistic == approx(expected, abs=1e-4)


def test_an_impossible_diagonal_leaves_the_tests_of_homogeneity_alone():
    counts = load("migration").to_array()
    movers = table_of(counts - np.diag(counts.diagonal())).with_structural_zeros("diagonal")
    for key in ("stuart_maxwell", "g_squared"):
        assert run_tests(movers)[key].statistic == approx(
            run_tests(counts)[key].statistic, abs=1e-4
        )


def test_a_hypothesis_that_rules_out_the_data_has_no_fit_and_no_g_squared():
    assert "g_squared" not in run_tests(load("stroke"))
    with pytest.raises(UnreliableResult, match="No maximum"):
        constrained_fit(MarginalModel(load("stroke")), "homogeneity")


@pytest.mark.parametrize("variance", [1e-10, 1e4])
def test_the_prior_does_not_change_g_squared(variance):
    test = run_tests(load("vision_women"), variance=variance)["g_squared"]
    assert test.statistic == approx(11.98720, abs=1e-5)


def test_a_sparse_table_carries_a_warning():
    assert "unreliable" in g_squared(load("nes_three_waves"), "homogeneity").note
    assert not g_squared(load("vision_women"), "homogeneity").note
