"""The options that say how the prior is to be varied."""

from dataclasses import dataclass
from typing import Annotated, Any, Literal

import typer

import bayestab as bt
from bayestab.cli.assumptions import Counts, Missingness, Structure
from bayestab.cli.hypotheses import TARGET_HELP, Hypotheses
from bayestab.cli.parsing import assignment, items_of, number
from bayestab.tables.errors import InputError


def _option(help: str, metavar: str | None = None) -> Any:
    return typer.Option(help=help, metavar=metavar, rich_help_panel="What to vary")


def _numbers(texts: list[str] | None, option: str) -> list[float] | None:
    return None if texts is None else [number(text, option) for text in items_of(texts)]


def _can_be_homogeneous(table: "bt.Table") -> bool:
    """Whether it is matched, and its structural zeros allow equal margins."""
    from bayestab.inference.evidence.comparison import Comparison

    try:
        _ = Comparison(bt.MarginalModel(table), bt.Homogeneity()).null
    except InputError:
        return False
    return True


@dataclass(frozen=True)
class Sweep:
    estimand: Annotated[
        list[str] | None, _option("Follow this estimand, or 'cells'. Repeatable.", "TEXT")
    ] = None
    variances: Annotated[list[str] | None, _option("The prior variances to try.", "V,V")] = None
    rule: Annotated[
        Literal["common", "contrast"] | None, _option("Trace this Bayes factor curve alone.")
    ] = None
    target: Annotated[float | None, _option(TARGET_HELP)] = None
    weights: Annotated[list[str] | None, _option("The prior weights to try.", "W,W")] = None
    mechanisms: Annotated[list[str] | None, _option("The mechanisms to try.", "NAME,NAME")] = None
    named_prior: Annotated[
        list[str] | None,
        _option("A prior to try: a prior count, or JSON as for --prior. Repeatable.", "NAME=PRIOR"),
    ] = None
    mcse: Annotated[float | None, _option("The Monte Carlo error of log BF01 to reach.")] = None

    def _priors(self) -> dict[str, Any] | None:
        priors = {}
        for text in self.named_prior or ():
            name, given = assignment(text, "--named-prior", "NAME=COUNT or NAME=FILE")
            if name in priors:
                raise InputError(f"--named-prior gives {name!r} twice. Name each prior once.")
            try:
                counts = Counts(prior_count=float(given))
            except ValueError:
                counts = Counts(prior=given)
            priors[name] = counts.chosen()
        return priors or None

    def run(
        self,
        table: "bt.Table",
        hypotheses: Hypotheses,
        missingness: Missingness,
        counts: Counts,
        structure: Structure,
        **sampling: Any,
    ) -> object:
        """The Bayes factor curve if the options or the table call for it, and else estimands."""
        tested = hypotheses != Hypotheses() or self.rule or (self.mcse, self.target) != (None, None)
        censored = structure != Structure(variance=structure.variance)
        estimated = self.estimand or self.weights or self.mechanisms or self.named_prior or censored
        if tested and estimated:
            raise InputError("These options mix a Bayes factor with estimands. Vary one at a time.")
        if not estimated and not tested:
            tested = bool(self.variances) or (not table.n_incomplete and _can_be_homogeneous(table))
        model: bt.MarginalModel | bt.CensoredModel
        if tested or (self.variances and not censored):
            model = bt.MarginalModel(
                table,
                missingness.chosen() or "informative",
                variance=structure.variance,
                hypothesis=hypotheses.wider(),
                prior=counts.chosen(),
            )
        else:
            model = structure.model(table, missingness.chosen(), counts)
        of: Any = "cells" if self.estimand in (None, ["cells"]) else self.estimand
        if tested:
            of, *others = hypotheses.chosen(table)
            if others:
                raise InputError("A sensitivity curve follows one hypothesis. Name one.")
        return bt.sensitivity(
            model,
            of,
            variances=_numbers(self.variances, "--variances"),
            rules=self.rule,
            target=self.target,
            mcse=self.mcse,
            weights=_numbers(self.weights, "--weights"),
            mechanisms=items_of(self.mechanisms) or None,
            priors=self._priors(),
            progress=False,  # the command's spinner follows the log
            **sampling,
        )
