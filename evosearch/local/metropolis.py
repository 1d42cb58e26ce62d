"""The inner loops that try random moves. This one source runs both plain and compiled.

A cost is a value times `sign`, so that lower is better.
"""

from math import log2
from random import Random
from typing import Any

from numba.extending import register_jitable
from numpy.typing import NDArray

from evosearch.local.hints import borrowed, unwrapped
from evosearch.local.problem import Problem

LN2 = 0.6931471805599453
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
    value, scale, surveying = sign * cost, -LN2 * max(temperature, 0.0), len(losses) > 0
    while tried < tries:
        # A loss is within this with probability exp(-loss / T). Drawn first, it holds nothing up.
        bearable = scale * log2(1.0 - rng.random())
        move = problem.random_move(state, rng)
        if move is None:
            break
        new_cost = sign * problem.value_after(state, value, move)
        loss = new_cost - cost
        if surveying:
            losses[tried] = loss
        tried += 1
        if loss > bearable:
            continue
        lost = cost != cost  # NaN: any number is better, and another NaN is level with it.
        better, level = loss < 0 or (lost and new_cost == new_cost), lost or new_cost == cost
        if loss > 0 or better or (level and temperature >= 0):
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
) -> tuple[Any, float, Any, float, int, int]:
    """Walk at one temperature, for `tries` moves or until the cost is down to `goal`.

    Returns:
        The last state and its cost; the state that beat `record`, if any did, and the new record;
        and the numbers of moves tried and accepted.
    """
    problem, rng, losses = borrowed((problem, rng, losses))
    best, at_best = state, False
    tried = accepted = 0
    while True:
        move, new_cost, tried = first_accepted(
            problem, state, cost, sign, temperature, tried, tries, rng, losses
        )
        if move is None:
            break
        if at_best and new_cost >= cost:  # Copying on the way out spares one at each step down.
            best, at_best = problem.copy(state), False
        state, cost = problem.apply(state, unwrapped(move)), new_cost
        accepted += 1
        if cost < record:
            record, at_best = cost, True
            if cost <= goal:
                break
    if at_best:
        best = problem.copy(state)
    return state, cost, best, record, tried, accepted
