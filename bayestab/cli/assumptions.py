"""The options that make a model: its mechanism, its prior and its structure."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Any

import typer

import bayestab as bt
from bayestab.cli.parsing import assignment, items, items_of, json_value, number
from bayestab.tables.errors import InputError, position

if TYPE_CHECKING:
    from bayestab.models.incomplete.mechanisms import Mechanism
    from bayestab.models.incomplete.priors import Prior

MECHANISMS = "informative (the default), mar, mcar, complete-cases, hierarchical, brd1 to brd9"


def _option(help: str, metavar: str | None = None, panel: str = "Mechanism and prior") -> Any:
    return typer.Option(help=help, metavar=metavar, rich_help_panel=panel)


@dataclass(frozen=True)
class Missingness:
    mechanism: Annotated[str | None, _option(f"One of {MECHANISMS}.", "NAME")] = None
    depends: Annotated[
        list[str] | None,
        _option("A selection model: whether A is missing depends on B and C. Repeatable.", "A=B,C"),
    ] = None
    tilt: Annotated[
        str | None,
        _option("MAR, with the odds that A is missing multiplied at a level.", "A=LEVEL"),
    ] = None
    odds_ratio: Annotated[float | None, _option("That multiple, with --tilt.", "R")] = None
    spread: Annotated[
        float | None, _option("A hierarchical mechanism, from MCAR (0) to informative (3).", "SD")
    ] = None

    def chosen(self) -> "str | Mechanism | None":
        if (self.tilt is None) != (self.odds_ratio is None):
            raise InputError("--tilt and --odds-ratio go together.")
        stated: list[Mechanism] = []
        if self.depends:
            links: dict[str, list[str]] = {}
            for text in self.depends:
                name, causes = assignment(text, "--depends", "VARIABLE=CAUSE,CAUSE")
                links.setdefault(name, []).extend(items(causes))
            stated.append(bt.Selection(links))
        if self.tilt is not None and self.odds_ratio is not None:
            stated.append(
                bt.Tilt(*assignment(self.tilt, "--tilt", "VARIABLE=LEVEL"), self.odds_ratio)
            )
        if self.spread is not None:
            stated.append(bt.Hierarchical(self.spread))
        if len(stated) > 1 or (stated and self.mechanism not in (None, stated[0].name)):
            raise InputError("Choose one of --mechanism, --depends, --tilt and --spread.")
        return stated[0] if stated else self.mechanism


@dataclass(frozen=True)
class Counts:
    prior_count: Annotated[
        float | None, _option("The prior count of each report and cell; under MAR, each cell.", "A")
    ] = None
    prior_weight: Annotated[
        float | None, _option("The prior counts in all, spread evenly. The default is 4.", "W")
    ] = None
    prior: Annotated[str | None, _option("A Dirichlet prior by label, in JSON.", "FILE")] = None
    fixed_patterns: Annotated[
        bool,
        typer.Option(
            "--fixed-patterns",
            help="The design fixed the size of each pattern.",
            rich_help_panel="Mechanism and prior",
        ),
    ] = False

    def chosen(self) -> "Prior | None":
        if sum(x is not None for x in (self.prior_count, self.prior_weight, self.prior)) > 1:
            raise InputError("Choose one of --prior-count, --prior-weight and --prior.")
        given = {} if self.prior is None else json_value(self.prior, "--prior")
        if not isinstance(given, dict):
            raise InputError("--prior needs a JSON object.")
        for key in given:
            position(key, ["theta", "reporting", "patterns", "reports"], "part of a prior named")
        by_cell = {key: given.pop(key) for key in ("theta", "reporting") if key in given}
        if not all(isinstance(part, dict) for part in by_cell.values()):
            raise InputError(
                'In --prior, theta and reporting map cells such as "yes,no" to counts.'
            )
        base: bt.EvenPrior | bt.DirichletPrior | None = None
        if by_cell:
            parts: dict[str, Any] = {
                name: {tuple(items(cell)): counts for cell, counts in part.items()}
                for name, part in by_cell.items()
            }
            base = bt.DirichletPrior(**parts)
        elif self.prior_weight is not None:
            base = bt.EvenPrior(self.prior_weight)
        elif self.prior_count is not None:
            base = bt.EvenPrior(count=self.prior_count)
        if given or self.fixed_patterns:
            return bt.GeneralisedPrior(
                base or bt.EvenPrior(), fixed_patterns=self.fixed_patterns, **given
            )
        return base


@dataclass(frozen=True)
class Structure:
    structure: Annotated[
        list[str] | None, _option("The margins of a log-linear model for the cells.", "A:B,B:C")
    ] = None
    variance: Annotated[
        float | None,
        _option("The prior variance of each log-linear effect. The default is 4.", "V"),
    ] = None
    validated: Annotated[
        list[str] | None,
        _option("A is recorded with error, and B holds its true level if known.", "A=B"),
    ] = None
    error_rates: Annotated[
        str | None, _option("Misclassification with given rates, in JSON.", "FILE")
    ] = None

    def model(
        self, table: "bt.Table", mechanism: "str | Mechanism | None", counts: Counts
    ) -> "bt.CensoredModel":
        if self.variance is not None and not self.structure:
            raise InputError(
                "--variance here is that of a log-linear --structure, and there is none."
            )
        pairs = [assignment(text, "--validated", "RECORDED=TRUE") for text in self.validated or ()]
        errors = [bt.Misclassification(name, validated_by=true) for name, true in pairs]
        try:
            stated = json_value(self.error_rates, "--error-rates") if self.error_rates else {}
            errors += [bt.Misclassification(name, **fields) for name, fields in stated.items()]
        except (AttributeError, TypeError):
            raise InputError(
                "--error-rates maps each variable to an object with some of rates, confidence, "
                "validated_by and depends_on."
            ) from None
        return bt.CensoredModel(
            table,
            mechanism,
            prior=counts.chosen(),
            structure=items_of(self.structure) or None,
            variance=4.0 if self.variance is None else self.variance,
            misclassification=errors,
        )


def block_variances(texts: list[str] | None) -> float | str | dict[str, float] | None:
    """One variance, a preset, or assignments such as "association=2"."""
    given = items_of(texts)
    if len(given) == 1 and "=" not in given[0]:
        return given[0] if given[0] == "by-levels" else number(given[0], "--variance")
    pairs = [assignment(text, "--variance", "one number, or BLOCK=V,BLOCK=V") for text in given]
    return {block: number(value, "--variance") for block, value in pairs} or None
