"""What every local search does with every kind of problem."""

import math
import random
from dataclasses import dataclass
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


@compiled
class Dart(Problem):
    """A list for an attribute and for a state, mixed tuples for moves, and no `moves`."""

    centre: list

    def __init__(self):
        self.centre = [1.5, -2.0]

    def random_start(self, rng):
        return [0.0, 0.0]

    def value(self, x):
        return abs(x[0] - self.centre[0]) + abs(x[1] - self.centre[1])

    def random_move(self, x, rng):
        size = rng.choice((0.1, 1.0)) * rng.uniform(0.5, 1.0) / rng.randrange(1, 9)
        return rng.randint(0, 1), rng.gauss(0.0, size)

    def apply(self, x, move):
        x[move[0]] += move[1]
        return x


class PlainDart(Dart):
    effort = 20_000


@pytest.mark.parametrize("kind", [Dart, PlainDart])
def test_random_moves_alone_serve_every_search(search, kind):
    result = search(kind(), evaluations=20_000)
    assert result.best == pytest.approx([1.5, -2], abs=0.2)


def test_a_compiled_problem_may_index_by_a_move_from_the_default_random_move():
    @compiled
    class Switches(Problem):
        goal = 0

        def value(self, on):
            return on.sum()

        def moves(self, on):
            return range(len(on))

        def apply(self, on, place):
            on[place] = not on[place]
            return on

    assert not anneal(Switches(), start=[True] * 9, random_state=0).best.any()


def test_an_attribute_that_compiled_code_cannot_see_is_named():
    @compiled
    class Hidden(Problem):
        scale = 2

        def value(self, x):
            return self.scale * x

    with pytest.raises(TypeError, match="Add `scale"):
        anneal(Hidden(), start=1)


def test_a_move_that_changes_the_state_is_refused(search):
    class Eager(Bits):
        def random_move(self, bits, rng):
            bits[rng.randrange(12)] ^= 1
            return bits

    with pytest.raises(ValueError, match="Only apply"):
        search(Eager())


def test_a_costly_value_is_called_little_more_than_the_budget_allows(search):
    class Wide(InPlace):
        calls = 0

        def value(self, bits):
            self.calls += 1
            return sum(bits)

    problem = Wide()
    search(problem, start=[1] * 500, evaluations=40)
    assert 40 <= problem.calls <= 40 + 16


def test_states_may_be_nested_objects_that_neither_hash_nor_pickle(search):
    @dataclass
    class Box:
        bits: list

    class Boxed(InPlace):
        def random_start(self, rng):
            return [Box([1, 1, 1])]

        def value(self, boxes):
            return sum(boxes[0].bits)

        def moves(self, boxes):
            return range(3)

        def apply(self, boxes, place):
            boxes[0].bits[place] ^= 1
            return boxes

    assert search(Boxed()).best == [Box([0, 0, 0])]


def test_a_compiled_problem_may_have_neighbours_as_moves():
    problem = make_countdown(0)
    assert hill_climb(problem).logbook.select("best") == [7, 5, 3, 1, 0, 0]
    assert hill_climb(problem, choice="first").best.tolist() == [0]


def test_disabling_numba_runs_a_users_compiled_class_as_python(monkeypatch):
    monkeypatch.setattr("numba.config.DISABLE_JIT", 1)
    seen = []

    @compiled
    class Parabola(Problem):
        def value(self, x):
            seen.append(x)  # Numba would refuse this.
            return x * x

        def moves(self, x):
            return [x - 1, x + 1]

    assert hill_climb(Parabola(), start=5).best == 0
    assert seen[0] == 5
