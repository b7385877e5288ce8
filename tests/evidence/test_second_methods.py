"""Bayes factors against quadrature and plain simulation, which share no code with them."""

from functools import cache

import numpy as np
import pytest
from pytest import approx, param

import bayestab as bt
from bayestab.inference.evidence.comparison import log_possible
from bayestab.inference.sampling.marginal import resolve_method
from tests.evidence import quadrature, simulation
from tests.evidence.weighing import METHODS, assert_agrees, table_of, weigh

slow = pytest.mark.slow
GRID_ERROR = 0.001
both_methods = pytest.mark.parametrize("method", METHODS)
nuts_is_slow = pytest.mark.parametrize("method", [param("nuts", marks=slow), "importance"])


def incomplete(complete, rows=None, columns=None, neither=None):
    lines = [(i, j, n) for (i, j), n in np.ndenumerate(complete)]
    lines += [(i, "", n) for i, n in enumerate(rows or ())]
    lines += [("", j, n) for j, n in enumerate(columns or ())]
    lines += [("", "", neither)] * bool(neither)
    return "a,b,count\n" + "".join(f"{a},{b},{n}\n" for a, b, n in lines)


@pytest.fixture
def read(tmp_path):
    def read(*counts):
        (tmp_path / "pairs.csv").write_text(incomplete(*counts))
        return bt.read_table(tmp_path / "pairs.csv")

    return read


@both_methods
@pytest.mark.parametrize(
    ("counts", "variance", "reach"),
    [([[20, 9], [3, 11]], 0.3, 2), ([[14, 6], [0, 0]], 1, 5), ([[12, 0], [0, 7]], 1, 5)],
    ids=["dense", "an empty row", "no discordant pair"],
)
def test_homogeneity_matches_quadrature(counts, variance, reach, method):
    expected = quadrature.log_homogeneity(quadrature.ignorable(counts), variance, reach=reach)
    found = weigh(bt.MarginalModel(table_of(counts), variance=variance), method=method)
    assert_agrees(found, expected, GRID_ERROR)


@both_methods
@pytest.mark.parametrize(
    ("counts", "region", "limits"),
    [
        ([[20, 9], [3, 11]], bt.Increasing(), quadrature.increasing),
        ([[20, 2], [30, 11]], bt.Increasing(), quadrature.increasing),
        ([[20, 9], [3, 11]], bt.Equivalence(0.1), quadrature.within(0.1)),
        ([[20, 2], [30, 11]], bt.Equivalence(0.005), quadrature.within(0.005)),
    ],
    ids=["a likely order", "a rare order", "equivalence", "a rare equivalence"],
)
def test_regions_match_quadrature(counts, region, limits, method):
    def log_share(likelihood, reach):
        inside = quadrature.log_evidence(likelihood, limits=limits, reach=reach)
        return inside - quadrature.log_evidence(likelihood, reach=reach)

    expected = log_share(quadrature.ignorable(counts), 2) - log_share(lambda theta: 0, 4)
    found = weigh(bt.MarginalModel(table_of(counts), variance=1), region, method)
    assert_agrees(found, expected, GRID_ERROR)


@both_methods
def test_mar_matches_quadrature(read, method):
    counts = [[8, 5], [1, 4]], (12, 3), (2, 9)
    found = weigh(bt.MarginalModel(read(*counts, 6), "mar", variance=1), method=method)
    assert_agrees(found, quadrature.log_homogeneity(quadrature.ignorable(*counts)), GRID_ERROR)


def test_a_selection_model_matches_quadrature(read):
    counts = [[8, 5], [1, 4]], (3, 9)
    expected = quadrature.log_homogeneity(quadrature.drop_out(*counts), reach=2.5, nodes=30)
    model = bt.MarginalModel(read(*counts), bt.Selection({"b": "b"}), variance=1)
    assert_agrees(weigh(model, method="nuts"), expected, 2 * GRID_ERROR)


@nuts_is_slow
def test_informative_censoring_under_the_default_prior_matches_an_exact_sum(read, method):
    counts = [[8, 5], [1, 4]], (6, 2), (1, 5), 3
    likelihood = quadrature.informative(*counts, a=0.25)
    found = weigh(bt.MarginalModel(read(*counts), variance=1), method=method)
    assert_agrees(found, quadrature.log_homogeneity(likelihood, nodes=40), GRID_ERROR)


@slow
def test_informative_censoring_of_the_asthma_data_matches_an_exact_sum():
    likelihood = quadrature.informative([[12, 4], [5, 2]], (50, 31), (27, 12), 24, a=1)
    expected = quadrature.log_homogeneity(likelihood, reach=2, nodes=30)
    assert expected == approx(1.216, abs=0.002)  # as on a finer and wider grid
    model = bt.MarginalModel(bt.datasets.load("asthma"), variance=1, prior_count=1)
    assert_agrees(weigh(model, method="quickest"), expected, GRID_ERROR)


