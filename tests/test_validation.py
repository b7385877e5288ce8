"""A quick part of `python -m benchmarks.validate`, and tests of the validation itself."""

import ast
import math
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from pytest import approx, param
from scipy.special import logit

from bayestab import UnreliableResult
from benchmarks.validate import worlds
from benchmarks.validate.__main__ import PARTS
from benchmarks.validate.faults import FAULTS, HALF_COUNTS, HALF_SCALE, NO_JACOBIAN
from benchmarks.validate.page import PAGE, with_block
from benchmarks.validate.parts import coverage, defaults, errors, probabilities, ranks, sabotage
from benchmarks.validate.running import Runner
from benchmarks.validate.truth.priors import MarginalPrior

slow = pytest.mark.slow
ROOT = Path(__file__).parents[1]
PROBLEMS = {problem.name: problem for problem in errors.PROBLEMS}


def assert_passes(part, *rows, scale=1.0):
    runner = Runner(scale=scale)
    printed = "\n".join(part.run(runner, *rows))
    assert "| pass |" in printed
    assert not runner.failures, printed


def test_the_simulators_import_nothing_of_the_product():
    files = list((ROOT / "benchmarks/validate/truth").glob("*.py"))
    imports = [
        ast.unparse(node)
        for file in files
        for node in ast.walk(ast.parse(file.read_text()))
        if isinstance(node, ast.Import | ast.ImportFrom)
    ]
    assert imports
    assert not [line for line in imports if "bayestab" in line]
    assert all(".truth." in line for line in imports if "benchmarks" in line)


def test_every_effect_of_the_simulated_prior_has_the_stated_variance():
    prior, n = MarginalPrior((3, 3), 4), 4000
    theta = prior.theta(np.random.default_rng(0).standard_normal((n, prior.size))).reshape(n, 3, 3)

    def centred(x, axis):
        return x - x.mean(axis=axis, keepdims=True)

    margins = [centred(np.log(theta.sum(axis=axis)), 1) for axis in (1, 2)]
    effects = np.hstack([*margins, centred(centred(np.log(theta), 1), 2).reshape(n, 9)])
    assert np.mean(effects**2, axis=0) == approx(4, rel=4 * math.sqrt(2 / n))


def test_simulated_tables_with_structural_zeros_have_the_margins_that_were_drawn():
    prior = MarginalPrior((3, 3), 0.1, zeros=worlds.MOVERS.zeros)
    z, table = np.full((1, prior.size), 0.3), np.zeros((3, 3))
    table[~np.eye(3, dtype=bool)] = prior.theta(z)[0]
    assert np.array([table.sum(axis=1), table.sum(axis=0)]) == approx(prior.margins(z)[0])


def test_simulated_strata_share_their_shift_and_nothing_else():
    theta = worlds.matched_strata(np.random.default_rng(0)).theta.reshape(2, 2, 2)
    first, second = (logit(theta.sum(axis=axis)[:, 0]) for axis in (2, 1))
    assert np.ptp(second - first) == approx(0, abs=1e-7)
    assert np.ptp(first) > 1e-3


@pytest.mark.parametrize(("name", "published"), [("three_drugs", 0.881), ("crime, MAR", 1.319)])
def test_the_references_meet_values_that_were_computed_elsewhere(name, published):
    value, error = errors.reference(PROBLEMS[name])
    assert value == approx(published, abs=0.01 + 4 * error)


def test_the_band_holds_uniform_ranks_and_not_those_of_a_narrow_posterior():
    shares = np.random.default_rng(0).random((400, 200))
    left = sum(ranks.excursion(each, 0.05) > 1 for each in shares)
    assert 0 < left <= 20 + 4 * math.sqrt(20)
    assert ranks.excursion(np.sin(shares[0] * np.pi / 2) ** 2, 0.05) > 1


def test_the_test_of_probabilities_is_the_binomial_test_when_they_are_equal():
    assert probabilities.p_value(np.c_[[1] * 9 + [0], [0.5] * 10]) == approx(2 * 11 / 1024)


