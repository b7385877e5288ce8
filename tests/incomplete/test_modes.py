"""Published fits are from the cvam vignette (crime) and Molenberghs et al., 2008 (Slovenia)."""

from itertools import product

import numpy as np
import pytest
from pytest import approx
from scipy import optimize, special

from bayestab.inference.modes.mar import mar_mode
from bayestab.inference.modes.mode import mode
from bayestab.models.censored import CensoredModel
from bayestab.models.incomplete.mechanisms import Hierarchical, Selection, Tilt
from bayestab.models.incomplete.misclassification import Misclassification
from bayestab.models.incomplete.priors import EvenPrior, GeneralisedPrior
from bayestab.tables.datasets import load
from bayestab.tables.errors import InputError
from bayestab.tables.table import Table

RATES = {"0": {"0": 0.9, "1": 0.1}, "1": {"0": 0.2, "1": 0.8}}


def mle(table, mechanism=None, **options):
    return mode(CensoredModel(table, mechanism, **options), maximum_likelihood=True)


def binary(counts):
    n_variables = len(next(iter(counts)))
    return Table(tuple("abc"[:n_variables]), (("0", "1"),) * n_variables, counts)


def drop_out(complete, lost):
    counts = {(str(i), str(j)): count for (i, j), count in np.ndenumerate(complete)}
    return binary(counts | {("0", None): lost[0], ("1", None): lost[1]})


def sparse_table(seed, levels=("0", "1", "2")):
    rng = np.random.default_rng(seed)
    rows = product([*levels, None], repeat=2)
    counts = {row: rng.poisson(rng.gamma(1, 10)) * (rng.random() < 0.6) for row in rows}
    return Table(("a", "b"), (levels,) * 2, counts | {("0", None): 3, (None, "1"): 2})


@pytest.mark.parametrize("a", [0, 1e-3, 2])
@pytest.mark.parametrize("seed", range(15))
def test_the_mode_under_mar_meets_the_conditions_for_a_concave_maximum(seed, a):
    reports = sparse_table(seed, tuple("012345"[: 2 + seed % 5])).reports
    theta = mar_mode(reports, np.full(reports.n_cells, a))
    pull = reports.by_cell(
        (reports.counts / reports.by_report(theta[reports.cells]))[reports.owners]
    )
    assert (pull + a / theta).max() == approx(reports.counts.sum() + a * len(theta), rel=1e-6)


def test_two_complete_units_among_a_million_decide_the_split():
    theta = mar_mode(drop_out([[1, 1], [0, 0]], [10**6, 0]).reports, np.array([2.0, 0, 0, 0]))
    assert theta == approx([0.75, 0.25, 0, 0], abs=1e-6)


def test_the_mar_estimates_match_the_reference_values():
    assert mle(load("asthma"), "mar").theta.ravel() == approx(
        [0.460274, 0.174022, 0.248371, 0.117334], abs=1e-6
    )
    saturated, independent = mle(load("crime"), "mar"), mle(load("crime"), "mar", structure=[])
    assert saturated.theta.ravel() == approx(
        [0.69712335, 0.09863044, 0.13578303, 0.06846318], abs=1e-7
    )
    assert independent.theta.ravel() == approx(
        [0.66312843, 0.13289147, 0.16992666, 0.03405344], abs=1e-7
    )
    assert 2 * (saturated.log_likelihood - independent.log_likelihood) == approx(25.382, abs=5e-4)
    assert saturated.unique and independent.unique


@pytest.mark.parametrize(
    ("mechanism", "log_likelihood", "share"),
    [
        ("mcar", -2495.29, 0.892),
        ("brd1", -2495.29, 0.892),
        ("brd6", -2431.06, None),
        ("brd7", -2431.06, None),
        ("brd8", -2431.06, 0.741),
        ("brd9", -2431.06, 0.867),
        ("mar", -2431.06, 0.892),
    ],
)
def test_slovenia_matches_the_published_fits(mechanism, log_likelihood, share):
    fit = mle(load("slovenia2"), mechanism)
    assert round(fit.log_likelihood, 2) == log_likelihood
    assert share is None or round(fit.theta[0, 0], 3) == share
    assert fit.unique


