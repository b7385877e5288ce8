"""The report and the HTML reprs."""

import base64
import html
import os
import re
import shlex
import shutil
import subprocess
from dataclasses import replace
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest

import bayestab as bt
from bayestab.reporting.html import sections
from bayestab.reporting.html.repeating import python_lines
from tests.cli.running import refusal, run

DELTA = "P(five_minutes=positive) - P(seven_minutes=positive)"
LABELS = ("<script>", "$x^$", "[bold]", "=1+1", "<b>$a^$", "視力 {{ 1 }}")
SECTIONS = [
    "conclusion",
    "data",
    "assumptions",
    "estimates",
    "sensitivity",
    "diagnostics",
    "methods",
    "repeating",
]


def text_of(markup):
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", markup)).split())


def parts(path):
    found = re.findall(r'<section id="(\w+)">(.*?)</section>', path.read_text("utf-8"), re.S)
    return {name: text_of(markup) for name, markup in found}


def repeated(result):
    exec("\n".join(python_lines(result)), names := {})
    return names["result"]


@pytest.fixture(scope="module")
def awkward_page(awkward, tmp_path_factory):
    result = bt.estimate(bt.CensoredModel(awkward), bt.Probability({"<b>$a^$": "$x^$"}), seed=1)
    return bt.report(result, tmp_path_factory.mktemp("page") / "report.html")


@pytest.fixture
def in_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return tmp_path


def test_a_loaded_test_has_every_section_and_cites_only_what_it_used(vision, tmp_path):
    bt.save(vision, tmp_path / "saved.nc")
    found = parts(bt.report(bt.load(tmp_path / "saved.nc"), tmp_path / "report.html"))
    assert list(found) == SECTIONS
    assert "decisive evidence for homogeneity" in found["conclusion"]
    assert "7,477 units" in found["data"]
    assert "variance 1" in found["assumptions"]
    assert "chi2(3) = 11.96" in found["estimates"]
    assert "Jeffreys" in found["sensitivity"]
    assert "Baviera, E." in found["methods"]
    assert "Paulino" not in found["methods"]
    assert "Hoffman" not in found["methods"]
    assert "seed=1)" in found["repeating"]


def test_labels_stay_text_in_the_page_and_in_its_pictures(awkward_page):
    page = awkward_page.read_text("utf-8")
    assert "<script" not in page and "<b>" not in page
    pictures = re.findall(r'base64,([^"]+)"', page)
    drawn = "".join(ElementTree.fromstring(base64.b64decode(pictures[0])).itertext())
    for label in LABELS:
        assert label in text_of(page)
        assert label in drawn


def test_the_page_refers_to_nothing_outside_itself(awkward_page):
    targets = re.findall(r'(?:src|href)="(.{5})', awkward_page.read_text("utf-8"))
    assert {target if target[0] != "#" else "#" for target in targets} == {"data:", "#"}


def test_labels_stay_text_in_the_reprs(awkward):
    model = bt.CensoredModel(awkward)
    for shown in awkward, model, bt.MarginalModel(awkward), bt.estimate(model, seed=1):
        markup = shown._repr_html_()
        assert "<script" not in markup and "<b>" not in markup
        assert "mathjax_ignore" in markup
        assert all(label in text_of(markup) for label in LABELS)


def test_the_repr_says_what_the_text_says(vision):
    printed = [word for word in repr(vision).split() if word.strip("-")]
    assert text_of(vision._repr_html_().split("</style>")[1]).split() == printed


def test_chromium_shows_the_labels_and_decodes_every_picture(awkward_page, tmp_path):
    if not (browser := shutil.which("chromium")):
        pytest.skip("Chromium is not on PATH")
    probe = tmp_path / "probe.html"
    probe.write_text(
        f"""<meta charset="utf-8"><iframe src="{awkward_page.as_uri()}" width="900" onload="
        const page = this.contentDocument, root = page.documentElement;
        document.body.textContent = [
            'pictures', [...page.images].map(image => image.naturalWidth > 0),
            'scripts', page.scripts.length, 'overflow', root.scrollWidth > root.clientWidth,
            page.body.innerText].join(' ')"></iframe>"""
    )
    flags = [
        "--headless",
        "--disable-gpu",
        "--disable-quic",
        "--no-first-run",
        "--disable-background-networking",
        "--disable-component-update",
        "--disable-sync",
        "--allow-file-access-from-files",
        "--dump-dom",
    ]
    flags += ["--no-sandbox"] * (hasattr(os, "geteuid") and os.geteuid() == 0)
    command = [browser, *flags, f"--user-data-dir={tmp_path / 'profile'}", probe.as_uri()]
    seen = text_of(
        subprocess.run(command, capture_output=True, check=True, timeout=120).stdout.decode()
    )
    assert seen.startswith("pictures true,true,true,true,true scripts 0 overflow false")
    assert all(label in seen for label in LABELS)


def test_the_python_in_a_report_repeats_the_result(asthma, vision, awkward):
    table = asthma.model.table
    strata = bt.datasets.load("muscatine", variables=["obese_1977", "obese_1979"], by="sex")
    for result in (
        vision,
        bt.estimate(asthma.model, DELTA, draws=200),
        bt.estimate(bt.CensoredModel(awkward), draws=200),
        bt.estimate(bt.CensoredModel(strata, prior=bt.EvenPrior(9)), draws=200),
        bt.estimate(
            bt.CensoredModel(bt.datasets.load("dental_caries", levels=["high", "medium", "low"]))
        ),
        bt.compare(table, DELTA, ["informative", "complete-cases"]),
        bt.mode(bt.CensoredModel(table, "mar"), maximum_likelihood=True),
        bt.sensitivity(
            asthma.model, DELTA, weights=[1, 4], priors={"flat": bt.EvenPrior(8)}
        ).result,
    ):
        again = repeated(result)
        assert bt.to_text(again).replace(
            "the table:", f"{result.model.table.source}:"
        ) == bt.to_text(result)


