"""Priors on theta, each as a density of unconstrained coordinates."""

import math
from typing import Any, NamedTuple, Self

import numpy as np
import scipy

from bayestab.models.densities import joined
from bayestab.models.densities.joined import Point, Structure, backward, forward
from bayestab.models.densities.kernels import coordinates, inversion, marginal_prior
from bayestab.models.densities.likelihoods import Ignorable
from bayestab.models.incomplete.misclassification import Recording
from bayestab.models.matched.parameters import ASSOCIATION, Parameters
from bayestab.models.matched.space import Space, slices
from bayestab.tables.arrays import FloatArray, IntArray
from bayestab.tables.errors import InputError
from bayestab.tables.reports import starts_of

PENALTIES = (0.0, -np.inf, np.nan)
"""What each status of an inversion adds to the log prior."""


class Dirichlet(NamedTuple):
    """theta is gamma variables over their sum.

    The sum is free, so it is given the shape that `n` units would add to it. That makes the
    cells nearly independent in the posterior.
    """

    shapes: FloatArray
    n: float
    start: FloatArray

    @classmethod
    def of(cls, shapes: FloatArray, n: float, expected: FloatArray | float = 0.0) -> Self:
        return cls(np.array(shapes, float), float(n), np.log(shapes + expected))

    def forward(self, x: FloatArray) -> Point:
        eta, stretch = np.empty(len(x)), np.empty(len(x))
        value = coordinates.gamma_density(x, self.shapes, eta, stretch)
        log_theta, theta, log_total = coordinates.softmax(eta)
        total = np.exp(log_total)
        return value + self.n * log_total - total, log_theta, theta, (theta, total, stretch)

    def backward(self, x: FloatArray, memo: Any, slope: FloatArray, gradient: FloatArray) -> None:
        theta, total, stretch = memo
        coordinates.pull_softmax(theta, slope, self.n - total, slope)
        coordinates.pull_gammas(self.shapes, stretch, slope, gradient)


class LogLinear(NamedTuple):
    """log theta is linear in standard normals, up to a constant."""

    root: FloatArray
    start: FloatArray

    @classmethod
    def of(cls, root: FloatArray) -> Self:
        return cls(np.ascontiguousarray(root), np.zeros(root.shape[1]))

    def forward(self, x: FloatArray) -> Point:
        value, eta = coordinates.from_normals(self.root, x)
        log_theta, theta, _ = coordinates.softmax(eta)
        return value, log_theta, theta, theta

    def backward(self, x: FloatArray, memo: Any, slope: FloatArray, gradient: FloatArray) -> None:
        coordinates.pull_softmax(memo, slope, 0.0, slope)
        coordinates.pull_normals(self.root, x, slope, gradient)


class Marginal(NamedTuple):
    """The marginal parameters are linear in standard normals, and theta comes by inversion.

    The log prior is -inf where structural zeros allow no table with those margins, and NaN where
    the inversion fails, so that no sampler can use such a point unnoticed.
    """

    root: FloatArray
    margin_of: IntArray
    n_levels: int
    cell_starts: IntArray
    """Where each stratum's cells start."""
    start: FloatArray

    @classmethod
    def of(cls, space: Space, basis: FloatArray) -> Self:
        each = [stratum.margin_of for stratum in space.strata]
        starts, margin_of = starts_of(np.array([*map(len, each)])), np.vstack(each).copy()
        return cls(space.root @ basis, margin_of, len(space.levels), starts, np.zeros(len(basis.T)))

    def starting_near(self, guess: FloatArray) -> Self:
        """Start at the guess if it is a table, or else at a draw from the prior that is."""
        others = np.random.default_rng(0).standard_normal((2000, len(guess)))
        for x in (guess, 0 * guess, *others):
            log_prior, log_theta, _, _ = self.forward(x)
            if np.isfinite(log_prior) and log_theta.min() > -25:  # not merely on the edge
                return self._replace(start=x)
        raise InputError(
            "With these structural zeros, the hypothesis cannot hold unless other cells are empty "
            "too. Choose another with --hypothesis, such as quasi-independence."
        )

    def forward(self, x: FloatArray) -> Point:
        value, effects = coordinates.from_normals(self.root, x)
        status, log_theta, theta = inversion.invert_strata(
            effects, self.margin_of, self.n_levels, self.cell_starts
        )
        return value + PENALTIES[status], log_theta, theta, theta

    def backward(self, x: FloatArray, memo: Any, slope: FloatArray, gradient: FloatArray) -> None:
        pull = inversion.pull_strata(memo, self.margin_of, self.n_levels, self.cell_starts, slope)
        coordinates.pull_normals(self.root, x, pull, gradient)

    def at_each(self, points: FloatArray) -> tuple[FloatArray, FloatArray]:
        """The log prior and log theta for each row."""
        return joined.rows(self, Ignorable.empty(len(self.margin_of)), points, len(self.margin_of))


