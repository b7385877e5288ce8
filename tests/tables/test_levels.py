"""Which columns are variables, which values are levels, and in what order."""

import pytest

from bayestab.tables.errors import InputError
from bayestab.tables.matching import matched
from bayestab.tables.reading import InputWarning, read_table

SCALE = ("low", "mid", "high")
GRID = [f"{a},{b},{i + 1}\n" for i, (a, b) in enumerate((a, b) for a in SCALE for b in SCALE)]


def counts(rows):
    return "a,b,count\n" + "".join(rows)


def test_unobserved_values_and_sets_are_kept(read):
    table = read("x,y\nNone,none\nNA,mild\nmild | None,\nbad,NaN\n")
    assert table.counts == {
        ("None", "None"): 1,
        (None, "mild"): 1,
        (frozenset({"mild", "None"}), None): 1,
        ("bad", None): 1,
    }


def test_unit_rows_and_counts_give_one_table(read):
    units = read("a,b\n2,1\n1,1\n1,NA\n1,1\n2,2\n")
    assert units == read("a,b,count\n1,1,2\n1,2,0\n2,1,1\n2,2,1\n1,,1\n,1,0\n")


def test_further_codes_can_mean_unobserved(read):
    table = read("x\n1\n99.0\nDon\u2019t know\n1\n2\n", missing=[99, "don't know"])
    assert table.counts == {("1",): 2, (None,): 2, ("2",): 1}


def test_a_listed_level_is_never_taken_for_unobserved(read):
    table = read("x\nNA\nmissing\nNA\n", levels=["NA", "missing"])
    assert table.counts == {("NA",): 2, ("missing",): 1}


def test_numbers_are_one_level_however_spelled_and_sort_by_size(read):
    table = read("a,b\n10,1.0\n2,1\n1,2.0\n2.0,10.0\n")
    assert (table.levels, table.unordered) == ((("1", "2", "10"),) * 2, set())


def test_matched_variables_spell_a_level_alike(read):
    assert read("a,b\nyes,YES\nyes,no\nno,no\n").levels == (("no", "yes"),) * 2


def test_genotypes_differ_by_case(read):
    assert read("g,count\nAA,5\nAa,9\naa,2\n").levels == (("AA", "Aa", "aa"),)


def test_single_letters_are_merged_aloud_unless_listed(read):
    with pytest.warns(InputWarning, match="'A', 'a'"):
        assert read("g\nA\na\nA\n").counts == {("A",): 3}
    assert read("g\nA\na\nA\n", levels=["A", "a"]).counts == {("A",): 2, ("a",): 1}


@pytest.mark.parametrize("level", ["<script>", "$x^$", "[bold]", "=1+1"])
def test_a_level_that_looks_like_code_stays_text(read, level):
    assert read(f"x,count\n{level},2\nplain,1\n").levels == ((level, "plain"),)


def test_counts_laid_out_in_order_tell_the_order(read):
    for rows in GRID, sorted(GRID, key=lambda row: SCALE.index(row.split(",")[1])):
        table = read(counts(["high,,4\n", *rows]))
        assert (table.levels, table.unordered) == ((SCALE, SCALE), set())


@pytest.mark.parametrize("rows", [sorted(GRID), [GRID[i] for i in (4, 0, 8, 1, 5, 3, 7, 2, 6)]])
def test_alphabetical_or_shuffled_counts_tell_no_order(read, rows):
    assert read(counts(rows)).unordered == {"a", "b"}


def test_levels_ranked_by_count_tell_no_order(read):
    assert read("x,count\nmid,9\nlow,5\nhigh,2\n").unordered == {"x"}


def test_a_left_out_zero_does_not_give_a_wrong_order(read):
    table = read(counts(GRID[:1] + GRID[2:]))
    assert table.unordered == {"b"}
    assert matched(table).levels == (SCALE, SCALE)


