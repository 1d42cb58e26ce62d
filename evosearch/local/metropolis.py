"""The inner loops that try random moves. This one source runs both plain and compiled.

A cost is a value times `sign`, so that lower is better.
"""

from math import inf, log2
from random import Random
from typing import Any, NamedTuple

from numba.extending import register_jitable
from numpy.typing import NDArray

from evosearch.local.casts import borrowed, unwrapped
from evosearch.local.deadline import is_raised
from evosearch.local.problem import Problem

LN2 = 0.6931471805599453
ONLY_BETTER = -1.0  # A temperature at which even a move to an equal value is refused.


class Rule(NamedTuple):
    """The Metropolis rule at one temperature, and when to stop applying it.

    Attributes:
        sign: Turns a value into a cost.
        temperature: A move that adds `loss` to the cost is taken with probability exp(-loss / T).
        tries: The most moves to try.
        goal: A cost that ends the walk.
    """

    sign: float
    temperature: float
    tries: int
    goal: float = -inf


@register_jitable(error_model="numpy", forceinline=True)
def first_accepted(
    problem: Problem,
    state: Any,
    cost: float,
    tried: int,
    rule: Rule,
    rng: Random,
    losses: NDArray[Any],
    time_up: Any,
) -> tuple[Any, float, int]:
    """Try moves until one is accepted, the count `tried` reaches the rule's, or time is up.

    Returns:
        The move or None, the cost after it, and the new count. Unless `losses` is empty, each
        try's loss is written at its count.
    """
    sign, temperature, tries, _ = rule
    value, scale, surveying = sign * cost, -LN2 * max(temperature, 0.0), len(losses) > 0
    while tried < tries and not is_raised(time_up):
        # A loss is within this with probability exp(-loss / T).
        # It is drawn first, so that the processor works it out while the move is scored.
        tolerated = scale * log2(1.0 - rng.random())
        move = problem.random_move(state, rng)
        if move is None:
            break
        new_cost = sign * problem.value_after(state, value, move)
        loss = new_cost - cost
        if surveying:
            losses[tried] = loss
        tried += 1
        if loss > tolerated:
            continue
        undefined = cost != cost  # NaN: any number is better, and another NaN is level with it.
        better, level = (
            loss < 0 or (undefined and new_cost == new_cost),
            undefined or new_cost == cost,
        )
        if loss > 0 or better or (level and temperature >= 0):
            return move, new_cost, tried
    return None, cost, tried


def metropolis(
    problem: Problem,
    state: Any,
    cost: float,
    record: float,
    rule: Rule,
    rng: Random,
    losses: NDArray[Any],
    time_up: Any,
) -> tuple[Any, float, Any, float, int, int]:
    """Walk at one temperature, for as long as the rule and the time allow.

    Returns:
        The last state and its cost; the state that beat `record`, if any did, and the new record;
        and the numbers of moves tried and accepted.
    """
    problem, rng, losses, time_up = borrowed((problem, rng, losses, time_up))
    best, at_best = state, False
    tried = accepted = 0
    while True:
        move, new_cost, tried = first_accepted(
            problem, state, cost, tried, rule, rng, losses, time_up
        )
        if move is None:
            break
        if at_best and new_cost >= cost:  # Copying on the way out spares one at each step down.
            best, at_best = problem.copy(state), False
        state, cost = problem.apply(state, unwrapped(move)), new_cost
        accepted += 1
        if cost < record:
            record, at_best = cost, True
            if cost <= rule.goal:
                break
    if at_best:
        best = problem.copy(state)
    return state, cost, best, record, tried, accepted
