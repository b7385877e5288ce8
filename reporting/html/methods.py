"""A paragraph on the methods behind a result, and the sources that it cites."""

from collections.abc import Iterator
from importlib.metadata import version

from bayestab.inference.estimands.estimate import Estimate
from bayestab.inference.evidence.binary import BinaryPairs
from bayestab.inference.evidence.results import BayesFactor, Ranking
from bayestab.inference.incomplete.results import McarEvidence, SideBySide, TippingPoint
from bayestab.inference.modes.mode import Mode
from bayestab.inference.record import Model
from bayestab.inference.reproduce import Reproduction
from bayestab.inference.sensitivity.results import PriorSensitivity, VarianceSensitivity
from bayestab.models.marginal import MarginalModel
from bayestab.models.matched.regions import Region
from bayestab.reporting.documents import phrases as say
from bayestab.reporting.html.rendering import Item, References

SOURCES = {
    "Altham 1971": (
        "Altham, P. M. E. (1971). The analysis of matched proportions. Biometrika 58, 561-576."
    ),
    "Baviera, Consonni and La Rocca": (
        "Baviera, E., Consonni, G. and La Rocca, L. Bayesian analysis of matched categorical "
        "data. Poster."
    ),
    "Chen 1994": (
        "Chen, M.-H. (1994). Importance-weighted marginal Bayesian posterior density estimation. "
        "Journal of the American Statistical Association 89, 818-824."
    ),
    "Dickey, Jiang and Kadane 1987": (
        "Dickey, J. M., Jiang, J. M. and Kadane, J. B. (1987). Bayesian methods for censored "
        "categorical data. Journal of the American Statistical Association 82, 773-781."
    ),
    "Hoffman and Gelman 2014": (
        "Hoffman, M. D. and Gelman, A. (2014). The No-U-Turn sampler: adaptively setting path "
        "lengths in Hamiltonian Monte Carlo. Journal of Machine Learning Research 15, 1593-1623."
    ),
    "Meng and Wong 1996": (
        "Meng, X.-L. and Wong, W. H. (1996). Simulating ratios of normalizing constants via a "
        "simple identity: a theoretical exploration. Statistica Sinica 6, 831-860."
    ),
    "Paulino and Pereira 1992": (
        "Paulino, C. D. M. and Pereira, C. A. B. (1992). Bayesian analysis of categorical data "
        "informatively censored. Communications in Statistics: Theory and Methods 21, 2689-2705."
    ),
    "Vehtari et al. 2024": (
        "Vehtari, A., Simpson, D., Gelman, A., Yao, Y. and Gabry, J. (2024). Pareto smoothed "
        "importance sampling. Journal of Machine Learning Research 25(72), 1-58."
    ),
}

SAMPLERS = {
    "exact": "independent draws from its closed form",
    "rejection": "rejection sampling, which gives independent draws",
    "gibbs": "data augmentation, checked by R-hat and effective sample sizes",
    "nuts": (
        "the No-U-Turn sampler (Hoffman and Gelman 2014), checked by R-hat, effective sample "
        "sizes and divergences"
    ),
    "importance": "importance sampling, checked by Pareto k (Vehtari et al. 2024)",
}

STAGED = "weighting exact draws to the marginal prior, checked by comparing independent runs"
ESTIMATORS = {
    "conditional density": "an importance-weighted conditional density (Chen 1994)",
    "bridge": "bridge sampling (Meng and Wong 1996)",
    "ratio of evidences": "the ratio of two integrals",
    "share of draws": "the share of draws in the region",
}


def _model(model: Model, with_prior: bool = True) -> Iterator[str]:
    prior = model.assumptions["prior"]
    if isinstance(model, MarginalModel):
        yield (
            "The counts were modelled as multinomial, with normal priors on the marginal "
            f"log-linear parameters (Baviera, Consonni and La Rocca){f'; {prior}' * with_prior}."
        )
    else:
        yield "The counts were modelled as multinomial." + f" The prior was {prior}." * with_prior
    for name, lead in (("assuming", "The model assumes"), ("errors", "Errors of recording:")):
        if name in model.assumptions:
            yield f"{lead} {model.assumptions[name]}."


