import pytest

from bayestab.tables.reading import read_table


@pytest.fixture
def write(tmp_path):
    """Save text as a file, byte for byte, and give its path."""

    def write(text, name="data.csv", encoding="utf-8"):
        path = tmp_path / name
        path.write_bytes(text.encode(encoding))
        return path

    return write


@pytest.fixture
def read(write):
    """Read text as a CSV file."""
    return lambda text, **options: read_table(write(text), **options)
