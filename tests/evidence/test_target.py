"""The default target of the calibration, and what is said of it."""

import math
from dataclasses import replace

import numpy as np
import pytest
from pytest import approx

import bayestab as bt
from bayestab.inference.evidence.calibration import default_target
from bayestab.reporting.html.conclusion import conclusion
from bayestab.reporting.html.repeating import python_lines
from tests.cli.running import refusal, run_json
from tests.evidence.weighing import table_of

PERFECT = np.array([[0.3, 0.2], [0.2, 0.3]])
QUICK = {"method": "importance", "mcse": 0.02, "seed": 1}
TOO_SMALL, ONLY_LARGE = "too small to give strong evidence", "counts only against large"


def weighed(counts, **options):
    return bt.bayes_factor(bt.MarginalModel(table_of(counts)), **QUICK, **options)


def words(result):
    return " ".join(str(result).split())


def target_of(table, hypothesis=None, mechanism="mar", rule="contrast"):
    return default_target(bt.MarginalModel(table, mechanism), hypothesis or bt.Homogeneity(), rule)


@pytest.fixture(scope="module")
def fifty():
    return weighed(50 * PERFECT)


@pytest.mark.parametrize(
    ("n", "target"), [(0, 5), (20, 5), (80, 8), (300, 30), (1000, 100), (10**6, 100)]
)
def test_the_target_is_a_tenth_of_the_units_from_5_to_100_but_the_posters_is_100(n, target):
    table = table_of(np.round(n * PERFECT))
    assert (target_of(table), target_of(table, rule="common")) == (target, 100)


def test_the_units_are_those_of_the_occasion_that_has_fewest():
    table = table_of(50 * PERFECT)
    level = table.levels[0][0]
    more = {(None, None): 5000, (level, None): 900, (None, level): 20}
    table = replace(table, counts={**table.counts, **more})
    assert target_of(table) == target_of(table, mechanism="informative") == 7
    assert target_of(table, mechanism="complete-cases") == 5


def test_only_the_strata_under_test_count():
    sizes = {"small": 15, "large": 200}
    counts = {(site, a, b): n for site, n in sizes.items() for a in "xy" for b in "xy"}
    levels = tuple(sizes), ("x", "y"), ("x", "y")
    table = bt.Table(("site", "before", "after"), levels, counts, by=("site",))
    assert target_of(table) == 86
    assert target_of(table, bt.Homogeneity().within("small")) == 6


def test_a_perfect_small_table_gives_its_target_and_says_that_it_proves_nothing(fifty):
    assert fifty.log_bf01 == approx(math.log(5), abs=4 * fifty.log_bf01_mcse + 0.01)
    assert "BF01 = 5, the default for a sample of this size" in words(fifty)
    assert TOO_SMALL in words(fifty)
    assert TOO_SMALL in " ".join(conclusion(fifty))


def test_twenty_units_do_not_strongly_support_margins_that_differ_by_fifteen_points():
    counts = [[2, 1, 4], [1, 4, 1], [1, 1, 5]]
    assert weighed(counts).bf01 < 5
    earlier = weighed(counts, target=100)
    assert earlier.bf01 > 10
    assert "the default for" not in words(earlier)


def test_four_discordant_pairs_are_not_strong_evidence_against_homogeneity():
    assert weighed([[8, 4], [0, 8]]).bf01 > 0.1  # the exact McNemar p is 0.125


@pytest.mark.parametrize(
    ("counts", "options", "said"),
    [
        (300 * PERFECT, {}, [ONLY_LARGE]),
        (5000 * PERFECT, {"target": 5}, []),
        ([[10, 28], [1, 11]], {}, []),
    ],
)
def test_the_sample_is_blamed_only_where_it_limits_the_evidence(counts, options, said):
    printed = words(weighed(counts, **options))
    assert [text for text in (TOO_SMALL, ONLY_LARGE) if text in printed] == said


def test_a_saved_result_repeats_with_the_target_that_it_had(fifty, tmp_path):
    bt.save(fifty, tmp_path / "saved.nc")
    loaded = bt.load(tmp_path / "saved.nc")
    assert words(loaded) == words(fifty)
    assert "target" not in python_lines(loaded)[-1]
    stated = replace(fifty, calibration=replace(fifty.calibration, target=100, by_default=False))
    assert "target=100" in python_lines(stated)[-1]


@pytest.mark.parametrize(("stated", "target"), [(None, 5), (8, 8)])
def test_a_sensitivity_curve_marks_the_same_target(stated, target):
    model = bt.MarginalModel(table_of(50 * PERFECT))
    options = {"rules": "contrast", "variances": [0.1, 1], "power_scaling": False, **QUICK}
    result = bt.sensitivity(model, target=stated, **options).result
    (mark,) = result.calibrated
    assert mark.log_bf01 == approx(math.log(target), abs=4 * mark.log_bf01_mcse + 0.01)
    assert f"(target {target})" in words(result)
    assert (TOO_SMALL in words(result)) == (stated is None)


@pytest.mark.slow
def test_the_command_line_takes_the_default_target_or_a_stated_one():
    quick = "--method", "importance", "--mcse", 0.05, "--seed", 1
    assert run_json("test", "coffee", *quick)["prior"]["calibration"]["target"] == 54.1
    curve = run_json("sensitivity", "coffee", "--target", 100, "--rule", "contrast", *quick)
    assert [each["target"] for each in curve["calibrated"]] == [100]
    assert "only where" in refusal("sensitivity", "coffee", "--hypothesis=increasing", "--target=5")
