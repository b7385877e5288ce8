"""Each mechanism beside exact enumeration, or beside draws of its prior weighted by the data."""

from itertools import product

import numpy as np
import pytest
from pytest import approx
from scipy import special, stats

import bayestab as bt
from bayestab.inference.incomplete.mcar import log_volume
from bayestab.inference.sampling import checks
from tests.incomplete.oracles import (
    assert_mean,
    assert_moments,
    assert_weighted,
    enumerated_mar,
    incidence,
    log_likelihood,
    mcse,
    table_of,
    theta_of,
)

load = bt.datasets.load
N = 300_000
A, B = np.array([0, 0, 1, 1]), np.array([0, 1, 0, 1])
PATTERNS = list(product([False, True], repeat=2))
SMALL = table_of(
    dict(zip(product(["0", "1", None], repeat=2), [4, 0, 1, 1, 2, 3, 0, 2, 1], strict=True))
)
BRD = {"brd1": (None, None), "brd2": (None, A), "brd3": (B, None), "brd4": (None, B)}
BRD |= {"brd5": (A, None), "brd6": (A, A), "brd7": (B, B), "brd8": (A, B), "brd9": (B, A)}
RATES = {"0": {"0": 0.9, "1": 0.1}, "1": {"0": 0.3, "1": 0.7}}


def prior_chances(mechanism, rng):
    """Prior draws of each cell's pattern probabilities, as (pattern, draw, cell)."""
    if mechanism == "informative":
        return rng.dirichlet(np.ones(4), (N, 4)).transpose(2, 0, 1)
    logits = np.log(rng.dirichlet(np.ones(4), N)).T[..., None] + np.zeros(4)
    if mechanism == "hierarchical":
        logits[1:] += rng.normal(size=(3, N, 4))
    for lacks, cause in zip(np.array(PATTERNS).T, BRD.get(mechanism, (None, None)), strict=True):
        if cause is not None:
            logits[lacks] += rng.normal(0, 2, (N, 1)) * (cause - 0.5)
    return special.softmax(logits, axis=0)


def check_against_prior(model, theta, chances):
    chances = None if chances is None else dict(zip(PATTERNS, chances, strict=True))
    assert_weighted(theta_of(model), theta, log_likelihood(model.table, theta, chances))


@pytest.mark.parametrize(("name", "mean", "sd"), [
    ("asthma", [.45179, .17794, .24423, .12604], None),
    ("crime", [.694, .100, .136, .070], [.019, .012, .014, .010]),
    ("slovenia2", [.891, .066, .016, .027], [.007, .006, .004, .005]),
    # The sds are by quadrature on the simplex. A simulation gave .054, .067 and .051.
    ("dental_caries", [.245, .479, .276], [.05336, .06536, .05025]),
])  # fmt: skip
def test_mar_meets_the_reference_values(name, mean, sd):
    theta = theta_of(bt.CensoredModel(load(name), "mar", prior_count=1), draws=4000)
    rounding = 0.001 / 4.5 if sd else 0
    assert_mean(theta, mean, rounding)
    assert sd is None or theta.std(axis=(0, 1)) == approx(sd, abs=0.001, rel=0.025)


@pytest.mark.parametrize("method", ["exact", "rejection", "gibbs", "nuts"])
def test_nested_reports_under_mar_match_enumeration(method):
    counts = {tuple("000"): 2, tuple("101"): 1, ("0", "1", None): 2, ("0", None, None): 3}
    table = table_of(counts | {("1", "0", None): 2, (None, None, None): 1})
    model, expected = bt.CensoredModel(table, "mar", prior_count=0.5), enumerated_mar(table, 0.5)
    exact = bt.moments(model)
    assert (exact.mean, exact.sd) == (approx(expected[0]), approx(expected[1]))
    assert_moments(theta_of(model, method=method), *expected)


