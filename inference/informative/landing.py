"""The last step, from a squeezed omega to omega = 0. The weights are those of Chen (1994)."""

from dataclasses import dataclass

import numpy as np

from bayestab.inference.informative.masses import Particles
from bayestab.inference.informative.path import Cloud, Stage, out_of_reach
from bayestab.tables.arrays import FloatArray


@dataclass(frozen=True, eq=False)
class Landing:
    """Slides particles onto omega = 0, the last coordinates of x, keeping each cell's reports."""

    stage: Stage
    shear: FloatArray
    """The regression of x on omega, as (omega, x)."""
    root: FloatArray
    """Of omega's covariance, given where a particle lands."""
    pull: FloatArray
    """How the likelihood's gradient in log theta shifts omega's mean, as (cell, omega)."""

    @staticmethod
    def fitted(cloud: Cloud, k: int) -> "Landing":
        of_theta, root = cloud.stage.covariance(cloud.particles.g)
        covariance = root[-k:] @ root.T
        own = covariance[:, -k:]
        shear, pull = np.linalg.solve(own, covariance), of_theta @ root[-k:].T
        return Landing(cloud.stage, shear, np.linalg.cholesky(own), pull)

    def __call__(
        self, particles: Particles, rng: np.random.Generator
    ) -> tuple[FloatArray, FloatArray]:
        """Where they land, and log weights whose mean is omega's density at 0 over its prior's."""
        masses, k = self.stage.masses, len(self.root)
        omega = particles.x[:, -k:]
        ends = particles.x - omega @ self.shear
        log_priors, log_thetas = masses.structure.at_each(ends)
        if np.isnan(log_priors).any():
            raise out_of_reach("the inversion from beta to theta did not converge")
        joint, log_weights, scores = masses.with_theta(particles.g, np.exp(log_thetas))
        centres = scores @ self.pull
        u = (omega - centres) @ np.linalg.inv(self.root).T
        log_weights += 0.5 * np.vecdot(particles.x @ self.stage.precision(), particles.x)
        log_weights += log_priors - 0.5 * np.vecdot(u, u) - np.log(np.diag(self.root)).sum()
        if masses.space.table.structural_zeros:
            some = log_weights > log_weights.max() - 30
            log_weights[some] += np.log(self._tries((ends + centres @ self.shear)[some], rng))
        return joint, log_weights

    def _tries(self, centres: FloatArray, rng: np.random.Generator) -> FloatArray:
        """Draws of omega until one is a table. Their mean makes up for the normal's lost mass."""
        tries, waiting = np.zeros(len(centres)), np.arange(len(centres))
        for _ in range(1000):
            if not len(waiting):
                return tries
            tries[waiting] += 1
            omega = rng.standard_normal((len(waiting), len(self.root))) @ self.root.T
            x = centres[waiting] + omega @ self.shear
            waiting = waiting[~np.isfinite(self.stage.masses.structure.at_each(x)[0])]
        raise out_of_reach("the structural zeros leave the hypothesis too little room")