def test_the_order_of_unit_rows_does_not_matter(read):
    table = read("x\nmid\nlow\nhigh\nmid\n")
    assert table == read("x\nhigh\nmid\nmid\nlow\n")
    assert (table.levels, table.unordered) == ((("high", "low", "mid"),), {"x"})


def test_listed_levels_fix_the_order_and_add_unseen_ones(read):
    table = read("g,a,b\nm,LOW,high\nf,high,high\n", levels=SCALE, by="g")
    assert (table.levels, table.unordered) == ((("f", "m"), SCALE, SCALE), {"g"})
    assert read("a,b\nlow,u\nlow,v\n", levels={"A": SCALE}).levels == (SCALE, ("u", "v"))


def test_a_set_of_all_of_one_variables_levels_still_informs_the_pair(read):
    table = matched(read("a,b\nlow,low\nmid,mid\nhigh,low|mid\n"))
    assert table.counts["high", frozenset({"low", "mid"})] == 1


def test_the_diagonal_covers_levels_that_one_variable_lacks(read):
    table = read("a,b\n1,2\n2,3\n1,2\n", structural_zeros="diagonal")
    assert table.structural_zeros == {("1", "1"), ("2", "2"), ("3", "3")}


def test_variables_select_and_order_and_strata_lead(read):
    text = "a,junk,B,site,count\nx,p,u,1,2\nx,q,u,1,3\ny,p,v,2,0\ny,p,v,2,4\n"
    table = read(text, variables=["b", "a"], by="site")
    assert (table.variables, table.by) == (("site", "b", "a"), ("site",))
    assert table.counts == {("1", "u", "x"): 5, ("2", "v", "y"): 4}
    assert table.lines == {("1", "u", "x"): 2, ("2", "v", "y"): 5}


def test_a_table_can_be_selected_from(read):
    table = read(counts([*GRID, "low,,5\n"]))
    assert read_table(table) is table
    margin = read_table(table, variables="b", missing="high")
    assert margin.counts == {("low",): 12, ("mid",): 15, (None,): 23}
    assert (margin.levels, margin.source) == ((("low", "mid"),), table.source)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"variables": ["a", "c"]}, "no column 'c'. Choose from 'a', 'b', 'count'"),
        ({"variables": ["a", "a"]}, "'a' twice"),
        ({"variables": ["a", "count"]}, "holds the counts"),
        ({"levels": ["low", "mid"]}, "line 8: 'high' in 'a' is not among the levels"),
        ({"levels": {"c": SCALE}}, "'c', which is no variable"),
        ({"levels": set(SCALE)}, "not a set"),
        ({"by": ["a", "b"]}, "no column is left"),
        ({"by": "a", "missing": "mid"}, "line 5: the stratum 'a' is not known"),
        ({"occasion": "a"}, "all three"),
        ({"layout": "wide"}, "no --layout 'wide'"),
        ({"encoding": "klingon"}, "no encoding"),
    ],
)
def test_a_wrong_option_is_refused(read, options, message):
    with pytest.raises(InputError, match=message):
        read(counts(GRID), **options)


@pytest.mark.parametrize("name", ["Freq", "n", "patients", "Anzahl"])
@pytest.mark.parametrize("variables", [None, ["a", "b"]])
@pytest.mark.parametrize("rows", ["x,x,9\nx,y,4\ny,x,4\ny,y,12\n", "1,1,2\n1,2,1\n2,1,1\n2,2,2\n"])
def test_counts_under_another_name_are_neither_a_variable_nor_ignored(read, name, variables, rows):
    with pytest.raises(InputError, match=f"--count '{name}'"):
        read(f"a,b,{name}\n{rows}", variables=variables)
    assert read(f"a,b,{name}\n{rows}", count=name).n in {29, 6}


def test_counts_are_noticed_beside_strata_that_are_summed_over(read):
    rows = [
        f"{g},{a},{b},{7 + i % 3}\n"
        for g in "12"
        for i, (a, b) in enumerate(["xx", "xy", "yx", "yy"])
    ]
    with pytest.raises(InputError, match="--count 'children'"):
        read("g,a,b,children\n" + "".join(rows), variables=["a", "b"])


