"""Race bayestab against its peers: `python -m benchmarks.peers [ROW...]`, after install.sh."""

import os
import secrets
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Annotated

import numpy as np
import typer

from benchmarks.markdown import header, machine, row, selected, use_two_cores
from benchmarks.peers import stan_runs, waits
from benchmarks.peers.judging import Outcome
from benchmarks.peers.ours import built_in
from benchmarks.peers.problems import CHAINS, TOOLS, Problem, Unavailable
from benchmarks.peers.races import (
    DENSE,
    DIAGONAL,
    LOW_RANK,
    Settings,
    against_the_clock,
    race,
)
from benchmarks.processes import Failed
from benchmarks.tables import incomplete, matched

NOTES = """
Each side has the same two cores, and {chains} chains of {draws:,} draws. ESS is the smallest bulk
ESS over the cells. Figures are medians of {repeats} runs, with their range. Incomplete tables have
a prior count of 1, and matched tables v = 1.

A peer's time is its warm-up and sampling, without compilation or any check. bayestab's also holds
building the model, finding the mode and any retry, and a second ratio adds its convergence checks.
Its Bayes factor is `bt.rank`, which adds the classical tests, and "in full" is `bt.bayes_factor`,
which also estimates the effects and two nearby priors. The peer's is two fits and two bridges in a
warm R process, with the fewest draws at which bridgesampling reports that error.
"""


@dataclass(frozen=True)
class Row:
    key: str
    job: str
    target: str
    run: Callable[[Settings], Outcome]


def rows(seed: int) -> list[Row]:
    rng = np.random.default_rng(seed)
    asthma, eyes = built_in("asthma"), Problem("marginal", built_in("vision_women"))
    four_way = Problem("mar", incomplete(rng, 4, 4, 20_000))
    eight = Problem("marginal", matched(rng, 8, 3_500))
    sparse = Problem("marginal", matched(rng, 20, 1_000))
    changes = (3, 0.1), (5, 0.5), (6, 4.0)
    new = [Problem("marginal", matched(rng, s, 3_500), variance) for s, variance in changes]
    every = DIAGONAL + LOW_RANK + DENSE
    many_cells = DIAGONAL + LOW_RANK[:1]  # a fuller metric costs far more than it gains there
    return [
        Row("informative", "Informative, asthma", "100x",
            partial(race, Problem("informative", asthma), every)),
        Row("mar-asthma", "MAR, asthma", "10x", partial(race, Problem("mar", asthma), every)),
        Row("mar-large", "MAR, 4x4x4x4, n = 20,000, 30% missing", "10x",
            partial(race, four_way, many_cells)),
        Row("eye-grade", "Marginal model by NUTS, eye-grade", "3x", partial(race, eyes, every)),
        Row("8x8", "The same, 8x8, n = 3,500", "3x, with no divergences",
            partial(race, eight, DIAGONAL + LOW_RANK + DENSE[1:])),
        Row("sparse", "The same, sparse 20x20, n = 1,000", "ESS 400 within one minute",
            partial(against_the_clock, sparse, many_cells)),
        Row("bayes-factor", "log BF to ±0.01, eye-grade, in a warm process",
            "20x by importance, 4x by NUTS", partial(waits.bayes_factor, eyes)),
        Row("process", "`bayestab test` by NUTS, whole process", "3x cold, 2x warm",
            partial(waits.whole_process, eyes)),
        Row("new-table", "A new table and prior in the same process",
            "no compilation, and about 1 s", partial(waits.new_tables, eyes, new)),
    ]  # fmt: skip


def main(
    keys: Annotated[list[str] | None, typer.Argument(help="Parts of the rows' keys.")] = None,
    seed: Annotated[int | None, typer.Option(help="By default, a fresh one.")] = None,
    repeats: Annotated[int, typer.Option(min=1, help="Timed runs of each contender.")] = 5,
    draws: Annotated[int, typer.Option(min=200, help="Draws in each chain.")] = 1000,
    cap: Annotated[float, typer.Option(min=1, help="The most seconds for a peer's run.")] = 60.0,
) -> None:
    """Time bayestab against PyMC with nutpie, Stan and bridgesampling, and print Markdown."""
    seed = secrets.randbelow(2**30) if seed is None else seed
    if not (chosen := [each for each in rows(seed) if selected(each.key, keys or ())]):
        known = ", ".join(each.key for each in rows(seed))
        raise typer.BadParameter(f"No row matches. The rows are {known}.")
    began, details, failed = time.perf_counter(), [], False
    print(f"{machine('pymc')} Peers: {', '.join(stan_runs.versions())}. Seed {seed}.")
    print(NOTES.format(chains=CHAINS, draws=draws, repeats=repeats), end="")
    print(header("Job", "bayestab", "Best peer", "Ratio", "Target"), flush=True)
    for each in chosen:
        try:
            outcome = each.run(Settings(seed, repeats, draws, cap))
        except (Unavailable, Failed) as reason:
            outcome, failed = Outcome(f"failed: {reason}", "", ""), True
        print(row(each.job, outcome.ours, outcome.peer, outcome.ratio, each.target), flush=True)
        details += [f"\n{each.job}:\n", *(f"- {line}" for line in outcome.details)]
    print(*details, f"\nThe run took {time.perf_counter() - began:.0f} s.", sep="\n")
    raise typer.Exit(failed)


if __name__ == "__main__":
    use_two_cores()
    os.environ["PYTENSOR_FLAGS"] = f"base_compiledir={TOOLS / 'pytensor'}"
    typer.run(main)
