"""The two papers' printed results beside the computed ones."""

from collections.abc import Iterator
from dataclasses import asdict
from typing import Any

from bayestab.inference.evidence.results import BayesFactor
from bayestab.inference.reproduce import Reproduction
from bayestab.reporting.documents import phrases as say
from bayestab.reporting.documents.blocks import Block, Document, Grid, as_json, document
from bayestab.reporting.documents.evidence import headline, prior_phrase


def _table_two(result: Reproduction) -> Iterator[Block]:
    rows = [
        [
            str(mean.prior),
            mean.quantity,
            f"{mean.printed:.3f}{'*' * mean.misprint} ({sd.printed:.3f}{'*' * sd.misprint})",
            f"{mean.exact:.4f} ({sd.exact:.4f})",
            f"{mean.nuts:.3f} ({sd.nuts:.3f})",
        ]
        for mean, sd in zip(result.figures[::2], result.figures[1::2], strict=True)
    ]
    title = "Paulino and Pereira (1992), Table II: posterior means (sds) for the asthma data"
    yield Grid(title, ["prior", "", "printed", "closed form", "NUTS"], rows, 2)
    misprints = [figure for figure in result.figures if figure.misprint]
    yield (
        f"* Misprint: {len(misprints)} of the {len(result.figures)} printed figures are off by "
        "more than one in their last digit. NUTS, which uses no formula for moments, is within "
        f"{max(abs(f.nuts - f.exact) for f in result.figures):.4f} of the closed form throughout."
    )


def _differences(result: BayesFactor) -> Iterator[tuple[int, str, tuple[float, float]]]:
    effects = [effect for effect in result.effects if effect.kind == "parameter difference"]
    for grade, effect in enumerate(effects, start=1):
        low, high = effect.summary.hdi_low, effect.summary.hdi_high
        assert effect.level is not None and low is not None and high is not None
        yield grade, effect.level, (low, high)


def _poster(result: Reproduction) -> Iterator[Block]:
    yes_no, poster = {True: "contains 0", False: "excludes 0"}, result.poster
    rows = [
        [
            f"BF01 at {poster.model.assumptions['prior']}",
            f"{result.printed_bf01:g}",
            say.with_log(poster.log_bf01, poster.log_bf01_mcse),
        ],
        [
            "Stuart-Maxwell test",
            f"p < {result.printed_p_below:g}",
            say.classical(poster.classical["stuart_maxwell"]),
        ],
    ]
    rows += [
        [
            f"95% HDI, grade {grade} ({level})",
            yes_no[grade in result.printed_zero_in],
            f"{say.interval(ends, 4)} {yes_no[ends[0] <= 0 <= ends[1]]}",
        ]
        for grade, level, ends in _differences(result.default)
    ]
    title = "Baviera, Consonni and La Rocca: marginal homogeneity of the eye-grade data"
    yield Grid(title, ["", "printed", "computed"], rows)
    yield (
        "The HDIs are of the differences of the marginal parameters, at "
        f"{result.default.fit.model.assumptions['prior']}. The poster gives a rule for the "
        "variance of its Bayes factor, but not the value. That rule shrinks the association, so "
        "bayestab's default applies it to the tested contrast alone:"
    )
    for name, each in (("poster's rule", result.common), ("default", result.default)):
        yield {name: f"BF01 {headline(each)}", "prior": prior_phrase(each)}


@document.register
def _(result: Reproduction) -> Document:
    return Document(
        f"Both papers, computed afresh (seed {result.seed})",
        [*_table_two(result), *_poster(result)],
    )


@as_json.register
def _(result: Reproduction) -> dict[str, Any]:
    hdis = [
        {"grade": grade, "level": level, "hdi": ends, "contains_zero": ends[0] <= 0 <= ends[1]}
        | {"printed_contains_zero": grade in result.printed_zero_in}
        for grade, level, ends in _differences(result.default)
    ]
    tests = {name: as_json(getattr(result, name)) for name in ("poster", "common", "default")}
    return {
        "seed": result.seed,
        "paulino_pereira": [asdict(f) | {"misprint": f.misprint} for f in result.figures],
        "baviera_consonni_la_rocca": {"printed_bf01": result.printed_bf01, "hdis": hdis, **tests},
    }
