import pytensor
import pytest


@pytest.fixture(autouse=True)
def no_c_compiler():
    """Constants are folded in Python, since each C module takes a second or two to build."""
    with pytensor.config.change_flags(cxx=""):
        yield
