"""What bayestab assumes of other libraries, and what ArviZ makes of its fits."""

import ast
from functools import cache
from pathlib import Path

import arviz as az
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from scipy import stats

import bayestab as bt
from bayestab.inference.record import model_of
from bayestab.reporting.files import for_spreadsheets
from tests.models.examples import ASTHMA

ROOT = Path(__file__).parents[2]
LAYERS = ["bayestab", "tables", "models", "inference", "reporting"]

# Documented for outside use: by named tuples, IPython, and pandas' guide to subclassing.
PUBLIC = {
    "_replace",
    "_asdict",
    "_fields",
    "_repr_html_",
    "_repr_png_",
    "_metadata",
    "_constructor",
}

# ArviZ calls methods that xarray has renamed.
pytestmark = pytest.mark.filterwarnings(
    r"ignore:(DataTree\.ds|Dataset\.to_array) is deprecated:FutureWarning"
)


def foreign_private_names(source):
    """The private names that a module imports from outside, or uses without defining them."""
    nodes = list(ast.walk(ast.parse(source)))
    own, used, imported = set(), set(), set()
    for node in nodes:
        match node:
            case ast.FunctionDef(name=name) | ast.ClassDef(name=name):
                own.add(name)
            case ast.Name(id=name, ctx=ast.Store()):
                own.add(name)
            case ast.Attribute(value=ast.Name(id="self"), attr=name, ctx=ast.Store()):
                own.add(name)
            case ast.Attribute(attr=name):
                used.add(name)
            case ast.Call(
                func=ast.Name(id="getattr" | "setattr" | "hasattr"),
                args=[_, ast.Constant(value=name), *_],
            ):
                used.add(name)
            case ast.Import(names=names):
                imported.update(part for alias in names for part in alias.name.split("."))
            case ast.ImportFrom(module=str(module), names=names):
                if module.partition(".")[0] != "bayestab":
                    imported.update(module.split("."), (alias.name for alias in names))
    found = (imported | (used - own)) - PUBLIC
    return {name for name in found if name.startswith("_") and not name.endswith("__")}


@pytest.mark.parametrize(
    "source",
    [
        "import nutpie._lib",
        "from nutpie._lib import store",
        "from nutpie import _lib",
        "def f(nutpie): return nutpie._lib",
        "dispatcher._lib = None",
        "getattr(sampler, '_lib')",
        "class Ours(Theirs):\n def f(self): return self._lib",
    ],
)
def test_each_way_to_a_private_name_is_noticed(source):
    assert foreign_private_names(source) == {"_lib"}


def test_no_private_name_of_another_library_is_used():
    files = [path for layer in LAYERS for path in (ROOT / layer).rglob("*.py")]
    assert len(files) > 100
    found = {path: foreign_private_names(path.read_text("utf-8")) for path in files}
    assert {path: names for path, names in found.items() if names} == {}


@pytest.mark.parametrize("dtype", [object, "str", "string", "category", pd.ArrowDtype(pa.string())])
def test_a_formula_stays_text_in_each_of_pandas_types_for_text(dtype):
    safe = for_spreadsheets(pd.DataFrame({"a": pd.Series(["=1+1", None, "-2"], dtype=dtype)}))
    assert safe.to_csv(index=False, lineterminator=" ") == 'a \'=1+1 "" -2 '


def test_a_column_of_lists_can_be_written():
    frame = pd.DataFrame({"a": [np.array(["x", "y"]), "=1"]})
    assert for_spreadsheets(frame)["a"][1] == "'=1"


def test_a_fit_whose_levels_were_sorted_is_read_by_its_labels():
    idata = bt.fit(
        bt.CensoredModel(bt.read_table([90, 10], variables="a", levels=["y", "x"])), seed=1
    )
    found = bt.summarise(idata.sel(a=["x", "y"]), "P(a=y)")["mean"].item()
    assert found == pytest.approx(92 / 104, abs=4 * stats.beta(92, 12).std() / 4000**0.5)
    with pytest.raises(bt.InputError, match="every cell"):
        bt.summarise(idata.sel(a=["x"]), "P(a=y)")


def beta_binomial():
    return bt.CensoredModel(bt.read_table([12, 5], variables="a"), prior_count=6)


