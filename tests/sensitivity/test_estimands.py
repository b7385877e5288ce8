"""Estimands against the prior weight, the variance, the mechanism and named priors."""

import json

import numpy as np
import pytest

import bayestab as bt
from bayestab.inference.reproduce import paper_models
from bayestab.inference.sensitivity import settings

DELTA = (
    "P(five_minutes=positive, seven_minutes=negative) - "
    "P(five_minutes=negative, seven_minutes=positive)"
)
BARE = {"power_scaling": False, "seed": 1}
COIN = bt.Table(("side",), (("heads", "tails"),), {("heads",): 14, ("tails",): 2})


def censored(name, *args, **options):
    return bt.CensoredModel(bt.datasets.load(name), *args, **options)


def test_table_two_of_the_paper_is_one_run():
    first, second, third = paper_models()
    priors = {"3.16": first.prior, "3.17": second.prior, "3.18": third}
    cells = bt.sensitivity(first, priors=priors, **BARE)
    delta = bt.sensitivity(first, DELTA, priors=priors, **BARE)
    means = [
        [0.330601, 0.245902, 0.240437, 0.183060],
        [0.503843, 0.130674, 0.173096, 0.192386],
        [0.481481, 0.185185, 0.222222, 0.111111],
    ]
    assert cells["mean"].tolist() == pytest.approx(np.ravel(means), abs=1e-6)
    assert delta.setting.tolist() == list(priors)
    assert delta["mean"].tolist() == pytest.approx([0.005464, -0.042422, -0.037037], abs=1e-6)
    assert delta.sd.tolist() == pytest.approx([0.126328, 0.081698, 0.120421], abs=1e-6)
    assert not delta.mean_mcse.any()
    assert "contains 0 throughout" in delta.sentence


@pytest.mark.parametrize(
    ("prior", "share"),
    [
        (bt.EvenPrior(), 0.5),
        (bt.EvenPrior(count=3), 0.5),
        (bt.DirichletPrior({"heads": 1, "tails": 3}), 0.25),
        (bt.GeneralisedPrior(bt.DirichletPrior({"heads": 1, "tails": 3})), 0.25),
    ],
)
def test_a_weight_scales_the_prior_and_keeps_its_shape(prior, share):
    weights = np.array([1.0, 10, 100])
    frame = bt.sensitivity(
        bt.CensoredModel(COIN, prior=prior), "P(side=heads)", weights=weights, **BARE
    )
    assert frame["mean"].tolist() == pytest.approx((14 + share * weights) / (16 + weights))


def test_the_sentence_gives_the_weights_at_which_the_interval_excludes_zero():
    # Beta(14 + w/2, 2 + w/2) has 0.4% of its mass below one half at w = 4, and 23% at w = 256.
    lead = "P(side=heads) - P(side=tails)"
    frame = bt.sensitivity(bt.CensoredModel(COIN), lead, weights=[1, 4, 256, 999], **BARE)
    assert "lies above 0 from 1 to 4; contains 0 from 256 to 999" in frame.sentence


def test_by_default_the_cells_are_followed_over_weights_and_mechanisms():
    frame = bt.sensitivity(censored("dental_caries"), seed=1)
    assert set(frame.varied) == {"weight", "mechanism"}
    default = frame[frame.setting == "informative"]["mean"]
    assert default.tolist() == pytest.approx([0.318152, 0.363696, 0.318152], abs=1e-6)
    assert len(json.loads(bt.to_json(frame))["power_scaling"]) == len(frame.power_scaling) == 3


def test_reweighted_draws_give_the_reference_means_under_mar():
    frame = bt.sensitivity(censored("asthma", "mar"), weights=[1, 4, 400], **BARE)
    methods = frame.groupby("value").method.first().tolist()
    assert methods == ["rejection", "reweighted", "rejection"]
    rows = frame[frame.value == 4]
    assert (abs(rows["mean"] - [0.45179, 0.17794, 0.24423, 0.12604]) < 4 * rows.mean_mcse).all()


