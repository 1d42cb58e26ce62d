"""Counterexample-guided annealing of one tree: the rows that it gets wrong join its sample."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from evosearch.control.budget import Clock
from evosearch.seeds import draw_seed
from gp.boolean.bit_parallel import Cases, Codes, Words
from gp.boolean.evaluation import tree_outputs
from gp.boolean.local.annealing import Schedule, anneal
from gp.boolean.local.rewriting import MAX_CASES, MAX_PENALTY, MoveLimits
from gp.boolean.local.templates import Basis
from gp.boolean.tables import bits_at, count_rows, draw_rows, take_cases

SAMPLE = 256
"""A tree is annealed on this many rows, or more if it is large, and on the hard rows."""

NO_ROWS = np.zeros(0, np.intp)

_ROWS_PER_NODE = 8
"""With fewer rows for each node, a tree could fit its sample and little else."""
_NEW_HARD_ROWS, _MOST_HARD_ROWS = 32, 512
"""Counterexamples added before each annealing, and kept. More would slow every move."""
_HOT, _WARM, _COLD = 1.4, 1.0, 0.6
"""Temperatures, in nodes. Near 1, a tree often takes on a node or two and drops them again."""
_PENALTY, _NODES_PER_PENALTY, _LENIENT_SHARE = 8, 10, 0.6
"""An error's cost in nodes while shrinking, in the share of runs that allow errors at all."""
_PENALTY_BY_FAILURES, _MOST_ROUNDS = (8, 16, 32, 32), 24
"""While correcting, each round that mends nothing makes errors dearer, until it gives up."""
_MOVES_PER_NODE, _MOST_MOVES_PER_NODE, _MOST_MOVES, _SPARE_NODES = 140, 1000, 40_000, 5
"""An annealing's length. A tree counts as a little larger than it is, since it may have to grow."""
_REPAIR_MOVES_PER_NODE, _REPAIR_SPARE_NODES = 30, 20
"""The same for the short search for one edit that mends every row."""
_SHRINKING = (1, np.inf), (3, 1.2), (4, 1.05)
"""Racing: a round's moves per node squared, and the most size, over the best known,
that earns a tree that round."""
_GROWTH, _GROWTH_NODES = 3, 400
"""One annealing may multiply a tree's size by this and add so many, which bounds its memory."""
_WORDS_PER_MOVE = 16
"""A move on this many words of rows takes about twice as long as one on few, and counts twice."""
_FEWEST_ROWS = 4
"""A smaller sub-table has nothing to teach."""


class Task(NamedTuple):
    """The rows and the limits for improving one tree.

    Attributes:
        cases: The rows to get right.
        hard_rows: Rows that earlier improvers got wrong.
        moves: Its allowance.
        best_size: The size of the best tree known. Only a tree near that is worth long shrinking.
        max_size: Most nodes that the tree may grow to.
        max_depth: Greatest depth of the tree.
        clock: It stops once this has expired.
    """

    cases: Cases
    hard_rows: NDArray[np.intp]
    moves: int
    best_size: int
    max_size: int
    max_depth: int
    clock: Clock


class Candidate(NamedTuple):
    """A tree, with its errors on all the task's rows."""

    errors: int
    size: int
    tree: Codes


class Improver:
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

    def improve(self, n_fixed: int) -> None:
        """Hold `n_fixed` inputs fixed and fit what is left of the table; then free them in turn.

        Each step is a small change to a small tree. That finds structure even where the count of
        errors gives no hint of it. At the end, shrink the tree.
        """
        if n_fixed >= len(self.cases.inputs):
            self._move_to(self._tree[-1:])
        for rows in _nested_subtables(self.cases, n_fixed, self.rng):
            if not self._correct(rows):
                return
            self._shrink(rows, _MOVES_PER_NODE)
        rows = self.cases.present
        self._correct(rows)
        for effort, margin in _SHRINKING:
            size = len(self._tree)
            if size > margin * self.task.best_size:
                break
            self._shrink(rows, int(np.clip(effort * size, _MOVES_PER_NODE, _MOST_MOVES_PER_NODE)))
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
            moves = _REPAIR_MOVES_PER_NODE * (len(self._tree) + _REPAIR_SPARE_NODES)
            self._anneal(rows, Schedule(moves, _WARM, _WARM), MAX_PENALTY, max_errors=0)
        fewest, failures = count_rows(self._wrong & rows), 0
        for _ in range(_MOST_ROUNDS):
            if not fewest or failures == len(_PENALTY_BY_FAILURES):
                break
            moves = min(_MOVES_PER_NODE * (len(self._tree) + _SPARE_NODES), _MOST_MOVES)
            self._anneal(rows, Schedule(moves, _HOT, _WARM), _PENALTY_BY_FAILURES[failures])
            errors = count_rows(self._wrong & rows)
            fewest, failures = (errors, 0) if errors < fewest else (fewest, failures + 1)
        return not fewest

    def _shrink(self, rows: Words, moves_per_node: int) -> None:
        """Passing through wrong trees can lead to a better shape, but a large tree gets lost."""
        size = len(self._tree)
        lenient = self.rng.random() < _LENIENT_SHARE
        penalty = max(_PENALTY, size // _NODES_PER_PENALTY) if lenient else MAX_PENALTY
        schedule = Schedule(moves_per_node * (size + _SPARE_NODES), _HOT, _COLD)
        self._anneal(rows, schedule, min(penalty, MAX_PENALTY))

    def _anneal(
        self, rows: Words, schedule: Schedule, penalty: int, max_errors: int = MAX_CASES
    ) -> None:
        task, size = self.task, len(self._tree)
        if self.moves >= task.moves or task.clock.expired:
            return
        cases = take_cases(self.cases, self._sample(rows))
        max_size = max(size, min(task.max_size, _GROWTH * size + _GROWTH_NODES))
        limits = MoveLimits(penalty, max_errors, max_size, task.max_depth)
        self.moves += schedule.moves * (1 + len(cases.target) // _WORDS_PER_MOVE)
        seed = draw_seed(self.rng)
        self.offer(anneal(self._tree, self.basis, cases, limits, schedule, seed, task.clock))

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
        if len(nested) <= fixed and _FEWEST_ROWS <= count_rows(rows) < count_rows(nested[-1]):
            nested.append(rows)
    return nested[:0:-1]
