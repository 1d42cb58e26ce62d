"""The fitness of circuits' trees: a quick tuning for all, and a strict check of the best."""

import math
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from evosearch.control.budget import Clock
from evosearch.members import Scored
from gp.breeding import empty_forest, in_chunks
from gp.circuits.building import grow_circuit
from gp.circuits.kernels.tuning import Limits, new_tuner, tune_trees
from gp.circuits.task import FilterTask
from gp.forest import Forest
from gp.language import CONSTANT
from gp.population import Population

UNMET = 1000.0
"""A circuit that meets its task has its number of parts as fitness. Others add error to this."""

COARSE, FINE = 24, 200
"""Samples for each band edge: for every child, and for one that seems to set a record."""

_MARGIN = 0.01
"""Circuits are tuned to limits that are tighter by e to this, for what lies between samples."""
_WIDEST_MARGIN, _BISECTIONS = 1.0, 7
"""The final circuit's margin is found by bisection, to within about `_MARGIN`."""
_QUICK, _THOROUGH = 50, 200
"""Steps of tuning, for every child and for one that seems to set a record."""
_REFINEMENTS = 3
"""Times that a circuit is tuned again with its own resonances among the samples."""
_VALUE_RANGE = 10
"""Values stay within e to this of the task's own scale. Past that, a part is a wire or a gap."""
_CHUNK = 32


class Scorer:
    """Tunes, prunes and scores trees for one task."""

    def __init__(self, task: FilterTask, max_parts: int, threads: int) -> None:
        self.task, self.max_parts, self.threads = task, max_parts, threads
        self.coarse, self.fine = task.samples(COARSE), task.samples(FINE)

    def estimate(
        self, trees: Population, counterexamples: NDArray[np.float64], clock: Clock
    ) -> Scored:
        """The trees tuned at a few frequencies and at `counterexamples`, while time lasts."""
        limits = limits_at(self.task, np.concatenate([self.coarse, counterexamples]))
        return self._tune(trees, limits, lambda: 0 if clock.expired else _QUICK)

    def confirm(self, tree: Population, margin: float = _MARGIN) -> Scored:
        """One tree tuned at many frequencies. It counts as met only if its circuit truly is."""
        hertz, circuit = self.fine, grow_circuit(tree[0], self.task)
        for _ in range(_REFINEMENTS):
            hertz = np.union1d(hertz, circuit.critical_frequencies())
            limits = limits_at(self.task, hertz, margin)
            tree, fitness = self._tune(tree, limits, lambda: _THOROUGH)
            if fitness[0] > UNMET:
                return Scored(tree, fitness)
            circuit = grow_circuit(tree[0], self.task)
            if circuit.meets(self.task):
                return Scored(tree, np.array([float(len(circuit.parts))]))
        return Scored(tree, np.array([math.inf]))

    def centre(self, tree: Population) -> Population:
        """Tune a tree that meets the task to be as far inside the limits as it can."""
        reached, failed = _MARGIN, _WIDEST_MARGIN
        for _ in range(_BISECTIONS):
            margin = (reached + failed) / 2
            tuned, fitness = self.confirm(tree, margin)
            if fitness[0] < UNMET:
                tree, reached = tuned, margin
            else:
                failed = margin
        return tree

    def counterexamples(self, tree: Population) -> NDArray[np.float64]:
        """The frequency at the peak of each ripple by which a circuit misses its limits."""
        circuit = grow_circuit(tree[0], self.task)
        hertz = np.union1d(self.fine, circuit.critical_frequencies())
        volts, (least, most) = abs(circuit.response(hertz)), self.task.limits(hertz)
        misses = np.r_[0, np.maximum(least - volts, volts - most).clip(0), 0]
        return hertz[(misses[1:-1] > misses[:-2]) & (misses[1:-1] >= misses[2:])]

    def _tune(self, trees: Population, limits: Limits, steps: Callable[[], int]) -> Scored:
        errors, longest = np.empty(len(trees)), int(trees.sizes.max())
        codes, values, starts = trees.forest

        def fill(start: int, stop: int) -> Forest:
            tuner = new_tuner(limits, self.max_parts, longest)
            tuned = empty_forest(stop - start, 2 * (starts[stop] - starts[start]), 1)
            chunk = Forest(codes, values, starts[start : stop + 1])
            tune_trees(tuner, chunk, steps(), tuned, errors[start:stop])
            return tuned

        forest = in_chunks(fill, len(trees), _CHUNK, self.threads)
        return Scored(Population(trees.language, forest), UNMET + errors)


def limits_at(task: FilterTask, hertz: NDArray[np.float64], margin: float = _MARGIN) -> Limits:
    """A task's limits at those frequencies that lie in a band, in the units that trees use."""
    least, most = task.limits(hertz)
    passed, stopped = hertz[least > 0], hertz[(least == 0) & (most < math.inf)]
    tighter = math.exp(-2 * margin)
    return Limits(
        omega=np.concatenate([passed, stopped]) / task.unit_frequency,
        n_pass=len(passed),
        source=task.source_resistance / task.unit_resistance,
        load=task.load_resistance / task.unit_resistance,
        below=((1 - task.pass_tolerance) ** -2 - 1) * tighter,
        above=((1 + task.pass_tolerance) ** 2 - 1) * tighter,
        leak=task.stop_tolerance**2 * tighter,
        slack=_MARGIN / 2,
        max_log_value=_VALUE_RANGE + math.log(max(task.corners) / task.unit_frequency),
    )


def count_parts(trees: Population) -> NDArray[np.int64]:
    """Each tuned tree's number of parts."""
    return np.add.reduceat(trees.forest.codes == CONSTANT, trees.forest.starts[:-1], dtype=np.int64)
