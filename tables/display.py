"""How tables, models and results appear in a notebook."""

from collections.abc import Callable
from typing import Any, ClassVar


class Displayed:
    """Has an HTML repr. That belongs to a later layer, which the front door plugs in here."""

    html: ClassVar[Callable[[Any], str]]

    def _repr_html_(self) -> str:
        return Displayed.html(self)