def test_complete_cases_give_their_own_shares():
    fit, counts = mle(load("slovenia2"), "complete-cases"), np.array([[1439, 78], [16, 16]])
    assert fit.theta == approx(counts / 1549)
    assert fit.log_likelihood == approx(np.sum(counts * np.log(counts / 1549)))


def test_a_dirichlet_prior_adds_one_less_than_its_count_on_the_probability_scale():
    model = CensoredModel(drop_out([[6, 2], [3, 0]], [0, 0]), "mar", prior_count=3)
    assert mode(model).theta.ravel() == approx(np.array([8, 4, 5, 2]) / 19)
    assert mode(model, scale="log-odds").theta.ravel() == approx(np.array([9, 5, 6, 3]) / 23)


def test_the_informative_mode_is_the_fixed_point_of_plain_em():
    table = load("dental_caries")
    reports, mu = table.possible_reports, np.arange(1.0, 8)
    for _ in range(1000):
        mu = reports.counts[reports.owners] * reports.shares(mu) + (2.5 - 1)
    fit = mode(CensoredModel(table, prior_count=2.5))
    assert fit.theta == approx(reports.by_cell(mu / mu.sum()))
    assert fit.log_likelihood == approx(reports.counts @ np.log(reports.by_report(mu / mu.sum())))
    assert fit.unique


def test_the_informative_mode_on_the_log_odds_scale_is_the_posterior_mean():
    fit = mode(CensoredModel(load("asthma")), scale="log-odds")
    assert fit.theta.ravel() == approx([0.336257, 0.245614, 0.239766, 0.178363], abs=1e-6)


def test_fixed_pattern_sizes_keep_their_observed_shares():
    prior = GeneralisedPrior(EvenPrior(count=2), fixed_patterns=True)
    fit = mode(CensoredModel(drop_out([[6, 2], [3, 1]], [5, 3]), prior=prior))
    assert fit.theta.ravel() == approx(
        0.6 * np.array([7, 3, 4, 2]) / 16 + 0.4 * np.array([7, 7, 5, 5]) / 24
    )


def test_an_unbounded_density_has_no_mode():
    with pytest.raises(InputError, match="unbounded"):
        mode(CensoredModel(load("asthma")))


@pytest.mark.parametrize(
    "model",
    [
        CensoredModel(load("asthma")),
        CensoredModel(load("asthma"), "hierarchical"),
        CensoredModel(load("asthma"), structure=[":".join(load("asthma").variables)]),
        CensoredModel(drop_out([[6, 2], [0, 0]], [5, 3]), "mar"),
        CensoredModel(drop_out([[6, 2], [0, 0]], [5, 3]), Tilt("b", "0", 2)),
        CensoredModel(drop_out([[6, 2], [3, 4]], [5, 3]), Selection({"b": ["a", "b"]})),
        CensoredModel(
            binary({("0",): 30, ("1",): 20}),
            misclassification=Misclassification("a", RATES, confidence=50),
        ),
    ],
    ids=["informative", "hierarchical", "structure", "mar", "tilt", "selection", "error rates"],
)
def test_an_estimate_that_the_data_do_not_determine_is_not_unique(model):
    assert not mode(model, maximum_likelihood=True).unique


def test_a_uniform_prior_leaves_the_informative_mode_undetermined():
    assert not mode(CensoredModel(load("asthma"), prior_count=1)).unique


def test_a_selection_model_finds_the_boundary_solution_of_baker_and_laird():
    """The lost units are more often a = 0 than either column is, so all go to the nearer one."""
    fit = mle(drop_out([[30, 10], [20, 40]], [18, 2]), Selection({"b": "b"}))
    assert fit.theta == approx(np.array([[48, 10], [22, 40]]) / 120, abs=1e-6)
    assert fit.unique


