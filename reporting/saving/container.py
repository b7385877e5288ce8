"""The netCDF file: ArviZ's groups, a JSON record, a format version and a checksum."""

import hashlib
import io
import json
import warnings
from importlib.metadata import version
from typing import Any

import numpy as np
import xarray as xr

from bayestab.tables.errors import InputError

FORMAT = 1
OWN_GROUP = "bayestab"
OWN_ATTRIBUTES = ("bayestab_format", "bayestab_saved_by", "bayestab_checksum")
HDF5_SIGNATURE = b"\x89HDF\r\n\x1a\n"


def _checksum(tree: xr.DataTree) -> str:
    """Of the names and values as they are read, so that it does not depend on their storage."""
    digest = hashlib.sha256()
    digest.update(
        json.dumps([str(tree.attrs.get(a)) for a in ("model", "method", "seed")]).encode()
    )
    for node in sorted(tree.subtree, key=lambda node: node.path):
        variables = node.to_dataset(inherit=False).variables
        for name in sorted(variables, key=str):
            values, dims = variables[name].values, variables[name].dims
            digest.update(json.dumps([node.path, name, dims, values.shape]).encode())
            if values.dtype.kind in "biuf":
                digest.update(np.ascontiguousarray(values, "<f8").data)
            else:
                digest.update(json.dumps([str(value) for value in values.flat]).encode())
    return digest.hexdigest()


def pack(groups: xr.DataTree, record: Any) -> bytes:
    """A file's bytes, made in memory and read back, so that nothing can be silently lost."""
    text = np.frombuffer(json.dumps(record, allow_nan=False).encode(), np.uint8)
    tree = groups.copy()
    tree[f"{OWN_GROUP}/record"] = xr.DataArray(text, dims="byte")
    stamp = FORMAT, version("bayestab"), _checksum(tree)
    tree.attrs = dict(tree.attrs) | dict(zip(OWN_ATTRIBUTES, stamp, strict=True))
    encoding = {
        node.path: {
            name: {"zlib": True, "complevel": 1}
            if array.dtype.kind in "biu" and array.size > 999
            else {}
            for name, array in node.data_vars.items()
        }
        for node in tree.subtree
    }
    try:
        content = bytes(tree.to_netcdf(engine="h5netcdf", encoding=encoding))
        unpack(content, "the file")
    except (TypeError, ValueError, KeyError, AttributeError, OSError, RuntimeError) as error:
        reason = "it reads back differently" if isinstance(error, InputError) else str(error)
        raise InputError(
            f"netCDF cannot hold a label or an attribute of this fit ({reason.splitlines()[0]}). "
            "Rename it, or save the result of bayestab.estimate."
        ) from None
    return content


def damaged(source: str) -> InputError:
    return InputError(
        f"{source} is damaged, or was changed after it was saved. Restore it from a copy, or run "
        "the analysis again."
    )


def unpack(content: bytes, source: str) -> tuple[xr.DataTree, Any]:
    """The groups and the record, wholly in memory."""
    foreign = f"{source} was not written by bayestab.save."
    if not content.startswith(HDF5_SIGNATURE):
        raise InputError(f"{foreign} To read a table of counts, use read_table.")
    try:
        with warnings.catch_warnings(action="ignore"):  # of foreign files, which are refused below
            tree = xr.load_datatree(io.BytesIO(content), engine="h5netcdf")
    except MemoryError:
        raise
    except Exception:  # HDF5 reports damage as almost any error
        raise damaged(source) from None
    found, writer, checksum = (tree.attrs.get(name) for name in OWN_ATTRIBUTES)
    if found is None:
        raise InputError(f"{foreign} Open it with arviz.from_netcdf.")
    if not isinstance(found, int | np.integer) or found < 1:
        raise damaged(source)
    if found > FORMAT:
        raise InputError(
            f"{source} has format {found}, from bayestab {writer}, and this release reads formats "
            f"up to {FORMAT}. Upgrade bayestab."
        )
    if checksum != _checksum(tree):
        raise damaged(source)
    tree.attrs = {
        name: value.item() if isinstance(value, np.generic) else value
        for name, value in tree.attrs.items()
        if name not in OWN_ATTRIBUTES
    }
    return tree, json.loads(np.asarray(tree[f"{OWN_GROUP}/record"]).tobytes())
