"""What the local searches share: one problem, plain or compiled, and one run's bookkeeping."""

import math
from collections.abc import Callable, Sequence
from functools import partial
from random import Random
from typing import Any, NamedTuple

import numpy as np
from numba.extending import register_jitable
from numpy.typing import NDArray

from evosearch.local.borrowing import borrowed
from evosearch.local.compiling import Dice, is_compiled, specialise, view_of
from evosearch.local.problem import Checked, Problem, defines
from evosearch.options import Options, budget_from
from evosearch.rounds import Rounds
from evosearch.seeds import as_seed


class Point(NamedTuple):
    """A state, which nothing changes any more, and its value."""

    state: Any
    value: float


class Search(Rounds):
    """One run of a local search on one problem.

    Attributes:
        rng: Chance for the search's own Python code.
        dice: Chance for a function that was passed to `bind`.
    """

    def __init__(self, problem: Problem, check: bool, options: Options, **limits: int) -> None:
        if not isinstance(problem, Problem):
            raise TypeError(
                f"A search needs an instance of a subclass of Problem, not {problem!r}."
            )
        super().__init__(budget_from(options, problem.goal, **limits), problem.maximize, options)
        self.problem = problem
        self.rng = Random(as_seed(options.get("random_state")))
        self.is_compiled = is_compiled(problem) and not check
        if self.is_compiled:
            self._subject, self.dice = view_of(problem), view_of(Dice(self.rng.getrandbits(64)))
        else:
            self._subject, self.dice = Checked(problem) if check else problem, self.rng
        self._value, self._apply = self.bind(_value), self.bind(_apply)
        self._scan = self.bind(_scan_to_arrays if self.is_compiled else _scan)

    def bind(self, function: Callable[..., Any]) -> Callable[..., Any]:
        """Give a function the problem as its first argument, compiling it if the problem is."""
        if self.is_compiled:
            function = specialise(function, type(self.problem))
        return partial(function, self._subject)

    def begin(self, start: Any = None) -> Point:
        """Start from the user's state or a random one."""
        problem = self.problem
        state = problem.random_start(self.rng) if start is None else problem.as_state(start)
        if not self.is_compiled and defines(type(problem), "apply"):
            move = problem.random_move(state, Random(0))
            if move is not None and problem.apply(problem.copy(state), move) is None:
                raise ValueError("apply must return the state, even if it changes it in place.")
        self.evaluations += 1
        return self.visit(state)

    def value_of(self, state: Any) -> float:
        return float(self._value(state))

    def visit(self, state: Any) -> Point:
        """Offer a state with its exact value, which a sum of deltas may have drifted from."""
        point = Point(state, self.value_of(state))
        self.offer(*point)
        return point

    def after(self, point: Point, move: Any, value: float | None = None) -> Point:
        """Make a move on a copy of the state. `value` is the move's, from `neighbourhood`."""
        if self.is_compiled and isinstance(move, np.ndarray):
            move = tuple(move)
        state = self._apply(self.problem.copy(point.state), move)
        if value is None or defines(type(self.problem), "delta"):
            return self.visit(state)
        self.offer(state, float(value))
        return Point(state, float(value))

    def neighbourhood(self, point: Point) -> tuple[Sequence[Any], NDArray[np.float64]]:
        """Every move from a point, and the value that each leads to."""
        moves, values = self._scan(*point)
        self.evaluations += len(values)
        return moves, values

    def costs(self, values: Any) -> NDArray[np.float64]:
        """Values turned so that lower is better, with infinity for NaN."""
        return np.where(np.isnan(values), math.inf, self.sign * values)


def _value(problem: Problem, state: Any) -> float:
    return problem.value(state)


def _apply(problem: Problem, state: Any, move: Any) -> Any:
    return problem.apply(state, move)


@register_jitable
def _scan(problem: Problem, state: Any, value: float) -> tuple[list[Any], NDArray[np.float64]]:
    moves = list(problem.moves(state))
    values, lent = np.empty(len(moves)), borrowed(problem)
    for index, move in enumerate(moves):
        values[index] = lent.value_after(state, value, move)
    return moves, values


def _scan_to_arrays(problem: Problem, state: Any, value: float) -> tuple[Any, Any]:
    moves, values = _scan(problem, state, value)
    return np.array(moves), values  # Making a Python object of a move costs more than its delta.
