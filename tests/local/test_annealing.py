import itertools
import math
from collections import Counter

import numpy as np
import pytest

from evosearch import Problem, anneal, compiled
from evosearch.problems import TravellingSalesman


class Ring(Problem):
    """Symmetric moves round a ring, counting the visits to each place."""

    energies: np.ndarray
    visits: np.ndarray

    def __init__(self, energies):
        self.energies, self.visits = np.array(energies, float), np.zeros(len(energies))

    def random_start(self, rng):
        return np.zeros(1, np.int64)

    def value(self, state):
        return self.energies[state[0]]

    def random_move(self, state, rng):
        self.visits[state[0]] += 1
        return (state[0] + 2 * rng.randrange(2) - 1) % len(self.energies)

    def delta(self, state, move):
        return self.energies[move] - self.energies[state[0]]

    def apply(self, state, move):
        state[0] = move
        return state


@compiled
class CompiledRing(Ring):
    pass


@pytest.mark.parametrize(("kind", "moves"), [(Ring, 100_000), (CompiledRing, 2_000_000)])
def test_a_fixed_temperature_visits_states_in_boltzmann_proportion(kind, moves):
    ring = kind([0, 1, 3, 0.5, 2])
    anneal(ring, schedule=lambda progress: 1.5, quench=0, evaluations=moves, random_state=0)
    weights = np.exp(-ring.energies / 1.5)
    assert ring.visits.sum() == pytest.approx(moves, abs=1)
    assert ring.visits / moves == pytest.approx(weights / weights.sum(), abs=5 / moves**0.5)


@pytest.mark.parametrize(
    ("schedule", "middle"),
    [("geometric", 10), ("linear", 50.5), ("logarithmic", 100 / (1 + 99 * math.log10(50.5) / 2))],
)
def test_named_schedules_run_from_hot_to_cold_and_end_in_a_quench(line, schedule, middle):
    result = anneal(line(1, 2, 3), schedule=schedule, hot=100, cold=1, generations=4)
    assert result.logbook.select("temperature") == pytest.approx([100, middle, 1, 0])


def test_the_best_state_is_returned_though_the_walk_leaves_it():
    ring = Ring([5, 4, 0, 4, 5, 5, 5, 5, 5])
    for seed in range(10):
        result = anneal(ring, schedule=lambda _: 1e9, quench=0, evaluations=999, random_state=seed)
        assert (result.best[0], result.value, result.evaluations) == (2, 0, 999)


def test_the_quench_starts_from_the_best_state(line):
    result = anneal(line(9, *[0] * 30), start=0, schedule=lambda _: 1e9, random_state=0)
    assert result.logbook[-1]["current"] == 9


@pytest.mark.parametrize("scale", [1e-20, 1, 1e20])
def test_temperatures_follow_the_scale_of_the_values(line, scale):
    heights = np.array([3, 1, 4, 2, 5, 3, 6, 4, 9]) * scale
    ends = Counter(
        anneal(line(*heights), start=0, evaluations=20_000, random_state=seed).best
        for seed in range(5)
    )
    assert ends == {8: 5}


@pytest.mark.parametrize("schedule", ["geometric", "linear"])
def test_automatic_temperatures_beat_a_greedy_descent_on_a_rugged_function(schedule):
    class Rastrigin(Problem):
        def value(self, x):
            return sum(10 + a * a - 10 * math.cos(math.tau * a) for a in x)

        def random_move(self, x, rng):
            axis = rng.randrange(len(x))
            return [a + rng.gauss(0, 0.2) if i == axis else a for i, a in enumerate(x)]

    options = {"start": [5, -5, 5], "evaluations": 20_000, "random_state": 0}
    greedy = anneal(Rastrigin(), schedule=lambda _: 0, **options)
    assert anneal(Rastrigin(), schedule=schedule, **options).value < greedy.value / 2


def test_the_speed_of_the_machine_does_not_change_a_result(monkeypatch):
    cities = TravellingSalesman(np.random.default_rng(0).integers(6, size=(30, 2)) / 7)

    def run(seconds):
        monkeypatch.setattr("evosearch.local.walk._SLICE_SECONDS", seconds)
        result = anneal(cities, evaluations=20_000, random_state=0)
        return result.best.order.tolist(), result.logbook.select("current", "best")

    assert run(0.0) == run(1.0)


def test_a_listing_that_is_only_a_sample_is_drawn_again():
    class Drifting(Problem):
        steps = itertools.cycle([1, 1, -1])

        def value(self, x):
            return abs(x)

        def moves(self, x):
            return [x + next(self.steps)]

    assert anneal(Drifting(), start=9, schedule=lambda _: 0, evaluations=99).best == 0


def test_the_schedule_is_stretched_over_a_time_limit(line):
    result = anneal(line(1, 2, 3), max_time=0.3)
    assert result.stopped_by == "max_time"


@pytest.mark.parametrize(
    "settings",
    [
        {"schedule": "cosine"},
        {"schedule": lambda progress: math.nan},
        {"schedule": lambda progress: -1},
        {"schedule": abs, "hot": 1},
        {"hot": 1, "cold": 2},
        {"cold": 0},
        {"quench": 2},
    ],
)
def test_bad_settings_are_refused(line, settings):
    with pytest.raises(ValueError, match=next(iter(settings))):
        anneal(line(1, 2), **settings)
