"""The figures that have a target of their own."""

import sys
from collections.abc import Callable
from dataclasses import dataclass

from benchmarks.bench import Bench, again, printed
from benchmarks.features import Data
from benchmarks.markdown import figure, spread
from benchmarks.processes import Usage, measure

SIX_WAY = Data(4, 100_000, 6)
TEN_MILLION = Data(4, 10_000_000, 4, unit_rows=True)
READ = "table = bt.read_table(path)"

MARGIN_ESS = """
import arviz as az, itertools
theta = idata.posterior["theta"]
rests = itertools.combinations(table.variables, len(table.variables) - 2)
margins = (theta.sum(rest, skipna=False).to_dataset() for rest in rests)
print(min(float(az.ess(margin, method="bulk")["theta"].min()) for margin in margins))
"""

LEVELS = 8, 16, 31
GRADIENT = """
import numpy as np
from bayestab.inference.sampling.gaussian import laplace
from bayestab.models.densities.posterior import forward_posterior, marginal_posterior
model = bt.MarginalModel(bt.read_table(path), hypothesis={hypothesis!r})
if model.hypothesis:
    guide = laplace(density := marginal_posterior(model, model.basis))
    step, spread = density.whitened(guide.mean, guide.root), 1
else:
    density = forward_posterior(model, model.basis)
    step, spread = density.whitened(density.start, None), 0.01
u = np.random.default_rng(seed).normal(0, spread, len(density.start))
"""


@dataclass(frozen=True)
class Figure:
    name: str
    target: str
    measure: Callable[[Bench], str]


def _whole(usage: Usage) -> str:
    process = f"whole process {figure(usage.seconds)} s and {usage.megabytes:,.0f} MB"
    return f"{figure(printed(usage)[0])} s; {process}"


def eye_grade_test(bench: Bench) -> str:
    cache = bench.new_cache()
    cold, *warm = (
        bench.command("test", "vision_women", cache).seconds for _ in range(1 + bench.repeats)
    )
    return f"{spread(warm, ' s')} warm, {figure(cold)} s cold"


def estimate_against_import(bench: Bench) -> str:
    importing = [sys.executable, "-c", "import pymc"]
    pairs = [
        (bench.command("estimate", "asthma", {}).seconds, measure(importing).seconds)
        for _ in range(1 + bench.repeats)
    ]
    ours, theirs = zip(*pairs[1:], strict=True)
    return f"{spread(ours, ' s')} against {spread(theirs, ' s')}"


def exact_fit(bench: Bench, data: Data = SIX_WAY) -> str:
    return _whole(bench.python(READ, "bt.fit(bt.CensoredModel(table), seed=seed)", data, {}))


def mar_fit(bench: Bench, data: Data = SIX_WAY) -> str:
    statement = "idata = bt.fit(bt.CensoredModel(table, 'mar'), seed=seed)"
    bench.python(READ, statement, Data(2, 1_000, 3), {})  # compiles the sampler
    usage = bench.python(READ, statement, data, {}, after=MARGIN_ESS)
    return f"smallest ESS {printed(usage)[1]:,.0f} in {_whole(usage)}, with finding that ESS"


def reading(bench: Bench, data: Data = TEN_MILLION) -> str:
    return _whole(bench.python("", f"assert bt.read_table(path).n == {data.n}", data, {}))


def curve_against_nuts(bench: Bench) -> str:
    """Both sides vary one common variance, uncalibrated, and reach the same error."""
    setup = "import numpy as np; model = bt.MarginalModel(bt.datasets.load(path))"
    curve = (
        "bt.sensitivity(model, variances=np.geomspace(0.001, 10, 30), rules='common', mcse=0.01, "
        "calibrate=False, power_scaling=False, seed=seed)"
    )
    three = (
        "[bt.bayes_factor(bt.MarginalModel(model.table, variance=v), method='nuts', seed=seed) "
        "for v in (0.001, 0.1, 10)]"
    )
    turns = "\n".join([again(curve), again(three)] * bench.repeats)
    seconds = printed(bench.python(setup, f"{curve}; {three}", "vision_women", {}, turns))
    return f"{spread(seconds[1::2], ' s')} against {spread(seconds[2::2], ' s')}"


def memory_per_draw(bench: Bench) -> str:
    """What a long run adds to a short one's peak, over the bytes that it adds to the result."""
    cases = {
        "exact": (Data(4, 20_000, 4), "bt.CensoredModel(table)", None),
        "MAR by NUTS": (Data(4, 20_000, 4), "bt.CensoredModel(table, 'mar', prior_count=1)", None),
        "gibbs": (Data(3, 2_000, 4), "bt.CensoredModel(table, 'mar', prior_count=1)", "gibbs"),
        "matched by NUTS": (Data(12, 20_000), "bt.MarginalModel(table)", "nuts"),
        "importance": (Data(12, 20_000), "bt.MarginalModel(table)", "importance"),
    }
    said = []
    for name, (data, model, method) in cases.items():
        fit = f"idata = bt.fit({model}, method={method!r}, seed=seed, draws=%d)"
        _, short, long = (
            bench.python(READ, fit % draws, data, {}, "print(idata.nbytes / 1e6)")
            for draws in (1000, 1000, 30_000)
        )
        kept = printed(long)[1] - printed(short)[1]
        said.append(f"{name} {(long.megabytes - short.megabytes) / kept:.2f}")
    return ", ".join(said)


def gradient_costs(bench: Bench) -> str:
    def cost(levels: int, n: int, hypothesis: str | None) -> str:
        setup = GRADIENT.format(hypothesis=hypothesis)
        usage = bench.python(setup, "[step(u) for _ in range(2000)]", Data(levels, n), {})
        return figure(printed(usage)[0] / 2000 * 1e6)

    return "; ".join(
        f"{hypothesis or 'unrestricted'} {', '.join(cost(s, 10**5, hypothesis) for s in LEVELS)}"
        f" µs, and {cost(LEVELS[0], 10**9, hypothesis)} µs at 10⁹ units"
        for hypothesis in (None, "homogeneity")
    )


FIGURES = [
    Figure("`bayestab test`, eye-grade", "about 5 s warm, and 20 s cold", eye_grade_test),
    Figure("Exact `bayestab estimate` against `import pymc`", "sooner", estimate_against_import),
    Figure(f"Exact informative fit, {SIX_WAY}", "10 s and 2 GB", exact_fit),
    Figure(f"MAR fit, {SIX_WAY}", "ESS 400 in each two-way margin, in 60 s and 2 GB", mar_fit),
    Figure(f"Reading, {TEN_MILLION}", "10 s and 1 GB", reading),
    Figure("30-point sensitivity curve against 3 Bayes factors by NUTS, eye-grade", "sooner",
           curve_against_nuts),
    Figure("Peak memory over the draws kept", "2 or less", memory_per_draw),
    Figure("A gradient at 8, 16 and 31 levels, 100,000 units",
           "no faster than levels cubed, whatever the units", gradient_costs),
]  # fmt: skip