def test_a_tilt_multiplies_the_odds_among_the_lost_units():
    complete, lost = np.array([[30, 10], [20, 40]]), np.array([18, 7])
    tilted = complete * [3, 1]
    expected = complete + lost[:, None] * tilted / tilted.sum(axis=1, keepdims=True)
    assert mle(drop_out(complete, lost), Tilt("b", "0", 3)).theta == approx(
        expected / 125, abs=1e-6
    )


@pytest.mark.parametrize("seed", range(6))
def test_the_search_agrees_with_the_convex_fit_on_sparse_tables(seed):
    table = sparse_table(seed)
    for searched, convex in [(Tilt("a", "0", 1), "mar"), ("brd1", "mcar")]:
        ours, theirs = mle(table, searched), mle(table, convex)
        assert ours.log_likelihood == approx(theirs.log_likelihood, abs=1e-4)
        assert ours.unique == theirs.unique
        assert not ours.unique or ours.theta == approx(theirs.theta, abs=1e-4)


@pytest.mark.parametrize(
    ("mechanism", "design"),
    [
        (Hierarchical(0.7), 0.7 * np.eye(4)),
        (Selection({"b": "b"}, scale=1.5), 0.75 * np.array([[1], [-1], [1], [-1]])),
    ],
)
def test_posterior_modes_match_a_general_optimiser(mechanism, design):
    complete, lost = np.array([[30, 10], [20, 40]]), np.array([18, 2])

    def objective(x):
        theta, missing = special.softmax([0, *x[:3]]), special.expit(x[3] + design @ x[4:])
        seen = complete.ravel() @ np.log(theta * (1 - missing))
        unseen = lost @ np.log((theta * missing).reshape(2, 2).sum(axis=1))
        return x[4:] @ x[4:] / 2 - np.log(theta).sum() - seen - unseen

    best = optimize.minimize(objective, np.zeros(4 + design.shape[1])).x
    fit = mode(CensoredModel(drop_out(complete, lost), mechanism, prior_count=2))
    assert fit.theta.ravel() == approx(special.softmax([0, *best[:3]]), abs=1e-5)


@pytest.mark.parametrize(("positive", "prevalence"), [(40, (0.4 - 0.1) / 0.7), (5, 0)])
def test_known_error_rates_give_the_truncated_estimate_of_rogan_and_gladen(positive, prevalence):
    table = binary({("0",): 100 - positive, ("1",): positive})
    fit = mle(table, misclassification=Misclassification("a", RATES))
    assert fit.theta[1] == approx(prevalence, abs=1e-6)


def test_a_validation_sample_gives_the_double_sampling_estimate():
    validated, rest = np.array([[30, 10], [5, 40]]), np.array([400, 150])
    fit = mle(drop_out(validated, rest), misclassification=Misclassification("a", validated_by="b"))
    recorded = validated.sum(axis=1)
    assert fit.theta == approx((recorded + rest) / recorded @ validated / 635, abs=1e-6)
    assert fit.log_likelihood == approx(mle(drop_out(validated, rest), "mar").log_likelihood)


@pytest.mark.parametrize("mechanism", ["informative", "mar", "mcar", "brd8"])
def test_strata_are_fitted_apart_and_an_empty_one_is_undetermined(mechanism):
    crime = load("crime")
    counts = {("x", *report): count for report, count in crime.counts.items()}
    table = Table(("s", *crime.variables), (("x", "y"), *crime.levels), counts, by=("s",))
    fit, alone = mle(table, mechanism), mle(crime, mechanism)
    assert fit.theta == approx(np.array([alone.theta, np.full((2, 2), 0.25)]))
    assert fit.log_likelihood == approx(alone.log_likelihood)
    assert not fit.unique


def test_structural_zeros_stay_zero_under_a_structure():
    table = load("stroke")
    theta, shares = mle(table, structure=[]).theta, table.to_array() / table.n
    assert not theta[~table.support].any()
    for axis in (0, 1):
        assert theta.sum(axis=axis) == approx(shares.sum(axis=axis), abs=1e-7)
