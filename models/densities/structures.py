"""Priors on theta, each as a density of unconstrained coordinates."""

from collections.abc import Callable
from typing import Protocol

import numpy as np
import scipy

from bayestab.models.densities import inversion, kernels
from bayestab.models.incomplete.misclassification import Recording
from bayestab.models.matched.parameters import Parameters
from bayestab.models.matched.space import Space, slices
from bayestab.tables.arrays import FloatArray
from bayestab.tables.errors import InputError

type Pullback = Callable[[FloatArray], FloatArray]
type Point = tuple[float, FloatArray, Pullback]

PENALTIES = np.array([0.0, -np.inf, np.nan])
"""What each status of an inversion adds to the log prior."""


class Structure(Protocol):
    start: FloatArray
    """Coordinates at which to start looking for the mode."""

    def __call__(self, x: FloatArray) -> Point:
        """The log prior, eta = log theta + constant, and the gradient as a function of eta's."""


class Dirichlet:
    """theta is gamma variables over their sum.

    The sum is free, so it is given the shape that `n` units would add to it. That makes the
    cells nearly independent in the posterior.
    """

    def __init__(self, shapes: FloatArray, n: float, expected: FloatArray | float = 0.0) -> None:
        self.shapes, self.n = shapes, float(n)
        self.start = np.log(shapes + expected)

    def __call__(self, x: FloatArray) -> Point:
        eta, stretch, gradient = np.empty(len(x)), np.empty(len(x)), np.empty(len(x))
        value = kernels.gamma_density(x, self.shapes, self.n, eta, stretch, gradient)
        return value, eta, lambda d_eta: gradient + d_eta * stretch


class LogLinear:
    """eta is linear in standard normals."""

    def __init__(self, root: FloatArray) -> None:
        self.root = root
        self.start = np.zeros(root.shape[1])

    def __call__(self, x: FloatArray) -> Point:
        return -0.5 * x.dot(x), self.root.dot(x), lambda d_eta: d_eta.dot(self.root) - x


class Marginal:
    """The marginal parameters are linear in standard normals, and theta comes by inversion.

    The log prior is -inf where structural zeros allow no table with those margins, and NaN where
    the inversion fails, so that no sampler can use such a point unnoticed.
    """

    def __init__(self, space: Space, basis: FloatArray) -> None:
        self.root = space.root @ basis
        self.start = np.zeros(basis.shape[1])
        self.n_levels = len(space.levels)
        self.n_cells = space.cell_slices[-1].stop
        margins_of = [stratum.margin_of for stratum in space.strata]
        self.strata = list(zip(margins_of, space.effect_slices, space.cell_slices, strict=True))

    def start_at(self, guess: FloatArray) -> None:
        """Start at the guess if it is a table, or else at a draw from the prior that is."""
        others = np.random.default_rng(0).standard_normal((2000, len(guess)))
        for x in (guess, 0 * guess, *others):
            log_prior, eta, _ = self(x)
            if np.isfinite(log_prior) and eta.min() > -25:  # not merely on the edge
                self.start = x
                return
        raise InputError(
            "With these structural zeros, the hypothesis cannot hold unless other cells are empty "
            "too. Choose another with --hypothesis, such as quasi-independence."
        )

    def __call__(self, x: FloatArray) -> Point:
        effects, eta, value = self.root.dot(x), np.empty(self.n_cells), -0.5 * x.dot(x)
        for margin_of, rows, cells in self.strata:
            if status := inversion.invert(effects[rows], margin_of, self.n_levels, eta[cells]):
                return PENALTIES[status], np.zeros(self.n_cells), lambda _: -x

        def pullback(d_eta: FloatArray) -> FloatArray:
            for margin_of, rows, cells in self.strata:
                effects[rows] = inversion.pull_back(
                    eta[cells], margin_of, self.n_levels, d_eta[cells]
                )
            return np.asarray(effects.dot(self.root) - x)

        return value, eta, pullback

    def at_each(self, points: FloatArray) -> tuple[FloatArray, FloatArray]:
        """The log prior and eta for each row."""
        eta, statuses = np.empty((len(points), self.n_cells)), np.zeros(len(points), np.int64)
        for margin_of, rows, cells in self.strata:
            own = np.empty((len(points), len(margin_of)))
            effects = points @ self.root[rows].T
            inversion.invert_each(effects, margin_of, self.n_levels, own, statuses)
            eta[:, cells] = own
        eta[statuses != inversion.CONVERGED] = 0
        return PENALTIES[statuses] - 0.5 * np.sum(points**2, axis=1), eta


