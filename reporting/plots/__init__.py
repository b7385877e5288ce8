"""Plots, each of which returns a Matplotlib figure, and `plot`, which chooses among them."""

from matplotlib.figure import Figure

from bayestab.inference.estimands.estimate import Estimate
from bayestab.inference.evidence.results import BayesFactor, Ranking
from bayestab.inference.incomplete.results import McarEvidence, SideBySide, TippingPoint
from bayestab.inference.modes.mode import Mode
from bayestab.inference.sensitivity.results import Framed, PriorSensitivity, VarianceSensitivity
from bayestab.models.marginal import MarginalModel
from bayestab.reporting.plots import checks, data, evidence, missing, posterior, priors


def plot(result: object) -> Figure:
    """The natural plot of a result, a fit, a model or a table. `bayestab.plots` has them all."""
    from bayestab.inference.reproduce import Reproduction

    match result:
        case Framed():
            return plot(result.result)
        case Estimate(model=MarginalModel()):
            return posterior.differences(result)
        case Estimate():
            return posterior.prior_posterior(result)
        case Mode():
            return posterior.mode(result)
        case BayesFactor():
            return evidence.savage_dickey(result)
        case Ranking():
            return evidence.ranking(result)
        case SideBySide():
            return missing.mechanisms(result)
        case TippingPoint():
            return missing.tipping_point(result)
        case McarEvidence():
            return data.missingness(result)
        case VarianceSensitivity() | PriorSensitivity():
            return priors.sensitivity(result)
        case Reproduction():
            return posterior.differences(result.default, "parameter difference")
    groups = getattr(result, "children", ())
    if "posterior_predictive" in groups:
        return checks.predictive(result)
    return posterior.prior_posterior(result) if "posterior" in groups else data.table(result)
