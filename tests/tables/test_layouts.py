"""Crosstabs and the long form."""

import pytest

from bayestab.tables.errors import InputError
from bayestab.tables.matching import matched

SCALE = ("poor", "fair", "good")
COUNTS = [[21, 4, 0], [6, 33, 8], [1, 12, 40]]
PLAIN = "first,poor,fair,good\npoor,21,4,0\nfair,6,33,8\ngood,1,12,40\n"
TOTALLED = (
    "first,poor,fair,good,Total\npoor,21,4,0,25\nfair,6,33,8,47\ngood,1,12,40,53\n"
    "Total,28,49,48,125\n"
)
LONG = (
    "who,visit,state\n1,pre,ill\n1,post,well\n2,post,well\n3,pre,ill\n3,post,\n"
    "2.0,pre,well\n4,pre,ill\n"
)
ROLES = {"id": "who", "occasion": "visit", "value": "state"}


@pytest.mark.parametrize(
    "text",
    [
        PLAIN,
        TOTALLED,
        "Health at two visits,,,,\n" + TOTALLED + ",,,,\nNote: all wards,,,,\n",
        TOTALLED.replace("Total", "All"),
        TOTALLED.replace("Total", "Gesamt"),
        TOTALLED.replace(",125", ","),
        TOTALLED.replace("first", "").replace(",", ";"),
        PLAIN + "Total,28,49,48\n",
        PLAIN.replace(",0\n", ",\n"),
        PLAIN.replace(",0\n", ",-\n"),
        PLAIN.replace("\nfair", "\n,,,\nfair"),
    ],
)
def test_a_crosstab_gives_its_counts_in_its_own_order(read, text):
    table = read(text)
    assert (table.levels, table.unordered, table.n) == ((SCALE, SCALE), set(), 125)
    assert table.to_array().tolist() == COUNTS


def test_a_crosstab_names_its_variables_where_it_can(read):
    assert read(PLAIN).variables == ("first", "column")
    assert read(",second,,\n" + PLAIN).variables == ("first", "second")
    assert read(PLAIN.replace("first", "first \\ second")).variables == ("first", "second")
    assert read(PLAIN, variables=["pre", "post"]).counts["fair", "poor"] == 6
    assert read(PLAIN, variables=["column", "first"]).counts["fair", "poor"] == 4


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (TOTALLED.replace("47", "48"), "line 3: the total 48 is not the sum .* 47"),
        (TOTALLED.replace("Total", "All").replace("47", "48"), "line 3: the total 48"),
        (TOTALLED.replace("Total", "Gesamt").replace("47", "48"), "line 3: the total 48"),
        (TOTALLED.replace("Total", ""), "Name every column"),
        (PLAIN + "Gesamt,28,49,48\n", "Label it Total"),
        (PLAIN.replace("33", "3e"), "line 3: the count '3e' is not a number"),
        (PLAIN.replace("33", "0.33"), "line 3: .* not a whole number"),
        (PLAIN.replace("good\n", "fair\n"), "label 'fair' twice"),
        ("dose,ill,well\n1,3,14\n2,25,9\n", "--layout crosstab"),
    ],
)
def test_a_faulty_or_doubtful_crosstab_is_refused(read, text, message):
    with pytest.raises(InputError, match=message):
        read(text)


@pytest.mark.parametrize(
    "text",
    [
        "a,no,yes,NA\nno,5,2,7\nyes,1,9,3\nNA,4,0,6\n",
        "a,no,yes,Missing,Total\nno,5,2,7,14\nyes,1,9,3,13\nMissing,4,0,6,10\nTotal,10,11,16,37\n",
        "a,no,yes,Total,NA\nno,5,2,7,7\nyes,1,9,10,3\nTotal,6,11,17,10\nNA,4,0,4,6\n",
    ],
)
def test_a_margin_of_unclassified_units_is_incomplete_data(read, text):
    table = read(text)
    assert table.to_array().tolist() == [[5, 2], [1, 9]]
    incomplete = {report: n for report, n in table.counts.items() if None in report}
    assert incomplete == {("no", None): 7, ("yes", None): 3, (None, "no"): 4, (None, None): 6}


def test_crosstabs_of_other_kinds_are_read(read):
    assert read("smoker,ill,well\nyes,31,12\nno,9,48\n").counts["no", "ill"] == 9
    assert read("grade,1,2\n1,3,1\n2,0,2\n").to_array().tolist() == [[3, 1], [0, 2]]
    assert read("dose,ill,well\n1,3,1\n2,2,2\n", layout="crosstab").n == 8
    stacked = read("site,a,no,yes\nN,no,1,2\nN,yes,3,4\nS,no,5,6\nS,yes,7,8\n", by="site")
    assert stacked.strata["S",].to_array().tolist() == [[5, 6], [7, 8]]


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("time,poor,fair,good\npre,28,49,48\npost,25,47,53\n", {}),
        ("time,1,2,3\n1,28,49,48\n2,25,47,53\n", {}),
        ("wave,1,2\n1,28,49\n2,25,52\n", {}),
        ("state,pre,post\npoor,28,25\nfair,49,47\ngood,48,53\n", {}),
        ("state,pre,post\npoor,28,25\nfair,49,28\ngood,25,49\n", {"variables": ["pre", "post"]}),
        ("time,state,count\npre,ill,9\npre,well,3\npost,ill,5\npost,well,7\n", {}),
    ],
)
def test_two_margins_are_never_analysed_as_pairs(read, text, options):
    with pytest.raises(InputError, match="needs the pairs"):
        matched(read(text, **options))


def test_a_level_called_all_is_told_from_the_totals(read):
    text = "x,none,all,All\nnone,5,2,7\nall,1,9,10\nAll,6,11,17\n"
    assert read(text).to_array().tolist() == [[5, 2], [1, 9]]


def test_units_with_measurements_are_not_taken_for_a_crosstab(read):
    text = "a,b,age,height\nx,x,31,170\nx,y,45,164\ny,x,52,181\n"
    with pytest.raises(InputError, match="--layout units"):
        read(text, variables=["a", "b"])
    assert read(text, variables=["a", "b"], layout="units").n == 3


def test_an_absent_row_of_the_long_form_is_an_unobserved_occasion(read):
    table = read(LONG, **ROLES)
    assert table.variables == ("pre", "post")
    assert table.counts == {("ill", "well"): 1, ("well", "well"): 1, ("ill", None): 2}


def test_occasions_are_in_numeric_order_unless_named(read):
    text = LONG.replace("pre", "12").replace("post", "6")
    assert read(text, **ROLES).variables == ("6", "12")
    assert read(text, variables=[12, 6], **ROLES).counts["ill", "well"] == 1


def test_strata_may_number_their_own_units(read):
    text = "site,who,visit,state\nN,1,pre,ill\nN,1,post,well\nS,1,pre,well\n"
    table = read(text, **ROLES | {"id": ["site", "who"]}, by="site")
    assert table.counts == {("N", "ill", "well"): 1, ("S", "well", None): 1}


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        (LONG + "1,PRE,well\n", ROLES, "line 9: '1' has a second row"),
        (LONG + ",pre,well\n", ROLES, "line 9: 'who' is missing"),
        ("g,who,visit,state\nm,1,pre,x\nf,1,post,x\n", ROLES | {"by": "g"}, "line 3: .* changes"),
        (LONG.replace("who", "subject"), {}, "'subject' looks like identifiers"),
    ],
)
def test_a_faulty_long_form_is_refused(read, text, options, message):
    with pytest.raises(InputError, match=message):
        read(text, **options)
