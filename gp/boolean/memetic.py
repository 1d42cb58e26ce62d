"""The default search, a memetic algorithm: local search improves every child."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from evosearch.members import Scored
from evosearch.memory import Memory
from evosearch.parallel.threads import for_chunks
from evosearch.selection import tournament
from evosearch.state import Turn
from gp.boolean import adfs
from gp.boolean.bit_parallel import Codes
from gp.boolean.evaluation import function_tables
from gp.boolean.local.decision_tree import decision_tree
from gp.boolean.local.improving import NO_ROWS, SAMPLE, Improver, Task
from gp.boolean.local.windows import room_for_rival, shape_of, sweep
from gp.boolean.scores import SOLVED, as_fitness, errors_and_size
from gp.boolean.tables import MAX_INPUTS, TruthTable
from gp.engines import ProgramEngine, Programs
from gp.forest import Forest
from gp.language import Language
from gp.operators import Variation
from gp.population import Population

VARIATION = Variation(
    crossover=0.35,
    subtree=0.2,
    point=0.05,
    hoist=0.1,
    constant=0.0,
    subtree_depth=2,
    max_size=20_000,
    max_depth=90,
)
DEPTHS = (1, 2)
POPULATION_SIZE = 8

LARGE = 600
"""A tree with more nodes is not bred. If it is the best, its subtrees are improved one by one."""

_RESTART, _RESTART_IF_WRONG, _RELEARN = 0.25, 0.5, 0.15
"""Shares of children that relearn all the inputs, with a solution and without, and a few."""
_FIRST_MOVES, _MOST_MOVES = 400_000, 2_000_000
"""A child's allowance grows by the first in each generation, so that easy tables end soon."""
_FIRST_BEST_SIZE, _FIRST_ROOM = 100, 1000
"""The size to beat before any is known, and the room that a tree has until one is right."""
_MOST_EQUALS = 2
"""Survivors of one fitness. More would mostly be copies."""
_HARD_ROWS_PER_CHILD = 16
"""So that the children together replace about half of the island's hard rows."""


class _Records(Memory, best_fitness="best"):
    """An island's best fitness, and the rows that proved hard."""

    best_fitness: float = 1.0
    hard_rows: NDArray[np.intp] = NO_ROWS


class _Child(NamedTuple):
    trees: list[Codes]
    fitness: float
    moves: int
    hard_rows: NDArray[np.intp]


