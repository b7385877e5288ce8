"""`bayestab test`, from a file to what it prints."""

import math

import numpy as np
import pytest
from pytest import approx

from tests.cli.running import refusal, run, run_json

QUICK = "--variance", 1, "--method", "importance", "--seed", 1


def tidy(counts, levels=("low", "medium", "high")):
    lines = (f"{levels[i]},{levels[j]},{n}\n" for (i, j), n in np.ndenumerate(counts))
    return "before,after,count\n" + "".join(lines)


@pytest.fixture
def saved(tmp_path):
    def saved(text):
        (tmp_path / "pairs.csv").write_text(text, encoding="utf-8")
        return tmp_path / "pairs.csv"

    return saved


def words(*arguments):
    status, out, _ = run("test", *arguments)
    assert status == 0
    return " ".join(out.split())


def test_json_holds_the_result_its_prior_and_the_classical_test():
    found = run_json("test", "vision_women", "--seed", 1)
    assert (found["n"], found["hypothesis"], found["method"]) == (7477, "homogeneity", "nuts")
    assert found["log_bf01"] == approx(-1.113, abs=0.05)
    assert 0 < found["log_bf01_mcse"] <= 0.01
    assert found["prior"]["contrast_variance"] == approx(0.00361, rel=0.02)
    test = found["classical"]["stuart_maxwell"]
    assert [test["statistic"], test["df"], test["p"]] == approx([11.95657, 3, 0.007533], rel=1e-4)


def test_a_bayes_factor_past_the_range_of_a_float_is_still_printed(saved):
    path = saved(tidy([[4000, 3000], [100, 4000]]))
    found = run_json("test", path, *QUICK)
    g_squared = 2 * (3000 * math.log(3000 / 1550) + 100 * math.log(100 / 1550))
    assert found["log_bf01"] == approx(-g_squared / 2, abs=10)
    assert f"e{math.floor(found['log_bf01'] / math.log(10))} (log -1" in words(path, *QUICK)


SHUFFLED = "before,after,count\nyes,no,86\nno,no,570\nyes,yes,794\nno,yes,150\n"
CROSSTAB = """Vision,,,,,
Right eye,Highest,Second,Third,Lowest,Total
Highest,1520,266,124,66,1976
Second,234,1512,432,78,2256
Third,117,362,1772,205,2456
Lowest,36,82,179,492,789
Total,1907,2222,2507,841,7477
"""
AWKWARD = {
    "empty cells": (tidy([[1, 0, 10], [2, 1, 1], [1, 0, 0]]), 16, 9.942857, 2, -3.577),
    "no discordant pair": (tidy(np.diag([12, 7, 9])), 28, 0, 0, None),
    "a level in agreement": (tidy([[30, 0, 0], [0, 10, 2], [0, 4, 8]]), 54, 2 / 3, 1, None),
    "an empty row": (tidy([[14, 6]]), 20, 6, 1, None),
    "rows in any order": (SHUFFLED, 1600, 17.355932, 1, -4.521),
    "None is a level": (tidy([[20, 9], [3, 11]], ["None", "Mild"]), 43, 3, 1, 0.499),
    "a crosstab with totals": (CROSSTAB, 7477, 11.95657, 3, 6.985),
}


@pytest.mark.parametrize("kind", AWKWARD)
def test_awkward_files_give_the_reference_values(saved, kind):
    text, n, statistic, df, log_bf01 = AWKWARD[kind]
    found = run_json("test", saved(text), "--variance", 1, "--seed", 1)
    test = found["classical"]["stuart_maxwell"]
    assert (found["n"], test["statistic"], test["df"]) == (n, approx(statistic, abs=1e-5), df)
    assert (test["p"] == 1) == (statistic == 0)
    assert 0 < found["log_bf01_mcse"] <= 0.01
    assert log_bf01 is None or found["log_bf01"] == approx(log_bf01, abs=0.05)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (tidy([[1, -3], [2, 4]]), "-3 is negative"),
        (tidy([[1, 2.5], [2, 4]]), "2.5"),
        ("", "empty"),
        ("before,after,count\na,x,3\nb,y,4\n", "share no level"),
        ("occasion,low,medium,high\nbefore,30,25,10\nafter,18,27,20\n", "needs the pairs"),
        ("answer\na\nb\nNA\na\n", "two or more variables"),
    ],
)
def test_a_bad_file_gets_one_line(saved, text, cause):
    assert cause in refusal("test", saved(text)).partition("pairs.csv")[2]


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("absent.csv", "absent.csv"),
        ("coffee --variance 0", "positive"),
        ("coffee --variance -1", "positive"),
        ("coffee --variance nan", "positive"),
        ("coffee --variance wide", "needs a number"),
        ("coffee --variance rows=1", "block"),
        ("coffee --variance 1 --calibrate common", "not both"),
        ("coffee --contrast-variance 0", "positive"),
        ("coffee --target 1", "above 1"),
        ("coffee --mcse 0", "positive"),
        ("coffee --seed -1", "seed"),
        ("coffee --method exact", "'nuts'"),
        ("coffee --hypothesis symetry", "'symmetry'"),
        ("coffee --hypothesis equivalance", "'equivalence'"),
        ("coffee --hypothesis equivalence", "--tolerance"),
        ("coffee --hypothesis increasing&symmetry", "--against"),
        ("coffee --against increasing", "region"),
        ("coffee --hypothesis independence --against symmetry", "not a special case"),
        ("coffee --hypothesis same-shift", "--by"),
        ("coffee --stratum north", "--by"),
        ("coffee --scores 1,2,3,4,5", "does not apply"),
        ("coffee --hypothesis linear-shift --scores 1,2", "score for each"),
        ("pm_approval --hypothesis quasi-symmetry", "constrains nothing"),
        ("pm_approval --constraint [[1,-1]]", "2 columns, and beta has 3"),
        ("pm_approval --constraint [[0,0,0]]", "constrains nothing"),
        ("pm_approval --constraint [[1,-1,0],[1]]", "rows of numbers"),
        ("pm_approval --constraint [[1,NaN,0]]", "finite"),
        ("pm_approval --constraint [[1,", "not valid JSON"),
        ("ms_diagnosis", "--by"),
        ("stroke", "structural zeros"),
    ],
)
def test_a_bad_option_gets_one_line(command, cause):
    assert cause in refusal("test", *command.split())


