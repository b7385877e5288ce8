"""Run the validation, print its Markdown, and exit with 1 if a check fails."""

import argparse
import os
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

from benchmarks.markdown import machine, selected, use_two_cores
from benchmarks.validate.page import write_block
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
    parser.add_argument("--write", action="store_true", help="put the tables in docs/validation.md")
    options = parser.parse_args()
    if options.write and (options.only or options.scale != 1 or options.seed):
        parser.error("the page holds whole tables from seed 0: drop --only, --scale and --seed")
    chosen = {
        part: [each for each in rows if selected(each.name, options.only)]
        for part, rows in NAMED_ROWS.items()
    }
    parts = [part for part in options.parts or PARTS if chosen.get(part, True)]
    if not parts:
        parser.error("no row has such a name")

    use_two_cores()
    os.environ["OPENBLAS_NUM_THREADS"] = "1"  # for the workers, which have a core each
    print(where := machine("arviz-stats"))
    began = time.perf_counter()
    with ProcessPoolExecutor(options.jobs, get_context("spawn")) as pool:
        runner = Runner(pool, options.scale, options.seed)
        for part in parts:
            start, lines = time.perf_counter(), []
            print(f"\n## {part}")
            for line in PARTS[part](runner, *[chosen[part]] if part in chosen else []):
                print(line, flush=True)
                lines.append(line)
            print(f"\n{time.perf_counter() - start:.0f} s.")
            if options.write:
                write_block(part, "\n".join(lines))
    minutes, cpu = (time.perf_counter() - began) / 60, sum(os.times()[:4]) / 60
    took = f"It took {minutes:.1f} minutes with --jobs {options.jobs}, and {cpu:.1f} CPU minutes."
    verdict = f"Failed: {'; '.join(runner.failures)}." if runner.failures else "All checks passed."
    print(f"\n{took}\n{verdict}")
    if options.write and set(parts) == set(PARTS):
        write_block("run", f"**{verdict}** {took}\n\n{where}")
    return bool(runner.failures)


if __name__ == "__main__":
    sys.exit(main())
