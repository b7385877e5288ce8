"""Python that repeats an analysis, written from what its result records."""

import sys
from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import fields, is_dataclass
from typing import Any

import numpy as np

from bayestab.inference.estimands.estimands import resolve_estimand
from bayestab.inference.estimands.estimate import Estimate
from bayestab.inference.evidence.binary import BinaryPairs
from bayestab.inference.evidence.results import BayesFactor, Ranking
from bayestab.inference.incomplete.results import McarEvidence, SideBySide, TippingPoint
from bayestab.inference.modes.mode import Mode
from bayestab.inference.record import Model
from bayestab.inference.reproduce import Reproduction
from bayestab.inference.sensitivity.results import Framed, PriorSensitivity, VarianceSensitivity
from bayestab.inference.sensitivity.settings import Quantities
from bayestab.tables import datasets
from bayestab.tables.errors import InputError
from bayestab.tables.table import Table

type Call = tuple[str, list[Any], dict[str, Any]]


def is_readable(name: str, model: Model) -> bool:
    """Whether an estimand's name defines it. A function's name, or the user's own, does not."""
    with suppress(InputError):
        return str(resolve_estimand(name, model.theta_table)) == name
    return False


def is_built_in(table: Table) -> bool:
    return table.source in datasets.names() and table == datasets.load(table.source)


def _named(names: Sequence[str], model: Model) -> list[Any]:
    """The estimands, with `...` for each that the user must give again."""
    return [name if is_readable(name, model) else ... for name in names]


def _method(method: str) -> str | None:
    return None if "," in method else method


def _call(result: Any) -> Call:
    match result:
        case Estimate(fit=fit):
            chains, draws = fit.theta.shape[:2]
            names = _named([summary.name for summary in result.estimands], fit.model)
            options: dict[str, Any] = {
                "method": _method(fit.method),
                "draws": draws,
                "chains": chains,
            }
            return "estimate", [fit.model, names], options | {"seed": fit.seed}
        case BayesFactor(calibration=rule):
            options = {"contrast_variance": result.contrast_variance}
            if rule:
                options = {"calibrate": rule.rule, "target": rule.stated_target}
            rest = {"method": result.method, "mcse": result.mcse_target, "seed": result.seed}
            return "bayes_factor", [result.fit.model, result.hypothesis], options | rest
        case Ranking():
            rows = sorted(result.rows, key=lambda row: row.hypothesis is None)
            return (
                "rank",
                [result.model, [row.hypothesis for row in rows[:-1]]],
                {"prior_probabilities": [row.prior_probability for row in rows]}
                | {"method": _method(result.method), "mcse": result.mcse_target}
                | {"seed": result.seed},
            )
        case SideBySide(model=model):
            mechanisms = [row.model.mechanism for row in result.rows]
            given = [model, *_named([result.estimand], model), mechanisms]
            return "compare", given, {"seed": result.seed}
        case TippingPoint(model=model):
            ratios = [*(point.odds_ratio for point in result.curve), *result.failed]
            widest = float(f"{max(max(ratios), 1 / min(ratios)):.12g}")
            given = [model, *_named([result.estimand], model), result.variable, result.level]
            return (
                "tipping_point",
                given,
                _of(result, "threshold", "confidence", "seed") | {"widest": widest},
            )
        case VarianceSensitivity() | PriorSensitivity():
            return _sensitivity_call(result)
        case Mode():
            return "mode", [result.model], _of(result, "maximum_likelihood", "scale")
        case McarEvidence():
            return "mcar_bayes_factor", [result.table], _of(result, "seed")
        case BinaryPairs():
            return "binary_pairs", [result.table], _of(result, "prior_count")
    assert isinstance(result, Reproduction)
    return "reproduce", [], _of(result, "seed")


def _sensitivity_call(result: VarianceSensitivity | PriorSensitivity) -> Call:
    if isinstance(result, VarianceSensitivity):
        variances = [point.variance for point in result.curve(result.rules[0])]
        options: dict[str, Any] = {"variances": variances, "rules": result.rules}
        options |= {"calibrate": bool(result.calibrations), "mcse": result.mcse_target}
        options["target"] = next((rule.stated_target for rule in result.calibrations), None)
        return "sensitivity", [result.model, result.hypothesis], options | _of(result, "seed")
    sweeps = defaultdict(list, result.sweeps)
    options = {
        "weights": [setting.value for setting in sweeps["weight"]] or None,
        "variances": [setting.value for setting in sweeps["variance"]] or None,
        "mechanisms": [setting.model.mechanism for setting in sweeps["mechanism"]] or None,
        "priors": {setting.label: setting.model for setting in sweeps["prior"]} or None,
    }
    cells = result.estimands == Quantities(result.model.theta_table).names
    of = "cells" if cells else _named(result.estimands, result.model)
    return "sensitivity", [result.model, of], options | _of(result, "seed")


def seed_of(result: object) -> int | None:
    seed: int | None = _call(result.result if isinstance(result, Framed) else result)[2].get("seed")
    return seed


def _of(result: object, *names: str) -> dict[str, Any]:
    return {name: getattr(result, name) for name in names}


class _Script:
    """Lines of Python, in which the table and the model get names of their own."""

    def __init__(self) -> None:
        self.imports = {"import bayestab as bt"}
        self.names: dict[str, str] = {}

    def call(self, function: str, given: Sequence[Any], options: Mapping[str, Any]) -> str:
        named = [f"{k}={self.source(v)}" for k, v in options.items() if v is not None]
        return f"{function}({', '.join([*map(self.source, given), *named])})"

    def source(self, value: Any) -> str:
        if isinstance(value, Table):
            return self._assign("table", self._table(value))
        if is_dataclass(value):
            built = self._built(value)
            return self._assign("model", built) if hasattr(value, "theta_table") else built
        if isinstance(value, Mapping):
            pairs = (f"{self.source(key)}: {self.source(item)}" for key, item in value.items())
            return f"{{{', '.join(pairs)}}}"
        if isinstance(value, frozenset):
            return f"frozenset({self.source(sorted(value))})"
        if isinstance(value, list):
            return f"[{', '.join(map(self.source, value))}]"
        if isinstance(value, tuple | np.ndarray):
            return f"({', '.join(map(self.source, value))}{',' * (len(value) == 1)})"
        return repr(value.item() if isinstance(value, np.generic) else value)

    def _assign(self, name: str, source: str) -> str:
        taken = sum(known.startswith(name) for known in self.names.values())
        return self.names.setdefault(source, f"{name}_{taken + 1}" if taken else name)

    def _table(self, table: Table) -> str:
        if is_built_in(table):
            return f"bt.datasets.load({table.source!r})"
        marks = _of(table, "by", "structural_zeros", "unordered")
        given = [table.variables, table.levels, table.counts]
        return self.call("bt.Table", given, {name: x for name, x in marks.items() if x})

    def _built(self, value: Any) -> str:
        kind, name = type(value), type(value).__name__
        if getattr(sys.modules["bayestab"], name, None) is kind:
            name = f"bt.{name}"
        else:
            self.imports.add(f"from {kind.__module__} import {name}")
        stated = [f.name for f in fields(value) if f.default is not getattr(value, f.name)]
        return self.call(name, [], _of(value, *stated))


def python_lines(result: object) -> list[str]:
    """A script that holds the counts, and so needs no file."""
    script, (function, given, options) = _Script(), _call(result)
    call = script.call(f"bt.{function}", given, options)
    named = [f"{name} = {source}" for source, name in script.names.items()]
    return [*sorted(script.imports, reverse=True), "", *named, f"result = {call}"]
