"""Data frames, arrays, workbooks and the files of other packages."""

import zipfile
from functools import partial
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pyreadstat
import pytest
import xarray as xr

from bayestab.tables.errors import InputError
from bayestab.tables.reading import InputWarning, read_table, read_units
from bayestab.tables.reading.sources import frames, workbooks

SCALE = ("low", "mid", "high")
COLUMNS = {
    "pre": ["low", "low", "mid", "high", "high", None, "low"],
    "post": ["low", "low", "high", "mid", None, "mid", "high"],
}
COMPLETE = {("low", "low"): 2, ("mid", "high"): 1, ("high", "mid"): 1, ("low", "high"): 1}
COUNTS = COMPLETE | {("high", None): 1, (None, "mid"): 1}


@pytest.fixture
def frame():
    return pd.DataFrame(COLUMNS)


@pytest.fixture
def save(tmp_path):
    """Save a workbook with these rows in each sheet."""

    def save(merge=None, **sheets):
        book = openpyxl.Workbook()
        book.remove(book.active)
        for name, rows in sheets.items():
            sheet = book.create_sheet(name)
            for row in rows:
                sheet.append(row)
            for cells in merge or ():
                sheet.merge_cells(cells)
        book.save(tmp_path / "book.xlsx")
        return tmp_path / "book.xlsx"

    return save


FORMS = {
    "pandas": lambda f: f,
    "objects": lambda f: f.astype(object),
    "categories": lambda f: f.astype("category"),
    "identifier index": lambda f: f.set_axis(pd.Index(list("abcdefg"), name="who")),
    "repeated index": lambda f: f.set_axis([0] * 7),
    "mapping": lambda f: COLUMNS,
    "polars": lambda f: pl.DataFrame(COLUMNS),
    "value_counts": lambda f: f.value_counts(dropna=False),
    "group sizes": lambda f: f.groupby(["pre", "post"], dropna=False).size(),
    "crosstab": lambda f: pd.crosstab(f.pre, f.post, dropna=False),
    "crosstab with margins": lambda f: pd.crosstab(
        f.pre.fillna("NA"), f.post.fillna("NA"), margins=True
    ),
    "crosstab with its index reset": lambda f: pd.crosstab(
        f.pre, f.post, dropna=False
    ).reset_index(),
    "pivot": lambda f: f.set_axis(pd.Index(list("abcdefg"), name="who")).rename_axis(columns="t"),
    "unstacked": lambda f: f.groupby(["pre", "post"], dropna=False).size().unstack(),
}


@pytest.mark.parametrize("form", FORMS)
def test_a_frame_in_any_form_gives_the_counts_and_no_order(frame, form):
    table = read_table(FORMS[form](frame))
    assert (table.variables, table.counts) == (("pre", "post"), COUNTS)
    assert table.unordered == {"pre", "post"}


def test_ordered_categories_give_their_order(frame, tmp_path):
    ordered = frame.astype(pd.CategoricalDtype([*SCALE, "top"], ordered=True))
    ordered.to_parquet(tmp_path / "f.parquet")
    enums = pl.DataFrame(COLUMNS).cast(pl.Enum([*SCALE, "top"]))
    for source in ordered, tmp_path / "f.parquet", enums:
        table = read_table(source)
        assert (table.levels, table.unordered) == (((*SCALE, "top"),) * 2, set())
        assert table.counts == COUNTS
    assert read_table(pd.crosstab(ordered.pre, ordered.post)).levels[1][:3] == SCALE


def test_a_crosstab_of_three_variables_is_read(frame):
    site = pd.Series(list("NSNNNNS"), name="site")
    expected = {("N", "low", "low"): 1, ("S", "low", "low"): 1, ("S", "low", "high"): 1}
    expected |= {("N", "mid", "high"): 1, ("N", "high", "mid"): 1}
    for rows, columns in ([site, frame.pre], frame.post), (site, [frame.pre, frame.post]):
        assert read_table(pd.crosstab(rows, columns, margins=True)).counts == expected


