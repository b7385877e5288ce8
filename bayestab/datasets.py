"""Published tables that ship with the package."""

from bayestab.tables.datasets import citation, description, load, names, path

__all__ = ["citation", "description", "load", "names", "path"]
