"""Bayes factors for hypotheses about a matched table."""

import logging
import math
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np

from bayestab.inference.classical import ClassicalTest, classical_tests
from bayestab.inference.evidence.calibration import DECISIVE, calibrate_variance, with_variance
from bayestab.inference.evidence.comparison import (
    Comparison,
    Evidence,
    default_mcse,
    resolve_method,
)
from bayestab.inference.evidence.regions import log_posterior_probability, log_prior_probability
from bayestab.inference.evidence.results import (
    BayesFactor,
    Conflict,
    Nearby,
    Probability,
    Ranked,
    Ranking,
)
from bayestab.inference.fit import Fit
from bayestab.inference.matched.effects import effects_of
from bayestab.inference.result import UnreliableResult
from bayestab.inference.sampling.draws import Run, fresh_seed
from bayestab.inference.sampling.importance import LogEstimate
from bayestab.inference.sampling.marginal import SubspaceSampler
from bayestab.models.marginal import MarginalModel
from bayestab.models.matched.hypotheses import Hypothesis, resolve_hypothesis
from bayestab.models.matched.regions import Region
from bayestab.tables.errors import InputError, positive

log = logging.getLogger("bayestab")

ROUGH_MCSE = 0.1


def bayes_factor(
    model: MarginalModel,
    hypothesis: Hypothesis | Region | str = "homogeneity",
    *,
    against: Hypothesis | str | None = None,
    calibrate: str | None = None,
    target: float = DECISIVE,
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
        target: That Bayes factor.
        contrast_variance: The variance of what the hypothesis sets to zero, in place of a rule.
        method: "nuts" or "importance". The default is NUTS, except that under informative
            censoring importance sampling is tried first.
        mcse: The Monte Carlo error of log BF01 to reach: 0.01, or 0.05 past 100 cells.
        seed: Makes the result repeatable.
    """
    model = wider_model(model, against)
    method, mcse, seed = resolve_method(model, method), default_mcse(model, mcse), fresh_seed(seed)
    rng, calibration, conflict = np.random.default_rng(seed), None, None
    prior = posterior = None
    if isinstance(hypothesis, Region):
        if calibrate or contrast_variance is not None:
            raise InputError("A region has no contrast to calibrate. Set --variance instead.")
        tested, region = model, hypothesis
        evidence, prior, posterior = _weigh_region(model, region, method, mcse, rng)

        def rescaled(factor: float) -> Evidence:
            return _weigh_region(model.scaled(factor), region, "quickest", ROUGH_MCSE, rng)[0]

    else:
        hypothesis = resolve_hypothesis(hypothesis)
        comparison = Comparison(model, hypothesis, contrast_variance)
        stated = model.variance is not None or contrast_variance is not None
        if calibrate and stated:
            raise InputError("Give a variance or a calibration, not both.")
        if not stated:
            calibration = calibrate_variance(model, hypothesis, calibrate or "contrast", target)
            comparison = with_variance(comparison, calibration.rule, calibration.variance)
        log.info("Estimating the Bayes factor")
        evidence, conflict = comparison.log_bf01(method, mcse, rng), _conflict(comparison)
        tested, contrast_variance = comparison.model, comparison.contrast_variance

        def rescaled(factor: float) -> Evidence:
            return comparison.scaled(factor).log_bf01("quickest", ROUGH_MCSE, rng)

    if target != DECISIVE and calibration is None:
        raise InputError("A calibration target applies only where the variance is calibrated.")
    log.info("Estimating the effects")
    # The ends of an HDI need many draws, which small tables can afford.
    run = Run(rng, 4000 if model.space.size <= 30 and not model.table.n_incomplete else 1000)
    fitted = Fit(model, (SubspaceSampler(model, model.basis).quickest(run),), seed)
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
        nearby=_nearby(rescaled),
        conflict=conflict,
        prior_probability=prior,
        posterior_probability=posterior,
        classical=_classical(model, hypothesis),
        effects=tuple(effects_of(model.table, fitted.theta)),
        fit=fitted,
    )


def wider_model(model: MarginalModel, against: Hypothesis | str | None) -> MarginalModel:
    if not isinstance(model, MarginalModel):
        raise InputError(f"A Bayes factor needs a MarginalModel, not a {type(model).__name__}.")
    if against is None:
        return model
    wider = resolve_hypothesis(against)
    return replace(model, hypothesis=model.hypothesis & wider if model.hypothesis else wider)


def _classical(model: MarginalModel, hypothesis: Hypothesis | Region) -> dict[str, ClassicalTest]:
    """A region has no test of its own, so it is shown with those of homogeneity."""
    if isinstance(hypothesis, Region):
        return classical_tests(replace(model, hypothesis=None), resolve_hypothesis("homogeneity"))
    return classical_tests(model, hypothesis)


def _weigh_region(
    model: MarginalModel, region: Region, method: str, mcse: float, rng: np.random.Generator
) -> tuple[Evidence, Probability, Probability]:
    before = log_prior_probability(model, region, 0.4 * mcse, rng)
    after = log_posterior_probability(model, region, method, 0.85 * mcse, rng)
    return (
        replace(after, log=after.log - before),
        Probability(before.value, before.mcse),
        Probability(min(after.log.value, 0), after.log.mcse),
    )


def _nearby(rescaled: Callable[[float], Evidence]) -> tuple[Nearby, ...]:
    log.info("Varying the prior")
    found = []
    for factor in (0.1, 10.0):
        with suppress(UnreliableResult, InputError):  # a point that cannot be had is left out
            estimate = rescaled(factor).log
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


def rank(
    model: MarginalModel,
    hypotheses: Sequence[Hypothesis | Region | str],
    *,
    prior_probabilities: Sequence[float] | None = None,
    method: str | None = None,
    mcse: float | None = None,
    seed: int | None = None,
) -> Ranking:
    """The posterior probability of each hypothesis, and of the model that contains them all.

    Every prior is the model's, conditioned on the hypothesis. Nothing is calibrated, since that
    would give each hypothesis a different wider model.

    Args:
        model: The matched table and its prior.
        hypotheses: The hypotheses to rank.
        prior_probabilities: A weight for each hypothesis, and last one for the model. By default
            they are equal.
        method: As for `bayes_factor`.
        mcse: As for `bayes_factor`.
        seed: Makes the result repeatable.
    """
    model = wider_model(model, None)
    method, mcse, seed = resolve_method(model, method), default_mcse(model, mcse), fresh_seed(seed)
    if isinstance(hypotheses, str) or not hypotheses:
        raise InputError("Give a list of the hypotheses to rank.")
    rivals = [h if isinstance(h, Region) else resolve_hypothesis(h) for h in hypotheses]
    _refuse_twins(model, rivals)
    given = [1.0] * (len(rivals) + 1) if prior_probabilities is None else prior_probabilities
    if len(given) != len(rivals) + 1:
        raise InputError("Give a prior probability for each hypothesis, and last the model's.")
    priors = np.array([positive(p, "A prior probability") for p in given]) / sum(given)
    rng = np.random.default_rng(seed)
    found = [
        _weigh_region(model, h, method, mcse, rng)[0]
        if isinstance(h, Region)
        else Comparison(model, h).log_bf01(method, mcse, rng)
        for h in rivals
    ]
    logs = [*(evidence.log for evidence in found), LogEstimate(0.0, 0.0)]
    log_odds = np.log(priors) + [estimate.value for estimate in logs]
    chances = np.exp(log_odds - np.logaddexp.reduce(log_odds))
    slopes = np.diag(chances) - np.outer(chances, chances)
    errors = np.linalg.norm(slopes * [estimate.mcse for estimate in logs], axis=1)
    rows = [
        Ranked(h, e.value, e.mcse, float(p), float(c), float(error), _classical(model, h) if h else {})
        for h, e, p, c, error in zip([*rivals, None], logs, priors, chances, errors, strict=True)
    ]
    methods = ", ".join(dict.fromkeys(evidence.method for evidence in found))
    return Ranking(model, tuple(rows[i] for i in np.argsort(-log_odds)), mcse, methods, seed)


def _refuse_twins(model: MarginalModel, rivals: list[Hypothesis | Region]) -> None:
    """One hypothesis under two names would get twice its prior probability."""
    seen: list[tuple[Hypothesis | Region, np.ndarray | None]] = []
    for rival in rivals:
        omega = None if isinstance(rival, Region) else model.split_nested(rival)[1]
        projector = None if omega is None else omega @ omega.T
        for other, known in seen:
            same = projector is not None and known is not None and np.allclose(projector, known)
            if same or other == rival:
                raise InputError(f"In this table, {other} and {rival} are the same. Keep one.")
        seen.append((rival, projector))
