"""What the local searches share: one problem, plain or compiled, and one run's bookkeeping."""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any, NamedTuple, cast

import numpy as np
from numpy.typing import NDArray

from evosearch.control.options import Options, budget_from
from evosearch.control.rounds import Rounds
from evosearch.local.compiling import explaining_failures, is_compiled, specialise, view_of
from evosearch.local.deadline import raising_at_expiry
from evosearch.local.generators import CompiledRandom, PlainRandom
from evosearch.local.neighbours import sample_moves, scan_all, scan_sample, values_after
from evosearch.local.problem import Problem, defines
from evosearch.local.wrappers import Checked, Listed, refuse_common_mistakes
from evosearch.seeds import as_seed

SCANNED_AT_ONCE = 16
"""Moves of a plain problem that are scored between two looks at the limit on evaluations."""

GRACE_SECONDS = 0.01
"""Until this long after `max_time`, a sum of deltas is still replaced by the true value."""


class Point(NamedTuple):
    """A state, which nothing changes any more, and its value."""

    state: Any
    value: float


class LocalSearch(Rounds):
    """One run of a local search on one problem.

    Attributes:
        rng: The generator for the search's own Python code.
        bound_rng: The generator for a function that was passed to `bind`.
        time_up: A flag for those functions, raised once `max_time` has passed.
        sums_deltas: Whether a move's value is a sum, which may drift from the true one.
        lists_moves: Whether a neighbourhood is complete, and not a sample.
    """

    def __init__(self, problem: Problem, check: bool, options: Options, **limits: int) -> None:
        if not isinstance(problem, Problem):
            raise TypeError(
                f"A search needs an instance of a subclass of Problem, not {problem!r}."
            )
        super().__init__(budget_from(options, problem.goal, **limits), problem.maximize, options)
        self.problem = problem
        self.rng = PlainRandom(as_seed(options.get("random_state")))
        self.is_compiled = is_compiled(problem) and not check
        self.sums_deltas = defines(type(problem), "delta")
        self.lists_moves = defines(type(problem), "moves")
        self.bound_rng: Any = self.rng
        self.time_up = np.zeros(1, np.uint8) if self.is_compiled else [False]
        self._subject: Any
        if self.is_compiled:
            self._subject = view_of(problem)
            self.bound_rng = view_of(CompiledRandom(self.rng.getrandbits(64)))
        elif check:
            self._subject = Checked(problem)
        else:
            self._subject = problem if defines(type(problem), "random_move") else Listed(problem)
        self._value, self._apply = self.bind(_value), self.bind(_apply)
        self._scan = self.bind(scan_all if self.lists_moves else scan_sample)
        self._moves_are_rows = False

    @contextmanager
    def running(self) -> Iterator[None]:
        deadline = raising_at_expiry(self.time_up, self.monitor.clock)
        with explaining_failures(self.problem), super().running(), deadline:
            yield

    def bind(self, function: Callable[..., Any]) -> Callable[..., Any]:
        """Give a function the problem as its first argument, compiling it if the problem is."""
        if self.is_compiled:
            function = specialise(function, cast(type, type(self.problem)))
        return partial(function, self._subject)

    def begin(self, start: Any = None) -> Point:
        """Start from the user's state or a random one."""
        problem = self.problem
        state = problem.random_start(self.rng) if start is None else problem.as_state(start)
        if self.is_compiled and isinstance(state, list):
            state = np.array(state)
        if not self.is_compiled and not self.evaluations:
            refuse_common_mistakes(problem, state)
        self.evaluations += 1
        return self.visit(state)

    def value_of(self, state: Any, estimate: float | None = None) -> float:
        """A state's value. `estimate` is that of the move to it, which deltas may have rounded."""
        late = self.time_up[0] and self.monitor.clock.remaining < -GRACE_SECONDS
        if estimate is None or (self.sums_deltas and not late):
            return float(self._value(state))
        return float(estimate)

    def visit(self, state: Any, value: float | None = None) -> Point:
        """Offer a state. `value` is that of the move to it, if known."""
        exact = self.value_of(state, value)
        self.offer(state, exact)
        return Point(state, exact)

    def after(self, point: Point, move: Any, value: float | None = None) -> Point:
        """Make a move on a copy of the state. `value` is the move's, from `neighbourhood`."""
        move = tuple(move) if self._moves_are_rows else move
        return self.visit(self._apply(self.problem.copy(point.state), move), value)

    def neighbourhood(self, point: Point) -> tuple[Sequence[Any], NDArray[np.float64]]:
        """The moves from a point, and the value that each leads to, as far as the budget lasts."""
        if self.is_compiled:
            moves, values = self._scan(*point, self.bound_rng, self.time_up)
            self.evaluations += len(values)
            self._moves_are_rows = isinstance(moves, np.ndarray)
            return moves, values
        problem, state, parts = self._subject, point.state, [np.empty(0)]
        listed = self.lists_moves
        moves = list(problem.moves(state)) if listed else sample_moves(problem, state, self.rng)
        for first in range(0, len(moves), SCANNED_AT_ONCE):
            some = moves[first : first + SCANNED_AT_ONCE]
            parts.append(values_after(problem, *point, some, self.time_up))
            self.evaluations += len(parts[-1])
            if self.over:
                break
        return moves, np.concatenate(parts)

    def costs(self, values: Any) -> NDArray[np.float64]:
        """Values turned so that lower is better, with infinity for NaN."""
        return np.where(np.isnan(values), math.inf, self.sign * values)


def _value(problem: Problem, state: Any) -> float:
    return problem.value(state)


def _apply(problem: Problem, state: Any, move: Any) -> Any:
    return problem.apply(state, move)
