"""Over which range a conclusion holds, in words. It speaks only of the values that were tried."""

from collections.abc import Iterator, Sequence
from itertools import groupby

from bayestab.inference.estimands.summaries import Summary
from bayestab.inference.sensitivity.results import (
    CurvePoint,
    PriorSensitivity,
    Sensitivity,
    Setting,
    VarianceSensitivity,
)

MAX_NAMED = 3
RULES = {"common": "the common variance", "contrast": "the variance of the tested contrast alone"}
SWEEPS = {
    "weight": "the prior weights",
    "variance": "the variances",
    "mechanism": "the mechanisms",
    "prior": "the priors",
}


def sentence(result: Sensitivity) -> str:
    if isinstance(result, VarianceSensitivity):
        return " ".join(_of_curve(result, rule) for rule in result.rules)
    assert isinstance(result, PriorSensitivity)
    return " ".join(
        s for kind, sweep in result.sweeps.items() for s in _of_sweep(result, kind, sweep)
    )


def _range(values: Sequence[float]) -> str:
    return (
        f"at {values[0]:.3g}" if len(values) == 1 else f"from {values[0]:.3g} to {values[-1]:.3g}"
    )


def _evidence(points: Sequence[CurvePoint], hypothesis: object) -> str:
    favours, where = points[0].favours, _range([point.variance for point in points])
    if favours is None:
        return f"could not be estimated {where}"
    if favours == "neither":
        return f"favours neither side {where}"
    ordered = sorted(points, key=lambda point: abs(point.log_bf01 or 0))
    grades = " to ".join(dict.fromkeys(str(ordered[end].grade) for end in (0, -1)))
    return f"is {'for' if favours == 'hypothesis' else 'against'} {hypothesis} {where} ({grades})"


def _of_curve(result: VarianceSensitivity, rule: str) -> str:
    runs = [list(run) for _, run in groupby(result.curve(rule), lambda point: point.favours)]
    *first, last = (_evidence(run, result.hypothesis) for run in runs)
    said = f"{', '.join(first)}, and {last}" if first else last
    whole = len(runs) == 1 and len(runs[0]) > 1 and runs[0][0].favours
    return (
        f"Varying {RULES[rule]}, the evidence {said}{', the whole range tried' if whole else ''}."
    )


def _finding(summary: Summary) -> str:
    """Where the 95% HDI lies against the value that means no effect."""
    assert summary.null is not None
    if summary.hdi_low is not None and summary.hdi_low > summary.null:
        return f"lies above {summary.null:g}"
    if summary.hdi_high is not None and summary.hdi_high < summary.null:
        return f"lies below {summary.null:g}"
    return f"contains {summary.null:g}"


def _where(settings: Sequence[Setting]) -> str:
    values = [setting.value for setting in settings if setting.value is not None]
    return _range(values) if values else f"under {', '.join(s.label for s in settings)}"


def _findings(sweep: Sequence[Setting], i: int) -> str:
    def finding(setting: Setting) -> str:
        return _finding(setting.summaries[i]) if setting.summaries else "is not known"

    ordered = sweep if sweep[0].value is not None else sorted(sweep, key=finding)
    runs = [(found, list(run)) for found, run in groupby(ordered, finding)]
    if len(runs) == 1:
        return f"{runs[0][0]} throughout"
    return "; ".join(f"{found} {_where(run)}" for found, run in runs)


def _largest_move(result: PriorSensitivity, sweep: Sequence[Setting]) -> str | None:
    """The widest range of a mean, measured by its sd under the model as it was given."""
    moves = []
    for i, given in enumerate(result.baseline.summaries):
        means = [s.summaries[i].mean for s in sweep if s.summaries]
        known = [mean for mean in means if mean is not None]
        if given.sd and len(known) == len(means) > 1:
            moves.append(((max(known) - min(known)) / given.sd, given.name, min(known), max(known)))
    if not moves:
        return None
    size, name, low, high = max(moves)
    subject = f"the mean of {name}" + " moves most, and" * (len(result.estimands) > 1)
    return f"{subject} runs from {low:.3g} to {high:.3g}, or {size:.2f} of its posterior sd"


def _of_sweep(result: PriorSensitivity, kind: str, sweep: Sequence[Setting]) -> Iterator[str]:
    values = [setting.value for setting in sweep if setting.value is not None]
    tried = f"{SWEEPS[kind]} {_range(values) if values else ', '.join(s.label for s in sweep)}"
    fitted = [setting for setting in sweep if setting.summaries]
    contrasts = [
        i for i, s in enumerate(fitted[0].summaries if fitted else ()) if s.null is not None
    ]
    said = [f"the 95% HDI of {result.estimands[i]} {_findings(sweep, i)}" for i in contrasts]
    if len(said) > MAX_NAMED:
        steady = sum(len({_finding(s.summaries[i]) for s in fitted}) == 1 for i in contrasts)
        said = [f"the 95% HDIs of {steady} of the {len(said)} contrasts keep their conclusion"]
    said += filter(None, [_largest_move(result, sweep)])
    if said:
        yield f"Over {tried}, {'; '.join(said)}."
    elif fitted:
        yield f"Over {tried}, there are no two means to compare."
    if failed := [setting.label for setting in sweep if not setting.summaries]:
        yield f"There is no estimate for the {kind} {', '.join(failed)}."