class MarginalForward(NamedTuple):
    """The unrestricted marginal prior as a density of log Poisson means, which needs no inversion.

    As in `Dirichlet`, their sum is free, and its gamma distribution makes the cells nearly
    independent in the posterior.
    """

    margin_of: IntArray
    n_levels: int
    precision: FloatArray
    weight: float
    """With `precision`, the normal prior of the effects: see `marginal_prior.weigh_effects`."""
    shape: float
    """Of the sum."""
    start: FloatArray

    @classmethod
    def of(cls, parameters: Parameters, basis: FloatArray, expected: FloatArray) -> Self:
        """`basis` is square, and `expected` holds rough positive counts."""
        size, k = parameters.n_margins, parameters.n_margins - parameters.n_occasions
        covariance, weight = basis @ basis.T, 0.0
        rescaled = np.abs(covariance - np.eye(len(basis)))[k:].max(initial=0) > 1e-12
        if rescaled or parameters.table.structural_zeros:
            whitener = np.linalg.solve(basis, parameters.whitener)
            precision = whitener.T @ whitener
        else:
            whitener, weight = parameters.whitener[:k, :size], 1 / parameters.variances[ASSOCIATION]
            precision = whitener.T @ np.linalg.solve(covariance[:k, :k], whitener)
        shape = float(np.sum(expected + 1 / parameters.variances[ASSOCIATION]))
        arrays = np.ascontiguousarray(parameters.margin_of), parameters.n_levels, precision
        return cls(*arrays, weight, shape, np.log(expected * shape / expected.sum()))

    def log_units(self, whitener: FloatArray) -> float:
        """The constant that this density lacks, to have the integral that `Marginal` has.

        `whitener` maps the effects to those coordinates. Any table shows the constant part of
        the Jacobian, so take the even one.
        """
        n_cells, size = len(self.start), len(whitener.T) - len(self.start)
        even = np.full(n_cells, 1 / n_cells)
        jacobian, margins, _ = marginal_prior.log_jacobian(even, self.margin_of, self.n_levels)
        through_margins = (whitener[:, :size] / (n_cells * margins))[:, self.margin_of].sum(axis=-1)
        whole = np.linalg.slogdet((through_margins + whitener[:, size:])[:, :-1])[1]
        a = self.shape  # the sum's integral is gamma(a) * (e / a) ** a, or Stirling's form of it
        exact = math.lgamma(a) + a * (1 - math.log(a))
        return float(whole - jacobian - (exact if a < 1e6 else math.log(math.tau / a) / 2))

    def forward(self, x: FloatArray) -> Point:
        log_theta, theta, log_total = coordinates.softmax(x)
        jacobian, margins, lower = marginal_prior.log_jacobian(theta, self.margin_of, self.n_levels)
        value, pull = marginal_prior.weigh_effects(
            log_theta, margins, self.margin_of, self.n_levels, self.precision, self.weight
        )
        # Measured from its mode, the sum's log density stays small however many units there are.
        excess = log_total - np.log(self.shape)
        value += jacobian + self.shape * (excess - np.expm1(excess))
        return value, log_theta, theta, (theta, margins, lower, pull, excess)

    def backward(self, x: FloatArray, memo: Any, slope: FloatArray, gradient: FloatArray) -> None:
        theta, margins, lower, pull, excess = memo
        marginal_prior.pull_jacobian(theta, self.margin_of, margins, lower, pull, slope)
        coordinates.pull_softmax(theta, slope, -self.shape * np.expm1(excess), gradient)


class Bent(NamedTuple):
    """A structure whose coordinates are nearly log gamma, in ones that are nearly normal.

    Near the start, a bend of 1 / 3 is Wilson and Hilferty's cube root.
    """

    inner: Structure
    bends: FloatArray
    start: FloatArray

    @classmethod
    def of(cls, inner: Structure, strength: FloatArray) -> Self:
        """`strength` is the share of each coordinate's precision that is a gamma's."""
        return cls(inner, strength / 3, np.zeros(len(strength)))

    def straighten(self, x: FloatArray) -> FloatArray:
        """The inner coordinates at points of shape (..., coordinate)."""
        moved = coordinates.bend(x.flatten(), np.broadcast_to(self.bends, x.shape).flatten())[0]
        return self.inner.start + moved.reshape(x.shape)

    def forward(self, x: FloatArray) -> Point:
        own, ease = coordinates.bend(x, self.bends)
        jacobian, slopes = coordinates.bend_slopes(x, self.bends, ease)
        for j in range(len(own)):
            own[j] += self.inner.start[j]
        value, log_theta, theta, memo = forward(self.inner, own)
        return value + jacobian, log_theta, theta, (own, memo, ease, slopes)

    def backward(self, x: FloatArray, memo: Any, slope: FloatArray, gradient: FloatArray) -> None:
        own, inner, ease, slopes = memo
        backward(self.inner, own, inner, slope, gradient)
        coordinates.pull_bend(self.bends, ease, slopes, gradient)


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
    def forward(self, x: FloatArray) -> Point:
        value, _, true, inner = self.true.forward(x[self.rest])
        sources, targets, places = self.recording.paths
        flows, rates = true[sources], self.rates(x)
        for matrix, free, rate, place in zip(
            self.recording.matrices, self.free, rates, places, strict=True
        ):
            flows *= rate.ravel()[place]
            value += float(scipy.special.xlogy(matrix, rate).sum()) if free.any() else 0
        theta = np.bincount(targets, flows) + 1e-300
        return value, np.log(theta), theta, (inner, rates, flows / theta[targets], theta)

    def backward(self, x: FloatArray, memo: Any, slope: FloatArray, gradient: FloatArray) -> None:
        (inner, rates, shares, theta), (sources, targets, places) = memo, self.recording.paths
        d_flows = shares * (slope - slope.sum() * theta)[targets]
        for matrix, free, rate, place, part in zip(
            self.recording.matrices, self.free, rates, places, self.parts, strict=True
        ):
            counts = matrix + np.bincount(place, d_flows, rate.size).reshape(rate.shape)
            gradient[part] = (counts - rate * counts.sum(axis=1, keepdims=True))[free]
        d_true = np.bincount(sources, d_flows).astype(float)
        self.true.backward(x[self.rest], inner, d_true, gradient[self.rest])
