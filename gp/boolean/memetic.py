"""The default search: a small population, in which every child is improved by local search."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from evosearch.members import Scored
from evosearch.selection import tournament
from evosearch.state import Turn
from evosearch.threads import for_chunks
from gp.boolean import adfs
from gp.boolean.evaluation import function_tables
from gp.boolean.learning import SAMPLE, Learner, Task
from gp.boolean.scores import SOLVED, as_fitness, errors_and_size
from gp.boolean.tables import TruthTable
from gp.boolean.words import Codes
from gp.engines import ProgramEngine, Programs
from gp.language import Language
from gp.operators import Variation
from gp.population import Forest, Population

VARIATION = Variation(0.35, 0.2, 0.05, 0.1, 0.0, subtree_depth=2, max_size=5000, max_depth=60)
DEPTHS = (1, 2)
POPULATION_SIZE = 8

_RESTART, _RESTART_IF_WRONG, _RELEARN = 0.15, 0.5, 0.3
"""Shares of children that relearn all the inputs, with a solution and without, and a few."""
_FIRST_SIZE, _FIRST_MOVES, _MOST_MOVES = 200, 300_000, 3_000_000
_MOST_EQUALS = 2
_HARD_ROWS_PER_CHILD = 16
_NO_ROWS = np.zeros(0, np.intp)


class _Child(NamedTuple):
    trees: list[Codes]
    fitness: float
    moves: int
    hard_rows: NDArray[np.intp]


@dataclass(frozen=True)
class MemeticSteps:
    """The loop's steps. An island remembers the rows that its children have found hard."""

    table: TruthTable
    engine: ProgramEngine
    limits: Variation
    threads: int

    def select(self, scored: Scored, turn: Turn) -> NDArray[np.intp]:
        turn.memory["best"] = np.array(scored.fitness.min())
        return tournament(-scored.fitness, len(scored.fitness), turn.rng)

    def evaluate(self, programs: Programs, turn: Turn) -> Scored:
        branches = self.engine.as_arrays(programs)
        languages, tables = [branch.language for branch in branches], function_tables(branches)
        trees = list(zip(*map(_split, branches), strict=True))
        task, streams, finished = self._task(turn), turn.rng.spawn(len(programs)), {}

        def improve(index: int, _: int) -> None:
            if index and turn.clock.expired:
                return
            rng = streams[index]
            forgotten = self._inputs_to_forget(turn, rng)
            program = trees[index], languages, tables[index]
            try:
                finished[index] = self._improve(*program, forgotten, task, rng)
            except BaseException:
                turn.clock.max_time = 0  # After Ctrl-C, don't wait for the other threads' children.
                raise

        for_chunks(improve, len(programs), 1, self.threads)
        children = [finished[index] for index in sorted(finished)]
        turn.evaluations += sum(child.moves for child in children)
        if len(self.table.y) > SAMPLE:
            found = np.concatenate([task.hard_rows, *(child.hard_rows for child in children)])
            turn.memory["hard_rows"] = turn.rng.permutation(np.unique(found))[:SAMPLE]
        columns = zip(*(child.trees for child in children), strict=True)
        improved = self.engine.from_arrays(list(map(_join, columns, languages)))
        return Scored(improved, np.array([child.fitness for child in children]))

    def survive(self, old: Scored, children: Scored, turn: Turn) -> Scored:
        """Keep the best, but few of equal fitness. Among equals, children come first."""
        everyone = children.join(old)
        order = everyone.ranking()
        fitness = everyone.fitness[order]
        surplus = np.arange(len(order)) - np.searchsorted(fitness, fitness) >= _MOST_EQUALS
        return everyone.take(order[np.argsort(surplus, kind="stable")][: len(old.fitness)])

    def _task(self, turn: Turn) -> Task:
        """Hopeless children must cost little, so allowances start small and follow the best."""
        best, rounds = _best_fitness(turn), 1 + turn.generation
        size = 20 + errors_and_size(best)[1] * 3 // 2
        return Task(
            self.table,
            turn.memory.get("hard_rows", _NO_ROWS),
            min(_FIRST_MOVES * rounds, _MOST_MOVES),
            min(size if best <= SOLVED else max(size, _FIRST_SIZE * rounds), self.limits.max_size),
            self.limits.max_depth,
            turn.clock,
        )

    def _inputs_to_forget(self, turn: Turn, rng: np.random.Generator) -> int:
        draw = rng.random() - (_RESTART if _best_fitness(turn) <= SOLVED else _RESTART_IF_WRONG)
        if draw < 0:
            return len(self.table.names)
        return int(rng.geometric(0.5)) if draw < _RELEARN else 0

    def _improve(
        self,
        trees: Sequence[Codes],
        languages: Sequence[Language],
        tables: NDArray[np.uint8],
        forgotten: int,
        task: Task,
        rng: np.random.Generator,
    ) -> _Child:
        """Give new jobs to the ADFs that are idle, and then improve the main tree."""
        trees, in_use = list(trees), adfs.called(trees, languages)
        restart = forgotten >= len(self.table.names)
        for n in reversed(range(1, len(trees))):
            redraw = not in_use[n] or (restart and rng.random() < 0.5)
            trees[n] = adfs.settle(
                trees[n], languages[n], tables, redraw, self.limits.max_size, rng
            )
        basis = adfs.basis_for(languages[0], tables)
        learner = Learner(trees[0], basis, task, rng)
        if learner.relearn(forgotten):
            learner.polish()
        errors, _, trees[0] = learner.best
        size = np.dot(list(map(len, trees)), adfs.called(trees, languages))
        hard_rows = learner.hard_rows[-_HARD_ROWS_PER_CHILD:]
        return _Child(trees, as_fitness(errors, size), learner.moves, hard_rows)


def _best_fitness(turn: Turn) -> float:
    return float(turn.memory.get("best", 1.0))


def _split(population: Population) -> list[Codes]:
    return np.split(population.forest.codes, population.forest.starts[1:-1])


def _join(trees: Sequence[Codes], language: Language) -> Population:
    codes, starts = np.concatenate(trees), np.cumsum([0, *map(len, trees)])
    return Population(language, Forest(codes, np.zeros((len(codes), 0)), starts))
