"""The DataFrame that `sensitivity` returns."""

import html
from typing import Any

import pandas as pd

from bayestab.inference.sensitivity.results import Framed, Sensitivity


class SensitivityFrame(Framed, pd.DataFrame):
    """A tidy DataFrame that keeps its frozen `result`. Frames derived from it are plain ones."""

    _metadata = ["result"]  # noqa: RUF012 - pandas' way to declare an attribute

    @classmethod
    def of(cls, result: Sensitivity) -> "SensitivityFrame":
        frame = cls(result.to_frame())
        frame.result = result
        return frame

    @property
    def _constructor(self) -> type[pd.DataFrame]:
        return pd.DataFrame

    @property
    def sentence(self) -> str:
        """Over which range the conclusion holds."""
        return self.result.sentence

    @property
    def power_scaling(self) -> pd.DataFrame:
        """ArviZ's power-scaling diagnostics, a row for each quantity."""
        rows = [(p.name, p.prior, p.likelihood, p.diagnosis) for p in self.result.power_scaling]
        return pd.DataFrame(rows, columns=["estimand", "prior", "likelihood", "diagnosis"])

    def to_frame(self) -> pd.DataFrame:
        return pd.DataFrame(self)

    @property
    def _is_intact(self) -> bool:
        """Once it has been changed in place, the result no longer describes it."""
        return "result" in vars(self) and self.equals(self.result.to_frame())

    def __repr__(self) -> str:
        return repr(self.result if self._is_intact else self.to_frame())

    def _repr_html_(self) -> str | None:
        plain: Any = self.to_frame()
        table: str | None = plain._repr_html_()
        if table and self._is_intact:
            return (
                f'<p class="tex2jax_ignore mathjax_ignore">{html.escape(self.sentence)}</p>{table}'
            )
        return table
