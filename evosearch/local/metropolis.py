"""The inner loops that try random moves. This one source runs both plain and compiled.

A cost is a value times `sign`, so that lower is better.
"""

import math
from random import Random
from typing import Any

from numba.extending import register_jitable
from numpy.typing import NDArray

from evosearch.local.borrowing import borrowed
from evosearch.local.problem import Problem

HOPELESS = 20.0  # A loss of this many temperatures is refused without a draw: exp(-20) is 2e-9.
ONLY_BETTER = -1.0  # A temperature at which even a move to an equal value is refused.


@register_jitable(error_model="numpy", forceinline=True)
def first_accepted(
    problem: Problem,
    state: Any,
    cost: float,
    sign: float,
    temperature: float,
    tried: int,
    tries: int,
    rng: Random,
    losses: NDArray[Any],
) -> tuple[Any, float, int]:
    """Try moves until one is accepted, or the count `tried` reaches `tries`.

    Returns:
        The move or None, the cost after it, and the new count. Unless `losses` is empty, each
        try's loss is written at its count.
    """
    value, hopeless, surveying = sign * cost, HOPELESS * temperature, len(losses) > 0
    while tried < tries:
        move = problem.random_move(state, rng)
        if move is None:
            break
        new_cost = sign * problem.value_after(state, value, move)
        loss = new_cost - cost
        if surveying:
            losses[tried] = loss
        tried += 1
        if loss > 0:
            if loss < hopeless and rng.random() < math.exp(-loss / temperature):
                return move, new_cost, tried
            continue
        lost = cost != cost  # NaN: any number is better, and another NaN is level with it.
        better, level = loss < 0 or (lost and new_cost == new_cost), lost or new_cost == cost
        if better or (level and temperature >= 0):
            return move, new_cost, tried
    return None, cost, tried


def metropolis(
    problem: Problem,
    state: Any,
    cost: float,
    record: float,
    goal: float,
    sign: float,
    temperature: float,
    tries: int,
    rng: Random,
    losses: NDArray[Any],
) -> tuple[Any, float, Any, bool, int, int]:
    """Walk at one temperature, for `tries` moves or until the cost is down to `goal`.

    Returns:
        The last state and its cost; the best state, and whether its cost beat `record`; and the
        numbers of moves tried and accepted.
    """
    problem, rng, losses = borrowed((problem, rng, losses))
    best, broken, at_best = state, False, False
    tried = accepted = 0
    while True:
        move, new_cost, tried = first_accepted(
            problem, state, cost, sign, temperature, tried, tries, rng, losses
        )
        if move is None:
            break
        if at_best and new_cost > cost:  # Copying on the way out spares one at each step down.
            best, at_best = problem.copy(state), False
        state, cost = problem.apply(state, move), new_cost
        accepted += 1
        if cost < record:
            record, broken, at_best = cost, True, True
            if cost <= goal:
                break
    if at_best:
        best = problem.copy(state)
    return state, cost, best, broken, tried, accepted
