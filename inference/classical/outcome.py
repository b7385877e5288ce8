"""The outcome of a classical test."""

from dataclasses import dataclass
from typing import Self

import scipy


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
