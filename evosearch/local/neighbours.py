"""The moves from a state and their values. This one source runs both plain and compiled."""

from random import Random
from typing import Any

import numba
import numpy as np
from numba.extending import overload, register_jitable
from numpy.typing import NDArray

from evosearch.local.hints import borrowed, unwrapped
from evosearch.local.problem import Problem

SAMPLED_MOVES = 256


@register_jitable
def sample_moves(problem: Problem, state: Any, rng: Random) -> list[Any]:
    moves = []
    for _ in range(SAMPLED_MOVES):
        move = problem.random_move(state, rng)
        if move is not None:
            moves.append(unwrapped(move))
    return moves


@register_jitable
def values_after(problem: Problem, state: Any, value: float, moves: Any) -> NDArray[np.float64]:
    values, lent = np.empty(len(moves)), borrowed(problem)
    for index, move in enumerate(moves):
        values[index] = lent.value_after(state, value, move)
    return values


def scan_all(problem: Problem, state: Any, value: float, rng: Random) -> tuple[Any, Any]:
    moves = list(problem.moves(state))
    return _packed(moves), values_after(problem, state, value, moves)


def scan_sample(problem: Problem, state: Any, value: float, rng: Random) -> tuple[Any, Any]:
    moves = sample_moves(problem, state, rng)
    return _packed(moves), values_after(problem, state, value, moves)


def _packed(moves: list[Any]) -> Any:
    """Compiled tuples leave as an array's rows: a Python tuple costs more to make than a delta."""
    return moves


@overload(_packed, strict=False)
def _packed_compiled(moves: Any) -> Any:
    if isinstance(moves.dtype, numba.types.UniTuple):
        return lambda moves: np.array(moves)
    return lambda moves: moves
