import subprocess
import sys

import pytest

from bayestab.tables import datasets
from bayestab.tables.errors import InputError

PUBLISHED_SIZES = {
    "asthma": 167,
    "coffee": 541,
    "crime": 756,
    "dental_caries": 97,
    "dysmenorrhea": 86,
    "migration": 55981,
    "ms_diagnosis": 218,
    "muscatine": 4856,
    "nes_three_waves": 408,
    "older": 164,
    "pm_approval": 1600,
    "premarital_sex": 475,
    "seatbelt": 81880,
    "slovenia2": 2074,
    "stroke": 121,
    "three_drugs": 46,
    "vision_women": 7477,
}


def test_every_file_is_in_the_catalogue():
    files = sorted(path.stem for path in datasets.path("asthma").parent.glob("*.csv"))
    assert datasets.names() == files == list(PUBLISHED_SIZES)


@pytest.mark.parametrize(("name", "n"), PUBLISHED_SIZES.items())
def test_a_data_set_has_its_published_size_and_a_known_order(name, n):
    table = datasets.load(name)
    assert (table.n, table.source, table.unordered, table.by) == (n, name, set(), ())
    assert f"{n:,}" in datasets.description(name)
    assert "(19" in datasets.citation(name) or "(20" in datasets.citation(name)


def test_the_eye_grades_have_stuarts_margins():
    counts = datasets.load("vision_women").to_array()
    assert counts.sum(axis=1).tolist() == [1976, 2256, 2456, 789]
    assert counts.sum(axis=0).tolist() == [1907, 2222, 2507, 841]


def test_strata_are_made_on_request():
    strata = datasets.load("ms_diagnosis", by="patients").strata
    assert {key: table.n for key, table in strata.items()} == {
        ("winnipeg",): 149,
        ("new_orleans",): 69,
    }


def test_the_structural_zeros_of_stroke_follow_its_variables():
    assert len(datasets.load("stroke").structural_zeros) == 10
    turned = datasets.load("stroke", variables=["discharge", "admission"])
    assert all(discharge > admission for discharge, admission in turned.structural_zeros)
    assert (len(turned.structural_zeros), turned.unordered) == (10, set())
    assert not datasets.load("stroke", variables="admission").structural_zeros


def test_an_unknown_name_is_refused_with_the_choices():
    with pytest.raises(InputError, match="Choose from 'asthma'"):
        datasets.load("../asthma")


def test_reading_a_clean_file_imports_no_heavy_library():
    script = (
        "import sys; from bayestab.tables import datasets; datasets.load('asthma', missing='x');"
        "print(*{'pandas', 'xarray', 'scipy', 'numba', 'pyarrow', 'clevercsv'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == ""
