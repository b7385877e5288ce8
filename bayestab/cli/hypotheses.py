"""The options that state hypotheses about a matched table."""

from dataclasses import dataclass
from functools import reduce
from operator import and_
from typing import TYPE_CHECKING, Annotated, Any

import typer

import bayestab as bt
from bayestab.cli.parsing import items, items_of, json_value, number
from bayestab.tables.errors import InputError, position

if TYPE_CHECKING:
    from bayestab.models.matched.hypotheses import Hypothesis
    from bayestab.models.matched.regions import Region


NAMES = (
    "homogeneity (the default), symmetry, quasi-symmetry, independence, quasi-independence, "
    "uniform-association, linear-shift, same-shift, increasing, decreasing or equivalence"
)
TARGET_HELP = (
    "The BF01 that perfect data should give. By default a tenth of the units, from 5 to 100, for "
    "the contrast rule, and 100 for the common one."
)


def _option(help: str, metavar: str) -> Any:
    return typer.Option(help=help, metavar=metavar, rich_help_panel="Hypotheses")


@dataclass(frozen=True)
class Hypotheses:
    hypothesis: Annotated[
        list[str] | None, _option(f"One of {NAMES}. 'a&b' is both. Several are ranked.", "NAME")
    ] = None
    against: Annotated[str | None, _option("A wider hypothesis to test it within.", "NAME")] = None
    scores: Annotated[
        str | None, _option("The levels' scores, for a shift or an association.", "1,2,4")
    ] = None
    at_levels: Annotated[str | None, _option("Homogeneity of these levels alone.", "X,Y")] = None
    stratum: Annotated[str | None, _option("Test it in this stratum alone.", "LEVEL")] = None
    tolerance: Annotated[
        float | None, _option("For equivalence: the largest difference of probabilities.", "D")
    ] = None
    constraint: Annotated[
        str | None, _option("A matrix C in JSON, for the hypothesis C beta = 0.", "FILE")
    ] = None

    def chosen(self, table: "bt.Table") -> "list[Hypothesis | Region]":
        if self.stratum is not None and not table.by:
            raise InputError("--stratum picks one of the strata. Name their column with --by.")
        default = "homogeneity" if self.tolerance is None else "equivalence"
        names = [name.lower() for name in items_of(self.hypothesis)]
        names = names or [default] * (self.constraint is None)
        said = " ".join([*names, self.against or ""])
        for option, value, users in (
            ("--scores", self.scores, ("linear", "uniform")),
            ("--at-levels", self.at_levels, ("homogeneity",)),
            ("--tolerance", self.tolerance, ("equivalence",)),
        ):
            if value is not None and not any(user in said for user in users):
                raise InputError(f"{option} does not apply to this hypothesis.")
        found = [self._claim(name, table) for name in names]
        if self.constraint is not None:
            found.append(self._placed(bt.Constraint(json_value(self.constraint, "--constraint"))))
        return found

    def wider(self) -> "Hypothesis | None":
        return None if self.against is None else self.linear(self.against)

    def linear(self, name: str) -> "Hypothesis":
        from bayestab.models.matched.hypotheses import NAMED, resolve_hypothesis
        from bayestab.models.matched.regions import REGIONS

        for part in name.lower().split("&"):
            part = "-".join(part.replace("_", " ").split())
            if part in REGIONS:
                raise InputError(
                    f"{part} is a region, which can be neither joined by & nor tested against. "
                    "Name it alone in --hypothesis, and what it assumes in --against."
                )
            position(part, [*NAMED, *REGIONS], "hypothesis")
        scores = [number(score, "--scores") for score in items(self.scores or "")] or None
        levels = bt.Homogeneity(items(self.at_levels) if self.at_levels else None)
        parts = resolve_hypothesis(name, scores).parts
        return self._placed(reduce(and_, [levels if p == bt.Homogeneity() else p for p in parts]))

    def _placed(self, hypothesis: "Hypothesis") -> "Hypothesis":
        return hypothesis if self.stratum is None else hypothesis.within(*items(self.stratum))

    def _claim(self, name: str, table: "bt.Table") -> "Hypothesis | Region":
        from bayestab.models.matched.regions import REGIONS, resolve_claim

        if name not in REGIONS:
            return self.linear(name)
        if self.stratum is not None:
            raise InputError(f"--stratum applies to linear hypotheses, and {name} is a region.")
        return resolve_claim(name, table, self.tolerance)
