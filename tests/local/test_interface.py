"""What every local search does with every kind of problem."""

import math
import random
from functools import partial

import numpy as np
import pytest

from evosearch import Interrupted, Problem, anneal, beam_search, compiled, hill_climb

SEARCHES = {
    "steepest": hill_climb,
    "stochastic": partial(hill_climb, choice="stochastic"),
    "first": partial(hill_climb, choice="first"),
    "escapes": partial(hill_climb, sideways=3, lookahead=2, backtracks=2, jumps=2, restarts=1),
    "anneal": anneal,
    "beam": beam_search,
    "stochastic beam": partial(beam_search, stochastic=True),
}


@pytest.fixture(params=SEARCHES.values(), ids=SEARCHES)
def search(request):
    return partial(request.param, random_state=0)


class Bits(Problem):
    """Moves are neighbours."""

    effort = 2000

    def random_start(self, rng):
        return [rng.randrange(2) for _ in range(12)]

    def value(self, bits):
        return sum(bits)

    def moves(self, bits):
        return [[*bits[:i], 1 - bits[i], *bits[i + 1 :]] for i in range(len(bits))]


class InPlace(Bits):
    def moves(self, bits):
        return range(len(bits))

    def apply(self, bits, place):
        bits[place] ^= 1
        return bits


class WithDelta(InPlace):
    def delta(self, bits, place):
        return 1 - 2 * bits[place]


@pytest.mark.parametrize("kind", [Bits, InPlace, WithDelta])
@pytest.mark.parametrize("maximize", [False, True])
def test_each_form_of_problem_is_solved_either_way_up(search, kind, maximize):
    problem, start = kind(), [0, 1] * 6
    problem.maximize = maximize
    result = search(problem, start=start)
    assert (result.best, result.value) == ([maximize] * 12, 12 * maximize)
    assert result.logbook[-1]["evaluations"] == result.evaluations
    assert start == [0, 1] * 6


def test_a_seed_fixes_the_run_and_spares_the_global_generator(search):
    before = random.getstate()
    first, second = (search(WithDelta()).logbook.select("best", "evaluations") for _ in range(2))
    assert first == second
    assert random.getstate() == before


@pytest.mark.parametrize("worst", [math.nan, -math.inf])
def test_nan_is_the_worst_value(search, line, worst):
    class Stepped(line):
        def delta(self, place, move):
            return self.value(move) - self.value(place)

    for kind in (line, Stepped):
        assert search(kind(worst, 1, 2, worst), start=0).value == 2
    assert search(line(worst, worst, worst)).value == pytest.approx(worst, nan_ok=True)


@pytest.mark.parametrize("heights", [[7], [7] * 5], ids=["no moves", "flat"])
def test_a_search_with_nowhere_to_go_ends(search, line, heights):
    result = search(line(*heights))
    assert result.value == 7
    assert result.stopped_by in ("stuck", "no moves", "stall", "evaluations")


def test_targets_and_callbacks_stop_a_search(search):
    assert search(WithDelta(), start=[1] * 12, target=5).stopped_by == "target"
    assert search(WithDelta(), start=[1] * 12, target=12).evaluations == 1
    assert search(WithDelta(), callbacks=[lambda result: True]).stopped_by == "callback"
    assert search(WithDelta(), max_time=1e-9).stopped_by == "max_time"


def test_ctrl_c_carries_the_best_so_far(search):
    class Impatient(Bits):
        calls = 0

        def value(self, bits):
            self.calls += 1
            if self.calls > 16:
                raise KeyboardInterrupt
            return sum(bits)

    with pytest.raises(Interrupted) as caught:
        search(Impatient(), start=[1] * 12)
    result = caught.value.result
    assert result.stopped_by == "interrupt"
    assert result.value == sum(result.best) < 12


def test_checking_finds_a_wrong_delta(search):
    class Wrong(InPlace):
        def delta(self, bits, place):
            return -1

    assert search(WithDelta(), check=True).value == 0
    with pytest.raises(ValueError, match="delta gives -1"):
        search(Wrong(), check=True)


def test_mistakes_in_a_problem_or_a_call_are_named(search):
    class Forgetful(InPlace):
        def apply(self, bits, place):
            bits[place] ^= 1

    with pytest.raises(ValueError, match="apply must return"):
        search(Forgetful())
    with pytest.raises(NotImplementedError, match="random_start"):
        search(Problem())
    with pytest.raises(TypeError, match="seed"):
        search(Bits(), seed=1)
    with pytest.raises(TypeError, match="Problem"):
        search(Bits)


def make_countdown(floor):
    @compiled
    class Countdown(Problem):
        """No attributes, moves that are arrays, the default `random_move`, and a dead end."""

        def random_start(self, rng):
            return np.array([9])

        def value(self, state):
            return state[0]

        def moves(self, state):
            return [state - step for step in (1, 2) if state[0] - step >= floor]

    return Countdown()


def test_a_compiled_class_can_be_defined_again_as_in_a_notebook():
    for floor in (3, 5):
        result = anneal(make_countdown(floor))
        assert (result.value, result.stopped_by) == (floor, "no moves")


def test_a_compiled_problem_may_have_neighbours_as_moves():
    problem = make_countdown(0)
    assert hill_climb(problem).logbook.select("best") == [9, 7, 5, 3, 1, 0, 0]
    assert hill_climb(problem, choice="first").best.tolist() == [0]
