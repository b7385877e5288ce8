"""Models as plain JSON, so that a fit carries what is needed to repeat it."""

import json
from collections.abc import Iterator, Mapping
from dataclasses import fields, is_dataclass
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


def encode(value: Any) -> Any:
    """A description made of dataclasses, mappings, sets and sequences, as JSON values."""
    if is_dataclass(value):
        parts = {f.name: getattr(value, f.name) for f in fields(value) if f.name != "lines"}
        return {"type": type(value).__name__, "fields": {k: encode(v) for k, v in parts.items()}}
    if isinstance(value, Mapping):
        return {"pairs": [[encode(key), encode(item)] for key, item in value.items()]}
    if isinstance(value, frozenset):
        return {"set": [encode(item) for item in sorted(value)]}
    if isinstance(value, list | tuple | range | np.ndarray):
        return [encode(item) for item in value]
    return value.item() if isinstance(value, np.generic) else value


def _family(kind: type[object]) -> Iterator[type]:
    yield kind
    for child in kind.__subclasses__():
        yield from _family(child)


def decode(value: Any, families: list[type] = FAMILIES) -> Any:
    """The inverse of `encode`. It builds only these classes and their subclasses."""
    kinds = {kind.__name__: kind for family in families for kind in _family(family)}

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
            case list():
                return tuple(map(build, part))
        return part

    return build(value)


def model_of(fitted: Any) -> Model:
    """The model that `fit` recorded in its DataTree."""
    if "model" not in getattr(fitted, "attrs", ()):
        raise InputError(f"Expected the result of bayestab.fit, not a {type(fitted).__name__}.")
    model: Model = decode(json.loads(fitted.attrs["model"]))
    return model
