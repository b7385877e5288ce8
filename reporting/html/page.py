"""The report: one page that needs no network."""

import logging
import platform
from collections.abc import Mapping
from importlib.metadata import version
from pathlib import Path

from bayestab.inference.reproduce import Reproduction
from bayestab.inference.result import Result
from bayestab.inference.sensitivity.results import Framed, Sensitivity
from bayestab.reporting.documents import document
from bayestab.reporting.documents import phrases as say
from bayestab.reporting.files import check_web_page, replacing
from bayestab.reporting.html import sections
from bayestab.reporting.html.conclusion import conclusion
from bayestab.reporting.html.methods import methods
from bayestab.reporting.html.rendering import Code, Item, templates
from bayestab.reporting.html.repeating import python_lines, seed_of
from bayestab.reporting.plots.sources import table_of
from bayestab.tables.errors import InputError
from bayestab.tables.table import Table

log = logging.getLogger("bayestab")

PACKAGES = ("bayestab", "numpy", "scipy", "numba", "nutpie", "arviz-stats", "matplotlib")

# Where each of a document's opening facts belongs. The rest are estimates.
PLACES = {
    "Data": ("data", "strata", "variables", "zeros"),
    "Assumptions": ("mechanism", "prior", "errors", "assuming", "tilt"),
    "Sensitivity": ("sensitivity",),
    "Diagnostics": ("method",),
    "Repeating": ("seed",),
}


def report(
    result: Result | Framed,
    path: str | Path,
    *,
    sensitivity: Sensitivity | Framed | bool = True,
    command: str | None = None,
) -> Path:
    """Write a result as one HTML page that needs no network, and return its path.

    Args:
        result: Any result, such as that of `estimate`, `bayes_factor` or `load`.
        path: Where to write it. An older file is replaced only once the page is whole.
        sensitivity: Whether to add a quick sensitivity run where the table is small enough, or
            a result of `sensitivity` to show in its place.
        command: The shell command that made the result, to show beside the Python.
    """
    result = result.result if isinstance(result, Framed) else result
    wanted = sensitivity.result if isinstance(sensitivity, Framed) else sensitivity
    if not isinstance(result, Result):
        raise InputError(
            "A report takes a result, such as that of estimate or bayes_factor, not a "
            f"{type(result).__name__}."
        )
    if isinstance(wanted, Sensitivity) and table_of(wanted) != _table(result):
        raise InputError("That sensitivity run is of another table. Give one of this result's.")
    check_web_page(Path(path))
    with replacing(path) as scratch:
        log.info("Writing the report")
        page = templates().get_template("report.html")
        parts = _sections(result, wanted, command)
        scratch.write_text(page.render(title=document(result).title, sections=parts), "utf-8")
    return Path(path)


def _table(result: Result) -> Table:
    return table_of(result.poster if isinstance(result, Reproduction) else result)


def _sections(
    result: Result, wanted: Sensitivity | bool, command: str | None
) -> dict[str, list[Item]]:
    first, *rest = blocks = document(result).blocks
    facts = dict(first) if isinstance(first, Mapping) else {}
    placed: dict[str, Item] = {
        section: {name: facts.pop(name) for name in names if name in facts}
        for section, names in PLACES.items()
    }
    said, run = conclusion(result), sections.sensitivity_of(result, wanted)
    details = [facts, *rest] if isinstance(first, Mapping) else blocks
    varied: list[Item]
    if isinstance(run, str):
        varied = [run]
    else:
        varied = [*sections.sensitivity_items(run, with_tables=run is not result)]
        said += [run.sentence] * (run is not result)
    if isinstance(result, Reproduction):
        placed["Data"] = "Both tables are built in. This is the poster's."
        placed["Assumptions"] = "The priors are those of the two papers, as stated below."
    return {
        "Conclusion": [*said],
        "Data": [placed["Data"], *sections.data_items(_table(result))],
        "Assumptions": [placed["Assumptions"], _independence(_table(result).by)],
        "Estimates": [
            *sections.estimate_pictures(result),
            *(block for block in details if block not in said),
        ],
        "Sensitivity": [placed["Sensitivity"], *varied],
        "Diagnostics": [placed["Diagnostics"], *sections.diagnostic_items(result)],
        "Methods": methods(result),
        "Repeating": _repeating(result, command),
    }


def _independence(strata: tuple[str, ...]) -> str:
    within = f", within each stratum of {say.joined(strata)}" * bool(strata)
    return f"The units are taken to be independent draws from one population{within}."


def _repeating(result: Result, command: str | None) -> list[Item]:
    seed, used = seed_of(result), [f"{name} {version(name)}" for name in PACKAGES]
    facts = {
        "seed": "none is needed" if seed is None else str(seed),
        "written with": ", ".join([*used, f"Python {platform.python_version()}"]),
    }
    lines = python_lines(result)
    shell: list[Item] = ["In a shell:", Code([command])] if command else []
    return [
        facts,
        *shell,
        "In Python. An option that the result does not record is at its default, and another "
        "value would change the figures only by Monte Carlo error."
        + " Where it says Ellipsis, give your own estimand again."
        * ("Ellipsis" in lines[-1]),
        Code(lines),
    ]
