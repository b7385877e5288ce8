"""The results of varying the prior."""

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING

from bayestab.inference.estimands.summaries import Summary
from bayestab.inference.evidence.results import Calibration
from bayestab.inference.record import Model
from bayestab.inference.result import Result
from bayestab.models.marginal import MarginalModel
from bayestab.models.matched.hypotheses import Hypothesis
from bayestab.models.matched.regions import Region

if TYPE_CHECKING:
    import pandas as pd

# Jeffreys' scale, as the log10 Bayes factor at which each grade starts.
JEFFREYS = {"weak": 0.0, "substantial": 0.5, "strong": 1.0, "very strong": 1.5, "decisive": 2.0}

SENSITIVE = 0.05
FIGURES = ("mean", "sd", "median", "hdi_low", "hdi_high", "p_positive")


def grade(log_bf: float) -> str:
    return [name for name, start in JEFFREYS.items() if abs(log_bf) >= start * math.log(10)][-1]


@dataclass(frozen=True)
class PowerScaling:
    """How far a posterior moves when the prior, or the likelihood, is raised to a power near 1."""

    name: str
    prior: float
    likelihood: float

    @property
    def diagnosis(self) -> str | None:
        """ArviZ's reading of the two figures. None if the prior has little influence."""
        if self.prior < SENSITIVE:
            return None
        if self.likelihood >= SENSITIVE:
            return "potential prior-data conflict"
        return "potential strong prior / weak likelihood"


@dataclass(frozen=True)
class CurvePoint:
    """The Bayes factor at one variance. If it could not be had, `failure` says why."""

    rule: str
    """Either "common", one variance for all blocks, or "contrast", for what is tested alone."""
    variance: float
    log_bf01: float | None = None
    log_bf01_mcse: float | None = None
    method: str | None = None
    pareto_k: float | None = None
    failure: str | None = None

    @property
    def favours(self) -> str | None:
        """The "hypothesis", the "alternative", or within two Monte Carlo errors "neither"."""
        if self.log_bf01 is None or self.log_bf01_mcse is None:
            return None
        if abs(self.log_bf01) <= 2 * self.log_bf01_mcse:
            return "neither"
        return "hypothesis" if self.log_bf01 > 0 else "alternative"

    @property
    def grade(self) -> str | None:
        """The strength of the evidence on Jeffreys' scale."""
        return None if self.log_bf01 is None else grade(self.log_bf01)


class Sensitivity(Result):
    """What the results of `sensitivity` share."""

    power_scaling: tuple[PowerScaling, ...]
    """At the model as it was given. Empty if it was not asked for, or could not be had."""

    @property
    def sentence(self) -> str:
        """Over which range the conclusion holds."""
        from bayestab.inference.sensitivity.conclusions import sentence

        return sentence(self)

    def to_frame(self) -> "pd.DataFrame":
        raise NotImplementedError


class Framed:
    """The base of the DataFrame that holds a result. It can be recognised without pandas."""

    result: Sensitivity


@dataclass(frozen=True, repr=False, eq=False)
class VarianceSensitivity(Sensitivity):
    """A Bayes factor as the prior variance changes. Logs are natural."""

    model: MarginalModel
    hypothesis: Hypothesis | Region
    points: tuple[CurvePoint, ...]
    """Rule by rule, in rising variance. Neighbours share draws, so their errors are correlated."""
    calibrations: tuple[Calibration, ...]
    """The variance that each rule chooses. A region has none."""
    calibrated: tuple[CurvePoint, ...]
    """The Bayes factor at each of those variances."""
    power_scaling: tuple[PowerScaling, ...]
    mcse_target: float
    seed: int

    @property
    def rules(self) -> list[str]:
        return list(dict.fromkeys(point.rule for point in self.points))

    def curve(self, rule: str) -> list[CurvePoint]:
        return [point for point in self.points if point.rule == rule]

    def to_frame(self) -> "pd.DataFrame":
        """A row for each rule and variance."""
        import numpy as np
        import pandas as pd

        numbers = ("variance", "log_bf01", "log_bf01_mcse", "pareto_k")
        names = ("rule", *numbers[:3], "grade", "favours", "method", "pareto_k", "failure")
        frame = pd.DataFrame({name: [getattr(p, name) for p in self.points] for name in names})
        frame = frame.astype(dict.fromkeys(numbers, float))
        with np.errstate(over="ignore"):
            frame.insert(4, "bf01", np.exp(frame["log_bf01"]))
        chosen = {each.rule: each.variance for each in self.calibrations}
        frame.insert(7, "calibrated_variance", [chosen.get(r, math.nan) for r in frame["rule"]])
        return frame


@dataclass(frozen=True)
class Setting:
    """Every estimand under one model. If its fit failed its checks, `failure` says why."""

    varied: str
    """What was changed: "weight", "variance", "mechanism", or "prior" for a named one."""
    label: str
    value: float | None
    """The weight or the variance."""
    model: Model
    summaries: tuple[Summary, ...] = ()
    """In the order of the result's `estimands`."""
    mean_mcse: tuple[float | None, ...] = ()
    """The Monte Carlo error of each mean, which is 0 for a closed form."""
    method: str | None = None
    failure: str | None = None


@dataclass(frozen=True, repr=False, eq=False)
class PriorSensitivity(Sensitivity):
    """Estimands as the prior weight, the variance, the mechanism or the whole prior changes."""

    model: Model
    estimands: tuple[str, ...]
    baseline: Setting
    """Under the model as it was given."""
    settings: tuple[Setting, ...]
    power_scaling: tuple[PowerScaling, ...]
    seed: int

    @property
    def sweeps(self) -> dict[str, list[Setting]]:
        """The settings, by what they vary."""
        kinds = dict.fromkeys(setting.varied for setting in self.settings)
        return {kind: [s for s in self.settings if s.varied == kind] for kind in kinds}

    def to_frame(self) -> "pd.DataFrame":
        """A row for each setting and estimand."""
        import pandas as pd

        frame = pd.DataFrame(
            {"varied": s.varied, "setting": s.label, "value": s.value}
            | {"mechanism": s.model.mechanism.name, "estimand": name}
            | {f: getattr(s.summaries[i], f) if s.summaries else None for f in FIGURES}
            | {"mean_mcse": s.mean_mcse[i] if s.summaries else None}
            | {"method": s.method, "failure": s.failure}
            for s in self.settings
            for i, name in enumerate(self.estimands)
        )
        return frame.astype(dict.fromkeys(("value", *FIGURES, "mean_mcse"), float))
