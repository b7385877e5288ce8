"""Values that were computed apart from bayestab, by importance sampling and by bridge sampling."""

import math

import numpy as np
import pytest
from pytest import approx, param

import bayestab as bt
from tests.evidence.weighing import METHODS, table_of, weigh

load, slow = bt.datasets.load, pytest.mark.slow
EYES = np.array(
    [[1520, 266, 124, 66], [234, 1512, 432, 78], [117, 362, 1772, 205], [36, 82, 179, 492]]
)
TYPED = {
    "eyes x 4": 4 * EYES,
    "empty cells": [[1, 0, 10], [2, 1, 1], [1, 0, 0]],
    "small 2x2": [[20, 9], [3, 11]],
}
AT_VARIANCE_ONE = [
    ("vision_women", "homogeneity", 6.985),
    ("eyes x 4", "homogeneity", -8.913),
    ("coffee", "homogeneity", 4.210),
    ("pm_approval", "homogeneity", -4.521),
    ("migration", "homogeneity", -101.382),
    ("premarital_sex", "homogeneity", -169.605),
    ("three_drugs", "homogeneity", 0.881),
    ("empty cells", "homogeneity", -3.577),
    ("small 2x2", "homogeneity", 0.499),
    ("vision_women", "symmetry", 11.503),
    ("vision_women", "quasi-symmetry", 4.513),
    param("coffee", "symmetry", 7.942, marks=slow),
    param("coffee", "quasi-symmetry", 3.706, marks=slow),
    ("asthma", "homogeneity", 1.641),
    ("crime", "homogeneity", 1.319),
]


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(("name", "hypothesis", "expected"), AT_VARIANCE_ONE)
def test_log_bayes_factors_meet_the_reference(name, hypothesis, expected, method):
    table = table_of(TYPED[name]) if name in TYPED else load(name)
    found = weigh(bt.MarginalModel(table, "mar", variance=1), hypothesis, method)
    assert found.value == approx(expected, abs=0.05)
    assert found.mcse <= 0.01


@pytest.mark.parametrize(
    ("name", "expected", "method"),
    [
        param("asthma", 1.17, "nuts", marks=slow),
        param("crime", 1.98, "nuts", marks=slow),
        ("crime", 1.98, "importance"),
    ],
)
def test_informative_censoring_meets_the_rougher_reference(name, expected, method):
    found = weigh(bt.MarginalModel(load(name), variance=1, prior_count=1), method=method)
    assert found.value == approx(expected, abs=0.1)
    assert found.mcse <= 0.01


@pytest.mark.parametrize("method", [param("nuts", marks=slow), "importance"])
@pytest.mark.parametrize(
    ("variance", "bf01"),
    [(0.001, 1.57), (0.005, 3.06), (0.01, 4.4), (0.1, 41.7), (1, 1080), (4, 8470), (10, 33400)],
)
def test_the_posters_bayes_factor_grows_with_the_variance(variance, bf01, method):
    found = weigh(bt.MarginalModel(load("vision_women"), variance=variance), method=method)
    assert found.value == approx(math.log(bf01), abs=0.05)


def eyes(**options):
    model = bt.MarginalModel(load("vision_women"))
    return bt.bayes_factor(model, method="importance", seed=1, **options)


def test_the_default_calibration_scales_the_contrast_alone():
    result = eyes()
    assert result.contrast_variance == approx(0.00361, rel=0.02)
    assert result.log_bf01 == approx(-1.113, abs=0.05)
    assert result.calibration.achieved == approx(100, rel=0.02)
    assert (result.model.common_variance, result.conflict) == (4, None)


def test_the_posters_calibration_shrinks_the_association_and_says_so():
    result = eyes(calibrate="common")
    assert result.model.common_variance == approx(0.00465, rel=0.02)
    assert result.bf01 == approx(2.96, rel=0.05)
    assert result.conflict.observed == approx(np.trace(EYES) / EYES.sum())
    assert result.conflict.fitted == approx(0.63, abs=0.01)
    assert "conflicts with the data" in str(result)


@pytest.mark.parametrize("rule", ["contrast", "common"])
@pytest.mark.parametrize("target", [3, 1000])
def test_a_symmetrised_table_gives_the_calibration_target(rule, target):
    model = bt.MarginalModel(table_of(2 * (EYES + EYES.T)))
    result = bt.bayes_factor(model, calibrate=rule, target=target, method="importance", seed=1)
    assert result.log_bf01 == approx(math.log(target), abs=0.05)


def test_the_cap_on_the_contrast_variance_is_reported():
    result = bt.bayes_factor(bt.MarginalModel(table_of([[9, 4], [4, 9]])), target=100, seed=1)
    assert (result.calibration.capped, result.contrast_variance) == (True, 4)
    assert result.calibration.achieved == approx(result.bf01, rel=0.06)  # these data are perfect
    assert "short of 100" in " ".join(str(result).split())


def test_the_sensitivity_line_follows_the_posters_curve():
    model = bt.MarginalModel(load("vision_women"), variance=1)
    nearby = bt.bayes_factor(model, method="importance", seed=1).nearby
    assert [point.factor for point in nearby] == [0.1, 10]
    for point, bf01 in zip(nearby, (41.7, 33400), strict=True):
        assert point.log_bf01 == approx(math.log(bf01), abs=0.01 + 4 * point.log_bf01_mcse)


def test_the_hdis_of_the_marginal_differences_match_the_reference():
    found = [e.summary for e in eyes().effects if e.kind == "parameter difference"]
    expected = [(0.013, 0.074), (-0.012, 0.059), (-0.048, 0.024), (-0.105, -0.002)]
    for summary, ends in zip(found, expected, strict=True):
        # An HDI's ends wander by about 0.05 sd in 16,000 draws, here and in the reference.
        assert (summary.hdi_low, summary.hdi_high) == approx(ends, abs=0.25 * summary.sd)
