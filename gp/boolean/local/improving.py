"""Improving one tree: anneal it on some of the rows, and learn from the rows that it gets wrong."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from evosearch.control.budget import Clock
from evosearch.seeds import draw_seed
from gp.boolean.annealing import Schedule, anneal
from gp.boolean.evaluation import tree_outputs
from gp.boolean.rewriting import MAX_CASES, MAX_PENALTY, Rules
from gp.boolean.tables import bits_at, count_rows, draw_rows, take_cases
from gp.boolean.templates import Basis
from gp.boolean.words import Cases, Codes, Words

SAMPLE = 256
"""A tree is annealed on this many rows, or more if it is large, and on the hard rows."""

NO_ROWS = np.zeros(0, np.intp)

_ROWS_PER_NODE = 8
_NEW_HARD_ROWS, _MOST_HARD_ROWS = 32, 512
_PENALTY = 8
_HOT, _WARM, _COLD = 1.4, 1.0, 0.6
_MOVES_PER_NODE, _MOST_MOVES = 140, 40_000
_WORDS_PER_MOVE = 16
_HEATS = (1, np.inf), (3, 1.2), (4, 1.05)
"""Rounds of shrinking: moves per node squared, and how much larger than its rival a tree may be."""
_PENALTY_BY_FAILURES, _MOST_ROUNDS = (8, 16, 32, 32), 24


class Task(NamedTuple):
    """What a learner is to do.

    Attributes:
        cases: The rows to get right.
        hard_rows: Rows that earlier learners got wrong.
        moves: Its allowance.
        rival: The size of the best tree known. Only a tree near that is worth long shrinking.
        max_size: Most nodes that the tree may grow to.
        max_depth: Greatest depth of the tree.
        clock: It stops once this has expired.
    """

    cases: Cases
    hard_rows: NDArray[np.intp]
    moves: int
    rival: int
    max_size: int
    max_depth: int
    clock: Clock


class Candidate(NamedTuple):
    """A tree, with its errors on all the task's rows."""

    errors: int
    size: int
    tree: Codes


class Learner:
    """The local search of one tree.

    Attributes:
        best: The best tree so far.
        hard_rows: Rows that it got wrong on the way. A row that is here twice weighs twice.
        moves: The moves tried so far. A move on many rows counts as several.
    """

    def __init__(self, tree: Codes, basis: Basis, task: Task, rng: np.random.Generator) -> None:
        self.basis, self.task, self.cases, self.rng = basis, task, task.cases, rng
        self.hard_rows, self.moves = task.hard_rows, 0
        self.arity = np.pad(basis.arity, (0, len(self.cases.inputs)))
        self.best = self._move_to(tree)

    def improve(self, forgotten: int) -> None:
        """Hold some inputs fixed and fit what is left of the table; then free them one by one.

        Each step is a small change to a small tree. That finds structure even where the count of
        errors gives no hint of it. At the end, shrink the tree.
        """
        if forgotten >= len(self.cases.inputs):
            self._move_to(self._tree[-1:])
        for rows in _nested_subtables(self.cases, forgotten, self.rng):
            if not self._correct(rows):
                return
            self._shrink(rows, _MOVES_PER_NODE)
        rows = self.cases.present
        self._correct(rows)
        for effort, margin in _HEATS:
            size = len(self._tree)
            if size > margin * self.task.rival:
                break
            self._shrink(rows, int(np.clip(effort * size, _MOVES_PER_NODE, 1000)))
            if self.best.errors == 0:  # Shrinking may have cut what only unsampled rows need.
                self._correct(rows)

    def offer(self, tree: Codes) -> None:
        """Go on from this tree. It becomes the best even if only as good, so that trees drift."""
        candidate = self._move_to(tree)
        if candidate[:2] <= self.best[:2]:
            self.best = candidate

    def _correct(self, rows: Words) -> bool:
        """Anneal until the tree is right on these rows, or stops improving. Say if it is right."""
        if count_rows(self._wrong & rows):
            # First look for one edit that mends every row. Partial repairs would bury it in junk.
            moves = 30 * (len(self._tree) + 20)
            self._anneal(rows, Schedule(moves, _WARM, _WARM), MAX_PENALTY, max_errors=0)
        fewest, failures = count_rows(self._wrong & rows), 0
        for _ in range(_MOST_ROUNDS):
            if not fewest or failures == len(_PENALTY_BY_FAILURES):
                break
            moves = min(_MOVES_PER_NODE * (len(self._tree) + 5), _MOST_MOVES)
            self._anneal(rows, Schedule(moves, _HOT, _WARM), _PENALTY_BY_FAILURES[failures])
            errors = count_rows(self._wrong & rows)
            fewest, failures = (errors, 0) if errors < fewest else (fewest, failures + 1)
        return not fewest

    def _shrink(self, rows: Words, moves_per_node: int) -> None:
        """Passing through wrong trees can lead to a better shape, but a large tree gets lost."""
        size = len(self._tree)
        penalty = max(_PENALTY, size // 10) if self.rng.random() < 0.6 else MAX_PENALTY
        schedule = Schedule(moves_per_node * (size + 5), _HOT, _COLD)
        self._anneal(rows, schedule, min(penalty, MAX_PENALTY))

    def _anneal(
        self, rows: Words, schedule: Schedule, penalty: int, max_errors: int = MAX_CASES
    ) -> None:
        task, size = self.task, len(self._tree)
        if self.moves >= task.moves or task.clock.expired:
            return
        cases = take_cases(self.cases, self._sample(rows))
        max_size = max(size, min(task.max_size, 3 * size + 400))
        rules = Rules(penalty, max_errors, max_size, task.max_depth)
        self.moves += schedule.moves * (1 + len(cases.target) // _WORDS_PER_MOVE)
        seed = draw_seed(self.rng)
        self.offer(anneal(self._tree, self.basis, cases, rules, schedule, seed, task.clock))

    def _sample(self, rows: Words) -> NDArray[np.intp]:
        mistakes = draw_rows(self._wrong & rows, _NEW_HARD_ROWS, self.rng)
        hard = self.hard_rows = np.concatenate([self.hard_rows, mistakes])[-_MOST_HARD_ROWS:]
        count = np.clip(_ROWS_PER_NODE * len(self._tree), SAMPLE, MAX_CASES - _MOST_HARD_ROWS)
        return np.concatenate([draw_rows(rows, count, self.rng), hard[bits_at(rows, hard)]])

    def _move_to(self, tree: Codes) -> Candidate:
        cases, ends = self.cases, np.array([0, len(tree)])
        (outputs,) = tree_outputs(tree, ends, self.arity, self.basis.tables[None], cases.inputs)
        self._tree, self._wrong = tree, (outputs ^ cases.target) & cases.present
        return Candidate(count_rows(self._wrong), len(tree), tree)


def _nested_subtables(cases: Cases, fixed: int, rng: np.random.Generator) -> list[Words]:
    """The rows that agree with a random one on `fixed` random inputs, then on one fewer, ..."""
    origin, nested = bits_at(cases.inputs, draw_rows(cases.present, 1, rng)), [cases.present]
    for column in rng.permutation(len(origin)):
        line = cases.inputs[column]
        rows = nested[-1] & (line if origin[column] else ~line)
        if len(nested) <= fixed and 4 <= count_rows(rows) < count_rows(nested[-1]):
            nested.append(rows)
    return nested[:0:-1]
