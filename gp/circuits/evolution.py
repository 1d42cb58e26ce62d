"""Selection, variation and survival of circuits, as steps of `evosearch.evolve`.

An island keeps the best few circuits of every size. Small ones that are far from meeting the task
stay, since good large circuits grow from them.
"""

import math
from dataclasses import dataclass

import numpy as np
from deap.base import Toolbox
from numpy.typing import NDArray

from evosearch.members import Scored
from evosearch.memory import Memory
from evosearch.selection import proportional
from evosearch.state import Turn
from evosearch.toolbox import toolbox_of
from gp.circuits.kernels.edits import edit
from gp.circuits.language import language
from gp.circuits.scoring import UNMET, Scorer, count_parts
from gp.circuits.task import FilterTask
from gp.engines import BreedingSteps, CompiledEngine
from gp.operators import Variation
from gp.population import Population

_KEPT = 12
"""A circuit is dropped once this many of its size or smaller are better."""
_ALIKE = 0.02
"""Errors this close, as a share, are taken to come from one circuit."""
_EDITS = ((-1, 0.35), (1, 0.5), (1, 0.25), (2, 0.25))
"""After breeding, a child has each of these chances in turn to lose or gain so many parts."""
_CONFIRMED = 2
"""The most children a generation that get the strict check."""
_COUNTEREXAMPLES = 32
"""Frequencies at which circuits failed the strict check. The quick tuning adds this many."""


class _Records(Memory, fewest_parts="record", counterexamples="traps"):
    """The size of an island's smallest circuit that meets the task, and recent counterexamples."""

    fewest_parts: float = UNMET
    counterexamples: NDArray[np.float64] = np.empty(0)


def circuit_toolbox(scorer: Scorer, size: int) -> Toolbox:
    """The steps for islands that breed `size` children a generation."""
    limit = 4 * scorer.max_parts
    variation = Variation(
        crossover=0.15,
        subtree=0.05,
        point=0.1,
        hoist=0.02,
        constant=0.03,
        inner_bias=0.7,
        subtree_depth=2,
        max_size=limit,
        max_depth=limit,
    )
    engine = CompiledEngine(language(), variation, "ramped", (1, 4))
    steps = _Steps(scorer, engine, size, _log_frequencies(scorer.task))
    return toolbox_of(BreedingSteps(engine, size), steps)


@dataclass(frozen=True)
class _Steps:
    scorer: Scorer
    engine: CompiledEngine
    size: int
    log_frequencies: NDArray[np.float64]

    def populate(self, turn: Turn) -> Population:
        trees = self.engine.populate(self.size, turn.rng)
        return edit(trees, np.ones(self.size, np.int64), self.log_frequencies, turn.rng)

    def select(self, scored: Scored, turn: Turn) -> NDArray[np.intp]:
        """Favour the best of each size, and the larger sizes, which have more ways to change."""
        _Records(turn.memory).fewest_parts = min(scored.fitness.min(), UNMET)
        parts = count_parts(scored.members)
        order = np.lexsort((parts, np.maximum(scored.fitness, UNMET)))
        merit = (parts[order] + 1.0) / (_ranks(parts[order]) + 2)
        return order[proportional(merit, self.size, turn.rng)]

    def vary(self, parents: Population, turn: Turn) -> Population:
        children = self.engine.breed(parents, turn.rng)
        for change, chance in _EDITS:
            changes = change * (turn.rng.random(self.size) < chance)
            children = edit(children, changes, self.log_frequencies, turn.rng)
        return children

    def evaluate(self, trees: Population, turn: Turn) -> Scored:
        records = _Records(turn.memory)
        scored = self.scorer.estimate(trees, records.counterexamples, turn.clock)
        parts = count_parts(scored.members)
        promising = np.flatnonzero((scored.fitness == UNMET) & (parts < records.fewest_parts))
        if not len(promising):
            return scored
        children = scored.take(np.delete(np.arange(len(parts)), promising))
        for index in promising[np.argsort(parts[promising], kind="stable")][:_CONFIRMED]:
            checked = self.scorer.confirm(scored.members[[index]])
            children = children.join(checked)
            if checked.fitness[0] < UNMET:
                break
            counterexamples = np.concatenate(
                [self.scorer.counterexamples(checked.members), records.counterexamples]
            )
            records.counterexamples = counterexamples[:_COUNTEREXAMPLES]
        return children

    def survive(self, old: Scored, children: Scored, turn: Turn) -> Scored:
        pool = children.join(old)
        parts = count_parts(pool.members)
        with np.errstate(divide="ignore"):
            grades = np.round(np.log(np.maximum(pool.fitness - UNMET, 0)) / _ALIKE)
        order = np.lexsort((pool.fitness >= UNMET, parts, grades))
        grades = grades[order]
        order = order[np.r_[True, (grades[1:] != grades[:-1]) | (grades[1:] == -math.inf)]]
        return pool.take(order[_ranks(parts[order]) < _KEPT])

    def describe(self, value: float) -> str:
        if value < UNMET:
            return f"met with {value:.0f} parts"
        return f"not met yet: error {value - UNMET:.3g}"


def _log_frequencies(task: FilterTask) -> NDArray[np.float64]:
    """Log frequencies for new parts: each band edge that faces a gap, and inner bands' middles."""
    edges = np.log(np.array([band[:2] for band in task.bands]) / task.unit_frequency)
    return np.concatenate([edges.ravel()[1:-1], *[edges[1:-1].mean(axis=1)] * 3])


def _ranks(parts: NDArray[np.int64]) -> NDArray[np.int64]:
    """For circuits in order of error, how many earlier ones have no more parts than each."""
    no_larger = parts[:, None] <= np.arange(parts.max() + 1)
    return no_larger.cumsum(axis=0)[np.arange(len(parts)), parts] - 1
