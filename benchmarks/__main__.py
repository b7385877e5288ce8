"""Time each feature through Python and the command line: `python -m benchmarks [NAME...]`."""

import secrets
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

import typer

from benchmarks.bench import Bench, again, printed, warm
from benchmarks.features import FEATURES, Data, Feature
from benchmarks.figures import FIGURES
from benchmarks.markdown import figure, header, machine, row, selected, use_two_cores
from benchmarks.processes import Failed

COLUMNS = (
    "Feature", "Table", "Python, cold", "Python, warm", "Python, again", "Python, MB",
    "Command, cold", "Command, warm", "Command, MB",
)  # fmt: skip
NOTES = """
Times are seconds, from one run each. Cold is a whole process with an empty numba cache, and warm
is the next whole process. Again is one more call within that process. MB is a warm process's peak
resident memory. Only the small table is timed cold.
Incomplete tables have 30% of their values missing. The command for reading is an exact estimate.
"""


def feature_row(
    bench: Bench, feature: Feature, data: Data, cold: bool, cache: dict[str, str]
) -> list[str]:
    """The figures of one table. A cold run fills the cache for the warm ones."""
    call = feature.setup, feature.python, data
    python_cold = command_cold = ""
    if cold:
        python_cold = figure(bench.python(*call, cache).seconds)
        command_cold = figure(bench.command(feature.command, data, bench.new_cache()).seconds)
    python = warm(lambda: bench.python(*call, cache, after=again(feature.python)), cache)
    command = warm(lambda: bench.command(feature.command, data, cache), cache)
    repeated = printed(python)[1]
    return [
        *(python_cold, figure(python.seconds - repeated), figure(repeated)),
        f"{python.megabytes:,.0f}",
        *(command_cold, figure(command.seconds), f"{command.megabytes:,.0f}"),
    ]


def main(
    names: Annotated[list[str] | None, typer.Argument(help="Parts of the names to run.")] = None,
    seed: Annotated[int | None, typer.Option(help="By default, a fresh one.")] = None,
    repeats: Annotated[int, typer.Option(min=1, help="Runs of the quick named figures.")] = 3,
    small: Annotated[bool, typer.Option("--small", help="Only the small tables.")] = False,
) -> None:
    """Time the features and the named figures, and print Markdown tables."""
    features = [each for each in FEATURES if selected(each.name, names or ())]
    figures = [each for each in FIGURES if selected(each.name, names or ()) and not small]
    if not features and not figures:
        known = "; ".join(each.name for each in (*FEATURES, *FIGURES))
        raise typer.BadParameter(f"No name matches. The names are: {known}.")
    seed = secrets.randbelow(2**30) if seed is None else seed
    began, failures = time.perf_counter(), []

    def attempt(work: Callable[..., list[str]], *arguments: object) -> list[str]:
        try:
            return work(*arguments)
        except Failed as failure:
            failures.append(failure)
            return [f"failed: {failure}"]

    def lines(bench: Bench) -> Iterator[str]:
        yield f"{machine()} Seed {seed}."
        if features:
            yield NOTES + header(*COLUMNS)
        for feature in features:
            cache = bench.new_cache()
            for i, data in enumerate(feature.sizes[: 1 if small else None]):
                cells = attempt(feature_row, bench, feature, data, i == 0, cache)
                yield row(feature.name, data, *cells)
        if figures:
            yield header("Figure", "Target", "Measured: median (range)")
        for each in figures:
            yield row(each.name, each.target, *attempt(lambda f: [f.measure(bench)], each))
        yield f"\nThe run took {time.perf_counter() - began:.0f} s."

    with TemporaryDirectory() as folder:
        for line in lines(Bench(Path(folder), seed, repeats)):
            print(line, flush=True)
    raise typer.Exit(bool(failures))


if __name__ == "__main__":
    use_two_cores()
    typer.run(main)
