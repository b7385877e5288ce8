"""The commands."""

from pathlib import Path
from typing import Annotated, Literal

import typer

import bayestab as bt
from bayestab.cli.assumptions import Counts, Missingness, Structure, block_variances
from bayestab.cli.data import Data
from bayestab.cli.groups import with_groups
from bayestab.cli.hypotheses import TARGET_HELP, Hypotheses
from bayestab.cli.output import Output, progress
from bayestab.cli.parsing import assignment, items_of
from bayestab.cli.sensitivity import Sweep
from bayestab.tables.errors import InputError

app = typer.Typer(
    help="Bayesian analysis of incomplete and matched tables of counts.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)

ESTIMAND = "Such as 'P(a=yes)', 'P(b=yes | a=yes) - P(b=yes | a=no)' or 'odds(...) / odds(...)'."

Seed = Annotated[int | None, typer.Option(help="Makes the whole result repeatable.")]
Draws = Annotated[int, typer.Option(help="Draws in each of the four chains.")]
Method = Annotated[str | None, typer.Option(help="exact, gibbs, nuts or importance.")]
Estimand = Annotated[str, typer.Option(help=ESTIMAND, show_default=False)]


@app.command()
@with_groups
def reproduce(output: Output, seed: Seed = 1) -> None:
    """Compute both papers' results, beside the printed ones."""
    output.deliver(lambda: bt.reproduce(seed))


@app.command()
@with_groups
def estimate(
    data: Data,
    missingness: Missingness,
    counts: Counts,
    structure: Structure,
    output: Output,
    estimand: Annotated[list[str] | None, typer.Option(help=f"{ESTIMAND} Repeatable.")] = None,
    method: Method = None,
    draws: Draws = 1000,
    seed: Seed = None,
) -> None:
    """Estimate the cell probabilities of a table whose rows may be incomplete."""

    def analyse() -> object:
        model = structure.model(data.table(), missingness.chosen(), counts)
        return bt.estimate(model, estimand or (), method=method, draws=draws, seed=seed)

    output.deliver(analyse)


@app.command()
@with_groups
def test(
    data: Data,
    hypotheses: Hypotheses,
    missingness: Missingness,
    counts: Counts,
    output: Output,
    variance: Annotated[
        list[str] | None,
        typer.Option(
            help="The prior variance: V, margins=V,association=V, or by-levels.", metavar="V"
        ),
    ] = None,
    calibrate: Annotated[
        Literal["contrast", "common"] | None,
        typer.Option(help="The rule that chooses the variance. The default is contrast."),
    ] = None,
    target: Annotated[float | None, typer.Option(help=TARGET_HELP)] = None,
    contrast_variance: Annotated[
        float | None, typer.Option(help="The variance of the tested contrast, in place of a rule.")
    ] = None,
    method: Annotated[str | None, typer.Option(help="nuts or importance.")] = None,
    mcse: Annotated[float | None, typer.Option(help="The Monte Carlo error to reach.")] = None,
    seed: Seed = None,
) -> None:
    """Weigh a hypothesis about a matched table by its Bayes factor, or rank several."""

    def analyse() -> object:
        table = data.table()
        model = bt.MarginalModel(
            table,
            missingness.chosen() or "informative",
            variance=block_variances(variance),
            hypothesis=hypotheses.wider(),
            prior=counts.chosen(),
        )
        first, *others = hypotheses.chosen(table)
        if not others:
            return bt.bayes_factor(
                model,
                first,
                calibrate=calibrate,
                target=target,
                contrast_variance=contrast_variance,
                method=method,
                mcse=mcse,
                seed=seed,
            )
        if calibrate or contrast_variance is not None or target is not None:
            raise InputError("A ranking needs one prior for all its hypotheses. Use --variance.")
        return bt.rank(model, [first, *others], method=method, mcse=mcse, seed=seed)

    output.deliver(analyse)


@app.command()
@with_groups
def sensitivity(
    data: Data,
    sweep: Sweep,
    hypotheses: Hypotheses,
    missingness: Missingness,
    counts: Counts,
    structure: Structure,
    output: Output,
    method: Method = None,
    draws: Draws = 1000,
    seed: Seed = None,
) -> None:
    """Vary the prior: of the Bayes factor in a complete matched table, and else of the cells."""
    assumptions = hypotheses, missingness, counts, structure
    output.deliver(
        lambda: sweep.run(data.table(), *assumptions, method=method, draws=draws, seed=seed)
    )


@app.command()
@with_groups
def compare(
    data: Data,
    estimand: Estimand,
    counts: Counts,
    structure: Structure,
    output: Output,
    mechanisms: Annotated[
        list[str] | None, typer.Option(help="In place of the usual ones.", metavar="NAME,NAME")
    ] = None,
    draws: Draws = 1000,
    seed: Seed = None,
) -> None:
    """Set an estimand side by side under complete cases, MAR, informative and selection models."""

    def analyse() -> object:
        model = structure.model(data.table(), None, counts)
        return bt.compare(model, estimand, items_of(mechanisms), draws=draws, seed=seed)

    output.deliver(analyse)


@app.command()
@with_groups
def tipping_point(
    data: Data,
    estimand: Estimand,
    tilt: Annotated[
        str, typer.Option(help="Tilt the odds that A is missing at this level.", metavar="A=LEVEL")
    ],
    counts: Counts,
    structure: Structure,
    output: Output,
    threshold: Annotated[
        float | None, typer.Option(help="What the estimand is judged to be above or below.")
    ] = None,
    confidence: Annotated[float, typer.Option(help="The probability that decides.")] = 0.975,
    widest: Annotated[float, typer.Option(help="The largest odds ratio to try.")] = 100.0,
    draws: Draws = 1000,
    seed: Seed = None,
) -> None:
    """Find how far the mechanism must tilt from MAR before a conclusion changes."""
    output.deliver(
        lambda: bt.tipping_point(
            structure.model(data.table(), "mar", counts),
            estimand,
            *assignment(tilt, "--tilt", "VARIABLE=LEVEL"),
            threshold=threshold,
            confidence=confidence,
            widest=widest,
            draws=draws,
            seed=seed,
        )
    )


@app.command()
@with_groups
def mcar(data: Data, output: Output, seed: Seed = None) -> None:
    """Weigh missing completely at random against missing at random."""
    output.deliver(lambda: bt.mcar_bayes_factor(data.table(), seed=seed))


@app.command()
@with_groups
def mode(
    data: Data,
    missingness: Missingness,
    counts: Counts,
    structure: Structure,
    output: Output,
    maximum_likelihood: Annotated[
        bool, typer.Option("--maximum-likelihood", help="Leave the prior out.")
    ] = False,
    scale: Annotated[
        Literal["probability", "log-odds"], typer.Option(help="The scale of the density.")
    ] = "probability",
) -> None:
    """Find the posterior mode, or the maximum likelihood estimate, of the cell probabilities."""

    def analyse() -> object:
        model = structure.model(data.table(), missingness.chosen(), counts)
        return bt.mode(model, maximum_likelihood=maximum_likelihood, scale=scale)

    output.deliver(analyse)


@app.command()
@with_groups
def impute(
    data: Data,
    missingness: Missingness,
    counts: Counts,
    structure: Structure,
    out: Annotated[
        Path | None, typer.Option("--output", "-o", help="A CSV file. By default, standard output.")
    ] = None,
    m: Annotated[int, typer.Option("--imputations", "-m", help="The number of copies.")] = 20,
    probabilities: Annotated[
        bool, typer.Option("--probabilities", help="Write each row's cell probabilities instead.")
    ] = False,
    method: Method = None,
    seed: Seed = None,
) -> None:
    """Write completed copies of the rows, stacked, with a first column that numbers the copy."""
    from bayestab.cli.imputing import write_imputations

    with progress():
        summary = write_imputations(
            data,
            lambda table: structure.model(table, missingness.chosen(), counts),
            out,
            None if probabilities else m,
            method,
            seed,
        )
    typer.echo(summary, err=True)


@app.command()
def datasets() -> None:
    """List the built-in data sets."""
    for name in bt.datasets.names():
        typer.echo(f"{name}\n  {bt.datasets.description(name)}\n  {bt.datasets.citation(name)}")
