"""What the data did to the prior, and how the margins differ."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from matplotlib.figure import Figure

from bayestab.inference.estimands.bounds import cell_bounds, estimand_bounds
from bayestab.inference.estimands.effects import effects_of
from bayestab.inference.estimands.estimands import Probability
from bayestab.inference.estimands.estimate import Estimands, named_estimands
from bayestab.inference.estimands.summaries import Summary, summarise_draws
from bayestab.inference.fit import Fit
from bayestab.inference.incomplete.predictive import prior_cells
from bayestab.inference.modes.mode import Mode
from bayestab.inference.sampling.draws import Run
from bayestab.models.marginal import MarginalModel
from bayestab.reporting.plots import canvas
from bayestab.reporting.plots.canvas import BLUE, BOUNDS, GREY, INK, MAX_ROWS, ORANGE, PALE, chart
from bayestab.reporting.plots.sources import fit_of
from bayestab.tables.arrays import FloatArray
from bayestab.tables.errors import InputError, position
from bayestab.tables.table import Table

MAX_PANELS = 9
MAX_CELLS = 40
BINS = 40


@dataclass(frozen=True)
class _Quantity:
    name: str
    prior: FloatArray
    posterior: FloatArray
    bounds: tuple[float, float] | None

    @property
    def summary(self) -> Summary:
        return summarise_draws(self.name, self.posterior)


def _cells_of(table: Table) -> str:
    """The probabilities sum to one within each stratum, which a reader must be told."""
    within = f", within each stratum of {', '.join(table.by)}" * bool(table.by)
    return f"cells of {', '.join(table.variables[len(table.by) :])}{within}"


def _quantities(fitted: Fit, estimands: Estimands) -> tuple[str, list[_Quantity]]:
    """The estimands; or else the cells; or, if those are many, each variable's margin."""
    model, rng = fitted.model, np.random.default_rng([fitted.seed, 3])
    table, incomplete = model.theta_table, bool(model.table.n_incomplete)
    prior = prior_cells(model, Run(rng, 5000 if len(table.cells) <= MAX_PANELS else 500))
    if not estimands and len(table.cells) <= MAX_CELLS:
        low, high = cell_bounds(table)
        return _cells_of(table), [
            _Quantity(
                ", ".join(cell),
                prior[..., j],
                fitted.theta[..., j],
                (low[j], high[j]) if incomplete else None,
            )
            for j, cell in enumerate(table.cells)
        ]
    scales = list(zip(table.variables, table.levels, strict=True))[len(table.by) :]
    margins = [Probability({name: level}) for name, levels in scales for level in levels]
    named, found = named_estimands(estimands or margins, model), []
    for name, estimand in named[:MAX_ROWS]:
        bounds = estimand_bounds(estimand, table, rng) if incomplete else None
        with np.errstate(all="ignore"):
            draws = [estimand.draws(table, theta) for theta in (prior, fitted.theta)]
        found.append(_Quantity(name, draws[0], draws[1], bounds[0] if bounds else None))
    return ("estimands" if estimands else "margins") + canvas.first_of(len(named)), found


def prior_posterior(source: object, estimands: Estimands = ()) -> Figure:
    """The prior against the posterior, with the identification bounds of an incomplete table.

    Args:
        source: The result of `estimate`, `fit` or `bayes_factor`.
        estimands: As for `estimate`. By default the cells, or the margins if there are over 40.
    """
    fitted = fit_of(source)
    subject, quantities = _quantities(fitted, estimands)
    if isinstance(fitted.model, MarginalModel):  # a Bayes factor may have used another prior
        subject += f" ({fitted.model.assumptions['prior']})"
    draw = _histograms if len(quantities) <= MAX_PANELS else _forest
    figure = draw(f"Prior and posterior: {subject}", quantities)
    if not estimands:
        for axes in figure.axes[-1 if draw is _forest else -_columns(len(quantities)) :]:
            axes.set_xlabel("probability")
    canvas.legend(figure)
    return figure


def _columns(n_panels: int) -> int:
    """Full rows where they are possible, which also keeps each stratum's panels together."""
    return {4: 2, 8: 4}.get(n_panels, min(n_panels, 3))


def _window(quantity: _Quantity) -> tuple[float, float]:
    """A range that holds the bounds and the bulk of the posterior, even if its tail is long."""
    finite = quantity.posterior[np.isfinite(quantity.posterior)]
    least, low, high, most = np.quantile(finite, [0, 0.025, 0.975, 1])
    reach = 0.6 * (high - low)
    ends = [max(least, low - reach), min(most, high + reach)]
    ends += [end for end in quantity.bounds or () if math.isfinite(end)]
    return (min(ends), max(ends)) if np.ptp(ends) > 1e-12 else (ends[0], ends[0] + 1e-3)


