"""Sequential Monte Carlo from the exact draws to the marginal prior, and on to a hypothesis.

First the ratio of the priors is raised from the power 0 to 1. Then a normal kernel squeezes omega
towards 0, until it is narrower than complete data would leave it. Every state of every chain is
kept and weighted, as in the waste-free sampler of Dau and Chopin (2022).
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from bayestab.inference.informative.masses import Masses, Particles
from bayestab.inference.informative.moves import Target, walk
from bayestab.inference.result import UnreliableResult
from bayestab.tables.arrays import FloatArray, IntArray


class Size(NamedTuple):
    chains: int
    length: int

    @staticmethod
    def of(particles: int) -> "Size":
        """Long chains mix, and many chains keep the modes."""
        length = int(np.clip(np.sqrt(particles), 2, 100))
        return Size(max(particles // length, 2), length)


def out_of_reach(why: str) -> UnreliableResult:
    return UnreliableResult(
        f"This posterior under informative censoring is out of reach: {why}. Try a larger "
        "--prior-count, fewer levels, or another --mechanism."
    )


def resample(log_weights: FloatArray, n: int, rng: np.random.Generator) -> IntArray:
    """Systematic resampling, which keeps the order."""
    edges = np.cumsum(np.exp(log_weights - log_weights.max()))
    return np.asarray(np.searchsorted(edges, (np.arange(n) + rng.random()) / n * edges[-1]))


def log_average(log_values: FloatArray) -> float:
    """The plain mean, as a log. It is unbiased, which a smoothed one is not."""
    top = log_values.max()
    return float(top + np.log(np.mean(np.exp(log_values - top))) if np.isfinite(top) else top)


@dataclass(frozen=True, eq=False)
class Stage:
    """The exact posterior, times the prior ratio ** power, times exp(-|x @ squeeze| ** 2 / 2)."""

    masses: Masses
    power: float
    squeeze: FloatArray
    target: Target | None = None

    def log_density(self, particles: Particles) -> FloatArray:
        tilt = self.power * particles.log_ratio if self.power else 0.0
        squeezed = particles.x @ self.squeeze
        return np.asarray(tilt - 0.5 * np.vecdot(squeezed, squeezed))

    def precision(self) -> FloatArray:
        return self.power * np.eye(len(self.squeeze)) + self.squeeze @ self.squeeze.T

    def covariance(self, g: FloatArray) -> tuple[FloatArray, FloatArray]:
        """Roots of the covariances of log theta and of x, if data like g were complete."""
        information, slopes = self.masses.linearise(g)
        values, axes = np.linalg.eigh(np.diag(information) + slopes.T @ self.precision() @ slopes)
        root = axes / np.sqrt(np.maximum(values, information.min()))
        return root, slopes @ root

    def tuned(self, g: FloatArray) -> "Stage":
        """With moves that suit these masses."""
        masses = self.masses
        linear = -self.power * masses.to_dirichlet
        linear[masses.reports] = masses.counts
        root = masses.to_x @ np.linalg.cholesky(self.precision())
        directions = self.covariance(g)[0].T.copy()
        return replace(self, target=Target(masses.a, linear, root, self.power, directions))

    def spread(self, starts: FloatArray, length: int, rng: np.random.Generator) -> Particles:
        """A chain from each of these masses."""
        assert self.target
        g = np.repeat(starts, length, axis=0)
        return self.masses.at(g, *walk(g, length, self.masses.sums, self.target, rng))


@dataclass(frozen=True, eq=False)
class Cloud:
    """Equally weighted particles of a stage, and an unbiased estimate of its integral, as a log."""

    stage: Stage
    particles: Particles
    log_mass: float = 0.0

    @staticmethod
    def exact(masses: Masses, size: Size, rng: np.random.Generator) -> "Cloud":
        stage = Stage(masses, 0.0, np.zeros((masses.space.size, 0)))
        return Cloud(stage, masses.draw(size.chains * size.length, rng))

    def log_weights(self, stage: Stage) -> FloatArray:
        return stage.log_density(self.particles) - self.stage.log_density(self.particles)

    def through(self, stages: list[Stage], size: Size, rng: np.random.Generator) -> "Cloud":
        cloud = self
        for stage in stages:
            log_weights = cloud.log_weights(stage)
            starts = cloud.particles.g[resample(log_weights, size.chains, rng)]
            particles = stage.spread(starts, size.length, rng)
            cloud = Cloud(stage, particles, cloud.log_mass + log_average(log_weights))
        return cloud
