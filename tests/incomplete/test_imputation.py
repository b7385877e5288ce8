"""Multiple imputation, and each row's cell probabilities."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy import stats

import bayestab as bt
from tests.incomplete.oracles import assert_mean, assert_moments, table_of, theta_of

ROWS = pd.DataFrame(
    {
        "note": ["=1+1", "007", None, "x", "y", "z", "NA", "w"],
        "site": list("nsnsnsns"),
        "first": ["lo", None, "hi", "lo|mid", None, "mid", "hi", "lo"],
        "second": pd.Categorical(["no", "yes", None, "no", None, "yes", "yes", None]),
        "height": np.linspace(0, 1, 8),
    },
    index=list("hgfedcba"),
)
COUNTS = pd.DataFrame({"a": ["0", "1", None], "count": [6, 2, 10]})


@pytest.mark.parametrize("by", [None, "site"])
@pytest.mark.parametrize("mechanism", ["informative", "mar", "hierarchical"])
def test_copies_keep_the_rows_and_fill_only_the_gaps(mechanism, by):
    before = ROWS.copy()
    options = {"variables": ["first", "second"], "by": by, "layout": "units", "seed": 1}
    copies = bt.impute(ROWS, mechanism, 30, **options)
    pd.testing.assert_frame_equal(ROWS, before)
    gaps = ROWS[["first", "second"]].isna() | ROWS[["first", "second"]].eq("lo|mid")
    for copy in copies:
        pd.testing.assert_frame_equal(
            copy.drop(columns=gaps.columns), ROWS.drop(columns=gaps.columns)
        )
        assert (copy.dtypes == ROWS.dtypes).all() and copy[gaps.columns].notna().all(axis=None)
        assert (gaps | (copy[gaps.columns] == ROWS[gaps.columns])).all(axis=None)
    assert {copy.loc["e", "first"] for copy in copies} == {"lo", "mid"}


@pytest.mark.parametrize(("mechanism", "shapes"), [("informative", (1, 1)), ("mar", (3, 7))])
def test_imputed_counts_are_beta_binomial(mechanism, shapes):
    def model(table):
        return bt.CensoredModel(table, mechanism, prior_count=1)

    copies = bt.impute(COUNTS, model, 400, seed=1)
    assert all(copy["count"].sum() == 18 for copy in copies)
    ones = np.array([copy["count"][copy["a"] == "1"].sum() - 2 for copy in copies])
    law = stats.betabinom(10, *shapes)
    assert_moments(ones.reshape(2, -1), law.mean(), law.std())


def test_a_billion_units_in_rows_of_counts_are_imputed_by_one_split_within_each_stratum():
    rows = [
        ("n", "0", 3),
        ("n", "1", 1),
        ("s", "0", 1),
        ("s", "1", 4),
        ("s", None, 1),
        ("n", None, 1),
        ("n", None, 2),
    ]
    frame = pd.DataFrame(rows, columns=["site", "a", "count"]).assign(ward=[*"abcdefg"])
    frame["count"] *= 10**8
    for copy in bt.impute(frame, "mar", 3, variables="a", by="site", seed=1):
        assert copy.groupby("ward")["count"].sum().tolist() == frame["count"].tolist()
        ones = copy[copy["a"] == "1"].set_index("ward")["count"][[*"efg"]] / 10**8
        assert ones.tolist() == approx([0.8, 0.25, 0.5], abs=4 * 10**-4)


def test_units_of_one_report_are_imputed_alike_within_their_own_stratum():
    rows = [("n", "0")] * 9 + [("s", "1")] * 9 + [("s", None), ("n", None)] * 2
    frame = pd.DataFrame(rows, columns=["site", "a"])
    copies = bt.impute(frame, "mar", 300, by="site", seed=1)
    ones = np.array([copy["a"].iloc[18:] == "1" for copy in copies])
    expected = [11 / 13, 2 / 13] * 2
    assert_mean(ones.reshape(2, -1, 4), expected)
    chances = bt.cell_probabilities(frame, "mar", by="site", seed=1)["probability"]
    error = stats.beta(11, 2).std() / np.sqrt(4000)
    assert chances.xs("1", level="a").loc[18:].values == approx(expected, abs=4 * error)
    assert chances.groupby("row").sum().values == approx(1)


def test_cell_probabilities_under_a_tilt_follow_from_its_posterior():
    tilt = bt.Tilt("a", "1", 6)
    model = bt.CensoredModel(table_of({("0",): 6, ("1",): 2, (None,): 10}), tilt)
    # Given the completed table theta is Dirichlet, so its mean gives the expected completion.
    implied = (theta_of(model)[..., 1] * 22 - 4) / 10
    found = bt.cell_probabilities(COUNTS, tilt, seed=2).loc[(2, "1"), "probability"]
    assert_mean(implied, found, error=0.5 / np.sqrt(4000))


def test_no_unit_is_imputed_into_a_structural_zero():
    frame = pd.DataFrame({"a": [*"xyzx", None], "b": [*"yzx", None, None]})
    copies = bt.impute(frame, m=50, structural_zeros="diagonal", seed=1)
    assert all((copy["a"] != copy["b"]).all() for copy in copies)


def test_a_seed_repeats_the_copies():
    first, again, other = (pd.concat(bt.impute(COUNTS, "mar", seed=s)) for s in (1, 1, 2))
    assert first.equals(again) and not first.equals(other)


def test_a_model_can_impute_only_the_data_that_it_describes():
    model = bt.CensoredModel(bt.read_table(COUNTS), "mar")
    assert bt.impute(COUNTS, model, seed=1)[0].equals(bt.impute(COUNTS, "mar", seed=1)[0])
    with pytest.raises(bt.InputError, match="another table"):
        bt.impute(COUNTS.assign(count=[1, 2, 3]), model)


def test_an_empty_stratum_and_a_complete_one_are_passed_over():
    frame = pd.DataFrame({"s": [*"nnnww"], "a": ["0", "1", None, "0", "1"]})
    (copy,) = bt.impute(frame, "mar", 1, by="s", levels={"s": [*"new"]}, seed=1)
    assert copy.drop(index=2).equals(frame.drop(index=2)) and copy["a"][2] in ("0", "1")


def test_complete_cases_cannot_impute():
    with pytest.raises(bt.InputError, match="sets the incomplete units aside"):
        bt.impute(COUNTS, "complete-cases")
