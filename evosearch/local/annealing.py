"""Simulated annealing."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any, Unpack

import numpy as np
from numpy.typing import NDArray

from evosearch.local.metropolis import metropolis
from evosearch.local.problem import Problem
from evosearch.local.search import Point, Search
from evosearch.local.temperatures import SCHEDULES, choose_range
from evosearch.options import Options, look_up
from evosearch.result import Result

ROUNDS = 200
SURVEY_SHARE = 0.05
SLICE_SECONDS = 0.02
SURVEY_MOVES = 1 << 17  # The most whose losses are held at once.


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
    lengths = [n for n in (options.get("evaluations"), options.get("max_time")) if n is not None]
    if not lengths:
        options["evaluations"] = problem.effort
    elif all(length == math.inf for length in lengths):
        raise ValueError("A schedule needs an end: give a finite max_time or evaluations.")
    search = Search(problem, check, options)
    with search.running():
        walk = _Walk(search, search.begin(start))
        cooling = schedule if callable(schedule) else _named_schedule(walk, schedule, hot, cold)
        rounds = int(options.get("generations") or ROUNDS)
        cooling_rounds = min(round(rounds * (1 - quench)), rounds - (quench > 0))
        begun = search.spent
        for index in range(rounds):
            if search.over or walk.stranded:
                break
            if index == cooling_rounds:
                walk.go_to(Point(search.best, search.value))
            progress = index / max(cooling_rounds - 1, 1)
            temperature = _checked(cooling(progress)) if index < cooling_rounds else 0.0
            walk.round(temperature, until=1 - (1 - begun) * (rounds - 1 - index) / rounds)
    return search.result("no moves")


class _Walk:
    """The current state, moved on in slices short enough to let the clock and Ctrl-C in."""

    def __init__(self, search: Search, point: Point) -> None:
        self.search = search
        self.metropolis = search.bind(metropolis)
        self.slice = 1
        self.stranded = False
        self.go_to(point)

    def go_to(self, point: Point) -> None:
        self.state, self.value = self.search.problem.copy(point.state), point.value

    def round(self, temperature: float, until: float) -> None:
        """Stay at one temperature until that share of the budget is spent."""
        before = self.search.evaluations
        accepted = self.run(temperature, until)
        self.value = self.search.value_of(self.state)
        share = accepted / max(self.search.evaluations - before, 1)
        self.search.end_round(temperature=temperature, current=self.value, accepted=share)

    def survey(self) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        """Descend greedily, and return the gains on the way and the losses refused at the end."""
        gains, losses, tries = [np.empty(0)], np.empty(0), 64
        while self.search.spent < SURVEY_SHARE and not (self.search.over or self.stranded):
            met = np.zeros(tries)
            self.run(0.0, 2 * SURVEY_SHARE, met)
            met = met[np.isfinite(met) & (np.abs(met) > 1e-13 * np.nan_to_num(abs(self.value)))]
            gains.append(-met[met < 0])
            losses = np.concatenate([losses[-1000:], met[met > 0]])
            if tries >= 4096 and not len(gains[-1]):
                break
            tries = min(2 * tries, SURVEY_MOVES)
        return np.concatenate(gains), losses

    def run(self, temperature: float, until: float, losses: Any = None) -> int:
        """Move until that share of the budget is spent or `losses` is full. Count those taken."""
        search, clock = self.search, self.search.monitor.clock
        limit = search.monitor.budget.evaluations or math.inf
        left = min(until * limit - search.evaluations, math.inf if losses is None else len(losses))
        losses = np.empty(0) if losses is None else losses
        accepted = 0
        while left > 0 and clock.elapsed < until * clock.max_time:
            started, tries = clock.elapsed, math.ceil(min(self.slice, left))
            tried, taken = self._try(temperature, tries, losses)
            left, losses, accepted = left - tried, losses[tried:], accepted + taken
            if search.over or self.stranded:
                break
            wanted = min(SLICE_SECONDS, clock.max_time / ROUNDS / 4)
            pace = tried / max(clock.elapsed - started, 1e-9)
            self.slice = max(1, min(4 * self.slice, int(wanted * pace)))
        return accepted

    def _try(self, temperature: float, tries: int, losses: Any) -> tuple[int, int]:
        search = self.search
        record = math.inf if math.isnan(search.value) else search.sign * search.value
        self.state, cost, best, broken, tried, accepted = self.metropolis(
            self.state,
            search.sign * self.value,
            record,
            search.goal_cost,
            search.sign,
            temperature,
            tries,
            search.dice,
            losses,
        )
        search.evaluations += tried
        if broken:
            search.visit(best)
        self.value = search.sign * cost
        self.stranded = tried < tries and not cost <= search.goal_cost
        return tried, accepted


def _named_schedule(
    walk: _Walk, name: str, hot: float | None, cold: float | None
) -> Callable[[float], float]:
    if hot is None or cold is None:
        highest, lowest = choose_range(*walk.survey())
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
