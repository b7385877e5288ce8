"""The latent structure of Paulino and Pereira: reports, splits and the full categorisation."""

import numpy as np
import pymc as pm
import pytensor.tensor as pt

from bayestab.models.censored import Stratum
from bayestab.models.graphs.observation import multinomial, whole
from bayestab.models.graphs.ragged import blocks, dirichlet, dirichlets, sum_by
from bayestab.models.graphs.scope import Scope, Tensor
from bayestab.models.incomplete.latent import stages
from bayestab.models.incomplete.priors import GeneralisedPrior


class Categorisation:
    """One stratum's stages, added to the current model. `theta` is their equation 3.14."""

    def __init__(self, stratum: Stratum) -> None:
        table, prior = stratum.table, stratum.model.prior
        # Stages by pattern keep every possible report, as predictions need.
        by_pattern = prior if isinstance(prior, GeneralisedPrior) else GeneralisedPrior(prior)
        self.scope, self.table = Scope(stratum.key), table
        self.stages = stages(table, by_pattern)
        allowed = np.flatnonzero(by_pattern.report_counts(table))
        self.labels = [table.spell(table.possible[report]) for report in allowed]

        chances = self._by_pattern() if isinstance(prior, GeneralisedPrior) else self._jointly()
        self.split = self._split()
        reports = self.stages.reports
        self.theta = sum_by(reports.cells, chances[reports.owners] * self.split, reports.n_cells)

    def _jointly(self) -> Tensor:
        """The report probabilities under a Dirichlet prior, with the counts that they give."""
        dim = self.scope.dim("report", self.labels)
        chances = dirichlet(self.scope, "report_probs", self.stages.report_prior, dim)
        multinomial(self.scope, chances, self.stages.reports.counts, dim)
        return chances

    def _by_pattern(self) -> Tensor:
        """The same under a generalised prior: a pattern, and then a report within it."""
        scope, stages, counts = self.scope, self.stages, self.stages.reports.counts
        names = [self.table.pattern_names[p] for p in np.unique(stages.reports.patterns)]
        if stages.group_prior is None:
            patterns = pt.as_tensor(stages.group_shapes / stages.group_shapes.sum())
        else:
            dim = scope.dim("pattern", names)
            patterns = dirichlet(scope, "pattern_probs", stages.group_prior, dim)
        within = dirichlets(scope, "reports", stages.report_prior, stages.group_starts, names)
        dim = scope.dim("report", self.labels)
        chances = patterns[stages.groups] * within
        chances = pm.Deterministic(scope.name("report_probs"), chances, dims=dim)
        if stages.group_prior is not None:
            multinomial(scope, chances, counts, dim)
            return chances
        for group, name in enumerate(names):
            own, rows = scope.within(name), np.flatnonzero(stages.groups == group)
            dim = own.dim("report", [self.labels[row] for row in rows])
            multinomial(own, within[rows], counts[rows], dim)
        return chances

    def _split(self) -> Tensor:
        """The share of each report that lies in each of its cells."""
        reports, cells = self.stages.reports, self.table.cells
        split = dirichlets(
            self.scope, "split", self.stages.split_shapes, reports.starts, self.labels
        )
        pairs = zip(reports.owners, reports.cells, strict=True)
        dim = self.scope.dim(
            "pair", (f"{','.join(cells[j])} in {self.labels[r]}" for r, j in pairs)
        )
        return pm.Deterministic(self.scope.name("split"), split, dims=dim)

    def complete(self) -> Tensor:
        """Allot the units of each report to its cells, and count the units in each cell."""
        reports = self.stages.reports
        counts, completed = whole(reports.counts), pt.as_tensor(whole(reports.certain_counts))
        for rows, pairs in blocks(reports.starts):
            size = pairs.shape[1]
            dims = pm.modelcontext(None).named_vars_to_dims[self.scope.qualify(f"split_of_{size}")]
            name = self.scope.name(f"allotted_of_{size}")
            allotted = pm.Multinomial(name, n=counts[rows], p=self.split[pairs], dims=dims)
            completed += sum_by(reports.cells[pairs].ravel(), allotted.ravel(), reports.n_cells)
        return completed