@pytest.mark.parametrize("hypothesis", ["linear-shift", "uniform-association", "increasing"])
def test_an_ordinal_hypothesis_asks_for_the_order_of_text_levels(saved, hypothesis):
    levels, counts = ["oak", "ash", "elm"], np.array([[9, 5, 3], [2, 8, 6], [1, 3, 7]])
    units = [f"{levels[i]},{levels[j]}\n" * n for (i, j), n in np.ndenumerate(counts)]
    options = "--hypothesis", hypothesis, *QUICK
    expected = run_json("test", saved(tidy(counts)), *options)["log_bf01"]
    path = saved("before,after\n" + "".join(units[::-1]))
    assert "--levels" in refusal("test", path, *options)
    found = run_json("test", path, *options, "--levels", ",".join(levels))
    assert found["log_bf01"] == approx(expected)


def test_a_constraint_can_state_homogeneity():
    found = run_json("test", "pm_approval", "--constraint", "[[1,-1,0]]", *QUICK)
    assert found["log_bf01"] == approx(-4.521, abs=0.05)


def test_several_hypotheses_are_ranked():
    options = "vision_women", "--hypothesis", "homogeneity,symmetry,quasi-symmetry", *QUICK
    rows = run_json("test", *options)["ranking"]
    found = {row["hypothesis"]: row["log_bf01"] for row in rows}
    expected = {"symmetry": 11.503, "homogeneity": 6.985, "quasi-symmetry": 4.513}
    assert found == approx(expected | {"unrestricted": 0}, abs=0.05)
    best = 1 / sum(math.exp(value - 11.503) for value in (*expected.values(), 0))
    assert rows[0]["probability"] == approx(best, abs=0.0005)
    said = f"symmetry, at {rows[0]['probability']:.3f} (Monte Carlo error at most 0.001)"
    assert f"The most probable is {said}" in words(*options)


def test_effects_say_which_hypothesis_they_assume():
    said = words("vision_women", "--hypothesis", "symmetry", "--against", "quasi-symmetry", *QUICK)
    assert "right_eye less left_eye (variance 1, assuming quasi-symmetry)" in said


@pytest.mark.parametrize(("mechanism", "warned"), [("informative", True), ("mar", False)])
def test_evidence_under_informative_censoring_is_said_to_rest_on_the_prior(mechanism, warned):
    said = words("asthma", "--mechanism", mechanism, "--mcse", 0.05, *QUICK)
    assert (
        ("rests on the prior" in said) == ("If the data were missing at random" in said) == warned
    )
    assert "complete cases only, 144 incomplete left out" in said


def test_a_result_that_cannot_be_trusted_is_not_printed(saved):
    path = saved(tidy(50 * np.eye(6, dtype=int), "abcdef"))
    line = refusal("test", path, "--variance", 100, "--method", "importance", "--seed", 1, status=3)
    assert "nuts" in line


def test_labels_stay_text(saved):
    levels = ["[bold]x[/bold]", ":smile:"]
    path = saved(tidy([[20, 9], [3, 11]], [f"{level}\x1b[31m\x07" for level in levels]))
    said = words(path, *QUICK)
    assert "[bold]x[/bold]" in said and ":smile:" in said and said.isprintable()
    assert run_json("test", path, *QUICK)["variables"]["after"] == levels
    line = refusal("test", path, "--at-levels", "[/red]\x1b[31m")
    assert "[/red]" in line and "\x1b" not in line