def test_refusals_are_counted_and_many_are_a_failure():
    def refuse_half(rng):
        if rng.random() < 0.5:
            raise UnreliableResult
        return 0.0

    trials = Runner().repeat(refuse_half, "half", 100)
    assert len(trials.answers) + trials.refused == 100
    assert not trials.mostly_answered


def test_a_planted_fault_leaves_no_trace():
    world = worlds.matched(worlds.PAIRS, 20, 1)(np.random.default_rng(0))

    def weigh(rng):
        return probabilities.log_bf01(
            "homogeneity", "importance", 0.1, world.model(world.table), rng
        )

    before = Runner().repeat(weigh, "trace", 2).answers
    for fault in FAULTS:
        Runner(fault=fault).repeat(weigh, "trace", 2)
    assert Runner().repeat(weigh, "trace", 2).answers == before


@pytest.mark.parametrize(
    "case",
    [param(c, id=c.name, marks=() if c.method == "exact" else slow) for c in ranks.CASES],
)
def test_the_truth_ranks_uniformly_among_the_draws(case):
    assert_passes(ranks, [case], scale=1 if case.method == "exact" else 0.1)


def test_the_truth_ranks_uniformly_among_nuts_draws_of_a_matched_table():
    assert_passes(ranks, [ranks.BY_NAME["matched 3x3, nuts"]], scale=0.15)


def test_posterior_probabilities_are_calibrated():
    assert_passes(probabilities, probabilities.SCENARIOS[4:5], scale=0.4)


@pytest.mark.parametrize(
    ("name", "method"),
    [("crime, MAR", "importance"), param("three_drugs", "nuts", marks=slow)],
)
def test_the_spread_over_seeds_is_the_reported_error(name, method):
    assert_passes(errors, [PROBLEMS[name]], [method])


def test_the_conditional_density_stays_precise_far_in_the_tail():
    problem = PROBLEMS["pm_approval x 10"]
    expected, error = errors.reference(problem)
    for value, mcse, estimator in errors.over_seeds(Runner(scale=0.03), problem, "nuts").answers:
        assert estimator == "conditional density"
        assert mcse < 0.005
        assert value == approx(expected, abs=4 * math.hypot(mcse, error))


@slow
def test_the_default_bayes_factor_seldom_misleads():
    assert_passes(defaults, [20, 300], scale=0.2)


@pytest.mark.parametrize("name", ["run", *PARTS])
def test_writing_a_block_of_the_page_replaces_its_figures_and_nothing_else(name):
    page = PAGE.read_text("utf-8")
    before, figures, after = re.split(f"<!-- /?{name} -->", page)
    changed = with_block(page, name, "new")
    assert re.split(f"<!-- /?{name} -->", changed) == [before, "\n\nnew\n\n", after]
    assert with_block(changed, name, figures) == page


def test_intervals_cover_where_their_assumptions_hold():
    assert_passes(coverage, [500], scale=0.2)


QUICK = {
    (NO_JACOBIAN, "errors"),
    (HALF_SCALE, "ranks"),
    (HALF_SCALE, "errors"),
    (HALF_COUNTS, "ranks"),
}


@pytest.mark.parametrize(
    "each",
    [
        param(
            each,
            id=f"{each.fault}; {each.check}",
            marks=() if (each.fault, each.check.split(":")[0]) in QUICK else slow,
        )
        for each in sabotage.SABOTAGES
        if (each.fault, each.check.split(":")[0]) != (NO_JACOBIAN, "ranks")  # it takes minutes
    ],
)
def test_the_checks_go_red_when_a_fault_is_planted(each):
    assert_passes(sabotage, [each])


@slow
@pytest.mark.parametrize(
    ("arguments", "status", "last_line"),
    [
        (["ranks", "--only", "exact"], 0, "All checks passed."),
        # Two fits are too few to show any fault.
        (["sabotage", "--scale", "0.001"], 1, "went unnoticed"),
    ],
)
def test_the_command_exits_with_its_verdict(arguments, status, last_line):
    command = [sys.executable, "-m", "benchmarks.validate", *arguments]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == status, done.stderr
    assert last_line in done.stdout.splitlines()[-1]
