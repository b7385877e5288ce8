import pickle

import numpy as np
import pytest

from bayestab.tables.errors import InputError
from bayestab.tables.matching import matched
from bayestab.tables.patterns import Pattern
from bayestab.tables.table import Table

AB, ABC = ("a", "b"), ("a", "b", "c")


def pairs(first, second, counts=None, **fields):
    return Table(("x", "y"), (first, second), counts or {}, **fields)


def cell_sets(reports):
    return [cells.tolist() for cells in np.split(reports.cells, reports.starts[1:-1])]


def test_a_report_is_the_set_of_cells_that_it_allows():
    table = pairs(AB, ABC, {(None, "b"): 2, ("b", frozenset("ac")): 3, ("a", "c"): 1})
    assert table.observed == [("a", "c"), ("b", frozenset("ac")), (None, "b")]
    assert cell_sets(table.reports) == [[2], [3, 5], [1, 4]]
    assert table.reports.counts.tolist() == [1, 3, 2]
    assert (table.n, table.n_incomplete) == (6, 5)
    assert table.pattern_names == ["complete", "y in a|c", "x missing"]


def test_the_possible_reports_are_all_those_of_the_patterns_that_occur():
    table = pairs(AB, AB, {("a", None): 4, ("b", "b"): 1, (None, "a"): 0})
    assert cell_sets(table.possible_reports) == [[0], [1], [2], [3], [0, 1], [2, 3]]
    assert table.possible_reports.counts.tolist() == [0, 0, 0, 1, 4, 0]


def test_members_of_a_pattern_follow_its_reports():
    levels, pattern = (AB, ABC, AB), Pattern.of(("a", frozenset("bc"), None))
    members = pattern.members(np.arange(12).reshape(2, 3, 2), levels)
    assert [report[0] for report in pattern.reports(levels)] == ["a", "b"]
    assert members.tolist() == [[2, 3, 4, 5], [8, 9, 10, 11]]


def test_a_set_of_one_level_or_of_all_takes_its_plain_form():
    table = pairs(AB, AB, {(frozenset("a"), frozenset("ab")): 1, ("a", None): 2})
    assert table.counts == {("a", None): 3}


def test_the_array_holds_the_complete_units_alone():
    assert pairs(AB, AB, {("b", "a"): 5, ("a", None): 9}).to_array().tolist() == [[0, 0], [5, 0]]
    assert pairs(AB, AB, {("a", None): 9}).to_array().tolist() == [[0, 0], [0, 0]]


def test_a_table_survives_pickling_and_is_hashable():
    table = pairs(AB, AB, {("a", "b"): 2}).with_structural_zeros([("b", "a")])
    assert {pickle.loads(pickle.dumps(table))} == {table}


@pytest.mark.parametrize(
    ("levels", "counts", "message"),
    [
        (AB, {("a", "z"): 1}, "'z' is not among the levels"),
        (AB, {("a", "a"): -1}, "not a count"),
        (AB, {("a", "a"): np.nan}, "not a count"),
        (AB, {("a", frozenset()): 1}, "empty set"),
        (("a", "a"), {}, "different names"),
        ((), {}, "different names"),
        (tuple(map(str, range(501))), {}, "251,001 cells"),
    ],
)
def test_an_impossible_table_is_refused(levels, counts, message):
    with pytest.raises(InputError, match=message):
        pairs(levels, levels, counts)


def test_structural_zeros_leave_the_cells_and_the_reports():
    table = pairs(AB, AB, {("a", None): 3}).with_structural_zeros("diagonal")
    assert table.cells == [("a", "b"), ("b", "a")]
    assert cell_sets(table.reports) == [[0]]
    assert table.spread(np.array([0.25, 0.75])).tolist() == [[0, 0.25], [0.75, 0]]


def test_units_in_a_structural_zero_are_refused_with_their_line():
    table = pairs(AB, AB, {("a", "a"): 1}, source="f.csv", lines={("a", "a"): 7})
    with pytest.raises(InputError, match=r"f\.csv, line 7: .* structural zeros"):
        table.with_structural_zeros("diagonal")


def test_each_stratum_has_its_own_counts():
    table = pairs(ABC, AB, {("a", "b"): 2, ("b", None): 3}, by=("x",))
    found = {key: dict(stratum.counts) for key, stratum in table.strata.items()}
    assert found == {("a",): {("b",): 2}, ("b",): {(None,): 3}, ("c",): {}}


def test_a_unit_of_unknown_stratum_is_refused():
    with pytest.raises(InputError, match="stratum 'x' is not known"):
        pairs(AB, AB, {(None, "a"): 1}, by=("x",))


def test_matching_aligns_levels_by_name():
    table = matched(pairs(AB, ("b", "a"), {("a", "b"): 4, ("b", "b"): 1}))
    assert table.to_array().tolist() == [[0, 4], [0, 1]]
    assert table.unordered == {"x", "y"}


@pytest.mark.parametrize(
    ("first", "second", "scale"),
    [
        (("low", "mid"), ("mid", "high"), ("low", "mid", "high")),
        (("1", "10"), ("1", "2"), ("1", "2", "10")),
    ],
)
def test_matching_finds_the_order_that_both_variables_imply(first, second, scale):
    table = matched(pairs(first, second))
    assert (table.levels, table.unordered) == ((scale, scale), set())


def test_matching_does_not_invent_an_order():
    assert matched(pairs(("low", "high"), ("low", "mid"))).unordered == {"x", "y"}


def test_a_known_order_serves_a_variable_that_has_none():
    table = matched(pairs(ABC, ("c", "a", "b"), unordered=frozenset("x")))
    assert (table.levels[0], table.unordered) == (("c", "a", "b"), set())


@pytest.mark.parametrize(
    ("table", "message"),
    [
        (pairs(AB, ("c", "d")), "share no level"),
        (pairs(("a",), ("a",)), "no margins to compare"),
        (pairs(AB, AB, by=("x",)), "two or more variables"),
        (pairs(AB, ABC).with_structural_zeros("diagonal"), "List the whole scale"),
    ],
)
def test_what_is_not_one_scale_twice_cannot_be_matched(table, message):
    with pytest.raises(InputError, match=message):
        matched(table)