def test_arviz_summarises_a_beta_posterior_rightly():
    found = az.summary(bt.fit(beta_binomial(), seed=1), var_names="theta", round_to="none")
    law, error = stats.beta(18, 11), 4 / 4000**0.5
    assert found.loc["theta[1]", "mean"] == pytest.approx(law.mean(), abs=error * law.std())
    assert found.loc["theta[1]", "sd"] == pytest.approx(law.std(), rel=error)


def test_arviz_leaves_out_one_unit_at_a_time():
    """Without one of its own units, a level has the predictive probability (a + n - 1) / 28."""
    found = az.loo(bt.predictive(beta_binomial(), seed=1))
    spread = stats.beta(18, 11).std() * (12 / (18 / 29) + 5 / (11 / 29))
    expected = 12 * np.log(17 / 28) + 5 * np.log(10 / 28)
    assert found.n_data_points == 17
    assert found.elpd == pytest.approx(expected, abs=4 * spread / 4000**0.5)


def test_the_log_prior_and_log_likelihood_are_those_of_the_model_up_to_constants():
    checked = bt.predictive(beta_binomial(), seed=1)
    theta = checked["posterior/theta"].values[..., 0]
    log_likelihood = checked["log_likelihood/count"].sum("unit").values
    assert np.ptp(checked["log_prior/theta"].values - stats.beta(6, 6).logpdf(theta)) < 1e-9
    assert np.ptp(log_likelihood - stats.binom(17, theta).logpmf(12)) < 1e-9


def two_sites(table):
    both = {(site, *report): n for site in "ns" for report, n in table.counts.items()}
    return bt.Table(("site", *table.variables), (("n", "s"), *table.levels), both, ("site",))


RATES = {"yes": {"yes": 0.9, "no": 0.1}, "no": {"yes": 0.1, "no": 0.9}}
ERRORS = bt.Misclassification("five", RATES, 200)
MODELS = {
    "informative": lambda table: bt.CensoredModel(table, prior_count=2),
    "mar": lambda table: bt.CensoredModel(table, "mar", prior_count=2),
    "selection": lambda table: bt.CensoredModel(table, "brd2"),
    "log-linear": lambda table: bt.CensoredModel(table, "mar", structure=["five", "seven"]),
    "misclassified": lambda table: bt.CensoredModel(table, misclassification=ERRORS),
    "strata": lambda table: bt.CensoredModel(two_sites(table), "mar", prior_count=2),
    "matched": lambda table: bt.MarginalModel(table, "mar"),
    "matched, informative": lambda table: bt.MarginalModel(table),
}


@cache
def checked(name):
    method = None if "informative" in name else "nuts"
    return bt.predictive(MODELS[name](ASTHMA), method=method, seed=1)


@pytest.mark.slow
@pytest.mark.parametrize("name", MODELS)
def test_arviz_diagnoses_and_scores_each_model(name):
    idata = checked(name)
    table = model_of(idata).table
    summary = az.summary(idata, var_names="theta", round_to="none")
    assert summary["mean"].sum() == pytest.approx(len(table.strata))
    assert summary["r_hat"].max() < 1.0101
    assert not az.diagnose(idata, var_names="theta")
    # No model predicts left-out reports better than their own shares fit them.
    best = -sum(s.n * stats.entropy(s.reports.counts) for s in table.strata.values())
    assert 1.1 * best < az.loo(idata).elpd < best
    sense = az.psense_summary(idata, var_names="theta")
    assert np.isfinite(sense[["prior", "likelihood"]].to_numpy(float)).all()


@pytest.mark.slow
@pytest.mark.parametrize("name", ["selection", "strata", "matched"])
@pytest.mark.parametrize(
    "plot", ["trace", "rank", "forest", "energy", "ppc_interval", "ppc_rootogram", "ppc_tstat"]
)
def test_arviz_plots_each_kind_of_fit(name, plot):
    options = {"var_names": "theta"} if plot in ("trace", "rank", "forest") else {}
    drawn = getattr(az, f"plot_{plot}")(checked(name), backend="matplotlib", **options)
    figure = drawn.viz["figure"].item()
    plt.close(figure)
    assert any(axes.has_data() for axes in figure.axes)
