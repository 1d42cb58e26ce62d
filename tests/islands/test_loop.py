import _thread
import threading
import time

import numpy as np
import pytest
from deap.base import Toolbox
from hypothesis import given
from hypothesis import strategies as st

from evosearch import Budget, Interrupted, Scored, evolve
from evosearch.control.monitor import Monitor
from evosearch.parallel.islands import island_size


def still_life(size=4):
    """Members never change, and each one's fitness names its island of birth and its place."""
    toolbox = Toolbox()
    toolbox.register("populate", lambda turn: 100.0 * turn.island + np.arange(size))
    toolbox.register("evaluate", lambda members, turn: Scored(members, members))
    toolbox.register("select", lambda scored, turn: np.arange(len(scored.fitness)))
    toolbox.register("vary", lambda parents, turn: parents)
    return toolbox


def members_after(toolbox, generations, **options):
    result = evolve(toolbox, Budget(generations), n_islands=3, migration_interval=2, **options)
    return [island.population.members.tolist() for island in result.state.islands]


def test_the_result_is_the_best_ever_scored(sphere):
    toolbox, scored = sphere(), []
    evaluate = toolbox.evaluate
    toolbox.unregister("survive")
    toolbox.register("evaluate", lambda *args: scored.append(evaluate(*args)) or scored[-1])
    result = evolve(toolbox, Budget(30), random_state=0, n_islands=3)
    fitness = np.concatenate([each.fitness for each in scored])
    assert result.value == fitness.min() == (result.best**2).sum() < 0.1
    assert result.evaluations == len(fitness)
    assert result.logbook.select("gen") == list(range(30))
    assert result.logbook[1]["island"] == 1, "the mean of 0, 1 and 2"


def test_the_best_go_round_the_ring_and_replace_the_worst():
    assert members_after(still_life(), 2)[0] == [0, 1, 2, 3]
    assert members_after(still_life(), 3) == [
        [0, 1, 2, 200],
        [100, 101, 102, 0],
        [200, 201, 202, 100],
    ]
    assert members_after(still_life(), 5)[2] == [200, 201, 0, 100]
    assert members_after(still_life(), 3, maximize=True)[0] == [203, 1, 2, 3]


def test_migrants_pass_through_survive_as_children():
    toolbox = still_life()
    toolbox.register("survive", lambda old, children, turn: old.best().join(children))
    assert members_after(toolbox, 3)[1] == [100, 100, 100, 101, 102, 0]


def test_a_toolbox_can_choose_and_admit_migrants():
    toolbox = still_life(2)
    toolbox.register("emigrants", lambda scored: np.array([1, 0]))
    toolbox.register("admit", lambda children, migrants, turn: children.join(migrants))
    assert members_after(toolbox, 3)[1] == [100, 101, 1, 0]


@given(seed=st.integers(0, 99), n_islands=st.integers(1, 4), pause=st.integers(1, 11))
def test_threads_and_pauses_change_nothing(sphere, summary, seed, n_islands, pause):
    options = {"n_islands": n_islands, "migration_interval": 3}
    whole = evolve(sphere(), Budget(12), random_state=seed, **options)
    first = evolve(sphere(), Budget(pause), random_state=seed, n_jobs=2, **options)
    before = summary(first)
    assert summary(evolve(sphere(), Budget(12), state=first.state, **options)) == summary(whole)
    assert summary(first) == before


@pytest.mark.parametrize("n_islands", [1, 5])
def test_a_warm_start_can_change_the_number_of_islands(sphere, n_islands):
    first = evolve(sphere(), Budget(3), random_state=0, n_islands=2)
    second = evolve(sphere(), Budget(6), state=first.state, n_islands=n_islands)
    assert len({each.population.fitness.sum() for each in second.state.islands}) == n_islands
    assert second.value <= first.value


def test_a_step_can_end_the_search(sphere):
    def stop(turn):
        turn.stop = "exact" if (turn.island, turn.generation) == (1, 4) else ""

    result = evolve(sphere(on_turn=stop), Budget(5), random_state=0, n_islands=3)
    assert (result.stopped_by, result.generations) == ("exact", 5)
    assert evolve(sphere(), Budget(7), state=result.state).generations == 7


@pytest.mark.parametrize("where", ["step", "tally", "callback"])
def test_ctrl_c_leaves_a_state_to_go_on_from(sphere, summary, monkeypatch, where):
    def press(place, now):
        if place == where and now:
            raise KeyboardInterrupt

    def count(self, *args, **statistics):
        real_count(self, *args, **statistics)
        press("tally", self.tally.generations == 6)

    real_count = Monitor.count
    toolbox = sphere(on_turn=lambda turn: press("step", (turn.island, turn.generation) == (1, 5)))
    callbacks = [lambda result: press("callback", result.generations == 5)]
    with monkeypatch.context() as patch, pytest.raises(Interrupted) as caught:
        patch.setattr(Monitor, "count", count)
        evolve(toolbox, Budget(12), random_state=0, n_islands=3, callbacks=callbacks)
    result = caught.value.result
    assert (result.generations, len(result.logbook)) == (5, 5)
    resumed = evolve(sphere(), Budget(12), state=result.state, n_islands=3)
    assert summary(resumed) == summary(evolve(sphere(), Budget(12), random_state=0, n_islands=3))


def test_ctrl_c_does_not_wait_for_islands_on_other_threads(sphere, monkeypatch):
    monkeypatch.setattr("evosearch.loop.count_threads", int)
    released, clocks = threading.Event(), []

    def block(turn):
        if (turn.island, turn.generation) == (1, 2):
            clocks.append(turn.clock)
            _thread.interrupt_main()
            clocks.append(released.wait(30))

    with pytest.raises(Interrupted) as caught:
        evolve(sphere(on_turn=block), Budget(), n_islands=2, n_jobs=2)
    assert caught.value.result.generations == 2
    assert len(clocks) == 1, "the step is still running"
    assert clocks[0].expired
    released.set()


@pytest.mark.parametrize(("generation", "islands_left"), [(0, 2), (3, 8)])
def test_no_island_starts_a_generation_after_max_time(sphere, generation, islands_left):
    turns = []

    def use_up_time(turn):
        turns.append((turn.generation, turn.island))
        if turns[-1] == (generation, 1):
            turn.clock.offset = 1000

    result = evolve(sphere(on_turn=use_up_time), Budget(max_time=1000), n_islands=8)
    assert (result.stopped_by, turns[-1]) == ("max_time", (generation, 1))
    assert len(result.state.islands) == islands_left


def test_the_shortest_max_time_still_gives_a_result(sphere):
    result = evolve(sphere(on_turn=lambda turn: time.sleep(0.001)), Budget(max_time=1e-9))
    assert (result.stopped_by, result.generations) == ("max_time", 1)


@pytest.mark.parametrize("name", ["n_islands", "migration_interval"])
@pytest.mark.parametrize("value", [0, -1, 1.5, None])
def test_bad_counts_are_refused(sphere, name, value):
    with pytest.raises(ValueError, match=name):
        evolve(sphere(), Budget(1), **{name: value})


def test_island_size():
    assert (island_size(640_000, 64), island_size(10, 3), island_size(1, 1)) == (10_000, 4, 1)
    with pytest.raises(ValueError, match="too small"):
        island_size(10, 6)
