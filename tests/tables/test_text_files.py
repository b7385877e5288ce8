"""Delimited text, as people save it."""

import io

import pytest

from bayestab.tables.errors import InputError
from bayestab.tables.reading import InputWarning, read_table

COUNTS = "pre,post,count\nmild,mild,1204\nmild,sévère,7\nsévère,mild,30\nsévère,sévère,5\nmild,,2\n"
UNITS = "pre,post\n" + "no,no\n" * 3 + "no,yes\n" * 2 + "yes,no\nyes,yes\n"
EXPECTED = {
    COUNTS: {
        ("mild", "mild"): 1204,
        ("mild", "sévère"): 7,
        ("sévère", "mild"): 30,
        ("sévère", "sévère"): 5,
        ("mild", None): 2,
    },
    UNITS: {("no", "no"): 3, ("no", "yes"): 2, ("yes", "no"): 1, ("yes", "yes"): 1},
}

SAVINGS = {
    "clean": lambda text: text,
    "semicolons": lambda text: text.replace(",", ";"),
    "tabs": lambda text: text.replace(",", "\t"),
    "windows lines": lambda text: text.replace("\n", "\r\n"),
    "old mac lines": lambda text: text.replace("\n", "\r"),
    "double spacing": lambda text: text.replace("\n", "\r\r\n"),
    "spaces": lambda text: text.replace(",", " , "),
    "quotes": lambda text: '"' + text.replace(",", '", "').replace("\n", '"\n"')[:-1],
    "trailing separators": lambda text: text.replace("\n", ",\n"),
    "leading separators": lambda text: "," + text.replace("\n", "\n,")[:-1],
    "title": lambda text: "Results of the trial\n\n" + text,
    "padded title": lambda text: "Results,,\n" + text,
    "title and semicolons": lambda text: "Results, by visit\n" + text.replace(",", ";"),
    "separator line": lambda text: "sep=;\n" + text.replace(",", ";"),
    "footnote": lambda text: text + "\nSource: ward records\n",
    "code fence": lambda text: f"```csv\n{text}```\n",
    "constant column": lambda text: text.replace("\n", ",S1\n").replace("S1", "study", 1),
    "stray case": lambda text: text.replace("\nmild", "\nMILD", 1).replace("\nno", "\nNo.", 1),
    "separate accent": lambda text: text.replace("é", "e\u0301", 1),
    "row numbers": lambda text: "".join(
        f"{i or ''},{line}\n" for i, line in enumerate(text.splitlines())
    ),
}


@pytest.mark.parametrize("text", EXPECTED, ids=["counts", "units"])
@pytest.mark.parametrize("saving", SAVINGS)
def test_the_way_of_saving_does_not_change_the_table(read, text, saving):
    table = read(SAVINGS[saving](text))
    assert (table.variables, table.counts) == (("pre", "post"), EXPECTED[text])


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_the_usual_encodings_are_recognised(write, encoding):
    table = read_table(write(COUNTS, encoding=encoding))
    assert (table.variables, table.counts) == (("pre", "post"), EXPECTED[COUNTS])


def test_symbols_are_not_mistaken_for_another_encoding(read):
    assert read("a,b\n✓,✗\n✓,✓\n").counts == {("✓", "✗"): 1, ("✓", "✓"): 1}


def test_another_encoding_can_be_named(write):
    path = write("stav,count\ntěžký,3\nlehký,4\n", encoding="cp1250")
    assert read_table(path, encoding="cp1250").counts == {("těžký",): 3, ("lehký",): 4}


def test_an_open_file_is_read():
    assert read_table(io.StringIO(UNITS)).counts == EXPECTED[UNITS]


@pytest.mark.parametrize(
    ("count", "delimiter"),
    [('"1,204"', ","), ("1.204", ";"), ("1\xa0204", ";"), ("1'204", ","), ("1,204", "\t"),
     ("1204.0", ","), ("1204,0", ";"), ("1.204e3", ","), ("1204.000", ";")],
)  # fmt: skip
def test_a_count_may_be_spelled_in_the_usual_ways(read, count, delimiter):
    assert read(COUNTS.replace(",", delimiter).replace("1204", count)).counts == EXPECTED[COUNTS]


