"""The interface between a problem and the local searches."""

import copy
import math
from collections.abc import Iterable
from random import Random
from typing import Any

import numba
import numpy as np
from numba.extending import overload

_ATOMS = frozenset({bool, int, float, str, type(None), np.int64, np.float64})


class Problem:
    """A space of states to search. Subclass it.

    A problem needs `random_start`, `value`, and `moves` or `random_move`. In the simplest form a
    move is just the neighbouring state. For speed, let a move describe a change, and add `apply`
    and `delta`. Add `@compiled` to the class to run it under Numba.

    Attributes:
        maximize: Whether higher values are better. NaN is always the worst value.
        goal: A value that can't be beaten, if one is known. A search stops on reaching it.
        effort: The number of moves that annealing tries when it is given no limit.
    """

    maximize: bool = False
    goal: float | None = None
    effort: int = 100_000

    def __init_subclass__(cls, **settings: Any) -> None:
        super().__init_subclass__(**settings)
        # An inherited delta says nothing of a new value.
        nearest = next(vars(c) for c in cls.__mro__ if {"value", "delta"} & vars(c).keys())
        if "delta" in nearest and defines(cls, "delta"):
            cls.value_after = _value_by_delta  # type: ignore[method-assign]
        elif defines(cls, "apply") or defines(cls, "delta"):
            cls.value_after = value_by_trying  # type: ignore[method-assign]

    def random_start(self, rng: Random) -> Any:
        """A state drawn at random."""
        raise NotImplementedError(f"{type(self).__name__} needs random_start(rng), or a start=.")

    def value(self, state: Any) -> float:
        """How good a state is."""
        raise NotImplementedError(f"{type(self).__name__} needs value(state).")

    def moves(self, state: Any) -> Iterable[Any]:
        """Every move from a state. Without it, searches look at a sample of random moves."""
        raise NotImplementedError(
            f"{type(self).__name__} needs moves(state) or random_move(state, rng)."
        )

    def random_move(self, state: Any, rng: Random) -> Any:
        """One move, or None if there is none. By default it is drawn from `moves`."""
        moves = list(self.moves(state))
        return moves[rng.randrange(len(moves))] if len(moves) else None

    def apply(self, state: Any, move: Any) -> Any:
        """Return the state after a move. It may be `state` itself, changed in place."""
        return move

    def delta(self, state: Any, move: Any) -> float:
        """How much a move would add to the value. It must leave `state` as it is."""
        return self.value_after(state, 0.0, move) - self.value(state)

    def copy(self, state: Any) -> Any:
        """A copy that `apply` can change without changing `state`."""
        return _duplicate(state)

    def as_state(self, start: Any) -> Any:
        """Turn the `start` that a search is given into a state of its own."""
        return self.copy(start)

    def value_after(self, state: Any, value: float, move: Any) -> float:
        """The value after a move from a state worth `value`, found in the cheapest way."""
        return self.value(move)


def defines(problem_class: type, method: str) -> bool:
    """Whether a class has its own version of one of the interface's methods."""
    return getattr(problem_class, method) is not getattr(Problem, method)


def _value_by_delta(self: Problem, state: Any, value: float, move: Any) -> float:
    if math.isfinite(value):
        return value + self.delta(state, move)
    return self.value(self.apply(self.copy(state), move))  # Infinity plus a delta is no use.


def value_by_trying(self: Problem, state: Any, value: float, move: Any) -> float:
    return self.value(self.apply(self.copy(state), move))


def _duplicate(state: Any) -> Any:
    """A deep copy, with short cuts for the usual states."""
    kind = type(state)
    if kind is list or kind is tuple:
        flat = _ATOMS.issuperset(map(type, state))
        return state[:] if flat else kind(map(_duplicate, state))
    if kind is np.ndarray and not state.dtype.hasobject:
        return state.copy()
    return state if kind in _ATOMS else copy.deepcopy(state)


@overload(_duplicate, strict=False)
def _duplicate_compiled(state: Any) -> Any:
    if isinstance(state, numba.types.Array):
        return lambda state: state.copy()
    members: Any = state if isinstance(state, numba.types.BaseTuple) else [state]
    if all(isinstance(each, numba.types.Number | numba.types.Boolean) for each in members):
        return lambda state: state
    raise numba.TypingError("A state that is not an array or numbers needs its own copy(state).")
