"""The commands for incomplete tables, run in this process."""

import csv
import json
import shlex
import sys

import numpy as np
import pytest
from pytest import approx
from scipy import stats

from bayestab.cli import main
from bayestab.inference.sampling import checks

DELTA = "--estimand 'P(five_minutes=positive) - P(seven_minutes=positive)'"
RATES = '{"first_visit": {"rates": {"no": {"no": 1}, "yes": {"no": 0.1, "yes": 0.9}}}}'


@pytest.fixture
def run(monkeypatch, capsys, tmp_path):
    """Run a command line, with `data` in d.csv. Gives its standard output, or its error."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("warnings.formatwarning", None)  # main replaces it

    def run(line, data="", status=0):
        (tmp_path / "d.csv").write_text(data, encoding="utf-8")
        monkeypatch.setattr(sys, "argv", ["bayestab", *shlex.split(line)])
        with pytest.raises(SystemExit) as stop:
            main()
        out, err = capsys.readouterr()
        assert stop.value.code == status, err
        if status:
            assert not out and err.count("\n") == 1
        return err if status else out

    return run


def column(result, name):
    return [cell[name] for cell in result["cells"]]


def test_estimate_prints_the_json_of_its_contract(run):
    result = json.loads(run(f"estimate asthma --prior-count 1 {DELTA} --json"))
    assert (result["n"], result["mechanism"]) == (167, "informative")
    assert result["prior"]["prior_count"] == 1
    cell = result["cells"][1]
    assert cell["levels"] == {"five_minutes": "positive", "seven_minutes": "negative"}
    figures = [cell[name] for name in ("mean", "sd", "lower_bound", "upper_bound")]
    assert figures == approx([0.245902, 0.092772, 0.023952, 0.538922], abs=1e-6)
    assert result["estimands"][0]["sd"] == approx(0.126328, abs=1e-6)


def test_na_in_unit_rows_is_no_level_and_its_units_are_counted(run):
    data = "\n".join(["answer", "a", "c", "a", "b", "a", "NA", "a", "b", "NA"])
    result = json.loads(run("estimate d.csv --mechanism mar --prior-count 1 --json", data))
    found = {cell["levels"]["answer"]: (cell["mean"], cell["sd"]) for cell in result["cells"]}
    laws = {level: stats.beta(a, 10 - a) for level, a in zip("abc", (5, 3, 2), strict=True)}
    assert result["n"] == 9
    assert found == {level: approx((law.mean(), law.std())) for level, law in laws.items()}


@pytest.mark.parametrize(
    ("options", "said"),
    [
        ("--mechanism mar --method importance", "missing at random"),
        ("--mechanism mcar --method nuts", "missing completely at random"),
        ("--mechanism complete-cases --prior-weight 2", "2 prior counts in all"),
        ("--mechanism brd6", "missing second_visit depends on first_visit"),
        ("--depends first_visit=first_visit,second_visit", "first_visit depends on second_visit"),
        ("--tilt first_visit=yes --odds-ratio 3", "3 times as large when it is yes"),
        ("--spread 0.5", "scatter with sd 0.5"),
        ("--fixed-patterns", "pattern sizes fixed"),
        ("""--prior '{"patterns": 2, "reports": 1}'""", "own counts for the patterns"),
        ("--mechanism mar --structure first_visit,second_visit --variance 2", "variance 2"),
        (f"--error-rates '{RATES}'", "first_visit is misclassified (known rates)"),
        ("--validated first_visit=second_visit", "validated by second_visit"),
    ],
)
def test_every_assumption_can_be_stated_and_is_printed(run, options, said):
    assert said in " ".join(run(f"estimate crime {options} --seed 1").split())


def test_a_prior_by_label_gives_the_papers_second_row(run):
    counts = [(1, 3, 2, 4), (1, 0.5, 2, 1.5), (1.5, 2, 0.5, 1), (4, 2, 3, 1)]
    cells = [f"{a},{b}" for a in ("positive", "negative") for b in ("positive", "negative")]
    prior = json.dumps({"reporting": dict(zip(cells, counts, strict=True))})
    result = json.loads(run("estimate asthma --prior d.csv --json", prior))
    assert column(result, "mean") == approx([0.503843, 0.130674, 0.173096, 0.192386], abs=1e-6)


@pytest.mark.parametrize(
    ("line", "key", "value"),
    [
        (
            f"compare asthma {DELTA} --mechanisms informative,complete-cases",
            "bounds",
            [-83 / 167, 85 / 167],
        ),
        pytest.param(
            f"tipping-point asthma {DELTA} --tilt five_minutes=positive --widest 2",
            "conclusion",
            "undecided",
            marks=pytest.mark.slow,
        ),
        ("mcar asthma", "hypothesis", "mcar"),
    ],
)
def test_a_seed_repeats_each_analysis(run, line, key, value):
    first = run(f"{line} --seed 1 --json")
    assert json.loads(first)[key] == approx(value)
    assert first == run(f"{line} --seed 1 --json")


def test_mode_gives_the_maximum_likelihood_estimate(run):
    result = json.loads(run("mode asthma --mechanism mar --maximum-likelihood --json"))
    assert column(result, "theta") == approx([0.460274, 0.174022, 0.248371, 0.117334], abs=1e-6)


@pytest.mark.parametrize(
    ("line", "data", "said"),
    [
        ("estimate d.csv", "a,b,count\nx,,3\ny,,2", "'b' is never observed"),
        (
            "estimate d.csv --structural-zeros y,x --structural-zeros y,y",
            "a,b,count\nx,x,3\nx,y,2\ny,,1",
            "line 4: the units reported as 'y,NA' lie wholly in structural zeros",
        ),
        (
            """estimate d.csv --prior '{"reporting": {"x": [1, 0], "y": [1, 0]}}'""",
            "a,count\nx,3\ny,2\n,4",
            "line 4: the prior rules out the report 'NA'",
        ),
        ("estimate asthma --mechanism nmar", "", "'nmar'"),
        ("estimate older --mechanism brd1", "", "two variables"),
        ("estimate asthma --prior-count 0", "", "prior count"),
        ("estimate asthma --mechanism mar --method exact", "", "no closed form"),
        ("estimate asthma --tilt five_minutes=positive", "", "go together"),
        ("estimate asthma --mechanism mar --spread 1", "", "Choose one"),
        ("""estimate asthma --prior '{"reporting": {"positive,positive": 1}}'""", "", "prior"),
        (
            """estimate d.csv --prior '{"reporting": {"x": 1, "y": 1}}'""",
            "a,count\nx,3\ny,2\n,4",
            "pattern",
        ),
        ("""estimate asthma --prior '{"patterns": "x"}'""", "", "prior"),
        (
            """estimate crime --error-rates '{"first_visit": {"rates": [1]}}'""",
            "",
            "must map each true level",
        ),
        (
            """estimate crime --error-rates '{"first_visit": {"rates": {"no": {"no": "x"}}}}'""",
            "",
            "must map each true level",
        ),
        ("compare stroke --estimand 'P(discharge=a)'", "", "no incomplete unit"),
        (
            "tipping-point crime --estimand 'P(first_visit=no)' --tilt first_visit=no",
            "",
            "--threshold",
        ),
        ("mode crime", "", "--maximum-likelihood"),
        ("impute d.csv -o d.csv", "a,count\nx,3\ny,2\n,4", "would be lost"),
        ("impute asthma -m 0", "", "positive whole number"),
    ],
)
def test_bad_input_gets_one_line_and_status_2(run, line, data, said):
    assert said in run(line, data, status=2)


def test_a_fit_that_fails_its_checks_gets_status_3(run, monkeypatch):
    monkeypatch.setattr(checks, "MAX_R_HAT", 0.9)
    assert "failed its checks" in run("estimate crime --mechanism mar --method gibbs", status=3)


def test_impute_keeps_the_rows_and_writes_formulas_as_text(run, tmp_path):
    data = 'id,note,a,b\n007,"x, y",+,u\n1.50,=1+1,,v\n3,NA,-,\n4,,-,u\n5,é,+,v\n'
    assert not run("impute d.csv --variables a,b -m 3 -o out.csv --seed 1", data)
    header, *rows = csv.reader((tmp_path / "out.csv").read_text("utf-8").splitlines())
    assert header == ["imputation", "id", "note", "a", "b"]
    copies = np.array(rows).reshape(3, 5, 5)
    assert (copies[..., 0].T == ["1", "2", "3"]).all()
    assert (copies[..., 1] == ["007", "1.50", "3", "4", "5"]).all()
    assert (copies[..., 2] == ["x, y", "'=1+1", "NA", "", "é"]).all()
    assert set(copies[..., 3].flat) == {"+", "-"} and set(copies[..., 4].flat) == {"u", "v"}


def test_impute_gives_cell_probabilities_by_row(run):
    rows = list(csv.reader(run("impute dental_caries --probabilities").splitlines()))
    # The default prior spreads the count of low over two reports, and that of medium over three.
    assert {risk: float(p) for row, risk, p in rows if row == "4"} == approx(
        {"low": 0.6, "medium": 0.4}
    )
