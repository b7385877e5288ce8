"""The stages of the sampler. A pilot run fixes them, so that later runs are unbiased."""

from dataclasses import dataclass, replace

import numpy as np

from bayestab.inference.informative.landing import Landing
from bayestab.inference.informative.masses import Masses
from bayestab.inference.informative.path import Cloud, Size, Stage, out_of_reach, resample
from bayestab.inference.sampling.importance import effective_size
from bayestab.tables.arrays import FloatArray

STEP_EFFICIENCY, LANDING_EFFICIENCY = 0.5, 0.4
LEAST_SQUEEZE = 3.0
"""The kernel's precision over that of complete data, which keeps the landing's weights light."""
PILOT = Size(40, 10)
LEAST_PARTICLES = 2400
MAX_WORK = 100_000_000

type Branch = tuple[list[Stage], Landing | None]


def _affordable(masses: Masses, n_stages: int) -> float:
    """How many particles may pass through this many stages."""
    return MAX_WORK / (n_stages * len(masses.a) * (1 + len(masses.stratum_of) / 40))


@dataclass(frozen=True, eq=False)
class Plan:
    """A trunk to the unrestricted posterior, and from there a branch to each subspace."""

    masses: Masses
    trunk: list[Stage]
    branches: list[Branch]

    @staticmethod
    def piloted(masses: Masses, dimensions: list[int], rng: np.random.Generator) -> "Plan":
        """Each subspace keeps this many leading coordinates of x."""
        pilot = _Pilot(masses, rng)
        trunk, cloud = pilot.to_prior()
        branches = [pilot.to_subspace(cloud, masses.space.size - size) for size in dimensions]
        return Plan(masses, trunk, branches)

    @property
    def affordable(self) -> float:
        """How many particles all the runs together may have. A landing costs about two stages."""
        steps = sum(len(stages) + 2 for stages, landing in self.branches if landing)
        return _affordable(self.masses, len(self.trunk) + steps)

    def run(
        self, size: Size, rng: np.random.Generator, most: int = 5000
    ) -> list[tuple[FloatArray, FloatArray]]:
        """For each subspace, up to `most` masses and their log weights.

        The mean weight is unbiased for the evidence, up to a constant that the subspaces share.
        """
        posterior = Cloud.exact(self.masses, size, rng).through(self.trunk, size, rng)
        ends = []
        for stages, landing in self.branches:
            cloud = posterior.through(stages, size, rng)
            n = len(cloud.particles.g)
            kept = cloud.particles[resample(np.zeros(n), min(n, most), rng)]
            g, log_weights = landing(kept, rng) if landing else (kept.g, np.zeros(len(kept.g)))
            ends.append((g, cloud.log_mass + log_weights))
        return ends


class _Pilot:
    def __init__(self, masses: Masses, rng: np.random.Generator) -> None:
        self.masses, self.rng, self.n_stages = masses, rng, 0

    def _advance(self, cloud: Cloud, stage: Stage) -> Cloud:
        self.n_stages += 1
        if _affordable(self.masses, self.n_stages) < LEAST_PARTICLES:
            raise out_of_reach("it takes too many stages for a table of this size")
        likely = resample(cloud.log_weights(stage), len(cloud.particles.g), self.rng)
        return cloud.through([stage.tuned(cloud.particles.g[likely])], PILOT, self.rng)

    def to_prior(self) -> tuple[list[Stage], Cloud]:
        cloud, stages = Cloud.exact(self.masses, PILOT, self.rng), []
        while (power := cloud.stage.power) < 1:
            step = _longest_step(cloud.particles.log_ratio, 1 - power)
            power = 1.0 if step == 1 - power else power + step
            cloud = self._advance(cloud, replace(cloud.stage, power=power))
            stages.append(cloud.stage)
        return stages, cloud

    def to_subspace(self, cloud: Cloud, k: int) -> Branch:
        """Squeeze the last k coordinates until they can land."""
        if not k:
            return [], None
        unit = np.zeros((self.masses.space.size, k))
        unit[-k:] = np.linalg.inv(Landing.fitted(cloud, k).root).T
        squeeze, stages = 0.0, []
        while True:
            slopes = -0.5 * np.sum((cloud.particles.x @ unit) ** 2, axis=1)
            squeeze += _longest_step(slopes, 3 * squeeze + LEAST_SQUEEZE)
            cloud = self._advance(cloud, replace(cloud.stage, squeeze=unit * np.sqrt(squeeze)))
            stages.append(cloud.stage)
            if squeeze >= LEAST_SQUEEZE:
                landing = Landing.fitted(cloud, k)
                log_weights = landing(cloud.particles, self.rng)[1]
                if effective_size(log_weights) > LANDING_EFFICIENCY * len(log_weights):
                    return stages, landing


def _longest_step(slopes: FloatArray, step: float) -> float:
    """Shorten a step until the log weights step * slopes are efficient."""
    if not len(slopes := slopes[np.isfinite(slopes)]):
        raise out_of_reach("the prior rules out all the exact draws")
    while effective_size(step * slopes) < STEP_EFFICIENCY * len(slopes):
        step *= 0.85
    return step
