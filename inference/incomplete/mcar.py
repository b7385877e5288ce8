"""The Bayes factor of MCAR against MAR.

Both give theta the same posterior, so its prior cancels, and only the rates of the incomplete
reports differ: one for each pattern, or one for each report. They are uniform over the values that
leave every cell a chance of a complete report, and the first prior is the second's conditional.
"""

import math

import numpy as np

from bayestab.inference.classical import mcar_test
from bayestab.inference.evidence.bridge import log_mass
from bayestab.inference.incomplete.joint import rates_posterior, rates_sampler, without_data
from bayestab.inference.incomplete.results import McarEvidence
from bayestab.inference.result import UnreliableResult
from bayestab.inference.sampling.draws import fresh_seed
from bayestab.inference.sampling.importance import Importance, LogEstimate
from bayestab.models.incomplete.reporting import Reporting, base_reporting
from bayestab.tables.errors import InputError
from bayestab.tables.table import Table

MAX_RATES = 400


def _log_integral(
    table: Table, reporting: Reporting, mcse: float, rng: np.random.Generator
) -> LogEstimate:
    try:
        return Importance(rates_posterior(table, reporting), rng).log_mass(mcse, most=200_000)
    except UnreliableResult:
        return log_mass(rates_sampler(table, reporting), mcse, rng)


def mcar_bayes_factor(table: Table, *, mcse: float = 0.02, seed: int | None = None) -> McarEvidence:
    """The evidence that the data are missing completely at random, given that they are MAR.

    The G-squared test of the same hypothesis comes with it. Neither can test MAR itself.
    """
    classical, seed = mcar_test(table), fresh_seed(seed)
    strata = [stratum for stratum in table.strata.values() if stratum.n_incomplete]
    rng, total = np.random.default_rng(seed), LogEstimate(0.0, 0.0)
    each = mcse / math.sqrt(4 * len(strata))
    for stratum in strata:
        mcar, mar = base_reporting(stratum, "pattern"), base_reporting(stratum, "report")
        if mar.n_rates > MAX_RATES:
            raise InputError(
                f"{stratum.source}: MAR has {mar.n_rates:,} rates here, and the limit for its "
                f"Bayes factor is {MAX_RATES}. Name fewer variables with --variables."
            )
        if mar.n_rates > mcar.n_rates:
            empty = without_data(stratum)
            total += _log_integral(stratum, mcar, each, rng) - _log_integral(empty, mcar, each, rng)
            total -= _log_integral(stratum, mar, each, rng) - _log_integral(empty, mar, each, rng)
    return McarEvidence(table, total.value, total.mcse, classical, seed)
