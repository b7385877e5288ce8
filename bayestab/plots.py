"""Plots. Each returns a Matplotlib figure, needs no display and leaves the global style alone."""

from bayestab.reporting.plots.checks import diagnostics, predictive
from bayestab.reporting.plots.data import missingness, table
from bayestab.reporting.plots.evidence import ranking, savage_dickey
from bayestab.reporting.plots.missing import mechanisms, tipping_point
from bayestab.reporting.plots.posterior import differences, mode, prior_posterior
from bayestab.reporting.plots.priors import sensitivity

__all__ = [
    "diagnostics",
    "differences",
    "mechanisms",
    "missingness",
    "mode",
    "predictive",
    "prior_posterior",
    "ranking",
    "savage_dickey",
    "sensitivity",
    "table",
    "tipping_point",
]