@pytest.mark.parametrize(
    ("method", "count"),
    [
        *product(["gibbs"], [1, 0.2, 0.01, 0.001]),
        ("nuts", 1),
        pytest.param("nuts", 0.2, marks=pytest.mark.slow),
    ],
)
def test_sparse_tables_under_mar_match_enumeration(method, count):
    counts = {("x", "x"): 1, ("y", None): 3, (None, "z"): 3, ("z", None): 2, (None, "y"): 1}
    table = table_of(counts | {(frozenset("xy"), "y"): 2}, "xyz").with_structural_zeros(
        [("z", "x")]
    )
    theta = theta_of(bt.CensoredModel(table, "mar", prior_count=count), method=method, draws=3000)
    mean, sd = enumerated_mar(table, count)
    often = mean > 0.005  # the rest are filled too seldom for their errors to be estimated
    assert_moments(theta[..., often], mean[often], sd[often])


@pytest.mark.parametrize("method", ["rejection", "gibbs"])
def test_large_counts_and_tiny_prior_counts_under_mar_match_enumeration(method):
    table = table_of({("0", None): 20, ("1", None): 14, (None, "0"): 16, (None, "1"): 15})
    theta = theta_of(bt.CensoredModel(table, "mcar", prior_count=0.05), method=method)
    assert_moments(theta, *enumerated_mar(table, 0.05))


@pytest.mark.parametrize("count", [1, 0.2, 0.001])
def test_rejection_matches_enumeration_with_sets_and_a_structural_zero(count):
    counts = {("x", "x"): 1, ("y", "y"): 2, ("z", "z"): 1, ("y", None): 3, ("z", None): 2}
    counts |= {(None, "z"): 1, (None, "y"): 2, (frozenset("xy"), None): 2, (None, None): 1}
    table = table_of(counts, "xyz").with_structural_zeros([("z", "x")])
    model = bt.CensoredModel(table, "mar", prior_count=count)
    theta = theta_of(model, method="rejection", draws=5000)
    mean, sd = enumerated_mar(table, count)
    often = mean > 0.005
    assert_moments(theta[..., often], mean[often], sd[often])


def test_rejection_gives_way_to_data_augmentation_where_the_patterns_conflict():
    counts = {("0", "0"): 30, ("1", "0"): 30, ("0", None): 25, ("1", None): 20, (None, "1"): 20}
    model = bt.CensoredModel(table_of(counts), "mar", prior_count=1)
    with pytest.raises(bt.InputError, match="too few draws"):
        bt.fit(model, method="rejection", seed=1)
    fitted = bt.estimate(model, seed=1).fit
    assert fitted.method == "gibbs"
    assert_moments(fitted.theta, *enumerated_mar(model.table, 1))


def test_nuts_has_the_right_tails_on_a_filled_table():
    """With complete counts each cell is beta, and those of a count or two are far from normal."""
    counts = np.random.default_rng(0).geometric(0.15, 27)
    table = table_of(dict(zip(product("xyz", repeat=3), counts.tolist(), strict=True)), "xyz")
    theta = theta_of(bt.CensoredModel(table, "mar", prior_count=0.1), method="nuts", draws=5000)
    ranks = stats.beta(counts + 0.1, counts.sum() + 2.6 - counts).cdf(theta)
    for share in 0.005, 0.025, 0.5, 0.975, 0.995:
        assert_mean((ranks < share).mean(axis=-1), share)


def test_the_default_prior_converges_on_a_sparse_table():
    fitted = bt.estimate(bt.CensoredModel(load("older"), "mar"), "P(survival=deceased)", seed=1)
    table = fitted.table
    dead = np.array([cell[2] == "deceased" for cell in table.cells])
    count = sum(n for report, n in table.counts.items() if report[2] == "deceased")
    always_seen = stats.beta(count + 2, table.n - count + 2)
    assert_moments(fitted.fit.theta @ dead, always_seen.mean(), always_seen.std())


@pytest.mark.parametrize(
    "mechanism",
    [
        *["mcar", "hierarchical", "brd2", "brd5", "brd8", "brd9"],
        *[pytest.param(f"brd{i}", marks=pytest.mark.slow) for i in (1, 3, 4, 6, 7)],
    ],
)
def test_a_selection_model_matches_its_weighted_prior(mechanism):
    rng = np.random.default_rng(0)
    theta = rng.dirichlet(np.ones(4), N)
    check_against_prior(bt.CensoredModel(SMALL, mechanism), theta, prior_chances(mechanism, rng))


