"""Every example in the README, the manual and the notebooks' prose runs, and links resolve."""

import re
import shlex
from pathlib import Path

import nbformat
import pandas as pd
import pytest
from markdown.extensions.toc import slugify
from markdown_it import MarkdownIt

import bayestab as bt
from tests.cli.running import run

ROOT = Path(__file__).parents[1]
PATTERNS = ["*.md", "docs/*.md", "notebooks/*.md", "notebooks/*.ipynb"]
PAGES = [page for pattern in PATTERNS for page in sorted(ROOT.glob(pattern))]


def name_of(page):
    return page.relative_to(ROOT).as_posix()


def tokens(page):
    text = page.read_text(encoding="utf-8")
    if page.suffix == ".ipynb":
        cells = nbformat.reads(text, as_version=4).cells
        text = "\n\n".join(cell.source for cell in cells if cell.cell_type == "markdown")
    return MarkdownIt().enable("table").parse(text)


def examples(page):
    """In order, each Python block as code, and each bayestab command as its arguments."""
    for block in (token for token in tokens(page) if token.type == "fence"):
        if block.info == "python":
            # The padding makes a traceback give the page's own line numbers.
            yield compile("\n" * (block.map[0] + 1) + block.content, str(page), "exec")
        elif block.info in {"sh", "bash", "shell"}:
            lines = block.content.replace("\\\n", " ")
            for arguments in re.findall(r"^(?:\./run )?bayestab (.*)", lines, re.MULTILINE):
                yield shlex.split(arguments, comments=True)


def links(page):
    inline = [child for token in tokens(page) for child in token.children or []]
    targets = [token.attrGet("href") or token.attrGet("src") for token in inline]
    return [target for target in targets if target and not re.match(r"[a-z]+:", target)]


def anchors(page):
    parsed = tokens(page)
    headings = [parsed[i + 1] for i, token in enumerate(parsed) if token.type == "heading_open"]
    return {slugify(heading.content, "-") for heading in headings}


def pairs(levels, unobserved=None):
    """Unit rows of two occasions, some of them incomplete."""
    counts = [[30, 9, 3, 3], [12, 35, 8, 2], [4, 11, 28, 3], [2, 1, 2, 0]]
    values = [*levels, unobserved]
    rows = [
        (before, after)
        for before, row in zip(values, counts, strict=True)
        for after, count in zip(values, row, strict=True)
        for _ in range(count)
    ]
    return pd.DataFrame(rows, columns=["before", "after"])


@pytest.fixture
def example_folder(tmp_path, monkeypatch):
    """A working folder with the files that the pages name."""
    monkeypatch.chdir(tmp_path)
    visits = pairs(["low", "medium", "high"])
    visits.to_excel("visits.xlsx", index=False)
    visits.to_excel("pairs.xlsx", index=False)
    pairs(["mild", "moderate", "severe"], "not asked").to_csv("pain.csv", index=False)


@pytest.mark.slow
@pytest.mark.usefixtures("example_folder")
@pytest.mark.parametrize("page", [page for page in PAGES if any(examples(page))], ids=name_of)
def test_the_examples_of_a_page_run_in_order(page):
    namespace = {"__name__": "__main__"}
    for example in examples(page):
        if isinstance(example, list):
            outcome = run(*example)
            assert outcome.status == 0, f"bayestab {shlex.join(example)}\n{outcome.err}"
        else:
            exec(example, namespace)


@pytest.mark.parametrize("page", [page for page in PAGES if links(page)], ids=name_of)
def test_the_relative_links_of_a_page_lead_somewhere(page):
    for link in links(page):
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        assert target.exists(), link
        assert not anchor or anchor in anchors(target), link


def test_the_reference_lists_every_public_name():
    reference = (ROOT / "docs/api.md").read_text(encoding="utf-8")
    assert sorted(re.findall(r"^::: bayestab\.(\w+)$", reference, re.MULTILINE)) == sorted(
        bt.__all__
    )
