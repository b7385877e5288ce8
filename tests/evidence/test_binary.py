import math

import pytest
from pytest import approx

from bayestab.inference.evidence.binary import binary_pairs
from bayestab.tables.datasets import load
from bayestab.tables.errors import InputError
from bayestab.tables.table import Table


def pairs(n12, n21):
    counts = {("a", "a"): 5, ("a", "b"): n12, ("b", "a"): n21, ("b", "b"): 9}
    return Table(("before", "after"), (("a", "b"),) * 2, counts)


def test_the_bayes_factor_matches_the_reference_value():
    assert math.exp(-binary_pairs(pairs(17, 2)).log_bf01) == approx(153.3006, abs=5e-5)


@pytest.mark.parametrize("a", [1, 3])
@pytest.mark.parametrize(("n12", "n21"), [(0, 0), (17, 2), (86, 150), (0, 5000), (4000, 1200)])
def test_far_tails_match_exact_integer_arithmetic(n12, n21, a):
    result, trials = binary_pairs(pairs(n12, n21), a), n12 + n21 + 2 * a - 1
    ways = sum(math.comb(trials, k) for k in range(n12 + a))
    assert result.probability == approx(ways / 2**trials, rel=1e-10, abs=1e-300)
    assert result.log_odds == approx(math.log(ways) - math.log(2**trials - ways), abs=1e-9)
    posterior = trials * math.comb(trials - 1, n12 + a - 1)
    prior = (2 * a - 1) * math.comb(2 * a - 2, a - 1)
    assert result.log_bf01 == approx(math.log(posterior) - math.log(prior << n12 + n21), abs=1e-9)


def test_levels_are_aligned_by_name():
    table = Table(("before", "after"), (("a",), ("b", "a")), {("a", "b"): 6, ("a", "a"): 14})
    result = binary_pairs(table)
    assert result.table.levels[0] == ("b", "a")
    assert (result.discordant, result.probability) == ((0, 6), approx(2**-7))


@pytest.mark.parametrize(
    ("table", "message"),
    [
        (load("vision_women"), "two occasions and two levels"),
        (load("three_drugs"), "two occasions and two levels"),
        (load("asthma"), "144 are incomplete"),
        (load("ms_diagnosis", by="patients"), "no strata"),
        (pairs(3, 0).with_structural_zeros([("b", "a")]), "structural zero"),
        ([[1, 2], [3, 4]], "takes a Table"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_anything_but_a_complete_matched_two_by_two_table_is_refused(table, message):
    with pytest.raises(InputError, match=message):
        binary_pairs(table)


def test_the_prior_count_must_be_positive():
    with pytest.raises(InputError, match="positive"):
        binary_pairs(pairs(1, 2), 0)
