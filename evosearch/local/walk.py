"""Annealing's current state, and the slices of moves that take it on."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from evosearch.local.metropolis import metropolis
from evosearch.local.search import Point, Search
from evosearch.local.temperatures import Survey

SURVEY_SHARE = 0.05
SURVEY_MOVES = 1 << 17  # The most whose losses are held at once.
SLICE_SECONDS = 0.02
SLICES = 1000  # The fewest that a time limit is cut into.

_UNRECORDED = np.empty(0)


class Walk:
    """Moves in slices short enough to let the clock and Ctrl-C in. Their length changes nothing."""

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
        search, before = self.search, self.search.evaluations
        share = self._run(temperature, until, _UNRECORDED) / max(search.evaluations - before, 1)
        if search.sums_deltas:
            self.value = search.value_of(self.state)
        search.end_round(temperature=temperature, current=self.value, accepted=share)

    def survey(self) -> Survey:
        """Descend greedily, until it gains no more or has had its share of the budget."""
        search = self.search
        self._try(0.0, 0, math.inf, _UNRECORDED)  # Loading compiled code must not use the share up.
        end, first, tries = search.spent + SURVEY_SHARE, search.evaluations, 32
        gains, times, losses = [], [], np.empty(0)
        while True:
            met, before = np.zeros(tries), search.evaluations - first
            self._run(0.0, search.spent + SURVEY_SHARE, met)
            rounding = 1e-13 * abs(self.value) if math.isfinite(self.value) else 0.0
            met[~np.isfinite(met) | (np.abs(met) <= rounding)] = 0.0
            gains.append(-met[met < 0])
            times.append(before + np.flatnonzero(met < 0))
            losses = np.concatenate([losses[-1000:], met[met > 0]])
            settled = tries >= 4096 and not len(gains[-1])
            if settled or search.spent >= end or search.over or self.stranded:
                moments = np.concatenate(times) / max(search.evaluations - first, 1)
                return Survey(np.concatenate(gains), moments, losses)
            tries = min(2 * tries, SURVEY_MOVES)

    def _run(self, temperature: float, until: float, losses: NDArray[np.float64]) -> int:
        """Move until that share of the budget is spent or `losses` is full. Count those taken."""
        search, clock = self.search, self.search.monitor.clock
        limit = search.monitor.budget.evaluations or math.inf
        left = min(min(until, 1) * limit - search.evaluations, len(losses) or math.inf)
        best, record, accepted = None, float(search.costs(search.value)), 0
        try:
            while left > 0 and clock.elapsed < until * clock.max_time and not search.over:
                started, tries = clock.elapsed, math.ceil(min(self.slice, left))
                found, lowest, tried, taken = self._try(temperature, tries, record, losses)
                left, losses, accepted = left - tried, losses[tried:], accepted + taken
                if lowest < record:
                    best, record = found, lowest
                if self.stranded or record <= search.goal_cost:
                    break
                wanted = min(SLICE_SECONDS, clock.max_time / SLICES)
                pace = tried / max(clock.elapsed - started, 1e-9)
                self.slice = max(1, min(4 * self.slice, int(wanted * pace)))
        finally:
            if best is not None:
                search.visit(best, search.sign * record)
        return accepted

    def _try(
        self, temperature: float, tries: int, record: float, losses: NDArray[np.float64]
    ) -> tuple[Any, float, int, int]:
        search = self.search
        self.state, cost, best, record, tried, accepted = self.metropolis(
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
        self.value = search.sign * cost
        self.stranded = tried < tries and not cost <= search.goal_cost
        return best, record, tried, accepted
