import pandas as pd
import pytest

import bayestab as bt


@pytest.fixture(scope="session")
def asthma():
    return bt.estimate(bt.CensoredModel(bt.datasets.load("asthma"), prior_count=1), seed=1)


@pytest.fixture(scope="session")
def vision():
    model = bt.MarginalModel(bt.datasets.load("vision_women"), variance=1)
    return bt.bayes_factor(model, method="importance", seed=1)


@pytest.fixture(scope="session")
def awkward():
    """An incomplete matched table whose labels mean something to HTML, Matplotlib or Rich."""
    levels = ["<script>", "$x^$", "[bold]", "=1+1"]
    rows = [(a, b, 40 if a == b else 15) for a in levels for b in [*levels, None]]
    return bt.read_table(pd.DataFrame(rows, columns=["<b>$a^$", "視力 {{ 1 }}", "count"]))
