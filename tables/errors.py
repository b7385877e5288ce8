"""The error for input that cannot be analysed, and checks that raise it."""

import math
from collections.abc import Iterable, Sequence
from itertools import islice
from numbers import Real


class InputError(ValueError):
    """The data or the request is at fault. The message names the cause and the cure."""


def printable(text: str) -> str:
    """Spell out control characters, so that a user's text cannot steer the terminal."""
    return "".join(c if c.isprintable() or c == "\xa0" else ascii(c)[1:-1] for c in text)


def listing(names: Iterable[object], most: int = 12) -> str:
    """Names for a message: quoted, so that they stay text, and cut short if they are many."""
    shown = [repr(name) for name in islice(names, most + 1)]
    return ", ".join(shown[:most]) + (", ..." if len(shown) > most else "")


def position[T](name: T, known: Sequence[T], kind: str) -> int:
    """Where a name that the user gave stands among those that exist."""
    if name not in known:
        raise InputError(f"There is no {kind} {name!r}. Choose from {listing(known, most=20)}.")
    return known.index(name)


def positive(value: object, what: str) -> float:
    """A number that the user gave, which must be finite and above zero."""
    if not isinstance(value, Real) or not 0 < float(value) < math.inf:
        raise InputError(f"{what} must be a positive number, not {value!r}.")
    return float(value)
