"""Descriptions as plain JSON, so that a fit carries what is needed to repeat it.

Saved files hold these records, so the forms below are part of their format.
"""

import json
import math
from collections.abc import Callable, Iterator, Mapping
from dataclasses import fields, is_dataclass
from numbers import Integral, Real
from typing import Any

import numpy as np

from bayestab.models.censored import CensoredModel
from bayestab.models.incomplete.mechanisms import Mechanism
from bayestab.models.incomplete.misclassification import Misclassification
from bayestab.models.incomplete.priors import DirichletPrior, EvenPrior, GeneralisedPrior
from bayestab.models.marginal import MarginalModel
from bayestab.models.matched.hypotheses import Hypothesis
from bayestab.models.matched.regions import Region
from bayestab.tables.errors import InputError
from bayestab.tables.table import Table

type Model = CensoredModel | MarginalModel

FAMILIES: list[type] = [
    Table,
    CensoredModel,
    MarginalModel,
    Mechanism,
    Misclassification,
    EvenPrior,
    DirichletPrior,
    GeneralisedPrior,
    Hypothesis,
    Region,
]


def recorded_fields(kind: Any) -> list[str]:
    """A table's line numbers serve only messages about its source."""
    return [field.name for field in fields(kind) if field.name != "lines"]


def encode(value: Any, prepare: Callable[[Any], Any] = lambda part: part) -> Any:
    """Dataclasses, containers and arrays as strict JSON. `prepare` sees each dataclass first."""

    def plain(part: Any) -> Any:
        match part.item() if isinstance(part, np.generic) else part:
            case None | bool() | str() as scalar:
                return scalar
            case Integral():
                return int(part)
            case Real():
                return float(part) if math.isfinite(part) else {"float": str(float(part))}
            case Mapping():
                return {"pairs": [[plain(key), plain(item)] for key, item in part.items()]}
            case set() | frozenset():
                return {"set": [plain(item) for item in sorted(part)]}
            case tuple() | range():
                return [plain(item) for item in part]
            case list():
                return {"list": [plain(item) for item in part]}
        if is_dataclass(part):
            part = prepare(part)
            parts = {name: plain(getattr(part, name)) for name in recorded_fields(part)}
            return {"type": type(part).__name__, "fields": parts}
        if hasattr(part, "__array__"):
            return {"array": [plain(item) for item in np.asarray(part)]}
        raise InputError(
            f"A {type(part).__name__} cannot be recorded. Describe the model with frozen "
            "dataclasses, numbers, text, lists and mappings."
        )

    return plain(value)


def decode(value: Any, kinds: Mapping[str, Callable[..., Any]]) -> Any:
    """The inverse of `encode`. It calls nothing but these `kinds`, whatever the record says."""

    def build(part: Any) -> Any:
        match part:
            case {"type": name, "fields": parts}:
                if name not in kinds:
                    raise InputError(f"This record holds a {name!r}, which bayestab does not know.")
                return kinds[name](**{key: build(item) for key, item in parts.items()})
            case {"pairs": pairs}:
                return {build(key): build(item) for key, item in pairs}
            case {"set": items}:
                return frozenset(map(build, items))
            case {"list": items}:
                return list(map(build, items))
            case {"array": items}:
                return np.array(build(items))
            case {"float": text}:
                return float(text)
            case list():
                return tuple(map(build, part))
        return part

    return build(value)


def _family(kind: type[object]) -> Iterator[type]:
    yield kind
    for child in kind.__subclasses__():
        yield from _family(child)


def model_of(fitted: Any) -> Model:
    """The model that `fit` recorded in its DataTree. It may use the caller's own subclasses."""
    if "model" not in getattr(fitted, "attrs", ()):
        raise InputError(f"Expected the result of bayestab.fit, not a {type(fitted).__name__}.")
    kinds = {kind.__name__: kind for family in FAMILIES for kind in _family(family)}
    model: Model = decode(json.loads(fitted.attrs["model"]), kinds)
    return model
