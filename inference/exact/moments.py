"""Posterior means and covariances of theta, where they have a closed form.

Each class gives `mean`, `variance`, and `times_covariance(weights)`, which is weights @ Cov(theta)
for weights of shape (..., cell). None of them forms a matrix of cells by cells.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bayestab.inference.exact.nested import nested_reports
from bayestab.models.censored import Stratum
from bayestab.models.incomplete.latent import Stages
from bayestab.tables.arrays import FloatArray, IntArray


@dataclass(frozen=True, eq=False)
class StageMoments:
    """Under informative censoring, by the law of total covariance over the three stages."""

    stages: Stages

    @cached_property
    def _split(self) -> FloatArray:
        return self.stages.reports.shares(self.stages.split_shapes)

    @cached_property
    def _terms(self) -> tuple[FloatArray, FloatArray, FloatArray, FloatArray, float]:
        """The mean of each pair, and c in Cov = sum of c m m' over pairs, reports, groups, all.

        m is a node's mean share in each cell. A Dirichlet with total t and means p has covariance
        (diag(p) - p p') / (t + 1), scaled here by the second moment of the mass that reaches it.
        """
        stages, reports = self.stages, self.stages.reports
        sizes = stages.group_shapes
        group = sizes / sizes.sum()
        top = 0.0 if stages.group_prior is None else 1 / (sizes.sum() + 1)
        totals = np.add.reduceat(stages.report_shapes, stages.group_starts[:-1])
        within = stages.report_shapes / totals[stages.groups]
        group_square = group**2 + top * group * (1 - group)
        spread = group_square / (totals + 1)
        square = group_square[stages.groups] * within**2 + spread[stages.groups] * within * (
            1 - within
        )
        scatter = square / (reports.by_report(stages.split_shapes) + 1)
        return (
            within,
            scatter[reports.owners] * self._split,
            spread[stages.groups] * within - scatter,
            top * group - spread,
            -top,
        )

    @cached_property
    def _group_means(self) -> FloatArray:
        reports, groups = self.stages.reports, self.stages.groups
        means = np.zeros((groups[-1] + 1, reports.n_cells))
        shares = self._terms[0][reports.owners] * self._split
        np.add.at(means, (groups[reports.owners], reports.cells), shares)
        return means

    @cached_property
    def mean(self) -> FloatArray:
        sizes = self.stages.group_shapes
        return np.asarray(sizes / sizes.sum() @ self._group_means)

    @cached_property
    def variance(self) -> FloatArray:
        reports = self.stages.reports
        _, of_pairs, of_reports, of_groups, of_all = self._terms
        inner = reports.by_cell(of_pairs + of_reports[reports.owners] * self._split**2)
        return np.maximum(inner + of_groups @ self._group_means**2 + of_all * self.mean**2, 0)

    def times_covariance(self, weights: FloatArray) -> FloatArray:
        reports, means = self.stages.reports, self._group_means
        _, of_pairs, of_reports, of_groups, of_all = self._terms
        paired = weights[..., reports.cells]
        by_report = reports.by_report(paired * self._split) * of_reports
        inner = reports.by_cell(paired * of_pairs + by_report[..., reports.owners] * self._split)
        overall = of_all * (weights @ self.mean)[..., None] * self.mean
        return np.asarray(inner + (weights @ means.T * of_groups) @ means + overall)

    @cached_property
    def lasting_variance(self) -> FloatArray:
        """The variance of each cell that would remain if the report probabilities were known."""
        stages, reports = self.stages, self.stages.reports
        mass = (stages.group_shapes / stages.group_shapes.sum())[stages.groups] * self._terms[0]
        scale = mass**2 / (reports.by_report(stages.split_shapes) + 1)
        return reports.by_cell(scale[reports.owners] * self._split * (1 - self._split))


@dataclass(frozen=True, eq=False)
class TreeMoments:
    """Under MAR with nested reports. It follows `sample_nested`, step by step."""

    shapes: FloatArray
    nest: list[tuple[IntArray, float]]

    @cached_property
    def _terms(self) -> tuple[FloatArray, FloatArray, list[float]]:
        """The means, and c in Cov[i, j] = mean[i] mean[j] (exp(sum of c over shared nodes) - 1)."""
        mean, nodes = self.shapes.copy(), []
        for cells, count in self.nest:
            total = mean[cells].sum()
            mean[cells] *= 1 + count / total
            nodes.append(float(np.log1p(1 / (total + count)) - np.log1p(1 / total)))
        root = -float(np.log1p(1 / mean.sum()))
        return mean / mean.sum(), np.log1p(1 / self.shapes), [*nodes, root]

    @property
    def mean(self) -> FloatArray:
        return self._terms[0]

    @cached_property
    def _levels(self) -> tuple[FloatArray, list[tuple[IntArray, float]]]:
        """What each cell, and each node from the root down, adds to Cov[i, j] / mean mean."""
        _, leaves, nodes = self._terms
        above, steps = np.zeros(len(self.shapes)), []
        members = [cells for cells, _ in self.nest] + [np.arange(len(above))]
        for cells, c in zip(members[::-1], nodes[::-1], strict=True):
            steps.append((cells, float(np.exp(above[cells[0]]) * np.expm1(c))))
            above[cells] += c
        return above + leaves, steps

    @property
    def variance(self) -> FloatArray:
        return np.asarray(self.mean**2 * np.maximum(np.expm1(self._levels[0]), 0))

    def times_covariance(self, weights: FloatArray) -> FloatArray:
        own, steps = self._levels
        weighted = weights * self.mean
        result = -weighted * np.exp(own) * np.expm1(-self._terms[1])
        for cells, step in steps:
            result[..., cells] += step * weighted[..., cells].sum(axis=-1, keepdims=True)
        return np.asarray(result * self.mean)


def closed_form(stratum: Stratum) -> StageMoments | TreeMoments | None:
    """The exact posterior of a stratum, if it has one."""
    model = stratum.model
    if model.is_paulino_pereira:
        return StageMoments(stratum.stages)
    if not stratum.is_dirichlet_mar:
        return None
    reports = stratum.data.reports
    nest = nested_reports(reports)
    return None if nest is None else TreeMoments(stratum.cell_counts + reports.certain_counts, nest)
