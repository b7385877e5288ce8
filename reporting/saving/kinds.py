"""The classes that a saved file may name. Loading builds these, and nothing else.

A file names a class and its fields, never a module. Files of every version must keep opening, so
a class that is renamed stays listed under its old name, and a new field needs a default.
"""

from dataclasses import dataclass

from bayestab.inference.classical import ClassicalTest
from bayestab.inference.estimands.effects import Effect
from bayestab.inference.estimands.estimate import Estimate
from bayestab.inference.estimands.summaries import Summary
from bayestab.inference.evidence import results as evidence
from bayestab.inference.evidence.binary import BinaryPairs
from bayestab.inference.incomplete import results as incomplete
from bayestab.inference.modes.mode import Mode
from bayestab.inference.record import Model
from bayestab.inference.reproduce import Figure, Reproduction
from bayestab.inference.sampling.draws import Diagnostics
from bayestab.inference.sensitivity import results as sensitivity
from bayestab.models.censored import CensoredModel
from bayestab.models.incomplete import mechanisms, priors
from bayestab.models.incomplete.misclassification import Misclassification
from bayestab.models.marginal import MarginalModel
from bayestab.models.matched import hypotheses, regions
from bayestab.tables.table import Table


@dataclass(frozen=True)
class SavedFit:
    """What stands in a record for a fit, whose labelled draws are in the file's `group`."""

    model: Model
    method: str
    diagnostics: Diagnostics | None
    seed: int
    group: str
    labelled: bool
    """False if netCDF or ArviZ could not take the labels, so that theta is by cell alone."""


_DESCRIPTIONS = [
    *(Table, CensoredModel, MarginalModel, Misclassification),
    *(priors.EvenPrior, priors.DirichletPrior, priors.GeneralisedPrior),
    *(mechanisms.Informative, mechanisms.Mar, mechanisms.Mcar, mechanisms.CompleteCases),
    *(mechanisms.Selection, mechanisms.Hierarchical, mechanisms.Tilt),
    *(hypotheses.Homogeneity, hypotheses.Symmetry, hypotheses.QuasiSymmetry),
    *(hypotheses.Independence, hypotheses.QuasiIndependence, hypotheses.UniformAssociation),
    *(hypotheses.LinearShift, hypotheses.Constraint, hypotheses.SameShift),
    *(hypotheses.Within, hypotheses.Intersection, regions.Increasing, regions.Equivalence),
]
_RESULTS = [
    *(SavedFit, Diagnostics, Summary, Effect, ClassicalTest, Estimate, Mode, BinaryPairs),
    *(evidence.BayesFactor, evidence.Calibration, evidence.Nearby, evidence.Conflict),
    *(evidence.Probability, evidence.Ranking, evidence.Ranked),
    *(incomplete.SideBySide, incomplete.UnderMechanism, incomplete.McarEvidence),
    *(incomplete.TippingPoint, incomplete.Tilted, incomplete.Tip, Reproduction, Figure),
    *(sensitivity.VarianceSensitivity, sensitivity.CurvePoint, sensitivity.PowerScaling),
    *(sensitivity.PriorSensitivity, sensitivity.Setting),
]
KINDS: dict[str, type] = {kind.__name__: kind for kind in (*_DESCRIPTIONS, *_RESULTS)}
