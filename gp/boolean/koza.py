"""Koza's set-up for the parity problems."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from evosearch.members import Scored
from evosearch.selection import proportional
from evosearch.state import Turn
from gp.boolean.bit_parallel import Cases
from gp.boolean.evaluation import count_errors
from gp.boolean.scores import as_fitness
from gp.engines import ProgramEngine, Programs
from gp.operators import Variation

# Koza counts the root as depth 1, so his depths of 2 to 6, and 17, are one less here.
VARIATION = Variation(
    crossover=0.9,
    subtree=0.0,
    point=0.0,
    hoist=0.0,
    constant=0.0,
    inner_bias=0.9,
    max_size=100_000,
    max_depth=16,
)
DEPTHS = (1, 5)
POPULATION_SIZE = 4000
GENERATIONS = 51

_ELITE_FITNESS, _ELITE_PICKS = 0.08, 0.8
"""Koza's greedy over-selection, at his figures for a population of 4,000."""


@dataclass(frozen=True)
class KozaSteps:
    """The loop's steps."""

    cases: Cases
    engine: ProgramEngine
    threads: int

    def evaluate(self, programs: Programs, turn: Turn) -> Scored:
        branches = self.engine.as_arrays(programs)
        sizes = np.sum([branch.sizes for branch in branches], axis=0)
        turn.statistics["mean_size"] = float(sizes.mean())
        return Scored(programs, as_fitness(count_errors(branches, self.cases, self.threads), sizes))

    def select(self, scored: Scored, turn: Turn) -> NDArray[np.intp]:
        return over_select(np.floor(scored.fitness), turn.rng)


def over_select(errors: NDArray[np.float64], rng: np.random.Generator) -> NDArray[np.intp]:
    """Pick in proportion to 1 / (1 + errors), 80% of the time among the best 8% of that."""
    order = np.argsort(errors, kind="stable")
    merit = 1 / (1 + errors[order])
    elite = 1 + np.searchsorted(np.cumsum(merit), _ELITE_FITNESS * merit.sum())
    if elite < len(merit):
        merit[:elite] *= _ELITE_PICKS / merit[:elite].sum()
        merit[elite:] *= (1 - _ELITE_PICKS) / merit[elite:].sum()
    return order[proportional(merit, len(merit), rng)]
