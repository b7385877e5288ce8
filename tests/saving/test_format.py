"""Old files keep opening, bad ones are named for what they are, and a failed write loses nothing.

`format_1.nc` and `format_1.json` stand for files that users already have. Never regenerate them.
"""

import errno
import json
import os
from dataclasses import MISSING, dataclass, fields, is_dataclass
from pathlib import Path

import numpy as np
import pytest
import xarray as xr

import bayestab as bt
from bayestab.inference.record import FAMILIES, recorded_fields
from bayestab.inference.result import Result
from bayestab.models.incomplete.mechanisms import Mar
from bayestab.reporting.saving import container
from bayestab.reporting.saving.kinds import KINDS
from tests.saving.samples import censored

SAMPLE = Path(__file__).with_name("format_1.nc")
NAMED = json.loads(SAMPLE.with_suffix(".json").read_text())


@pytest.fixture
def path(tmp_path):
    return tmp_path / "out.nc"


def test_a_file_of_format_1_opens():
    result = bt.load(SAMPLE)
    assert result.model == censored(prior_count=1)
    assert result.mean == pytest.approx([0.330601, 0.245902, 0.240437, 0.183060], abs=1e-6)
    assert result.idata["posterior"]["theta"].shape == (4, 25, 2, 2)
    assert "0.331" in repr(result)


@pytest.mark.parametrize("name", NAMED)
def test_every_class_and_field_that_format_1_names_still_exists(name):
    kind = KINDS[name]
    assert set(NAMED[name]) <= set(recorded_fields(kind))
    for field in fields(kind):
        optional = field.default is not MISSING or field.default_factory is not MISSING
        assert field.name in NAMED[name] or optional, "a new field needs a default"


def family(kind):
    return [kind, *(member for child in kind.__subclasses__() for member in family(child))]


def test_every_result_and_description_can_be_saved():
    ours = [
        k
        for top in (Result, *FAMILIES)
        for k in family(top)
        if k.__module__.startswith("bayestab.")
    ]
    assert {kind for kind in ours if is_dataclass(kind)} <= set(KINDS.values())


def test_a_newer_format_asks_for_an_upgrade(path, monkeypatch):
    with monkeypatch.context() as later:
        later.setattr(container, "FORMAT", container.FORMAT + 1)
        bt.save(censored(), path)
    with pytest.raises(bt.InputError, match="Upgrade bayestab"):
        bt.load(path)


def test_a_record_can_name_nothing_outside_the_format(path):
    path.write_bytes(container.pack(xr.DataTree(), {"type": "Path", "fields": {}}))
    with pytest.raises(bt.InputError, match="'Path', which bayestab does not know"):
        bt.load(path)


def test_a_class_of_the_users_is_refused(path):
    mine = dataclass(frozen=True)(type("Mine", (Mar,), {}))
    with pytest.raises(bt.InputError, match="Mine is not one of bayestab's own classes"):
        bt.save(censored("asthma", mine()), path)


@pytest.mark.parametrize("share", [0.01, 0.5, 0.99])
def test_a_file_cut_short_is_called_damaged(share, path):
    content = SAMPLE.read_bytes()
    path.write_bytes(content[: int(share * len(content))])
    with pytest.raises(bt.InputError, match="damaged"):
        bt.load(path)


def test_one_changed_bit_in_a_draw_is_noticed(path):
    content = bytearray(SAMPLE.read_bytes())
    draw = np.float64(bt.load(SAMPLE).fit.theta[0, 0, 0])
    content[content.index(draw.tobytes())] ^= 1
    path.write_bytes(content)
    with pytest.raises(bt.InputError, match="damaged"):
        bt.load(path)


def test_other_files_are_named_for_what_they_are(path):
    with pytest.raises(bt.InputError, match="Cannot read"):
        bt.load(path)
    path.write_text("a,b\nx,y\n")
    with pytest.raises(bt.InputError, match="read_table"):
        bt.load(path)
    xr.Dataset({"rain": ("day", [1.0, 2.0])}).to_netcdf(path, engine="h5netcdf")
    with pytest.raises(bt.InputError, match=r"arviz\.from_netcdf"):
        bt.load(path)


@pytest.mark.parametrize(
    ("fault", "raised"),
    [
        (OSError(errno.ENOSPC, "No space left on device"), bt.InputError),
        (KeyboardInterrupt(), KeyboardInterrupt),
    ],
)
def test_a_write_that_fails_leaves_the_old_file_whole(fault, raised, path, monkeypatch):
    def fail(_):
        raise fault

    path.write_bytes(b"old")
    monkeypatch.setattr(os, "fsync", fail)
    with pytest.raises(raised):
        bt.save(censored(), path)
    assert (path.read_bytes(), list(path.parent.iterdir())) == (b"old", [path])


@pytest.mark.parametrize("thing", [3, xr.DataTree(), None])
def test_what_is_no_result_is_refused(thing, path):
    with pytest.raises(bt.InputError, match="bayestab"):
        bt.save(thing, path)
    assert not path.exists()
