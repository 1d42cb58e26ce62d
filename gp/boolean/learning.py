"""Improving one tree: anneal it on some of the rows, and learn from the rows that it gets wrong."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from evosearch.budget import Clock
from evosearch.seeds import draw_seed
from gp.boolean.annealing import anneal
from gp.boolean.evaluation import tree_outputs
from gp.boolean.rewriting import MAX_CASES, MAX_PENALTY, Rules
from gp.boolean.tables import TruthTable, draw_rows
from gp.boolean.templates import Basis
from gp.boolean.words import Codes, Words

SAMPLE = 256
"""A tree is annealed on this many rows, or more if it is large, and on the hard rows."""

_ROWS_PER_NODE = 8
_NEW_HARD_ROWS, _MOST_HARD_ROWS = 8, 512
_PENALTY = 8
_WARM, _COOLING = 1.0, (1.3, 1.0, 0.7)
_MOVES_PER_NODE, _MOST_MOVES = 140, 40_000
_WORDS_PER_MOVE = 16
_PATIENCE, _MOST_ROUNDS = 3, 24


class Task(NamedTuple):
    """What all the learners of a generation share.

    Attributes:
        table: The rows to get right.
        hard_rows: Rows that earlier learners got wrong.
        moves: Each learner's allowance.
        max_size: Most nodes that a tree may grow to.
        max_depth: Greatest depth of a tree.
        clock: Learners stop once it has expired.
    """

    table: TruthTable
    hard_rows: NDArray[np.intp]
    moves: int
    max_size: int
    max_depth: int
    clock: Clock


class Candidate(NamedTuple):
    """A tree, with its errors on the whole table."""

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
        self.basis, self.task, self.table, self.rng = basis, task, task.table, rng
        self.hard_rows, self.moves = task.hard_rows, 0
        self._arity = np.pad(basis.arity, (0, len(self.table.names)))
        self.best = self._move_to(tree)

    def relearn(self, forgotten: int) -> bool:
        """Hold some inputs fixed and fit what is left of the table; then free them one by one.

        Each step is a small change to a small tree. That finds structure even where the count of
        errors gives no hint of it. Returns whether every step succeeded.
        """
        for rows in _nested_subtables(self.table, forgotten, self.rng):
            if not self._correct(rows):
                return False
            self._anneal(rows, _WARM)
        return True

    def polish(self) -> None:
        """Correct the tree on the whole table as far as possible, and shrink it."""
        rows = self.table.cases.present
        self._correct(rows)
        for temperature in _COOLING:
            self._anneal(rows, temperature)
            if self.best.errors == 0:  # Shrinking may have cut what only unsampled rows need.
                self._correct(rows)

    def _correct(self, rows: Words) -> bool:
        """Anneal until the tree is right on these rows, or stops improving. Say if it is right."""
        fewest, failures = _count(self._wrong & rows), 0
        for _ in range(_MOST_ROUNDS):
            if not fewest or failures == _PATIENCE:
                break
            self._anneal(rows, _WARM, min(_PENALTY << failures, MAX_PENALTY))
            errors = _count(self._wrong & rows)
            fewest, failures = (errors, 0) if errors < fewest else (fewest, failures + 1)
        return not fewest

    def _anneal(self, rows: Words, temperature: float, penalty: int = _PENALTY) -> None:
        task = self.task
        if self.moves >= task.moves or task.clock.expired:
            return
        cases = self.table.subset(self._sample(rows))
        rules = Rules(temperature, penalty, max(task.max_size, len(self._tree)), task.max_depth)
        moves = min(_MOVES_PER_NODE * (len(self._tree) + 5), _MOST_MOVES)
        self.moves += moves * (1 + len(cases.target) // _WORDS_PER_MOVE)
        tree = anneal(self._tree, self.basis, cases, rules, moves, draw_seed(self.rng), task.clock)
        candidate = self._move_to(tree)
        # An equal tree is taken too, so that the population drifts.
        if candidate[:2] <= self.best[:2]:
            self.best = candidate

    def _sample(self, rows: Words) -> NDArray[np.intp]:
        mistakes = draw_rows(self._wrong & rows, _NEW_HARD_ROWS, self.rng)
        hard = self.hard_rows = np.concatenate([self.hard_rows, mistakes])[-_MOST_HARD_ROWS:]
        in_play = rows[hard // 64] >> (hard % 64).astype(np.uint64) & np.uint64(1)
        count = np.clip(_ROWS_PER_NODE * len(self._tree), SAMPLE, MAX_CASES - _MOST_HARD_ROWS)
        return np.concatenate([draw_rows(rows, count, self.rng), hard[in_play > 0]])

    def _move_to(self, tree: Codes) -> Candidate:
        cases, ends = self.table.cases, np.array([0, len(tree)])
        (outputs,) = tree_outputs(tree, ends, self._arity, self.basis.tables[None], cases.inputs)
        self._tree, self._wrong = tree, (outputs ^ cases.target) & cases.present
        return Candidate(_count(self._wrong), len(tree), tree)


def _count(rows: Words) -> int:
    return int(np.bitwise_count(rows).sum())


def _nested_subtables(table: TruthTable, fixed: int, rng: np.random.Generator) -> list[Words]:
    """The rows that agree with a random one on `fixed` random inputs, then on one fewer, ..."""
    origin, nested = table.X[rng.integers(len(table.y))], [table.cases.present]
    for column in rng.permutation(len(origin)):
        line = table.cases.inputs[column]
        rows = nested[-1] & (line if origin[column] else ~line)
        if len(nested) <= fixed and 4 <= _count(rows) < _count(nested[-1]):
            nested.append(rows)
    return nested[:0:-1]
