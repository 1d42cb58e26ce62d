"""After `max_time`, at most one more call of the user's function ends."""

import time
from functools import partial

import numba
import numpy as np
import pytest

from evosearch import Problem, anneal, beam_search, compiled, hill_climb, newton

LIMIT, SLOW = 0.05, 0.04


class Calls:
    """Makes calls slow from some time on, and counts those that start after the limit."""

    def __init__(self, slow_from):
        self.slow_from, self.first, self.late = slow_from, None, 0

    def note(self):
        self.first = self.first or time.perf_counter()
        elapsed = time.perf_counter() - self.first
        self.late += elapsed > LIMIT
        if elapsed >= self.slow_from:
            time.sleep(SLOW)


class Slope(Problem):
    def __init__(self, calls):
        self.calls = calls

    def random_start(self, rng):
        return rng.randrange(1000)

    def value(self, x):
        self.calls.note()
        return x

    def moves(self, x):
        return range(x - 20, x + 20)


class SlopeWithDeltas(Slope):
    def delta(self, x, move):
        return move - x


SEARCHES = {
    "anneal": anneal,
    "steepest": hill_climb,
    "first": partial(hill_climb, choice="first", sideways=5),
    "escapes": partial(hill_climb, lookahead=2, backtracks=9, jumps=9, restarts=9),
    "beam": beam_search,
}


@pytest.mark.parametrize("slow_from", [0, 0.03])
@pytest.mark.parametrize("kind", [Slope, SlopeWithDeltas])
@pytest.mark.parametrize("name", SEARCHES)
def test_a_slow_value_is_called_once_at_most_after_the_limit(name, kind, slow_from):
    calls = Calls(slow_from)
    result = SEARCHES[name](kind(calls), max_time=LIMIT, random_state=0)
    assert (result.stopped_by, result.value) == ("max_time", result.best)
    assert calls.late <= 1


def test_a_slow_gradient_is_not_called_after_the_limit():
    calls = Calls(0)
    newton(lambda x: x @ x, np.ones(9), gradient=lambda x: calls.note() or 2 * x, max_time=LIMIT)
    assert calls.late == 0


@numba.njit
def spin(x):
    total = float(x)
    for _ in range(3_000_000):
        total = np.sqrt(total * total + 1.0)
    return total


@compiled
class Spinning(Problem):
    def random_start(self, rng):
        return 0

    def value(self, x):
        return spin(x)

    def random_move(self, x, rng):
        return x + 1


def test_the_limit_ends_a_compiled_scan_of_neighbours():
    result = hill_climb(Spinning(), max_time=0.1)
    assert result.stopped_by == "max_time"
    assert result.evaluations < 256  # One whole scan
