"""Input just past each limit is refused with the cause and the cure."""

import io
import re

import numpy as np
import pandas as pd
import pytest

import bayestab as bt
from benchmarks.limits import inputs
from benchmarks.limits.refusals import LIMITS
from tests.cli.running import refusal

CASES = [
    pytest.param(limit, id=name, marks=[pytest.mark.slow] * limit.large)
    for name, limit in LIMITS.items()
]


@pytest.mark.parametrize("limit", CASES)
def test_the_command_line_refuses_input_just_past_a_limit(tmp_path, limit):
    assert re.search(limit.message, refusal(*limit.words(tmp_path, limit.just_past)))


def grid(*shape):
    levels = tuple(tuple(map(str, range(size))) for size in shape)
    return bt.Table(tuple(inputs.NAMES[: len(shape)]), levels, {})


@pytest.mark.parametrize(
    ("attempt", "message"),
    [
        (lambda: grid(*[10] * 12), "1,000,000,000,000 cells.* Name fewer"),
        (lambda: bt.moments(bt.CensoredModel(grid(3, 1667))).covariance, "5,000 cells. Use"),
    ],
)
def test_the_limits_that_only_python_reaches_are_refused(attempt, message):
    with pytest.raises(bt.InputError, match=message):
        attempt()


def test_input_at_the_limits_is_read(tmp_path):
    assert bt.read_table(inputs.grid(tmp_path, (500, 500))).shape == (500, 500)
    assert bt.read_table(inputs.grid(tmp_path, (10_000,))).shape == (10_000,)
    assert bt.read_table([10**15 - 1, 1]).n == 10**15


@pytest.mark.parametrize(("rows", "variables"), [(3000, 40), (52_000, 18)])
def test_a_long_file_is_refused_before_its_end_is_read(tmp_path, rows, variables):
    text = inputs.units(tmp_path, rows, variables, 2).read_text()
    with pytest.raises(bt.InputError, match="30 variables or 250,000 cells"):
        bt.read_table(io.StringIO(text + '"a stray quotation mark'))


def test_spellings_sets_and_constants_do_not_count_towards_a_limit():
    """Six raw values in each of eight columns, and forty columns, make a table of 256 cells."""
    values = np.array(["yes", "Yes", "no", "NA", "yes|no", "99"])
    drawn = values[np.random.default_rng(0).integers(6, size=(2500, 8))]
    frame = pd.DataFrame(drawn).add_prefix("q").assign(**{f"k{i}": f"c{i}" for i in range(32)})
    assert bt.read_table(io.StringIO(frame.to_csv(index=False)), missing=99).shape == (2,) * 8
