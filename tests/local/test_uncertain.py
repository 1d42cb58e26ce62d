import math
from random import Random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from evosearch import (
    World,
    and_or_search,
    belief_search,
    drawing,
    lrta_star,
    online_dfs,
    reachable_beliefs,
    update_belief,
)


class Table(World):
    """`outcomes[state][action]` lists where the action may lead. State 0 is the goal."""

    def __init__(self, outcomes):
        self.outcomes = outcomes

    def actions(self, state):
        return range(len(self.outcomes[state]))

    def results(self, state, action):
        return self.outcomes[state][action]

    def result(self, state, action):
        return self.outcomes[state][action][0]

    def is_goal(self, state):
        return state == 0


class Counting(World):
    def __init__(self, goal):
        self.goal = goal

    def actions(self, state):
        return ["<b>up"]

    def result(self, state, action):
        return state + 1

    def is_goal(self, state):
        return state == self.goal


def tables(most_outcomes):
    step = st.lists(st.integers(0, 5), min_size=1, max_size=most_outcomes)
    return st.lists(st.lists(step, max_size=3), min_size=6, max_size=6).map(Table)


def worst_case_steps(world):
    """Minimax by value iteration."""
    steps = [0] + [math.inf] * 5
    for _ in range(6):
        for state in range(1, 6):
            worst = (max(steps[o] for o in step) for step in world.outcomes[state])
            steps[state] = 1 + min(worst, default=math.inf)
    return steps


@pytest.fixture(scope="module")
def vacuum(example):
    return example("vacuum_worlds")


def test_the_erratic_vacuum_plan(vacuum):
    result = and_or_search(vacuum.Erratic(), vacuum.START)
    assert (result.value, result.stopped_by) == (3, "goal")
    assert str(result.best).splitlines() == [
        "suck",
        "if at left, left clean, right clean:",
        "    done",
        "if at left, left clean, right dirty:",
        "    right",
        "    suck",
    ]
    picture = drawing.render(result.best.to_graphviz()).decode()
    assert [picture.count(f">{word}</text>") for word in ("start", "suck", "done")] == [1, 2, 1]
    with pytest.raises(ValueError, match="branches"):
        _ = result.best.actions
    with pytest.raises(ValueError, match="expects"):
        result.best.follow(lambda action: "elsewhere")


def test_the_slippery_vacuum_needs_a_loop(vacuum):
    result = and_or_search(vacuum.Slippery(), vacuum.START)
    assert (result.best, result.value, result.stopped_by) == (None, math.inf, "impossible")
    assert "go to 1" in str(and_or_search(vacuum.Slippery(), vacuum.START, loops=True).best)


def test_the_sensorless_vacuum(vacuum):
    world = vacuum.Sensorless()
    assert len(reachable_beliefs(world, vacuum.ANYWHERE)) == 12
    assert belief_search(world, vacuum.ANYWHERE).best.actions == ["right", "suck", "left", "suck"]


def test_a_near_sighted_vacuum_cleans_from_anywhere(vacuum):
    world = vacuum.NearSighted()
    plan = belief_search(world, vacuum.ANYWHERE).best
    for start in vacuum.ANYWHERE:
        visited = [start]

        def act(action, visited=visited):
            visited.append(world.result(visited[-1], action))
            return world.percept(visited[-1])

        assert len(plan.follow(act, world.percept(start))) <= 3
        assert world.is_goal(visited[-1])
    belief = update_belief(world, vacuum.ANYWHERE, "right", "right is dirty")
    assert belief == {("right", "dirty", "dirty"), ("right", "clean", "dirty")}


def test_a_belief_allows_only_actions_that_all_its_states_do():
    world = Table([[], [[3], [0]], [[3]], [[0]]])
    assert belief_search(world, [1]).best.actions == [1]
    assert belief_search(world, [1, 2]).best.actions == [0, 0]
    with pytest.raises(ValueError, match="at least one"):
        belief_search(world, [])


@given(tables(3))
def test_plans_agree_with_minimax_and_work(world):
    rng = Random(0)
    for start, steps in enumerate(worst_case_steps(world)):
        assert and_or_search(world, start).value == steps
        plan = and_or_search(world, start, loops=True).best
        assert plan is not None or steps == math.inf
        for _ in range(5 if plan else 0):
            path = [start]

            def act(action, path=path):
                assert len(path) < 100_000
                path.append(rng.choice(world.results(path[-1], action)))
                return path[-1]

            plan.follow(act)
            assert path[-1] == 0


def test_a_loop_is_not_worth_the_risk_of_a_trap():
    assert and_or_search(Table([[], [[0, 1, 2]], [[2]]]), 1, loops=True).best is None


def test_deep_plans_need_no_recursion_and_labels_stay_text():
    assert len(str(and_or_search(Counting(5000), 0).best).splitlines()) == 5000
    assert "&lt;b&gt;up" in and_or_search(Counting(1), 0).best._repr_svg_()
    assert str(and_or_search(Counting(0), 0).best) == "done"


@pytest.mark.parametrize("search", [and_or_search, online_dfs, lrta_star])
def test_an_endless_world_ends_at_the_limit(search):
    result = search(Counting(-1), 0, evaluations=999)
    assert (result.value, result.stopped_by, result.evaluations) == (math.inf, "evaluations", 999)
    assert search(Counting(999), 0, evaluations=2000).stopped_by == "goal"


@pytest.mark.parametrize("search", [online_dfs, lrta_star])
@given(world=tables(1))
def test_an_online_agent_walks_on_until_the_goal_is_out_of_reach(search, world):
    result = search(world, 5)
    states, actions = result.best
    assert states[1:] == list(map(world.result, states, actions))
    distances = worst_case_steps(world)
    if result.stopped_by == "goal":
        assert (states[-1], result.value) == (0, len(actions))
    else:
        assert distances[5 if result.stopped_by == "impossible" else states[-1]] == math.inf
        assert result.stopped_by in ("impossible", "dead end")


def test_the_maze_is_crossed_and_practice_finds_the_shortest_way(example):
    maze = example("unknown_maze")
    shortest = and_or_search(maze.Maze(), maze.START).value
    assert online_dfs(maze.Maze(), maze.START).best.states[-1] == maze.GOAL
    costs = lrta_star(maze.Maze(), maze.START, trials=60).logbook.select("cost")
    assert costs[0] > costs[-1] == shortest == 26


@pytest.mark.parametrize("search", [online_dfs, lrta_star])
def test_an_agent_learns_only_by_acting(search):
    asked = []

    class Watched(Table):
        def result(self, state, action):
            asked.append(action)
            return super().result(state, action)

    assert search(Watched([[], [[2], [0]], [[1], [2]]]), 1).best.actions == asked


@pytest.mark.parametrize("method", ["cost", "estimate"])
def test_a_nan_cost_or_estimate_is_an_error(method):
    world = Counting(3)
    setattr(world, method, lambda *arguments: math.nan)
    with pytest.raises(ValueError, match=method):
        lrta_star(world, 0)
