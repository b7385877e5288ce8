"""Print the cost of each refusal and of each tenfold growth. Arguments pick rows by name."""

import json
import re
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from threadpoolctl import threadpool_limits

from benchmarks.limits import growth
from benchmarks.limits.refusals import LIMITS, Limit
from benchmarks.markdown import figure, header, machine, row, selected
from benchmarks.processes import Failed, measure

SECONDS = 2

# The command line, with a ceiling on its memory and time in case a limit does not hold.
COMMAND = """
import contextlib, io, json, resource, time
from bayestab.cli import main
resource.setrlimit(resource.RLIMIT_DATA, (4 << 30, 4 << 30))
resource.setrlimit(resource.RLIMIT_CPU, (10, 10))
with contextlib.redirect_stderr(io.StringIO()) as said, contextlib.redirect_stdout(said):
    try:
        main()
    except SystemExit as stop:
        status = stop.code
print(json.dumps([status, said.getvalue(), time.process_time()]))
"""


def refusal(limit: Limit, size: object) -> tuple[str, bool]:
    """What the whole process cost, and whether it refused rightly and in time."""
    with TemporaryDirectory() as folder:
        try:
            usage = measure([sys.executable, "-c", COMMAND, *limit.words(Path(folder), size)])
        except Failed as failure:
            return f"FAILED: {failure}", False
    status, said, seconds = json.loads(usage.output)
    cost = f"{seconds:.2f} s, {usage.megabytes:,.0f} MB"
    if status != 2 or not re.search(limit.message, said):
        return f"{cost}, WRONG: {said[-200:]!r}", False
    return cost + ", SLOW" * (seconds > SECONDS), seconds <= SECONDS


def refusals(filters: list[str]) -> bool:
    chosen = {name: x for name, x in LIMITS.items() if selected(f"refusals {name}", filters)}
    if chosen:
        print(header("Limit", "Just past", "Far past"))
    passed = True
    for name, limit in chosen.items():
        found = [refusal(limit, size) for size in (limit.just_past, limit.far_past)]
        print(row(name, *(cost for cost, _ in found)), flush=True)
        passed &= all(right for _, right in found)
    return passed


def tenfold(filters: list[str]) -> None:
    if not (names := [name for name in growth.PAIRS if selected(f"growth {name}", filters)]):
        return
    print(header("Ten times the", "Step", "CPU seconds", "Peak MB"))
    with TemporaryDirectory() as folder, threadpool_limits(1):
        for _, step in growth.steps(growth.USUAL, Path(folder)):
            step()  # imports are no part of the growth
        for name in names:
            usual, tenfold = (
                {what: growth.cost(step) for what, step in growth.steps(size, Path(folder))}
                for size in growth.PAIRS[name]
            )
            for what in usual:
                pairs = zip(usual[what], tenfold[what], strict=True)
                changes = (f"{figure(a)} to {figure(b)} ({b / a:.1f} times)" for a, b in pairs)
                print(row(name, what, *changes), flush=True)


if __name__ == "__main__":
    print(machine())
    passed = refusals(sys.argv[1:])
    tenfold(sys.argv[1:])
    sys.exit(not passed)
