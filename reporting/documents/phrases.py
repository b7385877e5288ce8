"""How numbers, data and tests are put into words."""

import math
from collections.abc import Iterable, Sequence
from typing import Any

from bayestab.inference.classical import ClassicalTest
from bayestab.inference.estimands.summaries import Summary
from bayestab.inference.evidence.results import Calibration
from bayestab.inference.sampling.draws import Diagnostics
from bayestab.inference.sensitivity.results import grade
from bayestab.reporting.documents.blocks import Grid
from bayestab.tables.table import Table

MAX_ROWS = 64
MAX_LEVELS = 8
STRONG = 10


def joined(names: Sequence[str]) -> str:
    """Such as "a, b and c"."""
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))


def capital(text: str) -> str:
    return text[:1].upper() + text[1:]


def decimals_for(sds: Iterable[float | None]) -> int:
    """Enough decimals to give the typical standard deviation two digits."""
    known = sorted(sd for sd in sds if sd)
    return min(max(3, 1 - math.floor(math.log10(known[len(known) // 2]))), 9) if known else 3


def number(value: float | None, decimals: int = 3) -> str:
    if value is None:
        return "-"
    return f"{value:.3g}" if abs(value) >= 1e5 else f"{value:z.{decimals}f}"


def interval(ends: tuple[float | None, float | None] | None, decimals: int = 3) -> str:
    if ends is None:
        return "-"
    low = "-inf" if ends[0] is None else number(ends[0], decimals)
    return f"[{low}, {'inf' if ends[1] is None else number(ends[1], decimals)}]"


def chance(value: float | None) -> str:
    """A probability estimated from draws, which cannot show that it is exactly 0 or 1."""
    if value is None:
        return "-"
    return "<0.001" if value < 0.001 else ">0.999" if value > 0.999 else f"{value:.3f}"


def from_log(log: float) -> str:
    """A Bayes factor or a probability, however far it is past the range of a float."""
    if abs(log) < math.log(10):
        return f"{math.exp(log):.2f}"
    if 0 < log < math.log(1e6):
        value = float(f"{math.exp(log):.3g}")
        return f"{value:,.{int(value < 100)}f}"
    if math.log(1e-4) < log < 0:
        return f"{math.exp(log):.2g}"
    exponent = math.floor(log / math.log(10))
    mantissa = round(math.exp(log - exponent * math.log(10)), 1)
    return f"1.0e{exponent + 1}" if mantissa == 10 else f"{mantissa}e{exponent}"


def with_error(value: float, mcse: float) -> str:
    """An estimate and its Monte Carlo error, which is rounded up."""
    decimals = 3 if mcse < 0.01 else 2
    return f"{value:z.{decimals}f} ± {math.ceil(mcse * 10**decimals) / 10**decimals:.{decimals}f}"


def with_log(log: float, mcse: float) -> str:
    return f"{from_log(log)} (log {with_error(log, mcse)})"


def verdict(log_bf01: float, mcse: float, hypothesis: object) -> str:
    if abs(log_bf01) <= 2 * mcse:
        return f"no evidence for or against {hypothesis}"
    return f"{grade(log_bf01)} evidence {'for' if log_bf01 > 0 else 'against'} {hypothesis}"


def evidence(log_bf01: float, mcse: float, hypothesis: object) -> str:
    return f"{with_log(log_bf01, mcse)}: {verdict(log_bf01, mcse, hypothesis)}"


def small_sample(rule: Calibration, log_bf01: float, hypothesis: object) -> list[str]:
    """What a calibrated Bayes factor cannot show, where the sample is what limits it."""
    if not (rule.is_lowered or rule.capped) or log_bf01 <= -math.log(STRONG):
        return []
    best = rule.achieved if rule.capped else rule.target
    if best <= STRONG and log_bf01 < math.log(STRONG):
        return [
            f"The sample is too small to give strong evidence for {hypothesis}: even a perfect "
            f"fit would give BF01 = {best:.3g}. So this result does not show that it holds."
        ]
    return [
        f"Evidence for {hypothesis} from a sample of this size counts only against large "
        "departures from it. Smaller ones may well be present."
    ] * (log_bf01 > 0)


def what_was_read(table: Table) -> dict[str, str]:
    def scale(levels: Sequence[str]) -> str:
        more = len(levels) - MAX_LEVELS
        return ", ".join(levels[:MAX_LEVELS]) + f" and {more} more" * (more > 0)

    incomplete = f"{table.n_incomplete:,.0f} incomplete" if table.n_incomplete else "all complete"
    facts = {"data": f"{table.source}: {table.n:,.0f} units, {incomplete}"}
    for label, strata in (("strata", True), ("variables", False)):
        by_levels: dict[tuple[str, ...], list[str]] = {}
        for name, levels in zip(table.variables, table.levels, strict=True):
            if (name in table.by) == strata:
                by_levels.setdefault(levels, []).append(name)
        if by_levels:
            facts[label] = "; ".join(f"{joined(v)} ({scale(k)})" for k, v in by_levels.items())
    if table.structural_zeros:
        facts["zeros"] = f"{len(table.structural_zeros):,} cells cannot occur"
    return facts


def table_json(table: Table) -> dict[str, Any]:
    return {
        "n": round(table.n),
        "n_incomplete": round(table.n_incomplete),
        "variables": dict(zip(table.variables, map(list, table.levels), strict=True)),
        "by": list(table.by),
    }


def sampling(method: str, diagnostics: Diagnostics | None, seed: int) -> str:
    names = {
        "nuts": "NUTS",
        "exact": "independent exact draws",
        "rejection": "independent draws by rejection",
        "gibbs": "data augmentation",
    }
    said = [", ".join(names.get(m, f"{m} sampling") for m in method.split(", "))]
    if diagnostics:
        said.append(f"R-hat at most {diagnostics.r_hat:.3f}, ESS at least {diagnostics.ess:,.0f}")
    return "; ".join([*said, f"seed {seed}"])


def classical(test: ClassicalTest, note: bool = True) -> str:
    p = "p < 1e-300" if test.p < 1e-300 else f"p = {test.p:.2g}"
    statistic = "" if test.df is None else f"chi2({test.df}) = {test.statistic:.2f}, "
    return f"{statistic}{p}" + f" ({test.note})" * bool(note and test.note)


def summary_cells(summary: Summary, decimals: int) -> list[str]:
    """Under the headings of `SUMMARY_HEADER`."""
    figures = (number(x, decimals) for x in (summary.mean, summary.sd))
    return [*figures, interval((summary.hdi_low, summary.hdi_high), decimals)]


SUMMARY_HEADER = ["mean", "sd", "95% HDI"]


def shortened(grid: Grid) -> list[Grid | str]:
    """A grid that fits on a screen, and a note of any rows that it leaves out."""
    if len(grid.rows) <= MAX_ROWS:
        return [grid]
    note = f"{len(grid.rows) - MAX_ROWS:,} more rows are in the result itself, and in --json."
    return [Grid(grid.title, grid.header, grid.rows[:MAX_ROWS], grid.n_labels), note]