def _mechanism(model: Model) -> Iterator[str]:
    if model.table.n_incomplete:
        cited = {
            "informative": " (Paulino and Pereira 1992)",
            "mar": " (Dickey, Jiang and Kadane 1987)",
        }.get(model.mechanism.name, "")
        yield f"The mechanism of the incomplete units{cited} was {model.assumptions['mechanism']}."


def _sampler(method: str, model: Model) -> str:
    staged = isinstance(model, MarginalModel) and model.is_informative
    names = SAMPLERS | {"importance": STAGED} if staged else SAMPLERS
    used = [names.get(name, name) for name in method.split(", ")]
    return f"The posterior was computed by {say.joined(used)}."


def _test(result: BayesFactor) -> Iterator[str]:
    ratio = "Savage-Dickey ratio of its posterior to its prior density"
    if isinstance(result.hypothesis, Region):
        ratio = "ratio of its posterior to its prior probability"
    yield (
        f"The Bayes factor for {result.hypothesis} is the {ratio}, estimated by "
        f"{ESTIMATORS.get(result.estimator, result.estimator)}, and is graded on Jeffreys' scale."
    )
    if result.contrast_variance is not None:
        yield f"The tested contrast had the prior variance {result.contrast_variance:.3g}."
    if rule := result.calibration:
        aim = f"data which fit the hypothesis perfectly would give BF01 = {rule.target:g}"
        aim += ", were they missing at random" * result.model.models_reports
        yield (
            f"That variance is the widest allowed, and falls short of the aim that {aim}."
            if rule.capped
            else f"That variance was chosen so that {aim}."
        )
        if rule.is_lowered:
            yield (
                "That aim is a tenth of the units under test, counted on the occasion that has "
                "fewest, and kept between 5 and 100."
            )
    yield _sampler(result.method, result.model)


def _analysis(result: object) -> Iterator[str]:
    intervals = "Intervals are 95% highest-density intervals."
    match result:
        case Estimate():
            yield from (*_model(result.model), *_mechanism(result.model))
            yield _sampler(result.fit.method, result.model)
            yield (
                "Means and standard deviations of the cells are exact. " * result.exact + intervals
            )
        case BayesFactor():
            yield from (*_model(result.model), *_mechanism(result.model), *_test(result), intervals)
        case Ranking():
            yield from (*_model(result.model), *_mechanism(result.model))
            yield "Each hypothesis's prior is that model's, conditioned on the hypothesis."
            yield _sampler(result.method, result.model)
        case Mode():
            yield from _model(result.model, not result.maximum_likelihood)
            yield from _mechanism(result.model)
            peak = "likelihood" if result.maximum_likelihood else "posterior density"
            yield f"The {peak} was maximised numerically."
        case SideBySide():
            yield from _model(result.model)
            yield "The model was fitted under each mechanism in turn."
            if any(row.model.mechanism.name == "informative" for row in result.rows):
                yield "The informative one assumes no ignorability (Paulino and Pereira 1992)."
            if any(row.elpd_gap is not None for row in result.rows):
                yield "Fit was measured by leaving out one unit at a time (Vehtari et al. 2024)."
            yield intervals
        case TippingPoint():
            yield from _model(result.model)
            yield (
                "Starting from missing at random (Dickey, Jiang and Kadane 1987), the odds that "
                f"{result.variable} is missing when it is {result.level} were multiplied by a "
                f"range of odds ratios, and the model was refitted at each. {intervals}"
            )
        case VarianceSensitivity():
            yield from (*_model(result.model, with_prior=False), *_mechanism(result.model))
            yield f"The Bayes factor for {result.hypothesis} was found over a range of variances."
        case PriorSensitivity():
            yield from (*_model(result.model), *_mechanism(result.model))
            yield f"The estimates were then repeated under each other assumption. {intervals}"
        case McarEvidence():
            yield (
                "Missing completely at random was weighed against missing at random by a Bayes "
                "factor, with uniform priors on the report probabilities that each allows."
            )
        case BinaryPairs():
            yield "The discordant pairs were compared in closed form (Altham 1971)."
        case Reproduction():
            yield (
                "The analyses of informative censoring (Paulino and Pereira 1992) and of marginal "
                "homogeneity (Baviera, Consonni and La Rocca) were repeated from their counts."
            )


def methods(result: object) -> list[Item]:
    text = " ".join([*_analysis(result), f"The software was bayestab {version('bayestab')}."])
    return [text, References([entry for key, entry in SOURCES.items() if f"({key})" in text])]
