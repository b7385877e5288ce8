"""How far a conclusion rests on the mechanism."""

import math
from collections.abc import Iterator
from dataclasses import asdict
from typing import Any

from bayestab.inference.incomplete.results import (
    MIN_ELPD_GAP,
    McarEvidence,
    SideBySide,
    TippingPoint,
)
from bayestab.models.incomplete.mechanisms import Selection
from bayestab.reporting.documents import phrases as say
from bayestab.reporting.documents.blocks import Document, Grid, as_json, document
from bayestab.reporting.documents.estimates import bounds_phrase, model_json

FITS = {True: "as good", False: "worse", None: "-"}


def _fit_sentences(result: SideBySide) -> Iterator[str]:
    alike = [row.model.mechanism.name for row in result.rows if row.fits]
    worse = [row.model.mechanism.name for row in result.rows if row.fits is False]
    unscored = [r.model.mechanism.name for r in result.rows if r.summary and r.elpd_gap is None]
    unclear = [r.model.mechanism.name for r in result.rows if r.elpd_gap and r.fits is None]
    if alike:
        yield (
            "The LOO gap is how far a mechanism's leave-one-out log predictive density falls "
            "below the best one listed, with its standard error."
        )
    if len(alike) > 1:
        yield (
            f"{say.joined(alike)} predict the observed reports about equally well. The data do "
            "not choose between them, so any difference in their answers is one of assumption."
        )
    if worse:
        yield (
            f"The reports are predicted worse by {say.joined(worse)}, with a gap of more than "
            f"{MIN_ELPD_GAP:g} and more than two standard errors."
        )
    if unclear:
        yield (
            f"{say.joined(unclear)} may predict worse: the gap is more than {MIN_ELPD_GAP:g}, but "
            "within two standard errors."
        )
    if unscored:
        yield (
            f"There is no LOO gap for {say.joined(unscored)}. It needs a small table, and two or "
            "more mechanisms that set no unit aside and pass the Pareto k check."
        )
    for row in result.rows:
        if row.failure:
            yield f"{row.model.mechanism.name} is left blank. {row.failure}"


@document.register
def _(result: SideBySide) -> Document:
    summaries = [row.summary for row in result.rows if row.summary]
    d = say.decimals_for(summary.sd for summary in summaries)
    null = summaries[0].null if summaries else None
    header = [
        "mechanism",
        *say.SUMMARY_HEADER,
        "median",
        *[f"P(> {null or 0:g})"] * (null is not None),
    ]
    rows = []
    for row in result.rows:
        cells = ["-"] * (len(header) - 1)
        if s := row.summary:
            cells = [*say.summary_cells(s, d), say.number(s.median, d)]
            cells += [] if s.p_positive is None else [say.chance(s.p_positive)]
        gap = "-" if row.elpd_gap is None else f"{row.elpd_gap:.1f} ± {row.elpd_gap_se:.1f}"
        rows.append([row.model.mechanism.name, *cells, gap, FITS[row.fits]])
    facts = say.what_was_read(result.model.table) | {"prior": result.model.assumptions["prior"]}
    facts["bounds"] = bounds_phrase(result.bounds, result.bounds_interval, d)
    facts["seed"] = str(result.seed)
    mechanisms = [row.model.mechanism for row in result.rows]
    return Document(
        f"{result.estimand} under each mechanism",
        [
            facts,
            Grid("Side by side", [*header, "LOO gap", "fit"], rows),
            {m.name: m.dependence for m in mechanisms if isinstance(m, Selection)},
            *_fit_sentences(result),
        ],
    )


@as_json.register
def _(result: SideBySide) -> dict[str, Any]:
    rows = [
        {"mechanism": row.model.mechanism.name, "description": str(row.model.mechanism)}
        | {name: getattr(row, name) for name in ("failure", "elpd_gap", "elpd_gap_se", "fits")}
        | {"summary": row.summary and asdict(row.summary)}
        for row in result.rows
    ]
    shared = {
        name: getattr(result, name) for name in ("estimand", "bounds", "bounds_interval", "seed")
    }
    return model_json(result.model) | shared | {"mechanism": None, "mechanisms": rows}


def tipping_sentence(result: TippingPoint) -> str:
    def state(conclusion: str) -> str:
        if conclusion == "undecided":
            return f"not clearly above or below {result.threshold:g}"
        return f"{conclusion} {result.threshold:g} with probability over {result.confidence:g}"

    said = [f"Under MAR the estimand is {state(result.conclusion)}."]
    said += [
        f"As the odds ratio {'falls' if tip.odds_ratio < 1 else 'rises'} past {tip.odds_ratio:.3g} "
        f"(Monte Carlo error {math.ceil(100 * tip.log_mcse)}%) it becomes {state(tip.becomes)}."
        for tip in result.tips
    ]
    if not result.tips:
        low, high = result.curve[0].odds_ratio, result.curve[-1].odds_ratio
        said.append(f"That holds at each odds ratio tried, from {low:.3g} to {high:.3g}.")
    said += [
        f"The sweep stopped at {at:.3g}, where the fit failed its checks." for at in result.failed
    ]
    return " ".join(said)


@document.register
def _(result: TippingPoint) -> Document:
    d = say.decimals_for(point.summary.sd for point in result.curve)
    rows = [
        [f"{p.odds_ratio:.3g}", *say.summary_cells(p.summary, d), say.chance(p.probability)]
        for p in result.curve
    ]
    facts = say.what_was_read(result.model.table) | {
        "tilt": f"multiplies the odds that {result.variable} is missing when it is {result.level}",
        "prior": result.model.assumptions["prior"],
        "method": say.sampling("nuts", None, result.seed),
    }
    header = ["odds ratio", *say.SUMMARY_HEADER, f"P(> {result.threshold:g})"]
    grid = Grid("Away from MAR", header, rows, 0)
    return Document(f"Tipping point of {result.estimand}", [facts, grid, tipping_sentence(result)])


@as_json.register
def _(result: TippingPoint) -> dict[str, Any]:
    plain = {name: value for name, value in vars(result).items() if name != "model"}
    lists = {name: [asdict(item) for item in plain[name]] for name in ("tips", "curve")}
    return model_json(result.model) | {"mechanism": "tilt"} | plain | lists


@document.register
def _(result: McarEvidence) -> Document:
    facts = say.what_was_read(result.table) | {
        "BF01": say.evidence(result.log_bf01, result.log_bf01_mcse, "MCAR"),
        "prior": "uniform on the report probabilities that each mechanism allows",
        result.g_squared.name: say.classical(result.g_squared),
        "seed": str(result.seed),
    }
    caution = "Both tests assume that the data are missing at random. No test can check that."
    if result.log_bf01 > 0 and result.g_squared.p < 0.05:
        caution += (
            " They disagree because the uniform prior expects large departures from MCAR, and "
            "G-squared detects small ones too."
        )
    return Document("MCAR against MAR", [facts, caution])


@as_json.register
def _(result: McarEvidence) -> dict[str, Any]:
    return say.table_json(result.table) | {
        "hypothesis": "mcar",
        "against": "mar",
        "log_bf01": result.log_bf01,
        "log_bf01_mcse": result.log_bf01_mcse,
        "classical": {"g_squared": asdict(result.g_squared)},
        "seed": result.seed,
    }
