"""What is saved comes back whole, and plain ArviZ opens it."""

import json

import arviz as az
import numpy as np
import pandas as pd
import pytest

import bayestab as bt
from bayestab.inference.record import decode, encode
from bayestab.reporting.saving.kinds import KINDS
from tests.saving.samples import ESTIMAND, RESULTS, SLOW_RESULTS, censored


@pytest.fixture
def path(tmp_path):
    return tmp_path / "out.nc"


def again(result, path):
    bt.save(result, path)
    return bt.load(path)


@pytest.mark.parametrize(
    "name", [*RESULTS, *(pytest.param(name, marks=pytest.mark.slow) for name in SLOW_RESULTS)]
)
def test_a_result_comes_back_whole(name, path):
    result = (RESULTS | SLOW_RESULTS)[name]()
    loaded = again(result, path)
    assert type(loaded) is type(result)
    assert (repr(loaded), bt.to_json(loaded)) == (repr(result), bt.to_json(result))
    assert getattr(loaded, "model", None) == getattr(result, "model", None)
    if hasattr(result, "to_frame"):
        pd.testing.assert_frame_equal(loaded.to_frame(), result.to_frame(), check_exact=True)
    for part, restored in [
        (result, loaded),
        *((getattr(result, n, 0), getattr(loaded, n, 0)) for n in ("poster", "default")),
    ]:
        if hasattr(part, "idata"):
            assert restored.idata.identical(part.idata)
            assert np.array_equal(restored.fit.theta, part.fit.theta)
    assert bt.to_json(again(loaded, path)) == bt.to_json(result)


@pytest.mark.parametrize("make", [bt.fit, bt.predictive])
def test_a_datatree_comes_back_whole_and_can_be_summarised(make, path):
    tree = make(censored(), draws=100, seed=1)
    before = tree.copy(deep=True)
    loaded = again(tree, path)
    assert loaded.identical(before) and tree.identical(before)
    pd.testing.assert_frame_equal(bt.summarise(loaded, ESTIMAND), bt.summarise(tree, ESTIMAND))


@pytest.mark.parametrize("make", [bt.predictive, bt.estimate])
def test_plain_arviz_opens_the_file(make, path):
    result = make(censored(), draws=100, seed=1)
    bt.save(result, path)
    with az.from_netcdf(path) as opened:
        for name, group in getattr(result, "idata", result).children.items():
            assert opened[name].to_dataset().identical(group.to_dataset())
        assert len(az.summary(opened, var_names="theta")) == 4


def test_a_loaded_result_does_not_need_its_file(path):
    tree = bt.fit(censored(), draws=10, seed=1)
    loaded = again(tree, path)
    path.write_bytes(b"")
    assert loaded.identical(tree)


def test_a_model_comes_back_equal_whatever_containers_it_was_given(path):
    table = bt.datasets.load("vision_women")
    hypothesis = bt.Homogeneity(["highest", "second"]) & bt.UniformAssociation((1, 2, 4, 8))
    model = bt.MarginalModel(table, variance={"margins": np.float32(0.5)}, hypothesis=hypothesis)
    assert again(model, path) == model


def test_numbers_that_json_lacks_survive_in_strict_json():
    text = json.dumps(encode((np.inf, np.array([[-np.inf, np.nan]]))), allow_nan=False)
    number, array = decode(json.loads(text), KINDS)
    assert number == np.inf
    np.testing.assert_array_equal(array, [[-np.inf, np.nan]], strict=True)


def labelled(name, level):
    table = bt.Table((name, "z"), ((level, "y"), ("p", "q")), {(level, "p"): 3, ("y", None): 2})
    return bt.CensoredModel(table)


PLAIN = [("größe 名", "né"), ("long " * 200, "x" * 5000), ("bayestab", ""), ("<script>", "=1+1")]
AWKWARD = [("smoker (y/n)", "a/b"), ("draw", "x"), (".", "x"), ("a", "nul\0l"), ("a", "\udc80")]


@pytest.mark.parametrize(("name", "level"), PLAIN + AWKWARD, ids=lambda text: ascii(text[:12]))
def test_any_label_survives_in_a_result(name, level, path):
    result = bt.estimate(labelled(name, level), draws=10, seed=1)
    loaded = again(result, path)
    assert loaded.model == result.model
    assert np.array_equal(loaded.fit.theta, result.fit.theta)


@pytest.mark.parametrize(("name", "level"), AWKWARD, ids=ascii)
def test_a_datatree_that_netcdf_cannot_hold_is_refused_before_anything_is_lost(name, level, path):
    path.write_bytes(b"old")
    with pytest.raises(bt.InputError, match="Rename"):
        bt.save(bt.fit(labelled(name, level), draws=10, seed=1), path)
    assert path.read_bytes() == b"old"
