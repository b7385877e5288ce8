"""Bayes factors against the variance. The reference figures come from two other samplers."""

import json
import math
import pickle
from functools import partial

import numpy as np
import pandas as pd
import pytest

import bayestab as bt
from bayestab.inference.sensitivity.curve import Curve
from bayestab.inference.sensitivity.results import CurvePoint, VarianceSensitivity
from benchmarks.validate.truth import evidence
from benchmarks.validate.truth.priors import MarginalPrior
from benchmarks.validate.truth.reports import Design

EYES = {0.001: 1.57, 0.005: 3.06, 0.01: 4.4, 0.1: 41.7, 1: 1080, 4: 8470, 10: 33400}
REFERENCE_ERROR = 0.01
BARE = {"calibrate": False, "power_scaling": False, "seed": 1}


def model(name, *args, **options):
    return bt.MarginalModel(bt.datasets.load(name), *args, **options)


@pytest.fixture(scope="module")
def eyes():
    return bt.sensitivity(model("vision_women"), "homogeneity", seed=1)


@pytest.mark.parametrize(("variance", "bf01"), EYES.items())
def test_the_common_curve_passes_through_the_reference_values(eyes, variance, bf01):
    row = eyes[eyes.rule == "common"].set_index("variance").loc[variance]
    assert row.log_bf01 == pytest.approx(
        math.log(bf01), abs=4 * row.log_bf01_mcse + REFERENCE_ERROR
    )


def test_the_calibrated_values_are_the_reference_ones(eyes):
    chosen = eyes.groupby("rule").calibrated_variance.first().to_dict()
    assert chosen == pytest.approx({"common": 0.00465, "contrast": 0.00361}, rel=0.03)
    for point, expected in zip(eyes.result.calibrated, (math.log(2.96), -1.113), strict=True):
        assert point.log_bf01 == pytest.approx(expected, abs=4 * point.log_bf01_mcse + 0.03)


def test_one_fit_serves_the_whole_curve_of_a_dense_table(eyes):
    fitted = eyes[eyes.method != "reweighted"]
    assert fitted[fitted.rule == "contrast"].variance.tolist() == [20]
    assert (eyes.pareto_k <= 0.7).all()
    assert (eyes.log_bf01_mcse <= 0.02).all()


def test_a_sparse_tables_curve_matches_an_independent_sampler():
    counts, rng = np.array([[7.0, 2, 0], [0, 5, 1], [0, 0, 3]]), np.random.default_rng(0)
    likelihood = partial(Design(counts.shape).log_likelihood, dict(np.ndenumerate(counts)))
    sparse = bt.MarginalModel(bt.read_table(counts))
    curve = bt.sensitivity(sparse, "symmetry", variances=[0.01, 0.3, 1], rules="common", **BARE)
    for row in curve.itertuples():
        priors = (MarginalPrior(counts.shape, row.variance, *h) for h in (["symmetry"], []))
        expected, error = evidence.log_bf01(*priors, likelihood, 10_000, rng)
        assert row.log_bf01 == pytest.approx(expected, abs=4 * math.hypot(row.log_bf01_mcse, error))


def test_the_sentence_says_where_the_evidence_changes_sides(eyes):
    assert (
        "is for homogeneity from 0.0005 to 20 (weak to decisive), the whole range" in eyes.sentence
    )
    assert "is against homogeneity from 0.0005 to 0.005 (weak to strong)" in eyes.sentence


def test_the_result_is_a_dataframe_and_derived_frames_are_plain(eyes):
    assert isinstance(eyes, pd.DataFrame)
    assert eyes.to_csv(index=False).startswith("rule,variance,log_bf01,log_bf01_mcse,")
    derived = [eyes.head(), eyes.copy(), eyes[eyes.variance > 1], pd.concat([eyes, eyes]), eyes.T]
    assert {type(frame) for frame in derived} == {pd.DataFrame}
    assert pickle.loads(pickle.dumps(eyes)).sentence == eyes.sentence


def test_a_frame_prints_its_result_until_it_is_changed_in_place(eyes):
    frame = type(eyes).of(eyes.result)
    assert repr(frame) == bt.to_text(frame) == repr(eyes.result)
    frame["mine"] = 1
    assert repr(frame) == repr(pd.DataFrame(frame))


def test_json_holds_every_point_and_the_sentence(eyes):
    found = json.loads(bt.to_json(eyes))
    assert [point["log_bf01"] for point in found["curve"]] == eyes.log_bf01.tolist()
    assert (found["n"], found["sentence"]) == (7477, eyes.sentence)