def test_a_mark_that_may_be_decimal_needs_the_option(read):
    text = "x;count\na;2.000\nb;3.000\n"
    with pytest.raises(InputError, match="--thousands"):
        read(text)
    assert read(text, thousands=".").n == 5000
    assert read(text, thousands=",").n == 5


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "the file is empty"),
        ("a,b\n", "no rows of data"),
        ("a,count\nx,1\ny,-3\n", "line 3: the count -3 is negative"),
        ("a,count\nx,2.5\n", "line 2: the count 2.5 is not a whole number"),
        ("a,count\nx,1.204\ny,3\n", "line 2: the count 1.204 is not a whole .* --thousands"),
        ("a,count\nx,1\ny,\n", "line 3: the count is empty"),
        ("a,count\nx,1\ny,inf\n", "line 3: the count 'inf' is not a number"),
        ("a,count\nx,1e30\n", "line 2: .* above the limit"),
        ('a,count\n"x\nx",1\n\ny,-1\n', "line 5: the count -1"),
        ("a,b,count\nx,x,1,204\nx,y,3\ny,y,4\n", "line 2: the row has more fields"),
        ("a,b\nx,x\ny\nx,y\n", "line 3: the row has 1 of the header's 2 fields"),
        ('a,b\nx,"x\ny,y\n', "stray quotation mark"),
        ("a,b\nx,y\na,b\ny,y\n", "line 3: the row repeats"),
        ("no,yes\nyes,no\nno,no\n", "reads like a row of data"),
        ("a,b,\nx,x,4\nx,y,3\ny,y,4\n", "more fields than the header"),
        ("a,\nx,checked\nx,\ny,\n", "line 2: the row has more fields"),
        ("a,a\nx,y\nx,x\n", "two variables have one name"),
        ("a|b\nx|y\nx|x\n", "--delimiter"),
        ("a,b\nx,\ny,\n", "'b' is never observed"),
        ("a,b\nx,#REF!\nx,y\n", "line 2: .* spreadsheet's error"),
        ("a,b\nx,x|\nx,y\n", "line 2: .* is a set"),
        ("a,b\nx,y\nx,n/a\n", "line 3: .* --missing"),
        (UNITS.replace("\n", "\nFirst visit,Second visit\n", 1), "line 2: .* may be a header"),
        (UNITS + "Total,7\n", "line 9: this is a row of totals"),
        (COUNTS + "Total,,1250\n", "line 7: the total 1,250 is not the sum .* 1,248"),
        (COUNTS + ",,1248\n", "line 7: .* Label it Total"),
        ("a,b,count\nx,x,1\n,y,2\ny,x,3\n,y,4\n", "line 3: .* Repeat the level"),
        ("PK\3\4\0\0\0\0", "not text"),
    ],
)
def test_a_faulty_file_is_refused_with_the_cause(read, text, message):
    with pytest.raises(InputError, match=rf"data\.csv.*{message}"):
        read(text)


def test_a_path_that_is_no_file_is_refused(tmp_path):
    for path in tmp_path, tmp_path / "absent.csv", tmp_path / "absent.xlsx":
        with pytest.raises(InputError, match="cannot be read"):
            read_table(path)


@pytest.mark.parametrize("above", ["Exported,Monday\nSite,North\n\n", "Trial 4, all sites\n\n"])
def test_rows_above_the_header_that_are_as_wide_are_skipped_aloud(read, above):
    with pytest.warns(InputWarning, match="--header-line"):
        assert read(above + UNITS).counts == EXPECTED[UNITS]
    assert read(above + UNITS, header_line=above.count("\n") + 1).counts == EXPECTED[UNITS]


def test_an_empty_line_among_the_data_does_not_start_a_new_table(read):
    assert read("a,b\nx,y\n\nz,w\nx,y\nx,y\n").n == 4
    assert read("risk,count\nlow,1\n\nmid,2\nhigh,2\n").n == 5


def test_totals_among_counts_are_not_counted(read):
    assert read(COUNTS + "Total,,1248\n").counts == EXPECTED[COUNTS]
    text = "site,x,count\nA,u,1\nA,v,2\nB,u,3\nB,v,4\nAll,u,4\nAll,v,6\n"
    assert read(text, variables="x").counts == {("u",): 4, ("v",): 6}


def test_all_and_total_can_be_levels(read):
    assert read("x,count\nnone,3\nsome,4\nall,9\n").n == 16
    with pytest.raises(InputError, match="may be a level or a total"):
        read("x,count\nnone,3\nsome,4\nall,7\n")
    assert read("x,count\npartial,4\ntotal,4\n", levels=["partial", "total"]).n == 8


def test_an_empty_row_is_a_unit_in_a_file_that_leaves_gaps_empty(read):
    text = "a,b\nx,\n,\ny,x\n"
    with pytest.warns(InputWarning, match="line 3: .* were counted"):
        assert read(text).counts[None, None] == 1
    assert read(text, blank_rows="units").n == 3
    assert read(text, blank_rows="skip").n == 2


def test_an_empty_row_is_spacing_in_a_file_without_empty_gaps(read):
    with pytest.warns(InputWarning, match="not counted"):
        assert read("a,b\nx,NA\n,\ny,x\n").n == 2


def test_an_identifier_tells_an_unobserved_unit_from_an_empty_row(read):
    table = read("id,a,b\n1,x,\n,,\n2,,\n3,y,x\n", variables=["a", "b"])
    assert table.counts == {("x", None): 1, (None, None): 1, ("y", "x"): 1}


def test_a_blank_line_in_a_single_column_is_never_guessed_at(read):
    with pytest.raises(InputError, match=r"line 3: .* --blank-rows"):
        read("x\nu\n\nv\nu\n")
    assert read("x\nu\n\nv\nu\n", blank_rows="units").counts[None,] == 1
    assert read('x\nu\n""\nv\nu\n').counts[None,] == 1
    assert read("x\nu\nv\nu\n\n\n").n == 3


@pytest.mark.parametrize("text", ["```\n{}```\n", "sep=,\n{}", "Answers\n\n{}"])
def test_a_single_column_may_have_a_title(read, text):
    table = read(text.format("x\nu\nv\nu\n"))
    assert (table.variables, table.counts) == (("x",), {("u",): 2, ("v",): 1})


def test_a_long_file_is_read_to_its_end(read):
    rows = "".join(f"{i},{'xy'[i % 2]},{'xyz'[i % 3]}\n" for i in range(60_000))
    table = read(f"id,a,b\n{rows}\n,,\n60000,w,\n", variables=["a", "b"], blank_rows="skip")
    assert table.counts == {(a, b): 10_000 for a in "xy" for b in "xyz"} | {("w", None): 1}
    assert table.lines["w", None] == 60_004
    with pytest.raises(InputError, match="'id' has more than 10,000 different values"):
        read(f"id,a,b\n{rows}")
    with pytest.raises(InputError, match="'freq' looks like counts"):
        read(f"freq,a,b\n{rows}", variables=["a", "b"])
