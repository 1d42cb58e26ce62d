"""The Markov chain of simulated annealing, run in short slices of moves."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from evosearch.local.metropolis import Rule, metropolis
from evosearch.local.run import LocalSearch, Point
from evosearch.local.temperatures import Survey

SURVEY_SHARE = 0.05
"""The share of the budget for the greedy descent that measures the problem's scale."""
_FIRST_BATCH, _SETTLED_BATCH, _LARGEST_BATCH = 32, 4096, 1 << 17
"""That descent's batches of moves double. A large one with no gain ends it."""
_KEPT_LOSSES = 1000
"""Refused moves kept from earlier batches, which is enough for a 1% quantile."""
_SLICE_SECONDS, _FEWEST_SLICES = 0.02, 1000
"""Slices are short, so that Ctrl-C is prompt and a timed schedule changes temperature on time."""

_UNRECORDED = np.empty(0)


class Walk:
    """Annealing's current state. The length of the slices has no effect on its path."""

    def __init__(self, search: LocalSearch, point: Point) -> None:
        self.search = search
        self.metropolis = search.bind(metropolis)
        self.slice = 1
        self.out_of_moves = False
        self.go_to(point)

    def go_to(self, point: Point) -> None:
        self.state, self.value = self.search.problem.copy(point.state), point.value

    def round(self, temperature: float, until: float) -> None:
        """Stay at one temperature until that share of the budget is spent."""
        search, before = self.search, self.search.evaluations
        share = self._run(temperature, until, _UNRECORDED) / max(search.evaluations - before, 1)
        self.value = search.value_of(self.state, self.value)
        search.end_round(temperature=temperature, current=self.value, accepted=share)

    def survey(self) -> Survey:
        """Descend greedily, until it gains no more or has had its share of the budget."""
        search = self.search
        self._try(0.0, 0, math.inf, _UNRECORDED)  # Loading compiled code must not use the share up.
        end, first, tries = search.spent + SURVEY_SHARE, search.evaluations, _FIRST_BATCH
        gains, times, losses = [], [], np.empty(0)
        while True:
            changes, before = np.zeros(tries), search.evaluations - first
            self._run(0.0, search.spent + SURVEY_SHARE, changes)
            rounding = 1e-13 * abs(self.value) if math.isfinite(self.value) else 0.0
            changes[~np.isfinite(changes) | (np.abs(changes) <= rounding)] = 0.0
            gains.append(-changes[changes < 0])
            times.append(before + np.flatnonzero(changes < 0))
            losses = np.concatenate([losses[-_KEPT_LOSSES:], changes[changes > 0]])
            settled = tries >= _SETTLED_BATCH and not len(gains[-1])
            if settled or search.spent >= end or search.over or self.out_of_moves:
                moments = np.concatenate(times) / max(search.evaluations - first, 1)
                return Survey(np.concatenate(gains), moments, losses)
            tries = min(2 * tries, _LARGEST_BATCH)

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
                if self.out_of_moves or record <= search.goal_cost:
                    break
                wanted = min(_SLICE_SECONDS, clock.max_time / _FEWEST_SLICES)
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
        rule = Rule(search.sign, temperature, tries, float(search.goal_cost))
        self.state, cost, best, record, tried, accepted = self.metropolis(
            self.state,
            search.sign * self.value,
            record,
            rule,
            search.bound_rng,
            losses,
            search.time_up,
        )
        search.evaluations += tried
        self.value = search.sign * cost
        self.out_of_moves = tried < tries and not cost <= search.goal_cost
        return best, record, tried, accepted
