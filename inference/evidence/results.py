"""The results of testing hypotheses about a matched table."""

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING

from bayestab.inference.classical import ClassicalTest
from bayestab.inference.estimands.effects import Effect
from bayestab.inference.evidence.binary import BinaryPairs
from bayestab.inference.fit import Fit
from bayestab.inference.result import Result
from bayestab.inference.sampling.draws import Diagnostics
from bayestab.models.marginal import MarginalModel
from bayestab.models.matched.hypotheses import Hypothesis
from bayestab.models.matched.regions import Region

if TYPE_CHECKING:
    import xarray as xr

DECISIVE = 100.0


@dataclass(frozen=True)
class Calibration:
    """The variance that a rule chose, and the Bayes factor that perfect data give with it."""

    rule: str
    target: float
    variance: float
    achieved: float
    capped: bool
    """Whether the rule stopped at its widest variance, short of the target."""
    by_default: bool = False
    """Whether the rule set the target too."""

    @property
    def stated_target(self) -> float | None:
        """The `target` argument that repeats this calibration."""
        return None if self.by_default else self.target

    @property
    def is_lowered(self) -> bool:
        """Whether the default target is below 100, because there are few units."""
        return self.by_default and self.target < DECISIVE


@dataclass(frozen=True)
class Nearby:
    """The Bayes factor with the variance under test multiplied by `factor`."""

    factor: float
    log_bf01: float
    log_bf01_mcse: float


@dataclass(frozen=True)
class Conflict:
    """The share of units in which all occasions agree, where the prior distorts it."""

    observed: float
    fitted: float


@dataclass(frozen=True)
class Probability:
    """A probability on the log scale, where a rare region's still fits, with its MCSE there."""

    log: float
    log_mcse: float

    @property
    def value(self) -> float:
        return math.exp(self.log)


@dataclass(frozen=True, repr=False, eq=False)
class BayesFactor(Result):
    """The evidence for a hypothesis against the model that contains it. Logs are natural."""

    model: MarginalModel
    """The wider model, with the variance that the test used."""
    hypothesis: Hypothesis | Region
    log_bf01: float
    log_bf01_mcse: float
    mcse_target: float
    contrast_variance: float | None
    """The prior variance of what the hypothesis sets to zero, if it is not the model's."""
    calibration: Calibration | None
    method: str
    estimator: str
    pareto_k: float | None
    diagnostics: Diagnostics | None
    seed: int
    nearby: tuple[Nearby, ...]
    conflict: Conflict | None
    prior_probability: Probability | None
    """Of a region. A subspace has none."""
    posterior_probability: Probability | None
    classical: dict[str, ClassicalTest]
    binary: BinaryPairs | None
    """The closed forms for a 2x2 table, which have a different prior."""
    effects: tuple[Effect, ...]
    """Under the model as it was given, so never under a calibrated prior."""
    fit: Fit
    """The draws behind `effects`."""
    mar_log_bf01: float | None = None
    """Under the same prior if the data were missing at random, to about 0.1, where they are not."""

    @property
    def bf01(self) -> float:
        """The Bayes factor itself. Past about 1e308 only `log_bf01` can hold it."""
        return math.exp(self.log_bf01)

    @property
    def mcse_reached(self) -> bool:
        return self.log_bf01_mcse <= self.mcse_target

    @property
    def idata(self) -> "xr.DataTree":
        return self.fit.idata


@dataclass(frozen=True)
class Ranked:
    """One hypothesis in a ranking. Its Bayes factor is against the model that contains them all."""

    hypothesis: Hypothesis | Region | None
    """None for that model itself."""
    log_bf01: float
    log_bf01_mcse: float
    prior_probability: float
    probability: float
    probability_mcse: float
    classical: dict[str, ClassicalTest]


@dataclass(frozen=True, repr=False, eq=False)
class Ranking(Result):
    """Hypotheses by falling posterior probability, all under one unrestricted prior."""

    model: MarginalModel
    rows: tuple[Ranked, ...]
    mcse_target: float
    method: str
    seed: int
