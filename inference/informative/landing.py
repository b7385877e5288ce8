"""The last step, from a squeezed omega to omega = 0. The weights are those of Chen (1994)."""

from dataclasses import dataclass

import numpy as np
import scipy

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

    @staticmethod
    def fitted(cloud: Cloud, k: int) -> "Landing":
        root = cloud.stage.covariance(cloud.particles.g)[1]
        covariance = root[-k:] @ root.T
        own = covariance[:, -k:]
        return Landing(cloud.stage, np.linalg.solve(own, covariance), np.linalg.cholesky(own))

    def __call__(
        self, particles: Particles, rng: np.random.Generator
    ) -> tuple[FloatArray, FloatArray]:
        """Where they land, and log weights whose mean is omega's density at 0 over its prior's."""
        masses, k = self.stage.masses, len(self.root)
        omega = particles.x[:, -k:]
        ends = particles.x - omega @ self.shear
        log_priors, _, thetas, memos = zip(*map(masses.structure.forward, ends), strict=True)
        joint = masses.with_theta(particles.g, np.array(thetas))
        log_likelihood, scores = masses.log_likelihood(joint)
        slopes = np.empty_like(ends)
        for point in zip(ends, memos, np.ascontiguousarray(scores), slopes, strict=True):
            masses.structure.backward(*point)
        centres = slopes @ self.shear.T @ self.root @ self.root.T
        u = scipy.linalg.solve_triangular(self.root, (omega - centres).T, lower=True).T
        log_weights = np.array(log_priors) + log_likelihood
        log_weights -= masses.log_likelihood(masses.read(particles.g)[1]["joint"])[0]
        log_weights += 0.5 * np.sum((particles.x @ self.stage.precision()) * particles.x, axis=1)
        log_weights -= 0.5 * np.sum(u**2, axis=1) + np.log(np.diag(self.root)).sum()
        if np.isnan(log_weights).any():
            raise out_of_reach("the inversion from beta to theta did not converge")
        if masses.space.table.structural_zeros:
            for i in np.flatnonzero(log_weights > log_weights.max() - 30):
                log_weights[i] += np.log(self._tries(ends[i] + centres[i] @ self.shear, rng))
        return joint, log_weights

    def _tries(self, centre: FloatArray, rng: np.random.Generator) -> int:
        """Draws of omega until one is a table. Their mean makes up for the normal's lost mass."""
        for tries in range(1, 1000):
            x = centre + self.root @ rng.standard_normal(len(self.root)) @ self.shear
            if np.isfinite(self.stage.masses.structure.forward(x)[0]):
                return tries
        raise out_of_reach("the structural zeros leave the hypothesis too little room")