def test_a_pivot_of_units_is_not_taken_for_a_crosstab():
    long = pd.DataFrame({"id": [1, 1, 2, 2], "wave": [1, 2, 1, 2], "grade": [1, 2, 2, 2]})
    wide = long.pivot(index="id", columns="wave", values="grade")
    assert read_table(wide).counts == {("1", "2"): 1, ("2", "2"): 1}


def test_a_frames_types_become_levels():
    frame = pd.DataFrame({"a": [1.0, np.nan, 2.0], "b": [True, False, None], "c": [{1, 2}, [3], 1]})
    assert read_table(frame, layout="units").counts == {
        ("1", "True", frozenset("12")): 1,
        (None, "False", "3"): 1,
        ("2", None, "1"): 1,
    }


def test_a_long_frame_or_parquet_file_needs_its_identifier_left_out(frame, tmp_path):
    long = pd.concat([frame] * 10_000, ignore_index=True).assign(id=range(70_000))
    long.to_parquet(tmp_path / "f.parquet")
    for source in long, tmp_path / "f.parquet":
        with pytest.raises(InputError, match="'id' has more than 10,000"):
            read_table(source)
        table = read_table(source, id="id")
        assert table.counts == {report: 10_000 * n for report, n in COUNTS.items()}
        assert table.unordered == {"pre", "post"}


def test_an_array_of_any_dimension_holds_counts():
    counts = np.arange(12).reshape(2, 3, 2)
    table = read_table(counts)
    assert table.levels == (("1", "2"), ("1", "2", "3"), ("1", "2"))
    assert table.to_array().tolist() == counts.tolist()
    named = read_table(counts, variables=["a", "site", "b"], levels=["yes", "no"], by="site")
    assert (named.variables, named.unordered) == (("site", "a", "b"), set())
    assert named.counts["2", "no", "yes"] == counts[1, 1, 0]


def test_an_xarray_array_is_aligned_by_its_labels():
    array = xr.DataArray([[1, 2], [3, 4]], {"a": ["yes", "no"], "b": ["no", "yes"]}, ("a", "b"))
    assert read_table(array, levels=["no", "yes"]).to_array().tolist() == [[3, 4], [1, 2]]
    assert read_table(array, variables="b").counts == {("no",): 4, ("yes",): 6}


@pytest.mark.parametrize(
    ("source", "options", "message"),
    [
        ([[1, -2], [3, 4]], {}, "-2 is negative"),
        ([[0.5, 0.5]], {}, "not a whole number"),
        ([[1, np.nan]], {}, "count is empty"),
        (np.ma.array([1, 2], mask=[0, 1]), {}, "count is empty"),
        ([[1, 2], [3]], {}, "regular shape"),
        ([["a", "b"]], {}, "must hold counts"),
        ([[1, 2]], {"variables": ["a"]}, "2 axes"),
        ([[1, 2]], {"levels": ["x", "y"]}, "1 entries along 'variable_1'"),
        (np.zeros((600, 600)), {}, "360,000 cells"),
        (pd.DataFrame({"a": []}), {}, "no rows"),
        (pd.DataFrame({"a": ["x", "y"], "count": [1, -1]}), {}, "row 2: the count -1"),
        (None, {}, "NoneType cannot be read"),
    ],
)
def test_a_faulty_object_is_refused(source, options, message):
    with pytest.raises(InputError, match=message):
        read_table(source, **options)


def test_a_workbook_of_pairs_with_a_title_and_blanks_is_read(save):
    rows = [
        [None, *row] for row in [["Pairs"], [], list(COLUMNS), *zip(*COLUMNS.values(), strict=True)]
    ]
    table = read_table(save(empty=[], data=rows))
    assert (table.counts, table.lines["mid", "high"]) == (COUNTS, 6)


def test_a_workbooks_numbers_and_text_are_one_level(save):
    table = read_table(save(data=[["a", "count"], [1, 3], ["1", "1,200"], [2.0, 4.0], ["#N/A", 1]]))
    assert table.counts == {("1",): 1203, ("2",): 4, (None,): 1}


def test_a_spreadsheet_error_is_not_taken_for_a_blank(save):
    with pytest.raises(InputError, match="line 3: '#DIV/0!'"):
        read_table(save(data=[["a", "b"], ["x", "y"], ["x", "#DIV/0!"]]))


