"""Whatever it is given, the reader returns the right table or one line of refusal."""

import csv
import io
from collections import Counter

import pandas as pd
import pytest
from hypothesis import given, reject, settings
from hypothesis import strategies as st

from bayestab.tables.errors import InputError
from bayestab.tables.reading import InputWarning, read_table, read_units

pytestmark = pytest.mark.filterwarnings("ignore::bayestab.tables.reading.InputWarning")
seeded = settings(derandomize=True, database=None, deadline=None, max_examples=300)

WORDS = ["a", "b", "c", "A", "count", "id", "n", "Total", "All", "NA", "missing", "a|b", "|", "-"]
NUMBERS = ["", "0", "1", "2", "3", "1.0", "17", "-1", "2.5", "1,000", "1e999"]
cells = st.sampled_from(WORDS) | st.sampled_from(NUMBERS) | st.text(max_size=3)
names = st.sampled_from(["a", "b", "c", "count", "id"])
some_names = st.lists(names, min_size=1, max_size=2, unique=True)
options = st.one_of(
    st.just({}),
    st.fixed_dictionaries({"id": names, "occasion": names, "value": names}),
    st.lists(
        st.one_of(
            st.tuples(st.sampled_from(["variables", "by", "levels", "missing", "id"]), some_names),
            st.tuples(st.just("count"), names),
            st.tuples(st.just("layout"), st.sampled_from(["units", "crosstab"])),
            st.tuples(st.just("blank_rows"), st.sampled_from(["units", "skip"])),
            st.tuples(st.just("header_line"), st.integers(0, 4)),
            st.just(("structural_zeros", "diagonal")),
        ),
        max_size=2,
    ).map(dict),
)


@st.composite
def grids(draw):
    width = draw(st.integers(1, 4))
    header = draw(st.lists(names | cells, min_size=width, max_size=width, unique=True))
    kinds = [draw(st.sampled_from([st.sampled_from(NUMBERS[:7]), names, cells])) for _ in header]
    return [header, *draw(st.lists(st.tuples(*kinds), max_size=7))]


def as_file(rows, delimiter=","):
    file = io.StringIO()
    csv.writer(file, delimiter=delimiter).writerows(rows)
    return io.StringIO(file.getvalue())


def check(source, chosen):
    try:
        units = read_units(source, **chosen)
    except InputError as error:
        assert len(str(error).splitlines()) == 1
    else:
        assert units.table.reports.counts.sum() == units.counts.sum() == units.table.n
        assert len(units.frame) == len(units.reports)


@seeded
@given(st.binary(max_size=60) | st.text('ab1,;\t"\r\n |é\0').map(str.encode), options)
def test_any_bytes_give_a_table_or_a_refusal(data, chosen):
    check(io.BytesIO(data), chosen)


@seeded
@given(grids(), st.sampled_from(",;\t"), options)
def test_any_grid_gives_a_table_or_a_refusal(rows, delimiter, chosen):
    check(as_file(rows, delimiter), chosen)


@seeded
@given(grids(), st.booleans(), options)
def test_any_frame_gives_a_table_or_a_refusal(rows, indexed, chosen):
    frame = pd.DataFrame(rows[1:], columns=rows[0])
    check(frame.set_index(rows[0][0]) if indexed else frame, chosen)


@pytest.mark.filterwarnings("error")
@seeded
@given(st.data(), st.sampled_from([("no", "yes", "maybe"), ("1", "2", "3")]), st.booleans())
def test_a_tidy_file_is_never_silently_misread(data, scale, counted):
    level = st.sampled_from([*scale, None])
    reports = data.draw(st.lists(st.tuples(level, level), min_size=1, max_size=12))
    rows = [(*report, n) for report, n in Counter(reports).items()] if counted else reports
    file = as_file([("pre", "post", "count")[: 2 + counted], *rows])
    try:
        table = read_table(file, blank_rows="units")
    except (InputError, InputWarning):
        reject()
    assert table.counts == Counter(reports)
