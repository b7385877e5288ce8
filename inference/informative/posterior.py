"""Posterior draws, of the unrestricted model or within a hypothesis."""

from contextlib import suppress
from functools import partial

import numpy as np

from bayestab.inference.informative.masses import Masses
from bayestab.inference.informative.path import Size
from bayestab.inference.informative.plan import Plan
from bayestab.inference.result import UnreliableResult
from bayestab.inference.sampling.checks import until_sound
from bayestab.inference.sampling.draws import Draws, Run, in_threads, one_blas_thread
from bayestab.inference.sampling.importance import PILOT, effective_size, sample_independently
from bayestab.models.marginal import MarginalModel
from bayestab.tables.arrays import FloatArray

LEAST_EFFICIENCY = 0.2
LENGTH = 16
"""Many short chains give the most varied draws."""


def sample_informative(model: MarginalModel, basis: FloatArray, run: Run) -> Draws:
    """Exact draws, weighted in one step where that will do, and otherwise in stages."""
    masses = Masses(model, basis)

    def propose(n: int) -> tuple[FloatArray, FloatArray]:
        particles = masses.draw(n, run.rng)
        return particles.g, particles.log_ratio

    unrestricted = basis.shape[1] == len(basis)
    if unrestricted and effective_size(propose(PILOT)[1]) > LEAST_EFFICIENCY * PILOT:
        with suppress(UnreliableResult):
            return sample_independently(propose, masses.read, model.table, run)
    plan = Plan.piloted(masses, [basis.shape[1]], run.rng)

    def attempt(particles: int) -> Draws:
        chain = partial(plan.draws, Size(particles // LENGTH + 1, LENGTH), run.draws)
        with one_blas_thread():
            chains = np.array(in_threads(chain, run.rng.spawn(run.chains)))
        return Draws("importance", *masses.read(chains))

    most = int(plan.affordable / run.chains)
    sizes = sorted({min(thin * run.draws, most) for thin in (8, 24, 120)})
    return until_sound(attempt, sizes, model.table, run)
