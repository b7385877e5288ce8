from . import datasets as datasets
from .tables.errors import InputError as InputError
from .tables.reading import read_table as read_table
from .tables.table import Table as Table