class MarginalForward:
    """The unrestricted marginal prior as a density of eta, which needs no inversion.

    `basis` is square, and the coordinates are eta in all cells but the last, where it is zero.
    """

    def __init__(self, parameters: Parameters, basis: FloatArray) -> None:
        whitener = np.linalg.solve(basis, parameters.whitener)
        self.precision = whitener.T @ whitener
        self.margin_of, self.n_levels = parameters.margin_of, parameters.n_levels
        self.start = np.zeros(len(self.margin_of) - 1)

    def __call__(self, x: FloatArray) -> Point:
        eta, gradient = np.zeros(len(x) + 1), np.empty(len(x) + 1)
        eta[:-1] = x
        value = inversion.log_linear_prior(
            eta, self.margin_of, self.n_levels, self.precision, gradient
        )
        return value, eta, lambda d_eta: (gradient + d_eta)[:-1]


class Misclassified:
    """The recorded cells of a true theta. The log odds of the uncertain error rates come first."""

    def __init__(self, true: Structure, recording: Recording) -> None:
        self.true, self.recording = true, recording
        self.free = []
        for error, matrix in zip(recording.errors, recording.matrices, strict=True):
            free = (matrix > 0) & (not error.known)
            free[np.arange(len(matrix)), matrix.argmax(axis=1)] = False
            self.free.append(free)
        with np.errstate(divide="ignore"):
            self.logits = [np.log(m / m.max(axis=1, keepdims=True)) for m in recording.matrices]
        starts = [logits[free] for logits, free in zip(self.logits, self.free, strict=True)]
        *self.parts, self.rest = slices([*map(len, starts), len(true.start)])
        self.start = np.concatenate([*starts, true.start])

    def rates(self, x: FloatArray) -> list[FloatArray]:
        """Each variable's error rates, as (condition, recorded level)."""
        rates = []
        for fixed, free, part in zip(self.logits, self.free, self.parts, strict=True):
            logits = fixed.copy()
            logits[free] = x[part]
            rates.append(scipy.special.softmax(logits, axis=1))
        return rates

    @np.errstate(all="ignore")
    def __call__(self, x: FloatArray) -> Point:
        value, true_eta, pull_true = self.true(x[self.rest])
        sources, targets, places = self.recording.paths
        flows, rates = np.exp(true_eta - true_eta.max())[sources], self.rates(x)
        for matrix, free, rate, place in zip(
            self.recording.matrices, self.free, rates, places, strict=True
        ):
            flows *= rate.ravel()[place]
            value += float(scipy.special.xlogy(matrix, rate).sum()) if free.any() else 0
        recorded = np.bincount(targets, flows) + 1e-300

        def pullback(d_eta: FloatArray) -> FloatArray:
            d_flows = flows * (d_eta / recorded)[targets]
            gradients = []
            for matrix, free, rate, place in zip(
                self.recording.matrices, self.free, rates, places, strict=True
            ):
                slope = matrix + np.bincount(place, d_flows, rate.size).reshape(rate.shape)
                gradients.append((slope - rate * slope.sum(axis=1, keepdims=True))[free])
            d_true = np.bincount(sources, d_flows).astype(float)
            return np.concatenate([*gradients, pull_true(d_true)])

        return value, np.log(recorded), pullback
