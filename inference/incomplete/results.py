"""The results of asking how far a conclusion rests on the mechanism."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from bayestab.inference.classical import ClassicalTest
from bayestab.inference.estimands.summaries import Summary
from bayestab.inference.record import Model
from bayestab.inference.result import Result
from bayestab.tables.table import Table

if TYPE_CHECKING:
    import pandas as pd

MIN_ELPD_GAP = 4.0
COLUMNS = ("mean", "sd", "median", "hdi_low", "hdi_high")


@dataclass(frozen=True)
class UnderMechanism:
    """An estimand under one mechanism, and how well that predicts the observed reports."""

    model: Model
    summary: Summary | None
    """None if the fit failed its checks, as `failure` then says."""
    failure: str | None = None
    elpd_gap: float | None = None
    """How far its leave-one-out log density falls below the best. None if it has none."""
    elpd_gap_se: float | None = None

    @property
    def fits(self) -> bool | None:
        """True within 4 of the best, False past that and two standard errors, and else None."""
        if self.elpd_gap is None or self.elpd_gap_se is None:
            return None
        if self.elpd_gap <= MIN_ELPD_GAP:
            return True
        return False if self.elpd_gap > 2 * self.elpd_gap_se else None


@dataclass(frozen=True, repr=False, eq=False)
class SideBySide(Result):
    """One estimand under several mechanisms, in the order given. They are not ranked."""

    model: Model
    estimand: str
    rows: tuple[UnderMechanism, ...]
    bounds: tuple[float, float] | None
    bounds_interval: tuple[float, float] | None
    seed: int

    def to_frame(self) -> "pd.DataFrame":
        import pandas as pd

        return pd.DataFrame(
            {"mechanism": row.model.mechanism.name}
            | {name: getattr(row.summary, name, None) for name in (*COLUMNS, "p_positive")}
            | {"elpd_gap": row.elpd_gap, "elpd_gap_se": row.elpd_gap_se, "fits": row.fits}
            for row in self.rows
        )


@dataclass(frozen=True)
class Tilted:
    """An estimand at one odds ratio."""

    odds_ratio: float
    summary: Summary
    probability: float
    """The posterior probability that the estimand is above the threshold."""


@dataclass(frozen=True)
class Tip:
    """An odds ratio at which the conclusion under MAR stops holding."""

    odds_ratio: float
    log_mcse: float
    """The Monte Carlo error of its log."""
    becomes: str


@dataclass(frozen=True, repr=False, eq=False)
class TippingPoint(Result):
    """An estimand as the mechanism tilts away from MAR.

    A conclusion is "above" or "below" the threshold with probability `confidence`, or "undecided".
    """

    model: Model
    estimand: str
    variable: str
    level: str
    threshold: float
    confidence: float
    conclusion: str
    """The conclusion under MAR."""
    tips: tuple[Tip, ...]
    """The nearest change on each side of MAR, where the sweep met one."""
    curve: tuple[Tilted, ...]
    failed: tuple[float, ...]
    """Odds ratios at which the fit failed its checks, and the sweep stopped."""
    seed: int

    def to_frame(self) -> "pd.DataFrame":
        import pandas as pd

        return pd.DataFrame(
            {"odds_ratio": point.odds_ratio}
            | {name: getattr(point.summary, name) for name in COLUMNS}
            | {"p_above_threshold": point.probability}
            for point in self.curve
        )


@dataclass(frozen=True, repr=False, eq=False)
class McarEvidence(Result):
    """The evidence for MCAR against MAR, with the report probabilities uniform under each."""

    table: Table
    log_bf01: float
    log_bf01_mcse: float
    g_squared: ClassicalTest
    seed: int