@pytest.mark.parametrize("name", ["w", "Anzahl", "obs", "patient"])
@pytest.mark.parametrize("variables", [None, ["pre", "post"]])
@pytest.mark.parametrize(
    "rows",
    [
        "1,1,3 2,2,3 3,3,2 1,2,1 3,2,3",
        "1,1,3 2,3,2 3,3,3",
        "1,2,2 2,1,1",
        "1,1,4 2,2,3 3,3,2 4,4,1 5,5,1 1,2,1 2,3,1 3,4,2 5,4,1",
        "x,y,12",
    ],
)
def test_a_few_small_counts_are_not_taken_for_numbered_levels(read, name, variables, rows):
    text = "\n".join([f"pre,post,{name}", *rows.split()])
    with pytest.raises(InputError, match=f"--count '{name}'"):
        read(text, variables=variables)
    assert read(text, count=name).n == sum(int(row.split(",")[2]) for row in rows.split())


@pytest.mark.parametrize("header", ["t1,t2,t3", "x,y,z", "Week 4,Week 8,Week 12"])
def test_a_few_units_are_read_where_their_columns_are_named_in_series(read, header):
    assert read(f"{header}\n1,1,3\n2,2,3\n3,3,2\n1,2,1\n3,2,3\n").shape == (3, 3, 3)


def test_counts_that_are_mostly_ones_are_noticed_in_a_sparse_table(read):
    rows = [f"{i % 5 + 1},{i // 5 + 1},{i * 2 % 5 + 1},{1 + (i % 4 == 0)}" for i in range(25)]
    with pytest.raises(InputError, match="--count 'Anzahl'"):
        read("\n".join(["pre,post,late,Anzahl", *rows]))


def test_units_of_many_variables_may_all_differ(read):
    rows = [",".join(str(i // 3**k % 3 + 1) for k in range(6)) for i in range(0, 729, 25)]
    assert read("\n".join(["mood,sleep,pain,fear,guilt,energy", *rows])).n == 30


def test_unit_rows_can_be_confirmed(read):
    assert read("a,n\nx,1\ny,2\nx,1\n", layout="units").variables == ("a", "n")


@pytest.mark.parametrize(
    "text",
    [
        "code,a,b\n" + "".join(f"k{i * 7},x,{'xy'[i % 2]}\n" for i in range(8)),
        "code,a,b\n" + "".join(f"{i},{i % 2},{i % 3}\n" for i in range(9)),
        "code,a,b\n1,x,y\n2,x,y\n3,y,y\n",
        "code,a,b\n" + "".join(f"{i % 30},x,{'xy'[i % 2]}\n" for i in range(900)),
        "a,b,count,code\nx,x,1,10%\nx,y,1,10%\ny,x,4,40%\ny,y,4,40%\n",
    ],
)
def test_identifiers_and_measurements_are_not_taken_for_variables(read, text):
    with pytest.raises(InputError, match=r"column 'code' .* --variables 'a,b'"):
        read(text)
    assert read(text, variables=["a", "b"]).variables == ("a", "b")


def test_an_identifier_is_left_out_and_must_not_repeat(read):
    assert read("id,a\n1,x\n2,x\n3,y\n", id="id").counts == {("x",): 2, ("y",): 1}
    with pytest.raises(InputError, match=r"line 4: .* more than one row"):
        read("id,a\n1,x\n2,x\n1,y\n", id="id")


def test_a_wide_numeric_scale_that_two_variables_share_is_accepted(read):
    rows = "".join(f"{i % 25},{i * 2 % 25}\n" for i in range(100))
    assert read("a,b\n" + rows).shape == (25, 25)


def test_too_many_cells_are_refused(read):
    lines = [",".join(f"v{i}" for i in range(18)), *[",".join(x * 18) for x in "xyxy"]]
    with pytest.raises(InputError, match="250,000 cells"):
        read("\n".join(lines))
