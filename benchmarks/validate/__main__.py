"""Run the validation, print its Markdown, and exit with 1 if a check fails."""

import argparse
import os
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

from benchmarks.markdown import machine, selected, use_two_cores
from benchmarks.validate.parts import coverage, defaults, errors, probabilities, ranks, sabotage
from benchmarks.validate.running import Runner

PARTS = {
    "ranks": ranks.run,
    "probabilities": probabilities.run,
    "errors": errors.run,
    "defaults": defaults.run,
    "coverage": coverage.run,
    "sabotage": sabotage.run,
}
NAMED_ROWS = {
    "ranks": ranks.CASES,
    "probabilities": probabilities.SCENARIOS,
    "errors": errors.PROBLEMS,
}


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.validate", description=__doc__)
    parser.add_argument("parts", nargs="*", choices=list(PARTS), help="by default, all")
    parser.add_argument(
        "--only",
        action="append",
        default=[],
        help=f"in {', '.join(NAMED_ROWS)}: only the rows whose names hold this text",
    )
    parser.add_argument("--scale", type=float, default=1.0, help="multiplies the numbers of trials")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--jobs", type=int, default=2, choices=[1, 2], help="processes to use")
    options = parser.parse_args()
    chosen = {
        part: [each for each in rows if selected(each.name, options.only)]
        for part, rows in NAMED_ROWS.items()
    }
    parts = [part for part in options.parts or PARTS if chosen.get(part, True)]
    if not parts:
        parser.error("no row has such a name")

    use_two_cores()
    os.environ["OPENBLAS_NUM_THREADS"] = "1"  # for the workers, which have a core each
    print(machine("arviz-stats"))
    with ProcessPoolExecutor(options.jobs, get_context("spawn")) as pool:
        runner = Runner(pool, options.scale, options.seed)
        for part in parts:
            start = time.perf_counter()
            print(f"\n## {part}")
            for line in PARTS[part](runner, *[chosen[part]] if part in chosen else []):
                print(line, flush=True)
            print(f"\n{time.perf_counter() - start:.0f} s.")
    print(f"\nFailed: {'; '.join(runner.failures)}." if runner.failures else "\nAll checks passed.")
    return bool(runner.failures)


if __name__ == "__main__":
    sys.exit(main())
