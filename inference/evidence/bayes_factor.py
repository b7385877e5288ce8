"""Bayes factors for hypotheses about a matched table."""

import logging
import math
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace

import numpy as np

from bayestab.inference.classical import ClassicalTest, classical_tests
from bayestab.inference.classical.outcome import joined
from bayestab.inference.estimands.effects import effects_of
from bayestab.inference.evidence.binary import BinaryPairs, binary_pairs
from bayestab.inference.evidence.calibration import calibrate_variance, with_variance
from bayestab.inference.evidence.comparison import (
    Comparison,
    default_mcse,
)
from bayestab.inference.evidence.rescaling import reweighted
from bayestab.inference.evidence.results import (
    BayesFactor,
    Conflict,
    Nearby,
)
from bayestab.inference.fit import Fit
from bayestab.inference.regions.posterior import weigh_region
from bayestab.inference.result import UnreliableResult
from bayestab.inference.sampling.draws import Run, fresh_seed, one_blas_thread
from bayestab.inference.sampling.gaussian import limit_dense
from bayestab.inference.sampling.importance import LogEstimate
from bayestab.inference.sampling.marginal import resolve_method, sample_marginal
from bayestab.models.marginal import MarginalModel
from bayestab.models.matched.hypotheses import Homogeneity, Hypothesis, Symmetry, resolve_hypothesis
from bayestab.models.matched.regions import Region, resolve_claim
from bayestab.tables.errors import InputError

log = logging.getLogger("bayestab")

ROUGH_MCSE = 0.1


@one_blas_thread()
def bayes_factor(
    model: MarginalModel,
    hypothesis: Hypothesis | Region | str = "homogeneity",
    *,
    against: Hypothesis | str | None = None,
    calibrate: str | None = None,
    target: float | None = None,
    contrast_variance: float | None = None,
    method: str | None = None,
    mcse: float | None = None,
    seed: int | None = None,
) -> BayesFactor:
    """The evidence for a hypothesis, with its error, its prior and the classical tests.

    Args:
        model: The matched table and its prior.
        hypothesis: A name such as "homogeneity", a `Hypothesis`, or a `Region`.
        against: A wider hypothesis that contains it. By default, the model.
        calibrate: How to choose the variance so that data which fit the hypothesis perfectly
            give BF01 = `target`. "contrast" scales only what the hypothesis sets to zero, and is
            the default if the model states no variance. "common" is the poster's one variance.
        target: That Bayes factor. By default it is a tenth of the units, kept between 5 and 100,
            for "contrast", and 100 for "common".
        contrast_variance: The variance of what the hypothesis sets to zero, in place of a rule.
        method: "nuts" or "importance". The default is NUTS, except that regions and structural
            zeros try importance sampling first, and informative censoring takes it in stages.
        mcse: The Monte Carlo error of log BF01 to reach: 0.01, or 0.05 past 100 cells.
        seed: Makes the result repeatable.
    """
    model = wider_model(model, against)
    hypothesis = resolve_claim(hypothesis, model.table)
    method = method or ("quickest" if isinstance(hypothesis, Region) else None)
    method, mcse, seed = resolve_method(model, method), default_mcse(model, mcse), fresh_seed(seed)
    rng, calibration, conflict = np.random.default_rng(seed), None, None
    prior = posterior = None
    if isinstance(hypothesis, Region):
        if calibrate or contrast_variance is not None:
            raise InputError("A region has no contrast to calibrate. Set --variance instead.")
        tested, region = model, hypothesis
        evidence, prior, posterior = weigh_region(model, region, method, mcse, rng)

        def rescaled(factor: float) -> LogEstimate:
            return weigh_region(model.scaled(factor), region, "quickest", ROUGH_MCSE, rng)[0].log

    else:
        comparison = Comparison(model, hypothesis, contrast_variance)
        stated = model.variance is not None or contrast_variance is not None
        if calibrate and stated:
            raise InputError("Give a variance or a calibration, not both.")
        if model.models_reports and (method == "nuts" or not model.is_informative):
            limit_dense(comparison.full.density)  # now, and not after a long calibration
        if not stated:
            calibration = calibrate_variance(model, hypothesis, calibrate or "contrast", target)
            comparison = with_variance(comparison, calibration.rule, calibration.variance)
        log.info("Estimating the Bayes factor")
        evidence, conflict = comparison.log_bf01(method, mcse, rng), _conflict(comparison)
        tested, contrast_variance = comparison.model, comparison.contrast_variance

        def rescaled(factor: float) -> LogEstimate:
            reused = reweighted(comparison, evidence, factor)
            return reused or comparison.scaled(factor).log_bf01("quickest", ROUGH_MCSE, rng).log

    if target is not None and calibration is None:
        raise InputError("A calibration target applies only where the variance is calibrated.")
    log.info("Estimating the effects")
    # The ends of an HDI need many draws, which small tables can afford.
    run = Run(rng, 4000 if model.space.size <= 30 and not model.table.n_incomplete else 1000)
    # A large table's draws are dear: they are reused, and its prior is varied by less.
    is_small, as_given = model.space.size <= 100, tested is model and contrast_variance is None
    draws = evidence.draws if as_given and not is_small else None
    fitted = Fit(model, (draws or sample_marginal(model, "quickest", run),), seed)
    return BayesFactor(
        model=tested,
        hypothesis=hypothesis,
        log_bf01=evidence.log.value,
        log_bf01_mcse=evidence.log.mcse,
        mcse_target=mcse,
        contrast_variance=contrast_variance,
        calibration=calibration,
        method=evidence.method,
        estimator=evidence.estimator,
        pareto_k=evidence.log.pareto_k,
        diagnostics=evidence.draws.diagnostics if evidence.draws else None,
        seed=seed,
        nearby=_nearby(rescaled, 10.0 if is_small else 1.5),
        conflict=conflict,
        prior_probability=prior,
        posterior_probability=posterior,
        classical=tests_beside(model, hypothesis),
        binary=_binary(model, hypothesis),
        effects=tuple(effects_of(model.table, fitted.theta)),
        fit=fitted,
        mar_log_bf01=_under_mar(tested, hypothesis, contrast_variance, rng),
    )


