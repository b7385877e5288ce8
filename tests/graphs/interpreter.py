"""Evaluate a graph without compiling it."""

import numpy as np
import pytensor
from pytensor.compile.mode import Mode

INTERPRETED = Mode(linker="py", optimizer=None)


class Interpreter:
    """A graph's log density and variables, as functions of its flat unconstrained coordinates."""

    def __init__(self, graph):
        self.graph = graph
        self.shapes = [self._shape(graph, variable) for variable in graph.free_RVs]
        self.ends = np.cumsum([np.prod(shape) for shape in self.shapes])
        self.log_density = self.function(graph.logp())
        variables = graph.free_RVs + graph.deterministics
        values = graph.replace_rvs_by_values(variables)
        self.values = self.function(values)
        self.names = [variable.name for variable in variables]

    @staticmethod
    def _shape(graph, variable):
        *batch, last = (len(graph.coords[dim]) for dim in graph.named_vars_to_dims[variable.name])
        return (*batch, last - bool(graph.rvs_to_transforms[variable]))

    def function(self, outputs):
        inputs = self.graph.value_vars
        function = pytensor.function(inputs, outputs, mode=INTERPRETED, on_unused_input="ignore")
        return lambda u: function(*map(np.reshape, np.split(u, self.ends[:-1]), self.shapes))

    def __call__(self, u):
        return dict(zip(self.names, self.values(u), strict=True))

    def points(self, n=3):
        return np.random.default_rng(4).normal(0, 0.5, (n, self.ends[-1]))