def test_a_merged_label_holds_for_all_of_its_rows(save):
    rows = [["a", "b", "count"], ["x", "x", 1], [None, "y", 2], ["y", "x", 3], [None, "y", 4]]
    table = read_table(save(merge=["A2:A3", "A4:A5"], data=rows))
    assert table.to_array().tolist() == [[1, 2], [3, 4]]


def test_a_crosstab_saved_by_pandas_is_read(frame, tmp_path):
    pd.crosstab(frame.pre, frame.post, margins=True).to_excel(tmp_path / "f.xlsx")
    assert read_table(tmp_path / "f.xlsx").counts == COMPLETE


def test_the_first_of_several_sheets_is_read_aloud(save):
    path = save(notes=[["Read me"]], one=[["a", "b"], ["x", "x"]], two=[["a"], ["y"], ["y"]])
    with pytest.warns(InputWarning, match="--sheet"):
        assert read_table(path).n == 1
    assert read_table(path, sheet="two").n == 2
    with pytest.raises(InputError, match="Choose from 'notes', 'one', 'two'"):
        read_table(path, sheet="three")


def test_a_workbook_past_a_limit_is_refused_unopened(save, monkeypatch):
    path = save(data=[["a"], ["x"]])
    book = openpyxl.load_workbook(path)
    book.active["ZZ100000"] = "stray"
    book.save(path)
    with pytest.raises(InputError, match="used range passes the limit"):
        read_table(path)
    monkeypatch.setattr(workbooks, "MAX_UNPACKED_BYTES", 2**20)
    with zipfile.ZipFile(path, "a", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("padding", bytes(2**20))
    with pytest.raises(InputError, match="unpacks to more than the limit of 1 MB"):
        read_table(path)


@pytest.mark.parametrize("suffix", ["xlsx", "xls", "ods", "parquet", "sav", "dta"])
@pytest.mark.parametrize("text", ["", "a,b\nx,y\n" * 100])
def test_a_file_that_is_not_what_its_name_says_is_refused(write, suffix, text):
    with pytest.raises(InputError, match=r"Save it again"):
        read_table(write(text, f"data.{suffix}"))


def save_ods(path, rows):
    """An OpenDocument sheet from rows of XML, as no installed library writes one."""
    kind = "application/vnd.oasis.opendocument.spreadsheet"
    spaces = " ".join(
        f'xmlns:{name}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"'
        for name in ("office", "table", "text", "manifest")
    )
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("mimetype", kind)
        archive.writestr("META-INF/manifest.xml", f"<manifest:manifest {spaces}/>")
        archive.writestr(
            "content.xml",
            f"<office:document-content {spaces}><office:body><office:spreadsheet>"
            f'<table:table table:name="data">{"".join(rows)}</table:table>'
            "</office:spreadsheet></office:body></office:document-content>",
        )
    return path


def ods_row(cells, times=1, gap=0):
    def cell(value):
        if value is None:
            return "<table:table-cell/>"
        kind = '"string"' if isinstance(value, str) else f'"float" office:value="{value}"'
        text = f"<text:p>{value}</text:p>"
        return f"<table:table-cell office:value-type={kind}>{text}</table:table-cell>"

    blank = f'<table:table-cell table:number-columns-repeated="{gap}"/>' * bool(gap)
    inner = blank + "".join(map(cell, cells))
    return f'<table:table-row table:number-rows-repeated="{times}">{inner}</table:table-row>'


def test_a_label_merged_over_rows_of_an_opendocument_sheet_is_not_read_as_unobserved(tmp_path):
    merged = ods_row(["x", "x"]).replace("office:", 'table:number-rows-spanned="2" office:', 1)
    rows = [ods_row(["a", "b"]), merged, ods_row([None, "y"])]
    with pytest.raises(InputError, match=r"merged .* as \.xlsx"):
        read_table(save_ods(tmp_path / "f.ods", rows))


@pytest.mark.parametrize("suffix", ["xls", "xlsb"])
def test_the_binary_workbooks_of_excel_are_read(suffix):
    """The files hold `COUNTS` as rows of counts, and were written by xlwt and pyxlsbwriter."""
    assert read_table(Path(__file__).with_name("files") / f"counts.{suffix}").counts == COUNTS


def test_an_opendocument_sheet_is_read_with_its_repeated_rows_and_its_padding(tmp_path):
    units = [ods_row(report, times=n) for report, n in COUNTS.items()]
    counts = [ods_row([*report, n]) for report, n in COUNTS.items()]
    padding = ods_row([], times=1_048_000, gap=16_384)
    for rows in [ods_row(COLUMNS), *units], [ods_row([*COLUMNS, "count"]), *counts]:
        assert read_table(save_ods(tmp_path / "f.ods", [*rows, padding])).counts == COUNTS


@pytest.mark.parametrize("gap", [1000, 1_000_000])
def test_an_opendocument_sheet_past_the_limit_is_refused(tmp_path, monkeypatch, gap):
    monkeypatch.setattr(workbooks, "MAX_RANGE_CELLS", 10**6)
    rows = [ods_row(["a"]), ods_row([], times=gap, gap=1), ods_row(["stray"], gap=1000)]
    with pytest.raises(InputError, match="used range passes the limit"):
        read_table(save_ods(tmp_path / "f.ods", rows))


def test_a_workbook_with_macros_is_read_as_any_other(save):
    path = save(data=[list(COLUMNS), *zip(*COLUMNS.values(), strict=True)])
    assert read_table(path.rename(path.with_suffix(".xlsm"))).counts == COUNTS


WRITERS = {
    "sav": pyreadstat.write_sav,
    "zsav": partial(pyreadstat.write_sav, compress=True),
    "dta": pyreadstat.write_dta,
}


@pytest.mark.parametrize("suffix", WRITERS)
def test_a_long_labelled_file_is_read_by_the_columns_that_are_needed(tmp_path, monkeypatch, suffix):
    n, path = 50_010, tmp_path / f"f.{suffix}"
    frame = pd.DataFrame({"who": range(n), "a": np.arange(n) % 2})
    WRITERS[suffix](frame, path, variable_value_labels={"a": {0: "no", 1: "yes"}})
    assert read_table(path, id="who").counts == {("no",): n / 2, ("yes",): n / 2}
    with pytest.raises(InputError, match="'who' has more than 10,000"):
        read_table(path)
    monkeypatch.setattr(frames, "MAX_ROWS", n - 1)
    for source in path, frame:
        with pytest.raises(InputError, match="50,010 rows, and the limit is 50,009"):
            read_table(source, id="who")


@pytest.mark.parametrize("suffix", WRITERS)
def test_value_labels_give_the_levels_and_their_order(frame, tmp_path, suffix):
    coded = frame.map({"low": 1, "mid": 2, "high": 3}.get).astype(float).fillna({"pre": 9})
    labels = {1: "low", 2: "mid", 3: "high", 9: "refused"}
    path = tmp_path / f"f.{suffix}"
    WRITERS[suffix](coded, path, variable_value_labels=dict.fromkeys(coded, labels))
    for missing in 9, "refused":
        table = read_table(path, missing=missing)
        assert (table.counts, table.levels, table.unordered) == (COUNTS, (SCALE, SCALE), set())
    completed = read_units(path, missing=9).completed(
        np.array([[0, 0], [0, 0], [1, 2], [2, 1], [2, 0], [2, 1], [0, 2]])
    )
    assert completed.iloc[4:6].to_numpy().tolist() == [[3, 1], [3, 2]]


def test_codes_that_spss_declares_missing_are_unobserved(tmp_path):
    pyreadstat.write_sav(
        pd.DataFrame({"x": [1, 2, 98, 99, 1]}),
        tmp_path / "f.sav",
        variable_value_labels={"x": {1: "yes", 2: "no", 98: "unsure"}},
        missing_ranges={"x": [{"lo": 98, "hi": 99}]},
    )
    assert read_table(tmp_path / "f.sav").counts == {("yes",): 2, ("no",): 1, (None,): 2}
