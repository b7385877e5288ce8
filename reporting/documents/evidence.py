"""Bayes factors, and rankings of hypotheses."""

import math
from collections.abc import Iterator
from dataclasses import asdict
from typing import Any

from bayestab.inference.evidence.binary import BinaryPairs
from bayestab.inference.evidence.results import BayesFactor, Probability, Ranking
from bayestab.models.marginal import MarginalModel
from bayestab.reporting.documents import phrases as say
from bayestab.reporting.documents.blocks import Block, Document, Grid, as_json, document
from bayestab.reporting.documents.estimates import effect_blocks, effects_json, model_json

INFORMATIVE = (
    "Under informative censoring the data cannot show where the incomplete units lie, so this "
    "evidence rests on the prior however many units there are."
)


def _wider(model: MarginalModel) -> str:
    return str(model.hypothesis or "unrestricted")


def prior_phrase(result: BayesFactor) -> str:
    prior, rule = result.model.assumptions["prior"], result.calibration
    under = " under MAR" * result.model.models_reports
    if rule and rule.capped:
        return (
            f"{prior}, the widest that the rule allows; data that fit the hypothesis perfectly "
            f"would give BF01 = {say.from_log(math.log(rule.achieved))}{under}, short of "
            f"{rule.target:g}"
        )
    if result.contrast_variance is not None:
        prior += f"; {result.contrast_variance:.3g} on the tested contrast"
    if rule:
        prior += f", so that perfectly fitting data would give BF01 = {rule.target:g}{under}"
        prior += ", the default for a sample of this size" * rule.is_lowered
    return prior


def headline(result: BayesFactor) -> str:
    return say.evidence(result.log_bf01, result.log_bf01_mcse, result.hypothesis)


def _probability(p: Probability) -> str:
    if p.value < 0.01:
        return say.with_log(p.log, p.log_mcse)
    return ">0.999" if p.value > 0.999 else say.with_error(p.value, p.value * p.log_mcse)


def _sensitivity(result: BayesFactor) -> str:
    what = "every variance" if result.contrast_variance is None else "that contrast variance"
    points = [f"{say.from_log(p.log_bf01)} at {p.factor:.2g} times" for p in result.nearby]
    return f"BF01 is about {say.joined(points)} {what}" if points else "could not be estimated"


def _cautions(result: BayesFactor) -> Iterator[str]:
    if result.calibration:
        yield from say.small_sample(result.calibration, result.log_bf01, result.hypothesis)
    if not result.mcse_reached:
        yield (
            f"The Monte Carlo error did not come down to {result.mcse_target:g} within the draws "
            "that this table allows."
        )
    if result.model.is_informative:
        yield INFORMATIVE
    if (mar := result.mar_log_bf01) is not None:
        yield (
            f"If the data were missing at random, BF01 would be about {say.from_log(mar)}: "
            f"{say.verdict(mar, 0.1, result.hypothesis)}."
        )
    if conflict := result.conflict:
        yield (
            f"This prior conflicts with the data: it fits {conflict.fitted:.3f} as the share of "
            f"units on which the occasions agree, and {conflict.observed:.3f} was observed. The "
            "default calibration leaves the association alone."
        )


@document.register
def _(result: BayesFactor) -> Document:
    model = result.model
    facts = say.what_was_read(model.table) | {"BF01": headline(result)}
    if result.prior_probability and result.posterior_probability:
        before, after = map(_probability, (result.prior_probability, result.posterior_probability))
        facts["probability"] = f"{after} after the data, and {before} before"
    facts |= model.assumptions | {
        "prior": prior_phrase(result),
        "sensitivity": _sensitivity(result),
    }
    how = say.sampling(result.method, result.diagnostics, result.seed)
    facts["method"] = f"{result.estimator} by {how}"
    tests = {test.name: say.classical(test) for test in result.classical.values()}
    if pairs := result.binary:
        tests |= _binary_facts(pairs)
    assuming = f", assuming {model.hypothesis}" if model.hypothesis else ""
    note = f" ({result.fit.model.assumptions['prior']}{assuming})"
    occasions = say.joined(model.space.occasions)
    return Document(
        f"{say.capital(str(result.hypothesis))}: {occasions}",
        [facts, *_cautions(result), tests, *effect_blocks(model.table, result.effects, note)],
    )


