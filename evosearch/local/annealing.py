"""Simulated annealing."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any, Unpack

from evosearch.control.options import Options, look_up
from evosearch.control.result import Result
from evosearch.local.problem import Problem
from evosearch.local.run import LocalSearch, Point
from evosearch.local.temperatures import SCHEDULES, choose_range
from evosearch.local.walk import Walk

ROUNDS = 200


def anneal(
    problem: Problem,
    *,
    schedule: str | Callable[[float], float] = "geometric",
    hot: float | None = None,
    cold: float | None = None,
    quench: float = 0.02,
    start: Any = None,
    check: bool = False,
    **options: Unpack[Options],
) -> Result:
    """Take any better move, and a worse one with probability exp(−loss / T), as T falls.

    The schedule is stretched over the budget, which is `problem.effort` moves by default. A round
    is a run of moves at one temperature; there are 200 unless `generations` says otherwise.

    Args:
        problem: What to search.
        schedule: "geometric", "linear", "logarithmic", or a function from the share of the
            cooling that is done, 0 to 1, to the temperature.
        hot: The first temperature of a named schedule. By default a short greedy descent
            measures the problem's scale.
        cold: Its last temperature, found in the same way by default.
        quench: The share of the budget kept for a last greedy descent from the best state.
        start: A state to start from, in place of a random one.
        check: Run uncompiled, and raise ValueError if a `delta` disagrees with `value`.
        **options: Limits, seed, callbacks and progress: see `Options`.

    Returns:
        The best state seen. The logbook has each round's `temperature`, `current` value and share
        of moves `accepted`. `stopped_by` is "no moves" if the walk came to a state without any.
    """
    _check_settings(schedule, hot, cold, quench)
    if options.get("evaluations") is None and options.get("max_time") is None:
        options["evaluations"] = getattr(problem, "effort", None)
    search = LocalSearch(problem, check, options)
    moves = search.monitor.budget.evaluations or math.inf
    if moves == search.monitor.clock.max_time == math.inf:
        raise ValueError("A schedule needs an end: give a finite max_time or evaluations.")
    with search.running():
        walk = Walk(search, search.begin(start))
        cooling = schedule if callable(schedule) else _named_schedule(walk, schedule, hot, cold)
        rounds = int(options.get("generations") or min(ROUNDS, moves / 2 + 1))
        cooling_rounds = min(round(rounds * (1 - quench)), rounds - (quench > 0))
        begun = search.spent
        for index in range(rounds):
            if search.over or walk.out_of_moves:
                break
            if index == cooling_rounds:
                walk.go_to(Point(search.best, search.value))
            progress = index / max(cooling_rounds - 1, 1)
            temperature = _checked(cooling(progress)) if index < cooling_rounds else 0.0
            walk.round(temperature, until=1 - (1 - begun) * (rounds - 1 - index) / rounds)
    return search.result("no moves")


def _named_schedule(
    walk: Walk, name: str, hot: float | None, cold: float | None
) -> Callable[[float], float]:
    if hot is None or cold is None:
        highest, lowest = choose_range(walk.survey(), name)
        hot = hot or max(highest, cold or 0.0)
        cold = cold or min(lowest, hot)
    return partial(SCHEDULES[name], hot=hot, cold=cold)


def _check_settings(schedule: Any, hot: float | None, cold: float | None, quench: float) -> None:
    given = [temperature for temperature in (cold, hot) if temperature is not None]
    if not callable(schedule):
        look_up("schedule", schedule, SCHEDULES)
    elif given:
        raise ValueError("hot and cold are for the named schedules, not for a function.")
    if not all(0 < temperature < math.inf for temperature in given) or given != sorted(given):
        raise ValueError(f"Temperatures need 0 < cold <= hot, not cold={cold} and hot={hot}.")
    if not 0 <= quench <= 1:
        raise ValueError(f"quench must be a share from 0 to 1, not {quench}.")


def _checked(temperature: float) -> float:
    if not temperature >= 0:
        raise ValueError(f"The schedule gave the temperature {temperature}; it must be 0 or more.")
    return float(temperature)
