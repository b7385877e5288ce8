"""The checks can fail: each is run again, at its usual level, with a fault planted."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

from benchmarks.markdown import header, row
from benchmarks.validate.faults import FIXED_TARGET, HALF_COUNTS, HALF_SCALE, NO_JACOBIAN
from benchmarks.validate.parts import defaults, errors, probabilities, ranks
from benchmarks.validate.running import Runner


@dataclass(frozen=True)
class Sabotage:
    fault: str
    check: str
    measure: Callable[[Runner], tuple[str, int, bool]]
    """What the check found, its refusals, and whether the answers it was given made it fail."""
    scale: float = 1.0


def _ranks(name: str, runner: Runner) -> tuple[str, int, bool]:
    trials, quantity, far = ranks.worst(runner, ranks.BY_NAME[name])
    return f"{quantity}: excursion {far:.2f} in {len(trials.answers)} fits", trials.refused, far > 1


def _probabilities(scenario: probabilities.Scenario, runner: Runner) -> tuple[str, int, bool]:
    trials, pairs = probabilities.outcomes(runner, scenario)
    (true, expected), p = pairs.sum(axis=0), probabilities.p_value(pairs)
    found = f"{true:.0f} of {len(pairs)} true, {expected:.0f} expected, p = {p:.1g}"
    return found, trials.refused, p < probabilities.EACH_LEVEL


def _errors(problem: errors.Problem, method: str, runner: Runner) -> tuple[str, int, bool]:
    trials = errors.over_seeds(runner, problem, method)
    values = [value for value, _, _ in trials.answers]
    bias = sum(values) / len(values) - errors.reference(problem)[0]
    found = f"mean less reference {bias:+.3f} over {len(values)} seeds"
    return found, trials.refused, abs(bias) > errors.MOST_BIAS


def _defaults(shape: str, shift: float, n: int, runner: Runner) -> tuple[str, int, bool]:
    trials = defaults.for_the_truth(runner, shape, shift, n)
    wrong, too_many = defaults.misleading(trials.answers, shift, n)
    return f"{wrong} of {len(trials.answers)} mislead", trials.refused, too_many


_SQUARE, _EXACT = "matched 3x3, nuts", "informative 2x3, exact"
_ONE_UNIT = "matched 4x4, one unit, nuts"
_SPARSE, _SYMMETRY = errors.PROBLEMS[1], probabilities.SCENARIOS[4]
SABOTAGES = [
    Sabotage(NO_JACOBIAN, f"ranks: {_ONE_UNIT}", partial(_ranks, _ONE_UNIT)),
    Sabotage(NO_JACOBIAN, f"errors: {_SPARSE.name}", partial(_errors, _SPARSE, "nuts"), 0.1),
    Sabotage(HALF_SCALE, f"ranks: {_SQUARE}", partial(_ranks, _SQUARE), 0.15),
    Sabotage(HALF_SCALE, f"probabilities: {_SYMMETRY.name}", partial(_probabilities, _SYMMETRY)),
    Sabotage(HALF_SCALE, f"errors: {_SPARSE.name}", partial(_errors, _SPARSE, "importance"), 0.1),
    Sabotage(HALF_COUNTS, f"ranks: {_EXACT}", partial(_ranks, _EXACT)),
    Sabotage(FIXED_TARGET, "defaults: 3x3, n = 20, shift 0.2", partial(_defaults, "3x3", 0.2, 20)),
]


def run(runner: Runner, sabotages: Sequence[Sabotage] = SABOTAGES) -> Iterator[str]:
    yield header("Fault", "Check", "Found", "Refused", "Check went red", "Result")
    for each in sabotages:
        faulty = replace(runner, fault=each.fault, scale=runner.scale * each.scale)
        found, refused, red = each.measure(faulty)
        verdict = runner.verdict(f"{each.fault} went unnoticed by {each.check}", red)
        yield row(each.fault, each.check, found, refused, "yes" if red else "no", verdict)
