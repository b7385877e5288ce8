"""Checks of the model, and of the sampler."""

import warnings
from typing import TYPE_CHECKING, Any

import numpy as np
from arviz_stats.base import array_stats
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from bayestab.inference.record import model_of
from bayestab.reporting.plots import canvas
from bayestab.reporting.plots.canvas import BLUE, GREEN, INK, ORANGE, PINK, RED, chart
from bayestab.reporting.plots.sources import fit_of
from bayestab.tables.arrays import FloatArray
from bayestab.tables.errors import InputError, position

if TYPE_CHECKING:
    import xarray as xr

MAX_REPORTS = 40
N_TRACES = 3


def predictive(checks: Any, group: str = "posterior") -> Figure:
    """The result of `predictive`: each report's count, against the counts that the model expects.

    Args:
        checks: The result of `bayestab.predictive`.
        group: "posterior" or "prior".
    """
    position(group, ["posterior", "prior"], "predictive group")
    table = model_of(checks).table
    if f"{group}_predictive" not in checks:
        raise InputError("This plot takes the result of predictive, and a fit has no predictions.")
    [counts] = checks["observed_data"].data_vars.values()
    [predicted] = checks[f"{group}_predictive"].data_vars.values()
    observed, draws = counts.values, predicted.values.reshape(-1, counts.size)
    figures = np.quantile(draws, [0.5, 0.025, 0.975], axis=0, method="inverted_cdf").T
    outside = (observed < figures[:, 1]) | (observed > figures[:, 2])
    tail = np.minimum((draws <= observed).mean(axis=0), (draws >= observed).mean(axis=0))
    shown = np.sort(np.argsort(tail, kind="stable")[:MAX_REPORTS])
    title = (
        f"{group.capitalize()} predictive check: {outside.sum()} of {counts.size:,} counts outside "
        "their 95% intervals"
    ) + f" (the {len(shown)} least expected are shown)" * (len(shown) < counts.size)
    figure, [axes] = chart(title, canvas.rows_height(len(shown)))
    rows = np.arange(len(shown))
    centred = (figures - figures[:, :1])[shown]
    canvas.intervals(axes, rows, centred, "predicted median and 95% interval", marker="|")
    gaps, outside = (observed - figures[:, 0])[shown], outside[shown]
    for chosen, marker, colour, name in (
        (~outside, "o", INK, "observed"),
        (outside, "D", RED, "observed, outside"),
    ):
        if chosen.any():
            axes.plot(gaps[chosen], rows[chosen], marker, color=colour, ms=5, label=name, zorder=5)
    names = counts[counts.dims[0]].values
    canvas.name_rows(axes, [f"{names[i]}  (n = {observed[i]:,})" for i in shown])
    axes.set_xlabel("count less its predicted median")
    axes.set_ylabel(canvas.wrapped(", ".join(table.variables), 20 + 2 * len(shown)))
    canvas.legend(figure)
    return figure


def diagnostics(source: object) -> Figure:
    """Traces and rank plots of the cells that mixed worst, and for NUTS the energy.

    Args:
        source: The result of `estimate` or `fit`. For that of `bayes_factor`, the draws shown are
            those behind its effects.
    """
    import arviz_plots as azp
    import xarray as xr

    fitted = fit_of(source)
    cells, theta = fitted.model.theta_table.cells, np.moveaxis(fitted.theta, -1, 0)
    moving = np.flatnonzero(np.ptp(theta, axis=(1, 2)) > 0)
    if not len(moving) or min(theta.shape[1:]) < 2 or theta.shape[2] < 20:
        raise InputError("Diagnostics need two or more chains, of 20 or more draws that vary.")
    with np.errstate(all="ignore"):
        sizes = np.nan_to_num(array_stats.ess(theta[moving]))
    worst = np.argsort(sizes)[:N_TRACES]
    energies = [part.stats["energy"] for part in fitted.parts if "energy" in part.stats]
    rows = len(worst) + bool(energies)
    title = f"The estimates' draws, by {fitted.method}: the cells of least effective sample size"
    figure, panels = chart(title, 0.9 + 1.6 * rows, rows, 2)
    n_chains, n_draws = theta.shape[1:]
    draws = xr.Dataset(
        {"theta": (("cell", "chain", "draw"), theta[moving[worst]])},
        {"cell": range(len(worst)), "chain": range(n_chains), "draw": range(n_draws)},
    )
    tree, bare = xr.DataTree.from_dict({"posterior": draws}), {"title": False, "xlabel": False}
    traces, ranks = (panels[side : 2 * len(worst) : 2] for side in (0, 1))
    thin = {"width": 0.4, "alpha": 0.7}
    azp.plot_trace(tree, plot_collection=_onto(traces, draws), visuals=bare | {"trace": thin})
    with warnings.catch_warnings():  # ArviZ calls a method that xarray has renamed
        warnings.filterwarnings("ignore", "Dataset.to_array", FutureWarning)
        azp.plot_rank(
            tree,
            plot_collection=_onto(ranks, draws),
            envelope_prob=0.99,
            method="envelope",
            stats={"ecdf_pit": {"n_simulations": 200}},
            visuals=bare | {"ecdf_lines": {"width": 1}, "remove_axis": False},
        )
    for trace, rank, i in zip(traces, ranks, worst, strict=True):
        trace.set_title(canvas.label(", ".join(cells[moving[i]])), fontsize=10)
        r_hat = float(array_stats.rhat(theta[moving[i]]))
        rank.set_title(f"R-hat {r_hat:.3f}, ESS {sizes[i]:,.0f}", fontsize=10)
        rank.set_ylabel("ECDF less uniform", fontsize=9)
    traces[-1].set_xlabel("draw, with a colour for each chain")
    ranks[-1].set_xlabel("fractional rank")
    if energies:
        _energy(panels[-2], panels[-1], np.sum(energies, axis=0))
    return figure


def _onto(panels: list[Axes], draws: "xr.Dataset") -> Any:
    """Our own panels, one for each cell, for ArviZ to draw on."""
    import arviz_plots as azp
    import xarray as xr

    targets = {
        "figure": np.array(panels[0].figure, dtype=object),
        "plot": ("cell", np.array(panels)),
    }
    return azp.PlotCollection(
        draws,
        xr.DataTree(xr.Dataset(targets, {"cell": draws["cell"]})),
        aes={"color": ["chain"], "overlay": ["chain"]},
        color=[BLUE, ORANGE, GREEN, PINK],
        backend="matplotlib",
    )


def _energy(left: Axes, right: Axes, energy: FloatArray) -> None:
    """The sampler explores well if one step can cross the energy's whole range."""
    for values, name, colour, style in (
        (energy - energy.mean(), "marginal", BLUE, "-"),
        (np.diff(energy), "transition", ORANGE, "--"),
    ):
        grid, density, _ = array_stats.kde(values.ravel())
        left.plot(grid, density, style, color=colour, label=name)
    left.set(xlabel="energy", yticks=[])
    left.legend(frameon=False, fontsize=8)
    right.axvline(0.3, color=RED, linestyle="--")
    right.plot(array_stats.bfmi(energy), range(len(energy)), "o", color=BLUE)
    canvas.name_rows(right, [f"chain {i}" for i in range(len(energy))])
    right.set_xlabel("BFMI (poor below 0.3)")
    right.set_xlim(left=0)
