from collections import Counter

import pytest

from evosearch import Problem, beam_search, hill_climb
from evosearch.problems import Queens

CHOICES = ["steepest", "stochastic", "first"]


class Fan(Problem):
    """From state 0, one move to each of the others, and none on from there."""

    maximize = True

    def __init__(self, *values):
        self.values = values

    def value(self, state):
        return self.values[state]

    def moves(self, state):
        return range(1, len(self.values)) if state == 0 else []


def test_blocks_stick_under_the_local_score_and_arrive_under_the_global(example):
    world = example("blocks_world")
    for score, first, goal, reached in [
        (world.local_score, 4, 8, 6),
        (world.global_score, -28, 28, 28),
    ]:
        blocks = world.Blocks(score)
        assert (blocks.value(world.START), blocks.value((world.GOAL,))) == (first, goal)
        for seed in range(5):
            result = hill_climb(blocks, start=world.START, random_state=seed)
            assert (result.value, result.stopped_by) == (reached, "stuck")


@pytest.mark.parametrize(("sideways", "runs", "rate"), [(0, 2000, 0.14), (100, 500, 0.94)])
def test_eight_queens_success_rates(sideways, runs, rate):
    queens = Queens(8)
    results = [hill_climb(queens, sideways=sideways, random_state=seed) for seed in range(runs)]
    assert sum(result.value == 0 for result in results) / runs == pytest.approx(rate, abs=0.03)


@pytest.mark.parametrize("choice", CHOICES)
def test_restarts_solve_eight_queens(choice):
    result = hill_climb(Queens(8), choice=choice, restarts=200, random_state=0)
    assert (result.value, result.stopped_by) == (0, "target")


@pytest.mark.parametrize(
    ("choice", "shares"),
    [("steepest", {3: 1}), ("stochastic", {2: 0.25, 3: 0.75}), ("first", {2: 0.5, 3: 0.5})],
)
def test_how_each_form_chooses_among_uphill_moves(choice, shares):
    fan = Fan(0, -5, 1, 3)
    ends = Counter(hill_climb(fan, choice=choice, start=0, random_state=s).best for s in range(600))
    assert {end: count / 600 for end, count in ends.items()} == pytest.approx(shares, abs=0.06)


@pytest.mark.parametrize("choice", CHOICES)
def test_sideways_moves_cross_a_shoulder_and_are_limited(line, choice):
    shoulder = line(0, 1, 1, 1, 5)
    assert hill_climb(shoulder, choice=choice, start=0).value == 1
    assert hill_climb(shoulder, choice=choice, start=0, sideways=1).value == 1
    assert hill_climb(shoulder, choice=choice, start=0, sideways=99, random_state=0).value == 5
    assert hill_climb(line(1, 1), choice=choice, sideways=7).generations == 1 + 7


def test_lookahead_sees_just_so_far(line):
    valley = line(2, 0, 1, 3, 4)
    assert [hill_climb(valley, start=0, lookahead=k).value for k in (1, 2, 3)] == [2, 2, 4]


@pytest.mark.parametrize("choice", CHOICES)
def test_backtracking_takes_the_move_that_was_passed_over(line, choice):
    fork = line(9, 1, 0, 2)
    assert hill_climb(fork, start=2).value == 2
    assert hill_climb(fork, choice=choice, start=2, backtracks=30, random_state=0).value == 9


def test_jumps_leave_a_peak(line):
    assert hill_climb(line(2, 0, 1, 3, 4), start=0, jumps=20, random_state=0).value == 4


def test_a_delta_that_is_off_by_rounding_does_not_climb_for_ever(line):
    class Noisy(line):
        def delta(self, place, move):
            return 1e-13

    assert hill_climb(Noisy(1, 1, 1)).generations == 1


def test_an_endless_slope_ends_at_the_default_limit(monkeypatch):
    class Slope(Problem):
        def value(self, x):
            return x

        def moves(self, x):
            return [x - 1]

    monkeypatch.setattr("evosearch.local.climbing.STEPS", 50)
    assert hill_climb(Slope(), start=0).stopped_by == "generations"
    assert hill_climb(Slope(), start=0, evaluations=80).stopped_by == "evaluations"


def test_a_beam_keeps_the_best_of_all_successors_without_repeats():
    expanded = []

    class Tree(Problem):
        def value(self, word):
            return {"": 9, "a": 1, "b": 2, "c": 3, "ba": 0}.get(word, 5)

        def moves(self, word):
            expanded.append(word)
            return [word + letter for letter in "aabc"] if len(word) < 2 else []

    assert beam_search(Tree(), 1, start="").best == "a"
    expanded.clear()
    result = beam_search(Tree(), 2, start="")
    assert (result.best, result.stopped_by, expanded[:3]) == ("ba", "no moves", ["", "a", "b"])


def test_a_stochastic_beam_draws_by_value_and_still_returns_the_best():
    drawn = Counter()

    class Watched(Fan):
        def moves(self, state):
            drawn[state] += 1
            return super().moves(state)

    for seed in range(800):
        options = {"stochastic": True, "temperature": 2.0, "random_state": seed}
        assert beam_search(Watched(0, 1, 3), 1, start=0, **options).best == 2
    assert drawn[2] / 800 == pytest.approx(0.731, abs=0.05)  # e / (1 + e)


@pytest.mark.parametrize("stochastic", [False, True])
def test_a_beam_solves_queens(stochastic):
    assert beam_search(Queens(12), stochastic=stochastic, random_state=0).value == 0
