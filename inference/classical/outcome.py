"""The outcome of a classical test."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import scipy

from bayestab.tables.arrays import FloatArray


@dataclass(frozen=True)
class ClassicalTest:
    """A frequentist test. Its numbers are always finite."""

    name: str
    statistic: float
    df: int | None
    """None if the p-value is not from a chi-squared distribution."""
    p: float
    n: float
    """The number of units used."""
    note: str = ""

    @classmethod
    def chi_squared(cls, name: str, statistic: float, df: int, n: float, note: str = "") -> Self:
        """A test referred to the chi-squared distribution. With no df there is no evidence."""
        statistic = max(float(statistic), 0.0) if df else 0.0
        p = float(scipy.special.chdtrc(df, statistic)) if df else 1.0
        return cls(name, statistic, int(df), p, float(n), note)


def fewer_df(df: int, nominal: int) -> str:
    return f"empty cells lower the df from {nominal}" if df < nominal else ""


def small_counts(expected: FloatArray) -> str:
    """A note for a table that breaks Cochran's rule for the chi-squared approximation."""
    sparse = np.sum(expected < 5) > len(expected) / 5 or np.any(expected < 1)
    return "small expected counts make p unreliable" if sparse else ""


def joined(*notes: str) -> str:
    return "; ".join(filter(None, notes))
