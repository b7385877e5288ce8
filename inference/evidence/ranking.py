"""The posterior probabilities of several hypotheses about a matched table."""

from collections.abc import Sequence

import numpy as np

from bayestab.inference.evidence.bayes_factor import tests_beside, wider_model
from bayestab.inference.evidence.comparison import Comparison, default_mcse
from bayestab.inference.evidence.results import Ranked, Ranking
from bayestab.inference.regions.posterior import weigh_region
from bayestab.inference.sampling.draws import fresh_seed, one_blas_thread
from bayestab.inference.sampling.importance import LogEstimate
from bayestab.inference.sampling.marginal import resolve_method
from bayestab.models.marginal import MarginalModel
from bayestab.models.matched.hypotheses import Hypothesis
from bayestab.models.matched.regions import Region, resolve_claim
from bayestab.tables.arrays import FloatArray
from bayestab.tables.errors import InputError, positive


@one_blas_thread()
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
    rivals = [resolve_claim(hypothesis, model.table) for hypothesis in hypotheses]
    _refuse_twins(model, rivals)
    given = [1.0] * (len(rivals) + 1) if prior_probabilities is None else prior_probabilities
    if len(given) != len(rivals) + 1:
        raise InputError("Give a prior probability for each hypothesis, and last the model's.")
    priors = np.array([positive(p, "A prior probability") for p in given]) / sum(given)
    rng = np.random.default_rng(seed)
    found = [
        weigh_region(model, h, method, mcse, rng)[0]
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
        Ranked(
            h,
            e.value,
            e.mcse,
            float(p),
            float(c),
            float(error),
            tests_beside(model, h) if h else {},
        )
        for h, e, p, c, error in zip([*rivals, None], logs, priors, chances, errors, strict=True)
    ]
    methods = ", ".join(dict.fromkeys(evidence.method for evidence in found))
    return Ranking(model, tuple(rows[i] for i in np.argsort(-log_odds)), mcse, methods, seed)


def _refuse_twins(model: MarginalModel, rivals: list[Hypothesis | Region]) -> None:
    """One hypothesis under two names would get twice its prior probability."""
    seen: list[tuple[Hypothesis | Region, FloatArray | None]] = []
    for rival in rivals:
        omega = None if isinstance(rival, Region) else model.split_nested(rival)[1]
        projector = None if omega is None else omega @ omega.T
        for other, known in seen:
            same = projector is not None and known is not None and np.allclose(projector, known)
            if same or other == rival:
                raise InputError(f"In this table, {other} and {rival} are the same. Keep one.")
        seen.append((rival, projector))
