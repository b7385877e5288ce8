"""When two spellings mean the same name, level or number."""

import math
import re
from unicodedata import normalize

_INVISIBLE = re.compile(
    r"\x1b\[[0-9;]*m|[\x00-\x08\x0e-\x1b\x7f\xad\u200b\u200e\u200f\u2060\ufeff]"
)
# A comma before three digits may mark thousands, so it is no decimal mark here.
_NUMBER = re.compile(r"[+-]?(\d+(\.\d*|,\d\d?)?|\.\d+)(e[+-]?\d+)?", re.IGNORECASE | re.ASCII)
_GENOTYPE = re.compile(r"(([a-z])\2)+")
_ALIKE = str.maketrans("_\u2019\u2212\u2013", " '--")

UNOBSERVED = frozenset({"", "na", "nan", "<na>", "#n/a", "null", ".", "(blank)"})
"""What software writes for a missing value."""

MAYBE_UNOBSERVED = frozenset(
    {"n/a", "n.a", "?", "missing", "unclassified", "not classified", "unobserved", "not observed"}
)
"""What people write for a missing value, and sometimes for a level."""

TOTALS = frozenset({"total", "totals", "grand total", "row total", "column total", "subtotal"})
MAYBE_TOTALS = frozenset({"all", "sum", "overall", "margin"})
"""These label totals if their counts add up, and are levels otherwise."""


def text_of(value: object) -> str:
    """A cell as it is shown, without stray spaces. A missing value is empty."""
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    elif value is None or (isinstance(value, float) and math.isnan(value)):
        return ""
    elif isinstance(value, bytes):
        value = value.decode(errors="replace")
    return " ".join(normalize("NFC", _INVISIBLE.sub("", str(value))).split())


def number(text: str) -> float | None:
    """The number that a text spells, if it spells one."""
    return float(text.replace(",", ".")) if _NUMBER.fullmatch(text) else None


def key(text: str) -> str:
    """What the spellings of one level share. Case counts only in genotypes, such as Aa."""
    text = normalize("NFKC", text).translate(_ALIKE).strip() or text
    if text.isdecimal():
        return text.lstrip("0") or "0"
    if (value := number(text)) is not None:
        return text_of(value)
    folded = text.casefold()
    if _GENOTYPE.fullmatch(folded):
        return text
    return folded[:-1] if folded.endswith(".") and folded[-2:-1].isalpha() else folded


def name_key(text: str) -> str:
    """What the spellings of one column's name share."""
    return key(text_of(text)).casefold()


def spelled_count(text: str, thousands: str) -> float | None:
    """The number that a text spells, given the mark that may group its digits."""
    text = normalize("NFKC", text).translate(_ALIKE)
    marks = f"[ '{thousands}]"
    if re.fullmatch(rf"-?[1-9]\d{{0,2}}({marks}\d\d\d?)*{marks}\d{{3}}([.,]0+)?", text):
        text = re.sub(marks, "", text)
    return number(text.replace(",", ".") if thousands == "." else text)