@pytest.mark.parametrize("structure", [None, ["a:b"]])
def test_an_estimand_against_the_variance_agrees_with_quadrature(structure):
    counts, variance = np.array([[3.0, 4], [1, 2]]), 0.5
    cells = {(a, b): counts[i, j] for i, a in enumerate("xy") for j, b in enumerate("xy")}
    table = bt.Table(("a", "b"), (("x", "y"),) * 2, cells)
    axis = np.linspace(-3.5, 3.5, 60)
    row, column, both = (x.ravel() for x in np.meshgrid(axis, axis, axis))
    if structure:
        model = bt.CensoredModel(table, structure=structure)
        theta = np.exp(
            [row + column + both, row - column - both, column - row - both, both - row - column]
        )
        theta /= theta.sum(axis=0)
    else:  # the cell that has these margins and this odds ratio solves a quadratic
        model = bt.MarginalModel(table)
        p, q, odds = 1 / (1 + np.exp(-2 * row)), 1 / (1 + np.exp(-2 * column)), np.exp(4 * both)
        b = 1 + (p + q) * (odds - 1)
        first = 2 * odds * p * q / (b + np.sqrt(b**2 - 4 * odds * (odds - 1) * p * q))
        theta = np.abs([first, p - first, q - first, 1 - p - q + first]) + 1e-300
    mass = np.exp(counts.ravel() @ np.log(theta) - (row**2 + column**2 + both**2) / (2 * variance))
    frame = bt.sensitivity(model, "cells", variances=[variance, 1], draws=2000, **BARE)
    rows = frame[frame.value == variance]
    assert set(rows.method) == {"reweighted"}
    assert (abs(rows["mean"] - theta @ mass / mass.sum()) < 4 * rows.mean_mcse).all()


def test_cells_are_named_within_their_strata():
    counts = {("m", "yes"): 8, ("m", "no"): 2, ("f", "yes"): 1, ("f", "no"): 9}
    table = bt.Table(("sex", "vote"), (("m", "f"), ("yes", "no")), counts, by=("sex",))
    frame = bt.sensitivity(bt.CensoredModel(table), weights=2, seed=1).set_index("estimand")
    assert frame["mean"]["P(vote=yes | sex=f)"] == pytest.approx(2 / 12)


def test_a_setting_that_fails_its_checks_is_missing(monkeypatch):
    real = settings.sample

    def sample(model, *args, **options):
        if model.mechanism.name == "mar":
            raise bt.UnreliableResult("R-hat is too large.")
        return real(model, *args, **options)

    monkeypatch.setattr(settings, "sample", sample)
    frame = bt.sensitivity(censored("asthma"), DELTA, mechanisms=["mar", "informative"], **BARE)
    assert frame["mean"].isna().tolist() == [True, False]
    assert "is not known under mar" in frame.sentence
    assert "R-hat is too large." in repr(frame)


def test_a_label_stays_text_in_a_notebook():
    table = bt.Table(("a",), (("<script>", "b"),), {("<script>",): 3, ("b",): 3})
    page = bt.sensitivity(bt.CensoredModel(table), "P(a=<script>)", **BARE)._repr_html_()
    assert "&lt;script&gt;" in page
    assert "<script>" not in page


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"variances": [1]}, "no variance"),
        ({"weights": [0]}, "positive"),
        ({"mechanisms": ["mar"]}, "no incomplete unit"),
        ({"priors": [bt.EvenPrior()]}, "by name"),
        ({"priors": {"a": 3}}, "A prior is"),
        ({"priors": {"a": None}}, "A prior is"),
        ({"priors": {}}, "at least one"),
        ({"priors": {"other": censored("asthma")}}, "other cells"),
        ({"of": "homogeneity"}, "MarginalModel"),
        ({"of": "heads"}, "Cannot read the estimand"),
    ],
)
def test_bad_options_are_refused(options, message):
    with pytest.raises(bt.InputError, match=message):
        bt.sensitivity(bt.CensoredModel(COIN), **options)