def wider_model(model: MarginalModel, against: Hypothesis | str | None) -> MarginalModel:
    if not isinstance(model, MarginalModel):
        raise InputError(f"A Bayes factor needs a MarginalModel, not a {type(model).__name__}.")
    if against is None:
        return model
    wider = resolve_hypothesis(against)
    return replace(model, hypothesis=model.hypothesis & wider if model.hypothesis else wider)


def tests_beside(model: MarginalModel, hypothesis: Hypothesis | Region) -> dict[str, ClassicalTest]:
    """The classical tests of the hypothesis, and always Stuart and Maxwell's of homogeneity."""
    tests = {} if isinstance(hypothesis, Region) else classical_tests(model, hypothesis)
    if "stuart_maxwell" not in tests:
        of_margins = classical_tests(replace(model, hypothesis=None), Homogeneity())
        if test := of_margins.get("stuart_maxwell"):
            tests["stuart_maxwell"] = replace(test, note=joined("tests homogeneity", test.note))
    return tests


def _binary(model: MarginalModel, hypothesis: Hypothesis | Region) -> BinaryPairs | None:
    plain = model.table.shape == (2, 2) and not model.table.n_incomplete and not model.hypothesis
    about_margins = isinstance(hypothesis, Region | Homogeneity | Symmetry)
    return binary_pairs(model.table) if plain and about_margins else None


def _under_mar(
    model: MarginalModel,
    hypothesis: Hypothesis | Region,
    contrast_variance: float | None,
    rng: np.random.Generator,
) -> float | None:
    if not model.models_reports:
        return None
    mar, rough = model.under("mar"), ("quickest", ROUGH_MCSE, rng)
    with suppress(UnreliableResult):
        if isinstance(hypothesis, Region):
            return weigh_region(mar, hypothesis, *rough)[0].log.value
        return Comparison(mar, hypothesis, contrast_variance).log_bf01(*rough).log.value
    return None


def _nearby(rescaled: Callable[[float], LogEstimate], step: float) -> tuple[Nearby, ...]:
    log.info("Varying the prior")
    found = []
    for factor in (1 / step, step):
        with suppress(UnreliableResult, InputError):  # a point that cannot be had is left out
            estimate = rescaled(factor)
            found.append(Nearby(factor, estimate.value, estimate.mcse))
    return tuple(found)


def _conflict(comparison: Comparison) -> Conflict | None:
    """The fitted agreement, if the prior has pulled it over three standard errors away."""
    model, table = comparison.model, comparison.model.table
    if table.n_incomplete or not table.n or model.hypothesis:
        return None
    agree = np.ptp(table.codes[:, len(table.by) :], axis=1) == 0
    sizes = np.concatenate([np.full(len(t.cells), t.n / table.n) for t in model.data])
    fitted = float((comparison.full.read(comparison.full.guide.mean)[0] * sizes)[agree].sum())
    observed = float(table.reports.certain_counts[agree].sum() / table.n)
    far = abs(fitted - observed) > 3 * math.sqrt(max(fitted * (1 - fitted), 1e-12) / table.n)
    return Conflict(observed, fitted) if far else None
