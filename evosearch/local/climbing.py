"""Hill climbing, and its ways out of a local optimum."""

import math
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from random import Random
from typing import Any, Unpack

import numpy as np
from numpy.typing import NDArray

from evosearch.control.options import Options, check_counts, look_up
from evosearch.control.result import Result
from evosearch.local.metropolis import ONLY_BETTER, Rule, first_accepted
from evosearch.local.problem import Problem
from evosearch.local.run import LocalSearch, Point

STEPS = 100_000
FIRST_CHOICE_TRIES = 1000
_PLAIN_TRIES = 10
"""Tries of a plain problem between two looks at the limit on evaluations."""


def hill_climb(
    problem: Problem,
    *,
    choice: str = "steepest",
    sideways: int = 0,
    lookahead: int = 1,
    backtracks: int = 0,
    jumps: int = 0,
    jump_length: int = 3,
    restarts: int = 0,
    start: Any = None,
    check: bool = False,
    **options: Unpack[Options],
) -> Result:
    """Move to a better neighbour until there is none.

    When stuck, it tries whichever of these are allowed, in this order: a sideways move, looking
    ahead, backtracking, a jump, a restart. A round is one step, or one look that finds none; the
    default limit is 100,000.

    Args:
        problem: What to search.
        choice: "steepest" takes the best neighbour. "stochastic" takes a better one, with
            probability in proportion to its gain. "first" tries random moves and takes the first
            that is better; after 1,000 failures it looks through `problem.moves`, if there is one.
        sideways: How many moves in a row may be to an equal value.
        lookahead: The longest chain of moves to try in search of a better state.
        backtracks: How often a climb may go back and take a better move that it passed over.
        jumps: How often to make `jump_length` random moves from the best peak, and climb again.
        jump_length: The moves in a jump.
        restarts: How often to begin again from a random state.
        start: The first state, in place of a random one.
        check: Run uncompiled, and raise ValueError if a `delta` disagrees with `value`.
        **options: Limits, seed, callbacks and progress: see `Options`.

    Returns:
        The best state seen. `stopped_by` is "stuck" if the last climb ended at a local optimum.
    """
    choose = look_up("choice", choice, _CHOICES)
    check_counts(0, sideways=sideways, backtracks=backtracks, jumps=jumps, restarts=restarts)
    check_counts(1, lookahead=lookahead, jump_length=jump_length)
    search = LocalSearch(problem, check, options, generations=STEPS)
    climber = _Climber(
        search,
        choose,
        samples=choice == "first",
        sideways=sideways,
        lookahead=lookahead,
        backtracks=backtracks,
    )
    with search.running():
        for attempt in range(restarts + 1):
            peak = climber.climb(search.begin(None if attempt else start))
            for _ in range(jumps):
                if search.over:
                    break
                other = climber.climb(climber.jump(peak, jump_length))
                peak = peak if search.better(peak.value, other.value) else other
            if search.over:
                break
    return search.result("stuck")


def _steepest(gains: NDArray[np.float64], rng: Random) -> int:
    ties = np.flatnonzero(gains == gains.max())
    return int(ties[rng.randrange(len(ties))])


def _stochastic(gains: NDArray[np.float64], rng: Random) -> int:
    if gains.max() == math.inf:
        return _steepest(gains, rng)
    totals = np.cumsum(gains / gains.max())
    return int(np.searchsorted(totals, rng.random() * totals[-1]))


def _any(gains: NDArray[np.float64], rng: Random) -> int:
    return rng.randrange(len(gains))


_CHOICES = {"steepest": _steepest, "stochastic": _stochastic, "first": _any}


def _random_move(problem: Problem, state: Any, rng: Random) -> Any:
    return problem.random_move(state, rng)


@dataclass
class _Climber:
    search: LocalSearch
    choose: Callable[[NDArray[np.float64], Random], int]
    samples: bool
    sideways: int
    lookahead: int
    backtracks: int

    def __post_init__(self) -> None:
        # Moves passed over, the latest last. A move of None means: sample again from that point.
        self.passed_over: deque[tuple[Point, Any]] = deque(maxlen=self.backtracks)

    def climb(self, point: Point) -> Point:
        """Climb from a point, and return the best peak."""
        search, peak, level_steps, backtracks = self.search, point, 0, self.backtracks
        self.passed_over.clear()
        while not search.over:
            step = self._step(point, level_steps < self.sideways) or self._look_ahead(point)
            # A delta can be off by rounding, so the true values say whether this was a rise.
            level_steps = 0 if step and search.better(step.value, point.value) else level_steps + 1
            if step is None or level_steps > self.sideways:
                if not (backtracks and self.passed_over) or search.time_up[0]:
                    search.end_round(current=point.value)
                    break
                earlier, move = self.passed_over.pop()
                step = earlier if move is None else search.after(earlier, move)
                level_steps, backtracks = 0, backtracks - 1
            point = step
            peak = peak if search.better(peak.value, point.value) else point
            search.end_round(current=point.value)
        return peak

    def jump(self, point: Point, length: int) -> Point:
        for _ in range(length):
            move = self.search.bind(_random_move)(point.state, self.search.bound_rng)
            if move is not None and not self.search.time_up[0]:
                point = self.search.after(point, move)
                self.search.evaluations += 1
        return point

    def _step(self, point: Point, level: bool) -> Point | None:
        """A better neighbour, or failing that an equal one if `level`."""
        search = self.search
        if self.samples:
            step = self._sample(point, level)
            if step or search.over or not search.lists_moves:
                return step
        moves, values = search.neighbourhood(point)
        with np.errstate(invalid="ignore"):
            gains = search.costs(point.value) - search.costs(values)
        uphill = np.flatnonzero(gains > 0)
        if len(uphill):
            chosen = uphill[self.choose(gains[uphill], search.rng)]
            if self.backtracks:
                others = uphill[uphill != chosen]
                ranked = others[np.argsort(gains[others], kind="stable")][-self.backtracks :]
                self.passed_over.extend((point, moves[index]) for index in ranked)
        elif level and len(equal := np.flatnonzero(values == point.value)):
            chosen = equal[search.rng.randrange(len(equal))]
        else:
            return None
        return search.after(point, moves[chosen], values[chosen])

    def _sample(self, point: Point, level: bool) -> Point | None:
        search, sample = self.search, self.search.bind(first_accepted)
        cost, temperature = search.sign * point.value, 0.0 if level else ONLY_BETTER
        tries = FIRST_CHOICE_TRIES if search.is_compiled else _PLAIN_TRIES
        rule = Rule(search.sign, temperature, tries)
        for _ in range(FIRST_CHOICE_TRIES // tries):
            move, new_cost, tried = sample(
                point.state, cost, 0, rule, search.bound_rng, np.empty(0), search.time_up
            )
            search.evaluations += tried
            if move is not None:
                self.passed_over.append((point, None))
                return search.after(point, move, search.sign * new_cost)
            if search.over:
                break
        return None

    def _look_ahead(self, point: Point) -> Point | None:
        """The best end of the shortest chains of moves that lead to a better state."""
        for depth in range(2, self.lookahead + 1):
            end = self._best_within(point, depth)
            if self.search.better(end.value, point.value):
                return end
        return None

    def _best_within(self, point: Point, depth: int) -> Point:
        search, best = self.search, point
        moves, values = search.neighbourhood(point)
        last_move = depth == 1 and len(values)
        for index in [int(search.costs(values).argmin())] if last_move else range(len(values)):
            if search.over:
                break
            end = search.after(point, moves[index], values[index])
            end = end if last_move else self._best_within(end, depth - 1)
            best = end if search.better(end.value, best.value) else best
        return best