def _histograms(title: str, quantities: Sequence[_Quantity]) -> Figure:
    columns = _columns(len(quantities))
    rows = math.ceil(len(quantities) / columns)
    figure, panels = chart(title, 1.2 + 1.7 * rows, rows, columns)
    for axes, quantity in zip(panels, quantities, strict=False):
        summary, (low, high) = quantity.summary, _window(quantity)
        edges = np.linspace(low, high, BINS + 1)
        # Draws outside the window still count, so both curves are true densities.
        prior, posterior = (
            np.histogram(draws[np.isfinite(draws)], edges)[0] / draws.size / np.diff(edges)
            for draws in (quantity.prior, quantity.posterior)
        )
        top = max(posterior.max(), min(prior.max(), 1.5 * posterior.max()))
        axes.stairs(posterior, edges, fill=True, color=BLUE, alpha=0.45, label="posterior")
        axes.stairs(prior, edges, baseline=None, color=INK, linewidth=1, label="prior")
        canvas.intervals(axes, [-0.07 * top], canvas.spans([summary]), canvas.MEDIAN_AND_HDI)
        for end in filter(math.isfinite, quantity.bounds or ()):
            axes.axvline(end, color=ORANGE, linestyle="--", label=BOUNDS)
        axes.set_title(canvas.wrapped(quantity.name, 90 // columns), fontsize=10)
        axes.set(yticks=[], ylim=(-0.15 * top, 1.05 * top))
        axes.spines["left"].set_visible(False)
        axes.locator_params(axis="x", nbins=12 // columns)
    for axes in panels[len(quantities) :]:
        axes.remove()
    return figure


def _forest(title: str, quantities: Sequence[_Quantity]) -> Figure:
    figure, [axes] = chart(title, canvas.rows_height(len(quantities)))
    rows = np.arange(len(quantities))
    canvas.intervals(
        axes,
        rows,
        canvas.spans([q.summary for q in quantities]),
        f"posterior {canvas.MEDIAN_AND_HDI}",
    )
    bounds = np.array([q.bounds or (np.nan, np.nan) for q in quantities])
    if np.isfinite(bounds).any():
        style = {"color": ORANGE, "markersize": 10, "markeredgewidth": 2}
        axes.plot(bounds.ravel(), rows.repeat(2), "|", label=BOUNDS, **style)  # type: ignore[arg-type]
    axes.set_xlim(axes.get_xlim())  # a wide prior runs off the edge
    prior = canvas.spans([summarise_draws("", q.prior[~np.isnan(q.prior)]) for q in quantities])
    axes.hlines(rows, prior[:, 1], prior[:, 2], color=PALE, lw=8, zorder=1, label="prior 95% HDI")
    canvas.name_rows(axes, [q.name for q in quantities])
    return figure


def differences(source: object, kind: str = "probability difference") -> Figure:
    """A forest of the differences between the occasions of a matched table.

    Args:
        source: The result of `bayes_factor`, or of `estimate` or `fit` on a `MarginalModel`.
        kind: "probability difference", "parameter difference", or for ordered levels
            "cumulative log odds ratio".
    """
    fitted = fit_of(source)
    model, table = fitted.model, fitted.model.table
    if not isinstance(model, MarginalModel):
        raise InputError("Marginal differences need the fit of a MarginalModel.")
    effects = getattr(source, "effects", None) or effects_of(table, fitted.theta)
    position(
        kind, list(dict.fromkeys(e.kind for e in effects if e.level is not None)), "difference"
    )
    groups: dict[tuple[str, ...], dict[str, Summary]] = {}
    for effect in (e for e in effects if e.kind == kind):
        where = [f"{name} = {x}" for name, x in zip(table.by, effect.stratum, strict=True)]
        group = groups.setdefault((" less ".join(effect.occasions), *where), {})
        group["up to " * kind.startswith("cumulative") + str(effect.level)] = effect.summary
    shown, columns = list(groups)[:24], min(len(groups), 2 if len(groups) == 4 else 3)
    rows, levels = math.ceil(len(shown) / columns), list(groups[shown[0]])
    title = f"{kind.capitalize()}s ({model.assumptions['prior']})"
    title += f": the first {len(shown)} of {len(groups)} comparisons" * (len(shown) < len(groups))
    height = 1.2 + rows * (0.8 + canvas.ROW_HEIGHT * (len(levels) + len(table.by)))
    figure, panels = chart(title, height, rows, columns, sharex=True, sharey=True)
    for axes, name in zip(panels, shown, strict=False):
        axes.axvline(0, color=GREY, linewidth=1)
        figures = canvas.spans(list(groups[name].values()))
        canvas.intervals(axes, range(len(levels)), figures, canvas.MEDIAN_AND_HDI)
        canvas.name_rows(axes, levels, 28)
        axes.set_title("\n".join(canvas.wrapped(line, 78 // columns) for line in name), fontsize=10)
        axes.tick_params(labelbottom=True)
        axes.locator_params(axis="x", nbins=12 // columns)
    for axes in panels[len(shown) :]:
        axes.remove()
    canvas.legend(figure)
    return figure


def mode(result: Mode) -> Figure:
    """The result of `mode`: the probability of each cell."""
    canvas.expect(result, Mode, "mode")
    if not result.unique:
        raise InputError("Many values of theta do equally well, so there is no one mode to plot.")
    table = result.model.theta_table
    cells, theta = table.cells[:MAX_ROWS], result.theta[table.support][:MAX_ROWS]
    title = "Maximum likelihood" if result.maximum_likelihood else "Posterior mode"
    title += f": {_cells_of(table)}{canvas.first_of(len(table.cells))}"
    figure, [axes] = chart(title, canvas.rows_height(len(cells)))
    axes.barh(range(len(cells)), theta, color=BLUE, height=0.6)
    canvas.name_rows(axes, [", ".join(cell) for cell in cells])
    axes.set_xlabel("probability")
    return figure