@dataclass(frozen=True)
class MemeticSteps:
    """The loop's steps."""

    table: TruthTable
    engine: ProgramEngine
    limits: Variation
    threads: int

    def select(self, scored: Scored, turn: Turn) -> NDArray[np.intp]:
        _Records(turn.memory).best_fitness = scored.fitness.min()
        parents = tournament(-scored.fitness, len(scored.fitness), turn.rng)
        parents[0] = scored.fitness.argmin()
        return parents

    def vary(self, parents: Programs, turn: Turn) -> Programs:
        """The first child is the best program, unchanged."""
        children = self.engine.breed(parents, turn.rng)
        return parents[np.arange(1)] + children[np.arange(1, len(children))]

    def evaluate(self, programs: Programs, turn: Turn) -> Scored:
        branches = self.engine.as_arrays(programs)
        languages, tables = [branch.language for branch in branches], function_tables(branches)
        trees = list(zip(*map(_split, branches), strict=True))
        task, streams, finished = self._task(turn), turn.rng.spawn(len(programs)), {}

        # Work on a large best tree is long. On one thread, the quick children go first.
        skipped = int(self.threads == 1 and turn.generation > 0)

        def improve(position: int, _: int) -> None:
            if position and turn.clock.expired:
                return
            index = (position + skipped) % len(programs)
            program = trees[index], languages, tables[index]
            try:
                finished[index] = self._improve(*program, index == 0, task, turn, streams[index])
            except BaseException:
                turn.clock.cancel()  # After Ctrl-C, don't wait for the other threads' children.
                raise

        for_chunks(improve, len(programs), 1, self.threads)
        children = [finished[index] for index in sorted(finished)]
        turn.evaluations += sum(child.moves for child in children)
        if len(self.table.y) > SAMPLE:
            found = np.concatenate([task.hard_rows, *(child.hard_rows for child in children)])
            _Records(turn.memory).hard_rows = turn.rng.permutation(np.unique(found))[:SAMPLE]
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
        errors, size = errors_and_size(_Records(turn.memory).best_fitness)
        room = max(room_for_rival(size), _FIRST_ROOM if errors else 0)
        return Task(
            self.table.cases,
            _Records(turn.memory).hard_rows,
            moves=min(_FIRST_MOVES * (1 + turn.generation), _MOST_MOVES),
            best_size=size or _FIRST_BEST_SIZE,
            max_size=min(room, self.limits.max_size),
            max_depth=self.limits.max_depth,
            clock=turn.clock,
        )

    def _improve(
        self,
        trees: Sequence[Codes],
        languages: Sequence[Language],
        tables: NDArray[np.uint8],
        is_first: bool,
        task: Task,
        turn: Turn,
        rng: np.random.Generator,
    ) -> _Child:
        """Redraw the ADFs that are not called, and then improve the main tree."""
        trees, in_use = list(trees), adfs.called(trees, languages)
        n_fixed = (
            0 if is_first else _inputs_to_fix(_Records(turn.memory).best_fitness <= SOLVED, rng)
        )
        if not is_first and len(trees[0]) > LARGE:
            n_fixed = MAX_INPUTS
        for n in reversed(range(1, len(trees))):
            redraw = not in_use[n] or (n_fixed == MAX_INPUTS and rng.random() < 0.5)
            trees[n] = adfs.smallest_body(
                trees[n], languages[n], tables, redraw, self.limits.max_size, rng
            )
        start = trees[0][-1:] if n_fixed == MAX_INPUTS else trees[0]
        improver = Improver(start, adfs.basis_for(languages[0], tables), task, rng)
        if is_first and not turn.generation:
            self._offer_decision_tree(improver)
        if improver.best.size <= LARGE:
            improver.improve(n_fixed)
        elif turn.generation:
            _rework_large(improver, first_time=turn.generation == 1)
        errors, _, trees[0] = improver.best
        size = np.dot(list(map(len, trees)), adfs.called(trees, languages))
        hard_rows = improver.hard_rows[-_HARD_ROWS_PER_CHILD:]
        return _Child(trees, as_fitness(errors, size), improver.moves, hard_rows)

    def _offer_decision_tree(self, improver: Improver) -> None:
        task = improver.task
        tree = decision_tree(
            self.table, improver.basis, self.limits.max_size, task.clock, improver.rng
        )
        if tree is not None and shape_of(tree, improver.arity).depth.max() <= task.max_depth:
            improver.offer(tree)


def _rework_large(improver: Improver, first_time: bool) -> None:
    """Work on it for about as long as on all the other children together."""
    task, rng = improver.task, improver.rng
    if first_time:  # A subtree that is learnt afresh is about half the size of its decision tree.
        sweep(improver, LARGE, lambda: MAX_INPUTS)
    for _ in range(POPULATION_SIZE):
        if improver.moves >= POPULATION_SIZE * task.moves or task.clock.expired:
            break
        sweep(improver, LARGE >> int(rng.integers(4)), lambda: _inputs_to_fix(True, rng))


def _inputs_to_fix(solved: bool, rng: np.random.Generator) -> int:
    draw = rng.random() - (_RESTART if solved else _RESTART_IF_WRONG)
    if draw < 0:
        return MAX_INPUTS
    return int(rng.geometric(0.5)) if draw < _RELEARN else 0


def _split(population: Population) -> list[Codes]:
    return np.split(population.forest.codes, population.forest.starts[1:-1])


def _join(trees: Sequence[Codes], language: Language) -> Population:
    codes, starts = np.concatenate(trees), np.cumsum([0, *map(len, trees)])
    return Population(language, Forest(codes, np.zeros((len(codes), 0)), starts))