def test_an_estimand_that_was_a_function_is_asked_for_again(asthma, tmp_path):
    first = {"first": lambda theta: theta.isel(five_minutes=0, seven_minutes=0)}
    result = bt.estimate(asthma.model, first, seed=1)
    found = parts(bt.report(result, tmp_path / "report.html", sensitivity=False))
    assert "first has the posterior mean" in found["conclusion"]
    assert "give your own estimand again" in found["repeating"]


def test_a_sensitivity_run_that_is_slow_or_fails_leaves_a_sentence(asthma, monkeypatch):
    def fail(*_, **__):
        raise bt.UnreliableResult("Pareto k is 2.")

    monkeypatch.setattr(sections, "sensitivity", fail)
    large = bt.estimate(bt.CensoredModel(bt.read_table(np.ones((21, 21)))), draws=50, seed=1)
    assert "would be slow" in sections.sensitivity_of(large, True)
    assert "Pareto k is 2." in sections.sensitivity_of(asthma, True)


def test_a_sensitivity_run_of_another_table_is_refused(asthma, vision, tmp_path):
    other = bt.sensitivity(asthma.model, weights=[1], power_scaling=False, seed=1)
    with pytest.raises(bt.InputError, match="another table"):
        bt.report(vision, tmp_path / "report.html", sensitivity=other)


def test_a_workbook_of_pairs_with_blanks_becomes_a_report_whose_command_repeats_it(in_folder):
    pairs = [("yes", "yes")] * 30 + [("yes", "no")] * 14 + [("no", "yes")] * 5
    pairs += [("no", "no")] * 25 + [("yes", None)] * 4 + [(None, "no")] * 3
    pd.DataFrame(pairs, columns=["before", "after"]).to_excel("my pairs.xlsx", index=False)
    first = run("test", "my pairs.xlsx", "--report", "out.html", "--save", "out.nc")
    assert (first.status, first.err) == (0, "Wrote out.nc\nWrote out.html\n")
    found = parts(in_folder / "out.html")
    assert "81 units, 7 incomplete" in found["data"]
    assert bt.to_text(bt.load("out.nc")) + "\n" == first.out
    command = shlex.split(re.search(r"bayestab (test .* --seed=\d+)", found["repeating"])[1])
    assert run(*command[:2], command[-1]).out == first.out


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--save", "data.csv"], "would be lost"),
        (["--report", "link.html"], "would be lost"),
        (["--report", "nowhere/out.html"], "Cannot write"),
        (["--save", "."], "not a regular file"),
        (["--report", "out.pdf"], "should end in .html"),
        (["--report", "out.html", "--save", "./out.html"], "the same file"),
    ],
)
def test_a_bad_output_path_is_refused_before_the_analysis(options, cause, in_folder, monkeypatch):
    data = shutil.copy(bt.datasets.path("asthma"), "data.csv")
    (in_folder / "link.html").symlink_to(data)
    monkeypatch.setattr(bt, "estimate", lambda *_, **__: pytest.fail("The analysis ran."))
    assert cause in refusal("estimate", data, *options)
    assert sorted(path.name for path in in_folder.iterdir()) == ["data.csv", "link.html"]
    assert (in_folder / data).read_bytes() == bt.datasets.path("asthma").read_bytes()


def test_a_failed_write_costs_neither_the_printed_result_nor_the_old_file(in_folder, monkeypatch):
    def fill_the_disk(*_, **__):
        raise OSError(28, "No space left on device")

    (old := in_folder / "out.html").write_text("the old report")
    monkeypatch.setattr(type(old), "write_text", fill_the_disk)
    status, out, err = run(
        "mode", "asthma", "--mechanism", "mar", "--report", old, "--save", "out.nc"
    )
    assert (status, old.read_text()) == (2, "the old report")
    assert "Cell probabilities" in out
    assert "Wrote out.nc" in err and "No space left" in err


def test_a_report_with_no_unique_mode_gives_no_estimate(tmp_path):
    result = replace(bt.mode(bt.CensoredModel(bt.datasets.load("asthma"), "mar")), unique=False)
    found = parts(bt.report(result, tmp_path / "report.html"))
    assert "no one estimate" in found["conclusion"]


@pytest.mark.slow
@pytest.mark.parametrize(
    "command",
    [
        "reproduce",
        "estimate muscatine --by sex --mechanism mar",
        "estimate stroke",
        "test coffee --hypothesis symmetry --hypothesis homogeneity --method importance",
        "test vision_women --hypothesis increasing",
        "sensitivity vision_women",
        "sensitivity asthma",
        f"compare asthma --estimand '{DELTA}' --mechanisms mar,informative",
        f"tipping-point asthma --estimand '{DELTA}' --tilt seven_minutes=positive",
        "mcar asthma",
    ],
)
def test_every_command_writes_a_whole_report_whose_python_runs(command, in_folder):
    outcome = run(*shlex.split(command), "--seed", 1, "--report", "out.html", "--save", "out.nc")
    assert outcome.status == 0, outcome.err
    found = parts(in_folder / "out.html")
    assert list(found) == SECTIONS
    assert all(len(text) > len(name) + 10 for name, text in found.items())
    assert "A plot is left out" not in " ".join(found.values())
    result = bt.load("out.nc")
    assert type(repeated(getattr(result, "result", result))) is type(result)
