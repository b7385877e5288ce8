"""What a result comes to, in plain words."""

from collections.abc import Iterator

from bayestab.inference.estimands.estimate import Estimate
from bayestab.inference.estimands.summaries import Summary
from bayestab.inference.evidence.binary import BinaryPairs
from bayestab.inference.evidence.results import BayesFactor
from bayestab.inference.incomplete.results import McarEvidence, SideBySide
from bayestab.inference.modes.mode import Mode
from bayestab.inference.reproduce import Reproduction
from bayestab.inference.sensitivity.results import Sensitivity
from bayestab.reporting.documents import document
from bayestab.reporting.documents import phrases as say
from bayestab.tables.table import Table

MAX_ESTIMANDS = 6


def _weighed(log_bf01: float, mcse: float, hypothesis: object, rival: str) -> str:
    likelier, other = (hypothesis, rival) if log_bf01 > 0 else (rival, hypothesis)
    return (
        f"The data give {say.verdict(log_bf01, mcse, hypothesis)} (BF01 = "
        f"{say.from_log(log_bf01)}). They are {say.from_log(abs(log_bf01))} times as probable "
        f"under {likelier} as under {other}, with the prior that is stated below."
    )


def _estimated(summary: Summary) -> str:
    d = say.decimals_for([summary.sd])
    kind, centre = ("median", summary.median) if summary.mean is None else ("mean", summary.mean)
    return (
        f"{summary.name} has the posterior {kind} {say.number(centre, d)}, and lies in "
        f"{say.interval((summary.hdi_low, summary.hdi_high), d)} with probability 95%."
    )


def _largest(table: Table, cell: int) -> str:
    levels = zip(table.variables, table.cells[cell], strict=True)
    return (
        f"The largest estimated probability{' within a stratum' * bool(table.by)} is that of "
        + say.joined([f"{name} = {level}" for name, level in levels])
    )


def _estimate(result: Estimate) -> Iterator[str]:
    yield from map(_estimated, result.estimands[:MAX_ESTIMANDS])
    if not result.estimands:
        j, d = int(result.mean.argmax()), say.decimals_for(result.sd)
        yield (
            f"{_largest(result.table, j)}: {say.number(result.mean[j], d)}, with the 95% interval "
            f"{say.interval((result.hdi_low[j], result.hdi_high[j]), d)}."
        )


def _side_by_side(result: SideBySide) -> Iterator[str]:
    found = [(row.summary, row.model.mechanism.name) for row in result.rows if row.summary]
    medians = sorted((s.median, name) for s, name in found if s.median is not None)
    if medians:
        d = say.decimals_for(summary.sd for summary, _ in found)
        low, high = (f"{say.number(x, d)} ({name})" for x, name in (medians[0], medians[-1]))
        yield f"The posterior median of {result.estimand} runs from {low} to {high}."


def _incomplete(table: Table) -> Iterator[str]:
    if table.n_incomplete:
        yield (
            f"{table.n_incomplete:,.0f} of the {table.n:,.0f} units are incomplete, so this "
            "rests on an assumption about how they came to be, which the data cannot confirm."
        )


def conclusion(result: object) -> list[str]:
    """A lead, and the sentences with which the result is printed."""
    printed = [block for block in document(result).blocks if isinstance(block, str)]
    match result:
        case BayesFactor():
            rival = str(result.model.hypothesis or "the unrestricted model")
            lead = _weighed(result.log_bf01, result.log_bf01_mcse, result.hypothesis, rival)
            cautions = [text for text in printed if "more rows" not in text]
            return [lead, *cautions, *_incomplete(result.model.table)]
        case McarEvidence():
            return [_weighed(result.log_bf01, result.log_bf01_mcse, "MCAR", "MAR"), *printed]
        case BinaryPairs():
            return [_weighed(result.log_bf01, 0, "homogeneity", "the unrestricted model")]
        case Estimate():
            lasting = printed[-1:] * (result.lasting_share is not None)
            return [*_estimate(result), *_incomplete(result.model.table), *lasting]
        case Mode(unique=True):
            table = result.model.theta_table
            theta = result.theta[table.support]
            lead = f"{_largest(table, int(theta.argmax()))}: {theta.max():.3f}."
            return [lead, *_incomplete(result.model.table)]
        case SideBySide():
            return [*_side_by_side(result), *printed]
        case Sensitivity():
            return [result.sentence]
        case Reproduction():
            misprints, poster = sum(f.misprint for f in result.figures), result.poster
            return [
                f"{len(result.figures) - misprints} of the {len(result.figures)} figures in Table "
                "II of Paulino and Pereira agree with the closed form. The poster prints BF01 = "
                f"{result.printed_bf01:g}, and {say.from_log(poster.log_bf01)} is found at "
                f"{poster.model.assumptions['prior']}."
            ]
    return printed