@as_json.register
def _(result: BayesFactor) -> dict[str, Any]:
    plain = ("log_bf01", "log_bf01_mcse", "mcse_target", "mcse_reached", "method", "estimator")
    found: dict[str, Any] = model_json(result.model) | {
        "hypothesis": str(result.hypothesis),
        "against": _wider(result.model),
        "bf01": result.bf01 if abs(result.log_bf01) < 700 else None,
        **{name: getattr(result, name) for name in (*plain, "mar_log_bf01", "pareto_k", "seed")},
        "diagnostics": result.diagnostics and asdict(result.diagnostics),
        "sensitivity": [asdict(point) for point in result.nearby],
        "conflict": result.conflict and asdict(result.conflict),
        "classical": {name: asdict(test) for name, test in result.classical.items()},
        "binary": result.binary and as_json(result.binary),
        "effects": effects_json(result.model.table, result.effects),
    }
    for name in ("prior_probability", "posterior_probability"):
        if p := getattr(result, name):
            found[name] = {"value": p.value} | asdict(p)
    found["prior"] |= {
        "description": prior_phrase(result),
        "contrast_variance": result.contrast_variance,
        "calibration": result.calibration and asdict(result.calibration),
    }
    return found


def _binary_facts(pairs: BinaryPairs) -> dict[str, str]:
    first, second = pairs.table.levels[0]
    rarer = say.from_log(-abs(pairs.log_odds))
    extreme = rarer if pairs.log_odds < 0 else f"1 - {rarer}"
    probability = extreme if abs(pairs.log_odds) > 7 else f"{pairs.probability:.4f}"
    return {
        "Altham": (
            f"({first}, {second}) is likelier than ({second}, {first}) with probability "
            f"{probability}"
        ),
        "beta-binomial": (
            f"BF01 = {say.from_log(pairs.log_bf01)}, under a different prior from the marginal "
            f"one: Beta({pairs.prior_count:g}, {pairs.prior_count:g}) on the discordant pairs"
        ),
    }


@document.register
def _(result: BinaryPairs) -> Document:
    title = f"Discordant pairs of {say.joined(result.table.variables)}"
    return Document(title, [say.what_was_read(result.table) | _binary_facts(result)])


@as_json.register
def _(result: BinaryPairs) -> dict[str, Any]:
    names = ("prior_count", "discordant", "probability", "log_odds", "log_bf01")
    return {name: getattr(result, name) for name in names}


@document.register
def _(result: Ranking) -> Document:
    model, rows = result.model, []
    for row in result.rows:
        g_squared = row.classical.get("g_squared")
        rows.append(
            [
                str(row.hypothesis or _wider(model)),
                say.number(row.prior_probability),
                say.chance(row.probability),
                say.with_error(row.log_bf01, row.log_bf01_mcse) if row.hypothesis else "0",
                say.classical(g_squared, note=False) if g_squared else "-",
            ]
        )
    facts = say.what_was_read(model.table) | model.assumptions
    facts["method"] = say.sampling(result.method, None, result.seed)
    header = ["hypothesis", "prior", "posterior", "log BF01", "G-squared"]
    best = result.rows[0]
    error = max(math.ceil(1000 * best.probability_mcse), 1) / 1000
    notes = dict.fromkeys(t.note for row in result.rows if (t := row.classical.get("g_squared")))
    short = [r for r in result.rows if r.log_bf01_mcse > result.mcse_target]
    sentence = (
        f"The most probable is {best.hypothesis or _wider(model)}, at "
        f"{say.chance(best.probability)} (Monte Carlo error at most {error:.3f}). Each "
        f"Bayes factor is against the {_wider(model)} model, and each prior is that model's, "
        "given the hypothesis. A wider variance favours the simpler hypotheses."
    )
    blocks: list[Block] = [facts, Grid("Posterior probabilities", header, rows), sentence]
    blocks += [INFORMATIVE] * model.is_informative
    blocks += [f"G-squared: {note}." for note in notes if note]
    blocks += [f"Not every Monte Carlo error came down to {result.mcse_target:g}."] * bool(short)
    return Document(f"Hypotheses about {say.joined(model.space.occasions)}", blocks)


@as_json.register
def _(result: Ranking) -> dict[str, Any]:
    rows = [
        vars(row)
        | {"hypothesis": str(row.hypothesis or _wider(result.model))}
        | {"classical": {name: asdict(test) for name, test in row.classical.items()}}
        for row in result.rows
    ]
    return model_json(result.model) | {
        "method": result.method,
        "seed": result.seed,
        "ranking": rows,
    }