@pytest.mark.parametrize("variance", [0.3, 40])
def test_a_triangular_table_keeps_one_in_s_of_the_priors_margins(variance):
    """By the cycle lemma, one of the s rotations of the levels puts the margins in order."""
    model = bt.MarginalModel(bt.datasets.load("stroke"), variance=variance)
    assert_agrees(log_possible(model, model.basis, 0.02, np.random.default_rng(1)), -np.log(5))


def rows(size, *combinations):
    """A constraint matrix, from each row's {component: coefficient}."""
    return np.array([[row.get(i, 0) for i in range(size)] for row in combinations], dtype=float)


THREE = [[2, 2, 1], [0, 1, 2], [0, 0, 1]]
MOVERS = [[0, 3, 1], [1, 0, 2], [1, 1, 0]]
STRATA = [[[2, 3], [0, 1]], [[1, 0], [2, 2]]]
WAVES = [[[2, 2], [0, 1]], [[0, 1], [0, 1]]]
MARGINS = [{0: 1, 2: -1}, {1: 1, 3: -1}]  # of a 3x3 table, whose components 4 to 7 interact
MIRROR = [{5: 1, 6: -1}]
UNIFORM = [{5: 1}, {6: 1}, {7: 1}]
OWN = [{0: 2, 4: -1}, {1: 1, 2: 1, 3: -1}]
BLOCKS = {"a": 0.2, "b": 0.8, "association": 0.1}

# The counts, the hypothesis, its constraint, and the wider model's.
CASES = {
    "symmetry": (THREE, "symmetry", MARGINS + MIRROR),
    "independence": (THREE, "independence", [{4: 1}, *UNIFORM]),
    "quasi-independence": (THREE, "quasi-independence", MIRROR),
    "uniform association": (THREE, "uniform-association", UNIFORM),
    "linear shift": (THREE, "linear-shift", MARGINS[1:]),
    "one level": (THREE, bt.Homogeneity(["0"]), MARGINS[:1]),
    "an intersection": (THREE, "homogeneity&uniform-association", MARGINS + UNIFORM),
    "nested": (THREE, "homogeneity", MARGINS, "linear-shift", MARGINS[1:]),
    "a constraint": (THREE, bt.Constraint(rows(8, *OWN)), OWN),
    "blocks": (THREE, "homogeneity", MARGINS),
    "blocks and a constraint": (THREE, bt.Constraint(rows(8, *OWN)), OWN),
    "three occasions": (WAVES, "homogeneity", [{0: 1, 1: -1}, {1: 1, 2: -1}]),
    "no diagonal": (MOVERS, "homogeneity", MARGINS),
    "no diagonal, symmetry": (MOVERS, "symmetry", MARGINS + MIRROR),
    "no diagonal, quasi-symmetry": (MOVERS, "quasi-symmetry", MIRROR),
    "in all strata": (STRATA, "homogeneity", [{0: 1, 1: -1}, {3: 1, 4: -1}]),
    "in one stratum": (STRATA, bt.Homogeneity().within("1"), [{3: 1, 4: -1}]),
    "the same shift": (STRATA, "same-shift", [{0: 1, 1: -1, 3: -1, 4: 1}]),
}


@cache
def simulated(name):
    counts, _, constraint, *wider = CASES[name]
    strata = np.array(counts if counts is STRATA else [counts])
    a, b, association = BLOCKS.values() if "blocks" in name else (0.3, 0.3, 0.3)
    prior = simulation.covariance(len(strata[0]), [a, b, b][: strata.ndim - 1], association)
    size = len(prior) * len(strata)
    null, full = (
        simulation.log_evidence(strata, prior, c, diagonal=counts is not MOVERS)
        for c in (rows(size, *constraint), rows(size, *wider[1]) if wider else None)
    )
    return null[0] - full[0], np.hypot(null[1], full[1])


@nuts_is_slow
@pytest.mark.parametrize("name", CASES)
def test_linear_hypotheses_match_simulation_from_the_prior(name, method):
    counts, hypothesis, _, *wider = CASES[name]
    table = table_of(counts, by=("a",) if counts is STRATA else ())
    if counts is MOVERS:
        table = table.with_structural_zeros([(level, level) for level in "012"])
    model = bt.MarginalModel(
        table, variance=BLOCKS if "blocks" in name else 0.3, hypothesis=wider[0] if wider else None
    )
    if (name, method) == ("no diagonal, quasi-symmetry", "nuts"):
        method = resolve_method(model, None)  # NUTS diverges at this prior's edge, and is refused
    assert_agrees(weigh(model, hypothesis, method), *simulated(name))


def test_a_mode_on_the_edge_of_the_possible_margins_matches_simulation():
    counts = [[0, 0, 1], [0, 0, 6], [10, 13, 0]]
    table = table_of(counts).with_structural_zeros([(level, level) for level in "012"])
    prior = simulation.covariance(3, [1, 1], 1)
    null, full = (
        simulation.log_evidence([counts], prior, constraint, diagonal=False, draws=400_000)
        for constraint in (rows(8, *MARGINS), None)
    )
    found = weigh(bt.MarginalModel(table, variance=1))
    assert_agrees(found, null[0] - full[0], np.hypot(null[1], full[1]))
