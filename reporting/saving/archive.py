"""Saving a result, and restoring it whole."""

import json
import os
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr

from bayestab.inference.fit import Fit
from bayestab.inference.record import Model, decode, encode, model_of
from bayestab.inference.result import Result
from bayestab.inference.sampling.draws import Diagnostics, Draws
from bayestab.inference.sensitivity.frame import SensitivityFrame
from bayestab.inference.sensitivity.results import Framed, Sensitivity
from bayestab.models.censored import CensoredModel
from bayestab.models.marginal import MarginalModel
from bayestab.models.matched.space import slices
from bayestab.reporting.files import replacing
from bayestab.reporting.saving.container import OWN_GROUP, damaged, pack, unpack
from bayestab.reporting.saving.kinds import KINDS, SavedFit
from bayestab.tables.errors import InputError
from bayestab.tables.table import Table


def save(result: object, path: str | os.PathLike[str]) -> None:
    """Write a result as netCDF, which `load` restores and plain ArviZ opens.

    Args:
        result: Any result, the DataTree of `fit` or `predictive`, a model or a table.
        path: The file. If the write fails or is interrupted, an old file there stays whole.
    """
    if not isinstance(path, str | os.PathLike):
        raise InputError("Give the result first and then the path, as in save(result, 'out.nc').")
    content = _pack(result.result if isinstance(result, Framed) else result)
    with replacing(Path(path).expanduser()) as scratch, scratch.open("wb") as file:
        file.write(content)
        file.flush()
        os.fsync(file.fileno())


def load(path: str | os.PathLike[str]) -> Any:
    """What `save` wrote, with its table, its model and its draws. No code in the file is run."""
    source = repr(str(path))
    try:
        content = Path(path).expanduser().read_bytes()
    except OSError as error:
        raise InputError(f"Cannot read {source}: {error.strerror}.") from None
    tree, record = unpack(content, source)
    if record is None:
        return _arviz_groups(tree)
    try:
        result = decode(record, KINDS | {"SavedFit": lambda **parts: _restore(tree, **parts)})
    except InputError as error:
        raise InputError(f"{source}: {error} Upgrade bayestab, if a later one wrote it.") from None
    except (TypeError, ValueError, KeyError):
        raise damaged(source) from None
    return SensitivityFrame.of(result) if isinstance(result, Sensitivity) else result


def _known(part: object) -> object:
    if type(part) not in KINDS.values():
        raise InputError(
            f"{type(part).__name__} is not one of bayestab's own classes, and code is never saved. "
            "Write the draws alone with idata.to_netcdf, or the figures with to_json."
        )
    return part


def _pack(result: object) -> bytes:
    if isinstance(result, xr.DataTree):
        encode(model_of(result), _known)
        return pack(_arviz_groups(result), None)
    if not isinstance(result, Result | CensoredModel | MarginalModel | Table):
        raise InputError(f"A {type(result).__name__} is not a result of bayestab.")
    with suppress(ValueError):  # such as a variable named "a/b" or "draw"
        return _pack_result(result, labelled=True)
    return _pack_result(result, labelled=False)


def _pack_result(result: object, labelled: bool) -> bytes:
    """The first fit's groups stand at the top, where ArviZ looks for them."""
    trees: dict[str, xr.DataTree] = {}

    def prepare(part: object) -> object:
        if not isinstance(part, Fit):
            return _known(part)
        group = f"/{OWN_GROUP}/fit_{len(trees) + 1}" if trees else "/"
        trees[group] = part.idata if labelled else _by_cell(part)
        return SavedFit(part.model, part.method, part.diagnostics, part.seed, group, labelled)

    record = encode(result, prepare)
    return pack(xr.DataTree.from_dict(trees), record)


def _by_cell(fit: Fit) -> xr.DataTree:
    """The draws with each cell's label escaped to ASCII, and no variable's name as a dimension."""
    cells = [json.dumps(cell) for cell in fit.model.theta_table.cells]
    coords = {"chain": range(len(fit.theta)), "draw": range(fit.theta.shape[1]), "cell": cells}
    posterior = xr.Dataset({"theta": (list(coords), fit.theta)}, coords)
    return xr.DataTree.from_dict({"posterior": posterior})


def _arviz_groups(node: xr.DataTree) -> xr.DataTree:
    groups = {name: child for name, child in node.children.items() if name != OWN_GROUP}
    return xr.DataTree(node.to_dataset(inherit=False), {k: v.copy() for k, v in groups.items()})


def _restore(
    tree: xr.DataTree,
    model: Model,
    method: str,
    diagnostics: Diagnostics | None,
    seed: int,
    group: str,
    labelled: bool,
) -> Fit:
    """A fit from its labelled draws. The sampler's own coordinates are not kept."""
    node, table = tree if group == "/" else tree[group], model.theta_table
    assert isinstance(node, xr.DataTree)
    theta = np.asarray(node["posterior/theta"])
    theta = theta[..., table.support] if labelled else theta
    strata = table.strata.values() if isinstance(model, CensoredModel) else [table]
    parts = slices([len(stratum.cells) for stratum in strata])
    fit = Fit(
        model, tuple(Draws(method, theta[..., p], diagnostics=diagnostics) for p in parts), seed
    )
    if labelled:
        vars(fit)["idata"] = _arviz_groups(node)  # the cached property, which needs no extras then
    return fit