@pytest.mark.parametrize("rule", ["common", "contrast"])
@pytest.mark.parametrize(
    ("name", "hypothesis", "options", "method", "expected", "error"),
    [
        ("coffee", "symmetry", {}, None, 7.942, 0.01),
        ("asthma", "homogeneity", {"mechanism": "mar"}, None, 1.641, 0.01),
        pytest.param(
            "vision_women", "homogeneity", {}, "nuts", 6.985, 0.01, marks=pytest.mark.slow
        ),
        pytest.param(
            "crime", "homogeneity", {"prior_count": 1}, None, 1.98, 0.03, marks=pytest.mark.slow
        ),
    ],
)
def test_a_reweighted_point_agrees_with_the_reference(
    name, hypothesis, options, method, expected, error, rule
):
    given = model(name, variance=1, **options)
    curve = bt.sensitivity(
        given, hypothesis, variances=[1, 1.3], rules=rule, method=method, mcse=0.05, **BARE
    )
    row = curve.iloc[0]
    assert row.method == ("importance" if (name, rule) == ("crime", "common") else "reweighted")
    assert row.log_bf01 == pytest.approx(expected, abs=4 * row.log_bf01_mcse + error)


def test_a_regions_curve_agrees_with_separate_bayes_factors():
    table = bt.read_table(np.array([[20, 9], [6, 25]]))
    region = bt.Equivalence(0.1)
    curve = bt.sensitivity(bt.MarginalModel(table), region, variances=[0.5, 1], mcse=0.04, **BARE)
    direct = bt.rank(
        bt.MarginalModel(table, variance=0.5), [region], method="importance", mcse=0.02, seed=2
    )
    (expected,) = (row for row in direct.rows if row.hypothesis)
    row = curve.iloc[0]
    assert (row.rule, row.method) == ("common", "reweighted")
    error = math.hypot(row.log_bf01_mcse, expected.log_bf01_mcse)
    assert row.log_bf01 == pytest.approx(expected.log_bf01, abs=4 * error)


@pytest.mark.slow
def test_the_stated_errors_match_the_scatter_between_seeds():
    variances, n = [0.001, 0.002, 0.004, 0.01, 0.03], 40
    curve = Curve(model("vision_women"), bt.Homogeneity(), "contrast", "quickest", 0.02)
    runs = [curve.trace(variances, [seed]) for seed in range(n)]
    values, errors = (
        np.array([[getattr(point, name) for point in run] for run in runs])
        for name in ("log_bf01", "log_bf01_mcse")
    )
    ratios = values.std(axis=0, ddof=1) / np.sqrt(np.mean(errors**2, axis=0))
    assert ratios == pytest.approx(1, abs=4 / math.sqrt(2 * n))


@pytest.mark.slow
def test_a_calibrated_variance_far_off_the_curve_is_marked_and_does_not_stretch_it():
    curve = bt.sensitivity(model("asthma"), rules="common", seed=1)
    (mark,) = curve.result.calibrated
    assert curve.variance.max() == 20 < mark.variance == curve.calibrated_variance[0]
    assert mark.method != "nuts"


def failing_above(monkeypatch, limit):
    real = Curve._anchor

    def anchor(self, variance, rng):
        if variance > limit:
            raise bt.UnreliableResult("R-hat is too large.")
        return real(self, variance, rng)

    monkeypatch.setattr(Curve, "_anchor", anchor)


def test_a_point_that_cannot_be_had_is_missing_everywhere(monkeypatch):
    failing_above(monkeypatch, 2)
    curve = bt.sensitivity(model("pm_approval"), variances=[1, 4], rules="common", **BARE)
    assert curve.log_bf01.isna().tolist() == [False, True]
    assert "could not be estimated at 4" in curve.sentence
    assert "Left blank: R-hat is too large." in repr(curve)
    assert json.loads(bt.to_json(curve))["curve"][1]["log_bf01"] is None


def test_a_curve_with_no_point_is_withheld(monkeypatch):
    failing_above(monkeypatch, 0)
    with pytest.raises(bt.UnreliableResult, match="R-hat"):
        bt.sensitivity(model("pm_approval"), variances=[1, 4], **BARE)


def test_a_bayes_factor_within_its_error_of_one_favours_neither_side():
    points = (CurvePoint("common", 1, -0.03, 0.02), CurvePoint("common", 2, 1.2, 0.02))
    result = VarianceSensitivity(model("pm_approval"), bt.Symmetry(), points, (), (), (), 0.02, 1)
    assert "favours neither side at 1, and is for symmetry at 2 (substantial)." in result.sentence


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"variances": []}, "at least one"),
        ({"variances": [1, -1]}, "positive"),
        ({"variances": [1e9]}, "between"),
        ({"rules": "both"}, "no rule"),
        ({"of": "homogenity"}, "no hypothesis"),
        ({"of": "symmetry", "weights": [1]}, "applies to estimands"),
        ({"of": "cells", "rules": "common"}, "applies to a Bayes factor"),
        ({"of": bt.Equivalence(0.1), "rules": "contrast"}, "linear hypothesis"),
        ({"executor": 4}, "Executor"),
    ],
)
def test_bad_options_are_refused(options, message):
    with pytest.raises(bt.InputError, match=message):
        bt.sensitivity(model("pm_approval"), **options)
