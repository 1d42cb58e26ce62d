"""The n-queens problem."""

from random import Random
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from evosearch.control.options import check_counts
from evosearch.local.compiling import compiled
from evosearch.local.problem import Problem
from evosearch.problems.states import choices


class Board(NamedTuple):
    """`rows[column]` is the row of that column's queen. `lines` counts the queens on each line."""

    rows: NDArray[np.int64]
    lines: NDArray[np.int64]


@compiled
class Queens(Problem):
    """Place `n` queens, one to a column, so that none attacks another.

    The value is the number of pairs that share a row or a diagonal. A move `(column, row)` slides
    one queen along its column. A state is a `Board`; `start` may be a list of rows.
    """

    n: int
    goal = 0

    def __init__(self, n: int) -> None:
        check_counts(1, n=n)
        self.n = int(n)
        self.effort = 100_000 + 100 * self.n

    def random_start(self, rng: Random) -> Board:
        return self.as_state([rng.randrange(self.n) for _ in range(self.n)])

    def as_state(self, start: Any) -> Board:
        rows = choices(start.rows if isinstance(start, Board) else start, self.n, self.n)
        lines = np.concatenate(self._lines_through(np.arange(self.n), rows))
        return Board(rows, np.bincount(lines, minlength=5 * self.n).astype(np.int64))

    def copy(self, state: Board) -> Board:
        return Board(state.rows.copy(), state.lines.copy())

    def value(self, state: Board) -> float:
        pairs = 0
        for queens in state.lines:
            pairs += queens * (queens - 1) // 2
        return float(pairs)

    def moves(self, state: Board) -> list[tuple[int, int]]:
        return [(c, row) for c in range(self.n) for row in range(self.n) if row != state.rows[c]]

    def random_move(self, state: Board, rng: Random) -> tuple[int, int]:
        """Move an attacked queen to the safest of a random run of rows.

        On a large board almost every other move is a loss.
        """
        column = rng.randrange(self.n)
        for _ in range(self.n):
            if self._queens_seen(state, column, state.rows[column]) > 3:
                break
            column = rng.randrange(self.n)
        row = safest = rng.randrange(self.n)
        fewest = 4 * self.n
        for _ in range(1 + rng.randrange(self.n)):
            seen = self._queens_seen(state, column, row)
            if seen < fewest and row != state.rows[column]:
                safest, fewest = row, seen
            row = row + 1 if row + 1 < self.n else 0
        return column, safest

    def delta(self, state: Board, move: tuple[int, int]) -> float:
        column, row = move
        if row == state.rows[column]:
            return 0.0
        attackers = self._queens_seen(state, column, state.rows[column]) - 3  # Less itself.
        return float(self._queens_seen(state, column, row) - attackers)

    def apply(self, state: Board, move: tuple[int, int]) -> Board:
        column, row = move
        for line in self._lines_through(column, state.rows[column]):
            state.lines[line] -= 1
        for line in self._lines_through(column, row):
            state.lines[line] += 1
        state.rows[column] = row
        return state

    def _lines_through(self, column: Any, row: Any) -> tuple[Any, Any, Any]:
        """The places in `lines` of a square's row and its two diagonals."""
        return row, self.n + row + column, 4 * self.n + row - column

    def _queens_seen(self, state: Board, column: int, row: int) -> int:
        across, rising, falling = self._lines_through(column, row)
        return state.lines[across] + state.lines[rising] + state.lines[falling]
