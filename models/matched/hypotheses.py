"""Hypotheses about a matched table that are linear subspaces of beta."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np
import scipy
from numpy.typing import ArrayLike

from bayestab.models.matched.parameters import Parameters, column_space, complement
from bayestab.models.matched.space import Space
from bayestab.tables.arrays import FloatArray, IntArray
from bayestab.tables.errors import InputError, listing, position
from bayestab.tables.table import Table

type Scores = Sequence[float] | Mapping[str, float] | None


class Hypothesis(ABC):
    """A linear subspace of beta. `a & b` is the intersection of two."""

    @abstractmethod
    def contrasts(self, space: Space) -> FloatArray:
        """An orthonormal basis, as (x, contrast), of what the hypothesis sets to zero."""

    @property
    def parts(self) -> tuple["Hypothesis", ...]:
        return (self,)

    def __and__(self, other: "Hypothesis | str") -> "Hypothesis":
        return Intersection((*self.parts, *resolve_hypothesis(other).parts))

    def within(self, *stratum: str) -> "Hypothesis":
        """This hypothesis in one stratum, named by its levels, with the others left free."""
        return Within(self, stratum)


class _InEachStratum(Hypothesis):
    @abstractmethod
    def constraints(self, parameters: Parameters) -> FloatArray:
        """Functions of the effects that are zero, as if no cell were a structural zero."""

    def contrasts(self, space: Space) -> FloatArray:
        blocks = []
        for stratum in space.strata:
            basis = column_space((self.constraints(stratum) @ stratum.full_root).T)
            if stratum.table.structural_zeros:
                basis = complement(column_space(stratum.identified.T @ complement(basis)))
            blocks.append(basis)
        return scipy.linalg.block_diag(*blocks)


def _shifts_vanish(parameters: Parameters, contrasts: FloatArray) -> FloatArray:
    """These (contrast, level) functions of the marginal parameters agree on all occasions."""
    changes = np.diff(np.eye(parameters.n_occasions), axis=0)
    margins = np.kron(changes, contrasts)
    return np.hstack([margins, np.zeros((len(margins), parameters.table.support.size))])


def _interaction_lies_in(parameters: Parameters, allowed: FloatArray) -> FloatArray:
    """The interaction is a sum of main effects and of these (cell, term) columns."""
    codes = _all_cells(parameters)
    main = np.eye(parameters.n_levels)[codes].reshape(len(codes), -1)
    rest = complement(column_space(np.hstack([main, allowed]))).T
    return np.hstack([np.zeros((len(rest), parameters.n_margins)), rest])


def _all_cells(parameters: Parameters) -> IntArray:
    return np.indices(parameters.table.shape).reshape(parameters.n_occasions, -1).T


def require_order(table: Table, what: object) -> None:
    if table.variables[-1] in table.unordered:
        raise InputError(
            f"{table.source}: {what} depends on the order of the levels, and the data do not "
            f"give one for {listing(table.levels[-1])}. List them in order with --levels."
        )


def level_scores(table: Table, scores: Scores, what: object) -> FloatArray:
    """A score for each level: 1, 2, ... unless they are given."""
    levels = table.levels[-1]
    if isinstance(scores, Mapping):
        by_level = {position(level, levels, "level"): score for level, score in scores.items()}
        scores = [by_level[i] for i in sorted(by_level)]
    elif len(levels) > 2:
        require_order(table, what)
    values = np.arange(1.0, len(levels) + 1) if scores is None else np.array(scores, dtype=float)
    if values.shape != (len(levels),) or not 0 < np.ptp(values) < np.inf:
        raise InputError(f"Give a finite score for each of {listing(levels)}, not all the same.")
    return values


def _with_scores(name: str, scores: Scores) -> str:
    if scores is None:
        return name
    values = scores.values() if isinstance(scores, Mapping) else scores
    return f"{name} (scores {', '.join(f'{score:g}' for score in values)})"


@dataclass(frozen=True)
class Homogeneity(_InEachStratum):
    """Every occasion has the same margin.

    With `levels`, only the marginal parameters of those levels agree: each one's log probability
    less the mean of the logs over all levels. Their probabilities may still differ.
    """

    levels: Sequence[str] | None = None

    def __str__(self) -> str:
        if self.levels is None:
            return "homogeneity"
        return f"homogeneity of the marginal parameters at {listing(self._chosen)}"

    @property
    def _chosen(self) -> Sequence[str]:
        return [self.levels] if isinstance(self.levels, str) else self.levels or ()

    def constraints(self, parameters: Parameters) -> FloatArray:
        levels = parameters.table.levels[0]
        chosen = levels if self.levels is None else self._chosen
        rows = [position(level, levels, "level") for level in chosen]
        return _shifts_vanish(parameters, np.eye(len(levels))[rows])


@dataclass(frozen=True)
class QuasiSymmetry(_InEachStratum):
    """The association is the same whichever occasion comes first. The margins are free."""

    def __str__(self) -> str:
        return "quasi-symmetry"

    def constraints(self, parameters: Parameters) -> FloatArray:
        _, orbit = np.unique(np.sort(_all_cells(parameters)), axis=0, return_inverse=True)
        return _interaction_lies_in(parameters, np.eye(orbit.max() + 1)[orbit.ravel()])


@dataclass(frozen=True)
class Symmetry(_InEachStratum):
    """No probability changes when the occasions change places."""

    def __str__(self) -> str:
        return "symmetry"

    def constraints(self, parameters: Parameters) -> FloatArray:
        support = parameters.table.support
        if any((support != support.swapaxes(0, v)).any() for v in range(support.ndim)):
            raise InputError("The structural zeros are not symmetric, so symmetry cannot hold.")
        return np.vstack([h.constraints(parameters) for h in (Homogeneity(), QuasiSymmetry())])


@dataclass(frozen=True)
class Independence(_InEachStratum):
    """The occasions are mutually independent, among the cells that can occur."""

    def __str__(self) -> str:
        return "independence"

    def constraints(self, parameters: Parameters) -> FloatArray:
        return _interaction_lies_in(parameters, np.zeros((parameters.table.support.size, 0)))


@dataclass(frozen=True)
class QuasiIndependence(_InEachStratum):
    """The occasions are independent, apart from the cells in which they all agree."""

    def __str__(self) -> str:
        return "quasi-independence"

    def constraints(self, parameters: Parameters) -> FloatArray:
        agree = np.eye(parameters.n_levels)[_all_cells(parameters)].prod(axis=1)
        return _interaction_lies_in(parameters, agree)


@dataclass(frozen=True)
class UniformAssociation(_InEachStratum):
    """Each pair of occasions has one association parameter, times the product of the scores."""

    scores: Scores = None

    def __str__(self) -> str:
        return _with_scores("uniform association", self.scores)

    def constraints(self, parameters: Parameters) -> FloatArray:
        scores = _standard(level_scores(parameters.table, self.scores, self))
        products = [u * v for u, v in combinations(scores[_all_cells(parameters)].T, 2)]
        return _interaction_lies_in(parameters, np.column_stack(products))


@dataclass(frozen=True)
class LinearShift(_InEachStratum):
    """The marginal parameters of any two occasions differ by a multiple of the scores."""

    scores: Scores = None

    def __str__(self) -> str:
        return _with_scores("linear shift", self.scores)

    def constraints(self, parameters: Parameters) -> FloatArray:
        scores = _standard(level_scores(parameters.table, self.scores, self))
        return _shifts_vanish(parameters, complement(scores[:, None]).T)


def _standard(scores: FloatArray) -> FloatArray:
    centred = scores - scores.mean()
    return np.asarray(centred / np.linalg.norm(centred))


@dataclass(frozen=True, init=False)
class Constraint(_InEachStratum):
    """`matrix @ beta = 0`, with a column for each name in `MarginalModel.parameters.names`."""

    matrix: tuple[tuple[float, ...], ...]

    def __init__(self, matrix: ArrayLike) -> None:
        try:
            rows = np.atleast_2d(np.asarray(matrix, dtype=float))
        except (TypeError, ValueError):
            raise InputError("A constraint matrix needs rows of numbers, all as long.") from None
        if rows.ndim != 2 or not np.isfinite(rows).all():
            raise InputError("A constraint matrix needs two dimensions and finite entries.")
        vars(self).update(matrix=tuple(map(tuple, rows.tolist())))

    def __str__(self) -> str:
        return "the given constraint"

    def constraints(self, parameters: Parameters) -> FloatArray:
        matrix, names = np.array(self.matrix), parameters.names
        if matrix.shape[-1] != len(names):
            raise InputError(
                f"The constraint matrix has {matrix.shape[-1]} columns, and beta has "
                f"{len(names)} components: {listing(names)}."
            )
        rows = matrix[matrix.any(axis=1)]
        return np.asarray(rows / np.linalg.norm(rows, axis=1, keepdims=True) @ parameters.A)


@dataclass(frozen=True)
class SameShift(Hypothesis):
    """The marginal parameters change between the occasions in the same way in every stratum."""

    def __str__(self) -> str:
        return "same shift in every stratum"

    def contrasts(self, space: Space) -> FloatArray:
        if len(space.strata) < 2:
            raise InputError("The same shift is a hypothesis about strata. Name them with --by.")
        changes = np.diff(np.diff(space.root[space.margin_rows], axis=0), axis=1)
        return column_space(changes.reshape(-1, space.size).T)


@dataclass(frozen=True)
class Within(Hypothesis):
    hypothesis: Hypothesis
    stratum: tuple[str, ...]

    def __str__(self) -> str:
        return f"{self.hypothesis} in the stratum {listing(self.stratum)}"

    def contrasts(self, space: Space) -> FloatArray:
        tables = space.table.strata
        chosen = position(tuple(self.stratum), list(tables), "stratum")
        blocks = [np.zeros((stratum.root.shape[1], 0)) for stratum in space.strata]
        blocks[chosen] = self.hypothesis.contrasts(
            Space(space.strata[chosen].table, space.variances)
        )
        return scipy.linalg.block_diag(*blocks)


@dataclass(frozen=True)
class Intersection(Hypothesis):
    members: tuple[Hypothesis, ...]

    @property
    def parts(self) -> tuple[Hypothesis, ...]:
        return self.members

    def __str__(self) -> str:
        return " and ".join(map(str, self.members))

    def contrasts(self, space: Space) -> FloatArray:
        return column_space(np.hstack([member.contrasts(space) for member in self.members]))


NAMED: dict[str, type[Hypothesis]] = {
    "homogeneity": Homogeneity,
    "symmetry": Symmetry,
    "quasi-symmetry": QuasiSymmetry,
    "independence": Independence,
    "quasi-independence": QuasiIndependence,
    "uniform-association": UniformAssociation,
    "linear-shift": LinearShift,
    "same-shift": SameShift,
}


def resolve_hypothesis(hypothesis: Hypothesis | str, scores: Scores = None) -> Hypothesis:
    """The hypothesis of this name, where "a&b" names an intersection."""
    if isinstance(hypothesis, Hypothesis):
        return hypothesis
    if not isinstance(hypothesis, str):
        raise InputError("Name a linear hypothesis, or give a matrix as Constraint(matrix).")
    members = []
    for part in hypothesis.split("&"):
        name = "-".join(part.lower().replace("_", " ").split())
        kind = list(NAMED.values())[position(name, list(NAMED), "hypothesis")]
        members.append(
            kind(scores) if issubclass(kind, UniformAssociation | LinearShift) else kind()
        )
    return members[0] if len(members) == 1 else Intersection(tuple(members))
