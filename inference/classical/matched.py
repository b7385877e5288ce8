"""The choice of classical tests for a hypothesis about a matched table."""

from contextlib import suppress
from dataclasses import replace

import numpy as np

from bayestab.inference.classical.constrained import g_squared_test
from bayestab.inference.classical.margins import bowker_test, homogeneity_tests, mean_score_test
from bayestab.inference.classical.outcome import ClassicalTest, joined
from bayestab.inference.result import UnreliableResult
from bayestab.models.marginal import MarginalModel
from bayestab.models.matched.hypotheses import (
    Homogeneity,
    Hypothesis,
    LinearShift,
    Symmetry,
    level_scores,
    resolve_hypothesis,
)
from bayestab.models.matched.space import slices
from bayestab.tables.arrays import FloatArray
from bayestab.tables.errors import InputError
from bayestab.tables.table import Cell, Table


def classical_tests(model: MarginalModel, hypothesis: Hypothesis | str) -> dict[str, ClassicalTest]:
    """The tests that suit a hypothesis, on the complete cases. With no such case there are none.

    The alternative is `model.hypothesis` if there is one, and otherwise the saturated model.
    Strata add their statistics and their degrees of freedom. A test whose statistic is infinite,
    or whose fit cannot be confirmed, is left out.
    """
    hypothesis = resolve_hypothesis(hypothesis)
    _, omega = model.split_nested(hypothesis)
    tested = _strata_involved(model, omega)
    strata = {key: table.complete_cases() for key, table in tested.items()}
    if not (n := sum(table.n for table in strata.values())):
        return {}
    tests = _closed_form_tests(model, model.split(hypothesis)[1], strata)
    with suppress(UnreliableResult):
        tests["g_squared"] = g_squared_test(model, hypothesis, omega.shape[1], n)
    if left_out := sum(table.n_incomplete for table in tested.values()):
        note = f"complete cases only, {left_out:,.0f} incomplete left out"
        for key, test in tests.items():
            tests[key] = replace(test, note=joined(note, test.note))
    return tests


def _strata_involved(model: MarginalModel, omega: FloatArray) -> dict[Cell, Table]:
    coordinates = slices([stratum.root.shape[1] for stratum in model.space.strata])
    return {
        key: table
        for (key, table), rows in zip(model.table.strata.items(), coordinates, strict=True)
        if np.abs(omega[rows]).max() > 1e-8
    }


def _closed_form_tests(
    model: MarginalModel, omega: FloatArray, strata: dict[Cell, Table]
) -> dict[str, ClassicalTest]:
    """These go by the subspace that omega sets to zero, however the hypothesis was written."""

    def amounts_to(named: Hypothesis) -> bool:
        parts = [named.within(*key) for key in strata] if model.table.by else [named]
        try:
            theirs = np.hstack([part.contrasts(model.space) for part in parts])
        except InputError:
            return False
        return theirs.shape == omega.shape and np.allclose(omega @ (omega.T @ theirs), theirs)

    tables = list(strata.values())
    tests: dict[str, ClassicalTest] = {}
    if model.hypothesis is None:
        if amounts_to(Homogeneity()):
            tests |= homogeneity_tests(tables)
        if amounts_to(Symmetry()):
            tests["bowker"] = bowker_test(tables)
    elif isinstance(model.hypothesis, LinearShift) and amounts_to(Homogeneity()):
        scores = level_scores(model.table, model.hypothesis.scores, model.hypothesis)
        tests["mean_score"] = mean_score_test(tables, scores, "Mean score")
    return tests