@pytest.mark.parametrize("mechanism", ["mar", "informative", "hierarchical", "brd8"])
def test_independence_matches_its_weighted_prior(mechanism):
    rng = np.random.default_rng(0)
    first, second = rng.normal(0, 0.5, (2, N, 1))
    theta = special.softmax(first * (2 * A - 1) + second * (2 * B - 1), axis=1)
    model = bt.CensoredModel(SMALL, mechanism, structure=["a", "b"], variance=0.25)
    check_against_prior(model, theta, None if mechanism == "mar" else prior_chances(mechanism, rng))


def test_a_structure_makes_variables_conditionally_independent():
    table = load("older", variables=["mental", "survival", "physical"])
    model = bt.CensoredModel(table, "mar", structure=["mental:survival", "survival:physical"])
    logs = np.log(theta_of(model)).reshape(-1, 2, 2, 2)
    assert np.diff(np.diff(logs, axis=1), axis=3) == approx(0, abs=1e-9)
    assert np.diff(np.diff(logs, axis=1), axis=2).std() > 0.1


def test_a_tilt_of_one_is_mar():
    theta = theta_of(bt.CensoredModel(SMALL, bt.Tilt("a", "1", 1)))
    assert_moments(theta, *enumerated_mar(SMALL, 1))


def test_a_tilt_has_the_stated_odds_ratio_and_matches_its_weighted_prior():
    table = table_of({("0",): 6, ("1",): 3, (None,): 8})
    model = bt.CensoredModel(table, bt.Tilt("a", "1", 5), prior_count=1)
    posterior = bt.fit(model, seed=1)["posterior"]
    odds = posterior["reporting"].isel(pattern=1) / posterior["reporting"].isel(pattern=0)
    assert (odds.sel(a="1") / odds.sel(a="0")).values == approx(5)
    rng = np.random.default_rng(0)
    theta, odds = rng.dirichlet([1, 1], N), (1 / rng.random((N, 1)) - 1) * [1, 5]
    chances = {(False,): 1 / (1 + odds), (True,): odds / (1 + odds)}
    assert_weighted(posterior["theta"].values, theta, log_likelihood(table, theta, chances))


@pytest.mark.slow
def test_a_hierarchical_mechanism_runs_from_mcar_to_the_informative_width():
    table = load("asthma")
    narrow, wide = (theta_of(bt.CensoredModel(table, bt.Hierarchical(s))) for s in (0.001, 3))
    assert_mean(narrow, [0.45179, 0.17794, 0.24423, 0.12604])
    between = [bt.moments(bt.CensoredModel(table, prior_count=a)).sd for a in (1, 0.1)]
    assert (between[0] < wide.std(axis=(0, 1))).all() and (wide.std(axis=(0, 1)) < between[1]).all()


@pytest.mark.parametrize("confidence", [None, 20])
def test_stated_error_rates_match_the_weighted_prior(confidence):
    rng, rates = np.random.default_rng(0), np.array([[[0.9, 0.1], [0.3, 0.7]]])
    if confidence:
        rates = np.stack([rng.dirichlet(confidence * row, N) for row in rates[0]], axis=1)
    theta = rng.dirichlet(np.ones(4), N)
    recorded = (theta.reshape(N, 2, 2) @ rates).reshape(N, 4)
    model = bt.CensoredModel(SMALL, misclassification=bt.Misclassification("b", RATES, confidence))
    assert_weighted(theta_of(model), theta, log_likelihood(SMALL, recorded))


def test_the_seatbelt_validation_sample_matches_quadrature():
    table = load("seatbelt", variables=["injury_followup", "injury_police"])
    errors = bt.Misclassification("injury_police", validated_by="injury_followup")
    theta = theta_of(bt.CensoredModel(table, misclassification=errors, prior_count=1))
    # Under a flat prior on the four cells the data are monotone, and so easily drawn. The model's
    # prior differs from that by the Jacobian 1 / (p * (1 - p)).
    rng, seen = np.random.default_rng(0), table.to_array() + 1
    police = rng.dirichlet(seen.sum(axis=0) + [table.counts[None, x] for x in ("no", "yes")], N)
    p = np.sum(police * rng.beta(seen[1], seen[0], (N, 2)), axis=1)
    assert_weighted(theta[..., 1], p, -np.log(p * (1 - p)))


