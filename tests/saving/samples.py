"""One of each kind of result, from quick runs."""

import bayestab as bt


def censored(name="asthma", *args, **options):
    return bt.CensoredModel(bt.datasets.load(name), *args, **options)


def marginal(name="pm_approval", **options):
    return bt.MarginalModel(bt.datasets.load(name), **options)


def stratified():
    counts = {("m", "x", "y"): 8, ("m", "y", None): 2, ("f", "x", "x"): 1, ("f", "y", "x"): 9}
    levels = (("m", "f"), ("x", "y"), ("x", "y"))
    table = bt.Table(("sex", "a", "b"), levels, counts, by=("sex",))
    return bt.CensoredModel(table.with_structural_zeros([("f", "y", "y")]))


ESTIMAND = "P(five_minutes=positive) - P(seven_minutes=positive)"
QUICK = {"method": "importance", "mcse": 0.05, "seed": 1}
ERROR = bt.Misclassification("a", {"x": {"x": 0.8, "y": 0.2}, "y": {"x": 0.1, "y": 0.9}}, 50)
COIN = bt.Table(("a",), (("x", "y"),), {("x",): 9, ("y",): 6})

RESULTS = {
    "estimate": lambda: bt.estimate(censored(), [ESTIMAND, lambda t: t[..., 0, 0]], seed=1),
    "strata and zeros": lambda: bt.estimate(stratified(), seed=1),
    "sets of levels": lambda: bt.estimate(censored("dental_caries", "mar"), seed=1),
    "selection": lambda: bt.estimate(censored("crime", "brd2"), seed=1),
    "misclassified": lambda: bt.estimate(bt.CensoredModel(COIN, misclassification=ERROR), seed=1),
    "bayes factor": lambda: bt.bayes_factor(marginal(), **QUICK),
    "region": lambda: bt.bayes_factor(marginal(variance=1), bt.Equivalence(0.05), **QUICK),
    "ranking": lambda: bt.rank(marginal("vision_women"), ["symmetry", "linear-shift"], **QUICK),
    "side by side": lambda: bt.compare(
        censored(), ESTIMAND, ["complete-cases", "informative"], seed=1
    ),
    "mcar": lambda: bt.mcar_bayes_factor(bt.datasets.load("asthma"), seed=1),
    "mode": lambda: bt.mode(censored("asthma", "mar"), maximum_likelihood=True),
    "binary pairs": lambda: bt.binary_pairs(bt.datasets.load("pm_approval")),
    "curve": lambda: bt.sensitivity(marginal(), variances=[1, 2], rules="common", seed=1),
    "weights": lambda: bt.sensitivity(censored(), ESTIMAND, seed=1),
}
SLOW_RESULTS = {
    "tipping point": lambda: bt.tipping_point(
        censored("asthma", "mar"), ESTIMAND, "five_minutes", "positive", seed=1
    ),
    "reproduction": lambda: bt.reproduce(1),
}
