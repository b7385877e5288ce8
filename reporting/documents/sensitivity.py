"""How far a conclusion rests on the prior."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict
from typing import Any

from bayestab.inference.sensitivity.conclusions import RULES, SWEEPS
from bayestab.inference.sensitivity.results import (
    SENSITIVE,
    CurvePoint,
    Framed,
    PriorSensitivity,
    Sensitivity,
    Setting,
    VarianceSensitivity,
)
from bayestab.models.matched.regions import Region
from bayestab.reporting.documents import phrases as say
from bayestab.reporting.documents.blocks import Block, Document, Grid, as_json, document
from bayestab.reporting.documents.estimates import model_json

MAX_FLAGGED = 8
SIDES = {"hypothesis": "for", "alternative": "against"}


@document.register
def _(frame: Framed) -> Document:
    return document(frame.result)


@as_json.register
def _(frame: Framed) -> dict[str, Any]:
    return as_json(frame.result)


def _power_blocks(result: Sensitivity) -> Iterator[Block]:
    if not (found := result.power_scaling):
        yield "There are no power-scaling diagnostics: they were left out, or failed their checks."
        return
    flagged = sorted((each for each in found if each.diagnosis), key=lambda each: -each.prior)
    if not flagged:
        yield (
            f"Power-scaling finds the posterior insensitive to the prior as given: its largest "
            f"figure is {max(each.prior for each in found):.3f}, below {SENSITIVE:g}."
        )
        return
    rows = [
        [
            each.name,
            str(each.diagnosis).removeprefix("potential "),
            say.number(each.prior),
            say.number(each.likelihood),
        ]
        for each in flagged[:MAX_FLAGGED]
    ]
    title = f"Power-scaling: {len(flagged):,} of {len(found):,} sensitive to the prior as given"
    yield Grid(title, ["estimand", "potential", "prior", "likelihood"], rows, 2)


def _shared_json(result: VarianceSensitivity | PriorSensitivity) -> dict[str, Any]:
    diagnostics = [asdict(each) | {"diagnosis": each.diagnosis} for each in result.power_scaling]
    return model_json(result.model) | {
        "sentence": result.sentence,
        "power_scaling": diagnostics,
        "seed": result.seed,
    }


def _point_cells(point: CurvePoint) -> list[str]:
    if point.log_bf01 is None or point.log_bf01_mcse is None:
        return [f"{point.variance:.3g}", *"----"]
    side = SIDES.get(str(point.favours))
    return [
        f"{point.variance:.3g}",
        say.from_log(point.log_bf01),
        say.with_error(point.log_bf01, point.log_bf01_mcse),
        f"{point.grade}, {side}" if side else "none",
        str(point.method),
    ]


def _calibration_facts(result: VarianceSensitivity) -> dict[str, str]:
    facts = {}
    for rule, point in zip(result.calibrations, result.calibrated, strict=True):
        said = f"variance {rule.variance:.3g}"
        said += ", the widest that the rule allows" if rule.capped else f" (target {rule.target:g})"
        if point.log_bf01 is not None and point.log_bf01_mcse is not None:
            evidence = say.evidence(point.log_bf01, point.log_bf01_mcse, result.hypothesis)
            said += f", where BF01 = {evidence}"
        else:
            said += ", where BF01 could not be estimated"
        facts[f"calibrated ({rule.rule})"] = said
    if not isinstance(result.hypothesis, Region):
        facts = {f"calibrated ({rule})": "not found" for rule in result.rules if facts} | facts
    return facts


@document.register
def _(result: VarianceSensitivity) -> Document:
    model = result.model
    facts = say.what_was_read(model.table) | model.assumptions | {"seed": str(result.seed)}
    blocks: list[Block] = [facts, result.sentence, _calibration_facts(result)]
    for chosen, at in zip(result.calibrations, result.calibrated, strict=True):
        if chosen.rule == "contrast" and at.log_bf01 is not None:
            cautions = say.small_sample(chosen, at.log_bf01, result.hypothesis)
            blocks += [f"At the calibrated contrast: {c[0].lower()}{c[1:]}" for c in cautions]
    for rule in result.rules:
        rows = [_point_cells(point) for point in result.curve(rule)]
        header = ["variance", "BF01", "log BF01", "evidence", "method"]
        blocks += say.shortened(Grid(f"Varying {RULES[rule]}", header, rows, 0))
    blocks += dict.fromkeys(f"Left blank: {p.failure}" for p in result.points if p.failure)
    if any((point.log_bf01_mcse or 0) > result.mcse_target for point in result.points):
        blocks.append(f"Not every Monte Carlo error came down to {result.mcse_target:g}.")
    title = f"Prior sensitivity of {result.hypothesis}: {say.joined(model.space.occasions)}"
    return Document(title, [*blocks, *_power_blocks(result)])


def _point_json(point: CurvePoint) -> dict[str, Any]:
    return asdict(point) | {"grade": point.grade, "favours": point.favours}


@as_json.register
def _(result: VarianceSensitivity) -> dict[str, Any]:
    marked = zip(result.calibrations, result.calibrated, strict=True)
    return _shared_json(result) | {
        "hypothesis": str(result.hypothesis),
        "against": str(result.model.hypothesis or "unrestricted"),
        "mcse_target": result.mcse_target,
        "curve": [_point_json(point) for point in result.points],
        "calibrated": [asdict(rule) | _point_json(point) for rule, point in marked],
    }


def _sweep_grid(result: PriorSensitivity, kind: str, sweep: Sequence[Setting]) -> Grid:
    d = say.decimals_for(summary.sd for setting in sweep for summary in setting.summaries)
    rows = [
        [
            "" if j else name,
            setting.label,
            *(say.summary_cells(setting.summaries[i], d) if setting.summaries else "---"),
        ]
        for i, name in enumerate(result.estimands)
        for j, setting in enumerate(sweep)
    ]
    return Grid(f"Over {SWEEPS[kind]}", ["estimand", kind, *say.SUMMARY_HEADER], rows, 2)


@document.register
def _(result: PriorSensitivity) -> Document:
    model = result.model
    facts = say.what_was_read(model.table) | model.assumptions | {"seed": str(result.seed)}
    blocks: list[Block] = [facts, result.sentence]
    for kind, sweep in result.sweeps.items():
        blocks += say.shortened(_sweep_grid(result, kind, sweep))
    named = result.sweeps.get("prior", [])
    blocks.append({s.label: "; ".join(s.model.assumptions.values()) for s in named})
    blocks += [
        f"The {s.varied} {s.label} is left blank. {s.failure}" for s in result.settings if s.failure
    ]
    what = result.estimands[0] if len(result.estimands) == 1 else "the estimates"
    return Document(f"Prior sensitivity of {what}", [*blocks, *_power_blocks(result)])


def _setting_json(setting: Setting) -> dict[str, Any]:
    found = zip(setting.summaries, setting.mean_mcse, strict=True)
    plain = {name: getattr(setting, name) for name in ("varied", "value", "method", "failure")}
    return plain | {
        "setting": setting.label,
        "mechanism": setting.model.mechanism.name,
        "prior": model_json(setting.model)["prior"],
        "estimands": [asdict(summary) | {"mean_mcse": error} for summary, error in found],
    }


@as_json.register
def _(result: PriorSensitivity) -> dict[str, Any]:
    return _shared_json(result) | {
        "baseline": _setting_json(result.baseline),
        "settings": [_setting_json(setting) for setting in result.settings],
    }
