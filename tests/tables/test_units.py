"""Handing the user's rows back completed."""

import numpy as np
import pandas as pd
import polars as pl
import pytest

from bayestab.tables.reading import read_table, read_units


def codes(units, *cells):
    levels = units.table.levels
    return np.array(
        [[scale.index(x) for scale, x in zip(levels, cell, strict=True)] for cell in cells]
    )


def test_only_the_gaps_of_a_file_change(write):
    path = write("id,Note ,a,b\n007, as is ,Yes,NA\n008,1.50,yes,no\n009,NA,,yes\n010,,no,no\n")
    units = read_units(path, variables=["a", "b"])
    reports = [units.table.observed[i] for i in units.reports]
    assert reports == [("yes", None), ("yes", "no"), (None, "yes"), ("no", "no")]
    done = units.completed(codes(units, ("yes", "no"), ("yes", "no"), ("no", "yes"), ("no", "no")))
    assert done.to_csv(index=False, lineterminator="\n") == (
        "id,Note ,a,b\n007, as is ,Yes,no\n008,1.50,yes,no\n009,NA,no,yes\n010,,no,no\n"
    )
    assert units.frame["b"][0] == "NA"


@pytest.mark.parametrize("dtype", [float, "Int8", "category", object, "int64[pyarrow]"])
def test_a_frame_keeps_its_index_and_its_dtypes(dtype):
    def frame(a):
        columns = {"when": pd.date_range("2020", periods=3), "a": pd.Series(a).astype(dtype)}
        return pd.DataFrame(columns).set_axis([5, 5, 2])

    given = frame([1, None, 2])
    units = read_units(given, variables="a")
    done = units.completed(codes(units, "1", "2", "2"))
    assert done["a"].tolist() == [1, 2, 2]
    assert done.dtypes.equals(given.dtypes)
    pd.testing.assert_series_equal(done["when"], given["when"])
    pd.testing.assert_frame_equal(given, frame([1, None, 2]))


def test_large_whole_numbers_of_a_polars_frame_stay_exact():
    units = read_units(pl.DataFrame({"id": [2**60 + 1, None], "a": ["x", None]}), variables="a")
    assert units.completed(np.zeros((2, 1), int))["id"][0] == 2**60 + 1


def test_rows_of_counts_are_split_by_the_cells_of_their_units(write):
    units = read_units(write("a,count\nu,2\nv,0\n,3\nu|v,0\nw,0\nTotal,5\n"))
    assert (units.counts.tolist(), units.reports.tolist()) == ([2, 0, 3, 0, 0], [0, -1, 1, -1, -1])
    done = units.completed(codes(units, *"uuvuv"))
    assert done.to_numpy().tolist() == [["u", "2"], ["v", "0"], ["u", "1"], ["v", "2"], ["w", "0"]]


def test_a_level_that_a_column_lacks_is_written_as_its_partner_has_it():
    units = read_units(pd.DataFrame({"a": [1, 1, 99], "b": [1, 2, 2]}), missing=99)
    done = units.completed(np.array([[0, 0], [0, 1], [1, 1]]), levels=(("1", "2"),) * 2)
    assert (done["a"].tolist(), done["a"].dtype) == ([1, 1, 2], np.int64)


def test_the_long_form_comes_back_with_a_row_per_unit(write):
    path = write("id,sex,t,y\n01,f,pre,ill\n01,f,post,well\n02,m,pre,well\n")
    units = read_units(path, id="id", occasion="t", value="y")
    done = units.completed(codes(units, ("ill", "well"), ("well", "well")))
    assert list(done) == ["id", "sex", "pre", "post"]
    assert done.to_numpy().tolist() == [["01", "f", "ill", "well"], ["02", "m", "well", "well"]]


def test_a_crosstab_and_grouped_counts_come_back_as_rows_of_counts(write):
    rows = pd.DataFrame({"a": ["no", "yes", "yes"], "column": ["no", "yes", None]})
    for source in write("a,no,yes,NA\nno,1,0,0\nyes,0,1,1\n"), rows.value_counts(dropna=False):
        units = read_units(source)
        done = units.completed(codes(units, ("no", "no"), ("yes", "yes"), ("yes", "no")))
        assert list(done) == ["a", "column", "count"]
        assert read_table(done).counts == {("no", "no"): 1, ("yes", "yes"): 1, ("yes", "no"): 1}


def test_levels_that_contradict_the_data_are_refused(write):
    units = read_units(write("a\nu|v\nw\n"))
    with pytest.raises(ValueError, match="contradicts"):
        units.completed(codes(units, "w", "w"))
    with pytest.raises(ValueError, match="shape"):
        units.completed(codes(units, "u"))