@pytest.mark.parametrize("mechanism", ["informative", "mar", "brd8"])
def test_a_seed_repeats_a_fit_and_another_does_not(mechanism):
    model = bt.CensoredModel(SMALL, mechanism)
    first, again, other = (theta_of(model, seed=seed) for seed in (1, 1, 2))
    assert (first == again).all() and (first != other).all()
    assert_mean(first, other.mean(axis=(0, 1)), mcse(other))


@pytest.mark.parametrize("method", ["gibbs", "nuts"])
def test_a_failed_run_is_retried_and_then_refused(monkeypatch, method):
    model, examine, runs = bt.CensoredModel(SMALL, "mar"), checks.examine, []

    def fail_once(draws, table):
        runs.append(examine(draws, table))
        return runs[-1] if len(runs) > 1 else (runs[0][0], ["R-hat is high"])

    with monkeypatch.context() as patch:
        patch.setattr(checks, "examine", fail_once)
        assert bt.estimate(model, method=method, seed=1).fit.diagnostics.attempts == 2
    monkeypatch.setattr(checks, "MAX_R_HAT", 0.9)
    with pytest.raises(bt.UnreliableResult, match=r"more careful attempts: R-hat"):
        bt.fit(model, method=method, draws=200, seed=1)


def assert_log_bf(table, expected, error=0.0):
    result = bt.mcar_bayes_factor(table, seed=1)
    assert result.log_bf01_mcse <= 0.02
    assert abs(result.log_bf01 - expected) < 4 * np.hypot(result.log_bf01_mcse, error) + 1e-9


def test_the_mcar_bayes_factor_of_drop_out_is_beta_binomial():
    seen, lost = np.array([30, 12, 5]), np.array([4, 9, 0])
    counts = {(a, "x"): n for a, n in zip("xyz", seen, strict=True)}
    counts |= {(a, None): n for a, n in zip("xyz", lost, strict=True)}
    null = special.betaln(seen.sum() + 1, lost.sum() + 1)
    assert_log_bf(table_of(counts, "xyz"), null - special.betaln(seen + 1, lost + 1).sum())


@pytest.mark.parametrize("copies", [1, 3])
def test_the_mcar_bayes_factor_matches_rejection_sampling_and_adds_over_strata(copies):
    inside, n = incidence(SMALL, SMALL.possible)
    rates = np.random.default_rng(0).random((2_000_000, 5))
    left = 1 - rates @ inside[4:]
    likelihood = np.prod(np.hstack([left, rates])[(left > 0).all(axis=1)] ** n, axis=1)
    by_pattern = np.add.reduceat(n, [0, 4, 6, 8])
    null = special.gammaln(by_pattern + 1).sum() - special.gammaln(n.sum() + 4) + np.log(6)
    error = likelihood.std() / likelihood.mean() / np.sqrt(len(likelihood))
    strata = tuple(map(str, range(copies)))
    counts = {(s, *report): n for s in strata for report, n in SMALL.counts.items()}
    table = bt.Table(("s", "a", "b"), (strata, *SMALL.levels), counts, by=("s",))
    assert_log_bf(table, copies * (null - np.log(likelihood.mean())), copies * error)


@pytest.mark.parametrize("k", [3, pytest.param(10, marks=pytest.mark.slow)])
def test_the_volume_of_the_rates_of_a_two_way_table_has_its_closed_form(k):
    # The largest row rate, the largest column rate and the rate of neither sum to 1 or less.
    loads = np.hstack([np.repeat(np.eye(k), k, 0), np.tile(np.eye(k), (k, 1)), np.ones((k * k, 1))])
    found = log_volume(loads, 0.01, np.random.default_rng(1))
    exact = 2 * special.gammaln(k + 1) - special.gammaln(2 * k + 2)
    assert found.mcse <= 0.01 and found.value == approx(exact, abs=4 * found.mcse)


@pytest.mark.slow
def test_the_mcar_bayes_factor_of_three_waves_does_not_depend_on_their_order():
    waves = ["obese_1977", "obese_1979", "obese_1981"]
    other = bt.mcar_bayes_factor(load("muscatine", variables=waves[::-1], by="sex"), seed=2)
    assert_log_bf(load("muscatine", variables=waves, by="sex"), other.log_bf01, other.log_bf01_mcse)
