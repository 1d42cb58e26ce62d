"""The moves from a state and their values. This one source runs both plain and compiled."""

from random import Random
from typing import Any

import numba
import numpy as np
from numba.extending import overload, register_jitable
from numpy.typing import NDArray

from evosearch.local.casts import borrowed, unwrapped
from evosearch.local.deadline import is_raised
from evosearch.local.problem import Problem

SAMPLED_MOVES = 256
"""Random moves that stand for the neighbourhood of a problem that can't list its moves."""


@register_jitable
def sample_moves(problem: Problem, state: Any, rng: Random) -> list[Any]:
    moves = []
    for _ in range(SAMPLED_MOVES):
        move = problem.random_move(state, rng)
        if move is not None:
            moves.append(unwrapped(move))
    return moves


@register_jitable
def values_after(
    problem: Problem, state: Any, value: float, moves: Any, time_up: Any
) -> NDArray[np.float64]:
    """The value after each of the first moves that there is time for."""
    values, unowned = np.empty(len(moves)), borrowed(problem)
    for index, move in enumerate(moves):
        if is_raised(time_up):
            return values[:index]
        values[index] = unowned.value_after(state, value, move)
    return values


def scan_all(
    problem: Problem, state: Any, value: float, rng: Random, time_up: Any
) -> tuple[Any, Any]:
    moves = list(problem.moves(state))
    return _packed(moves), values_after(problem, state, value, moves, time_up)


def scan_sample(
    problem: Problem, state: Any, value: float, rng: Random, time_up: Any
) -> tuple[Any, Any]:
    moves = sample_moves(problem, state, rng)
    return _packed(moves), values_after(problem, state, value, moves, time_up)


def _packed(moves: list[Any]) -> Any:
    """Compiled tuples leave as an array's rows: a Python tuple costs more to make than a delta."""
    return moves


@overload(_packed, strict=False)
def _packed_compiled(moves: Any) -> Any:
    if isinstance(moves.dtype, numba.types.UniTuple):
        return lambda moves: np.array(moves)
    return lambda moves: moves
