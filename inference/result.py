"""What every result shares, and the error for one that cannot be trusted."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, ClassVar

from bayestab.tables.display import Displayed

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class UnreliableResult(RuntimeError):
    """A computation failed its checks, so its numbers are withheld."""


class Result(Displayed):
    """A frozen outcome of an analysis. Subclasses are dataclasses with `repr=False`.

    How a result is shown belongs to a later layer, which the package's front door plugs in here.
    """

    show: ClassVar[Callable[[Any, str], str]]
    draw: ClassVar[Callable[[Any], "Figure"]]

    def __repr__(self) -> str:
        return Result.show(self, "text")

    def plot(self) -> "Figure":
        """This result's natural plot. `bayestab.plots` has the others."""
        return Result.draw(self)
