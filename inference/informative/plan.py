"""The stages of the sampler. A pilot run fixes them, so that later runs are unbiased."""

from dataclasses import dataclass, replace

import numpy as np

from bayestab.inference.informative.landing import Landing
from bayestab.inference.informative.masses import Masses
from bayestab.inference.informative.path import (
    Cloud,
    Size,
    Stage,
    log_average,
    out_of_reach,
    resample,
)
from bayestab.inference.sampling.importance import effective_size
from bayestab.tables.arrays import FloatArray

POWER_EFFICIENCY, SQUEEZE_EFFICIENCY, LANDING_EFFICIENCY = 0.5, 0.3, 0.3
LEAST_SQUEEZE = 3.0
"""The kernel's precision over that of complete data, which keeps the landing's weights light."""
PILOT = Size(40, 20)
LEAST_PARTICLES = 4800
MAX_WORK = 300_000_000

type Branch = tuple[list[Stage], Landing | None]


def _affordable(masses: Masses, n_stages: int) -> float:
    """How many particles may pass through this many stages."""
    return MAX_WORK / (n_stages * len(masses.a) * (1 + len(masses.stratum_of) / 40))


@dataclass(frozen=True, eq=False)
class Plan:
    """A trunk to within a step of the unrestricted posterior, and a branch to each subspace."""

    masses: Masses
    trunk: list[Stage]
    branches: list[Branch]

    @staticmethod
    def piloted(masses: Masses, dimensions: list[int], rng: np.random.Generator) -> "Plan":
        """Each subspace keeps this many leading coordinates of x."""
        pilot = _Pilot(masses, rng)
        *trunk, posterior = pilot.to_prior()
        size = masses.space.size
        branches = [pilot.to_subspace(trunk[-1], posterior, size - n) for n in dimensions]
        return Plan(masses, [cloud.stage for cloud in trunk[1:]], branches)

    @property
    def affordable(self) -> float:
        """How many particles all the runs together may have."""
        steps = sum(len(stages) + 1 for stages, landing in self.branches if landing)
        return _affordable(self.masses, 1 + len(self.trunk) + steps)

    def log_evidences(self, size: Size, rng: np.random.Generator) -> list[float]:
        """An unbiased estimate for each subspace, up to a constant that they share."""
        fork, found = Cloud.exact(self.masses, size, rng).through(self.trunk, size, rng), []
        for stages, landing in self.branches:
            end = fork.through(stages, size, rng) if landing else fork
            log_weights = landing(end.particles, rng)[1] if landing else end.log_weights(*stages)
            found.append(end.log_mass + log_average(log_weights))
        return found

    def draws(self, size: Size, n: int, rng: np.random.Generator) -> FloatArray:
        """Masses in the only subspace. Relatives stay side by side, for the checks to see."""
        [(stages, landing)] = self.branches
        end = Cloud.exact(self.masses, size, rng).through(self.trunk + stages, size, rng).particles
        kept = end[resample(np.zeros(len(end.g)), min(len(end.g), 2 * n), rng)]
        g, log_weights = landing(kept, rng) if landing else (kept.g, np.zeros(len(kept.g)))
        return g[resample(log_weights, n, rng)]


class _Pilot:
    def __init__(self, masses: Masses, rng: np.random.Generator) -> None:
        self.masses, self.rng, self.n_stages = masses, rng, 0

    def _advance(self, cloud: Cloud, stage: Stage) -> Cloud:
        self.n_stages += 1
        if _affordable(self.masses, self.n_stages) < LEAST_PARTICLES:
            raise out_of_reach("it takes too many stages for a table of this size")
        likely = resample(cloud.log_weights(stage), len(cloud.particles.g), self.rng)
        return cloud.through([stage.tuned(cloud.particles.g[likely])], PILOT, self.rng)

    def to_prior(self) -> list[Cloud]:
        """From the exact draws to the unrestricted posterior."""
        clouds = [cloud := Cloud.exact(self.masses, PILOT, self.rng)]
        while (power := cloud.stage.power) < 1:
            step = _longest_step(0.0, cloud.particles.log_ratio, 1 - power, POWER_EFFICIENCY)
            power = 1.0 if step == 1 - power else power + step
            clouds.append(cloud := self._advance(cloud, replace(cloud.stage, power=power)))
        return clouds

    def to_subspace(self, cloud: Cloud, posterior: Cloud, k: int) -> Branch:
        """Squeeze the last k coordinates until they can land. The first step ends the trunk too."""
        if not k:
            return [posterior.stage], None
        unit = np.zeros((self.masses.space.size, k))
        unit[-k:] = np.linalg.inv(Landing.fitted(posterior, k).root).T
        stage, squeeze, stages = posterior.stage, 0.0, []
        while True:
            slopes = -0.5 * np.sum((cloud.particles.x @ unit) ** 2, axis=1)
            longest = 3 * squeeze + LEAST_SQUEEZE
            squeeze += _longest_step(cloud.log_weights(stage), slopes, longest, SQUEEZE_EFFICIENCY)
            cloud = self._advance(cloud, replace(stage, squeeze=unit * np.sqrt(squeeze)))
            stages.append(stage := cloud.stage)
            if squeeze >= LEAST_SQUEEZE:
                landing = Landing.fitted(cloud, k)
                log_weights = landing(cloud.particles, self.rng)[1]
                if effective_size(log_weights) > LANDING_EFFICIENCY * len(log_weights):
                    return stages, landing


def _longest_step(base: FloatArray | float, slopes: FloatArray, step: float, least: float) -> float:
    """Shorten a step until the log weights base + step * slopes are at least this efficient."""
    while effective_size(base + step * slopes) < least * len(slopes):
        if (step := 0.85 * step) < 1e-30:
            raise out_of_reach("the prior rules out most of the exact draws")
    return step
