"""AND-OR search: a plan that reaches a goal whatever the outcomes of its actions."""

import math
from collections import Counter, defaultdict, deque
from collections.abc import Callable, Iterable
from typing import Unpack

from evosearch.control.options import Options, budget_from
from evosearch.control.result import Result
from evosearch.control.rounds import Rounds
from evosearch.uncertain.plan import Branches, Plan, Step
from evosearch.uncertain.world import State, World

EVALUATIONS = 1_000_000

Graph = dict[State, list[Step]]
Solution = dict[State, tuple[int, Step | None]]
"""For each solved state, its steps to a goal, and the first of them."""


def and_or_search(
    world: World, start: State, *, loops: bool = False, **options: Unpack[Options]
) -> Result:
    """Find a contingency plan for an agent that sees its state but can't foresee outcomes.

    Each state is expanded once, so the work is linear in the graph, with no limit on depth. The
    default limit is a million outcomes.

    Args:
        world: Its `results` give each action's possible outcomes.
        start: The first state.
        loops: Allow "try again": the plan then works if every outcome happens sooner or later.
        **options: Limits, callbacks and progress: see `Options`.

    Returns:
        `best` is a `Plan`, `value` the most steps that it can take (with `loops`, the fewest), and
        `stopped_by` is "goal". With no plan they are None, infinity, and "impossible" or a limit.
    """

    def steps_from(state: State) -> Iterable[Step]:
        for action in world.actions(state):
            yield Step(action, {outcome: outcome for outcome in world.results(state, action)})

    return find_plan({start: start}, steps_from, world.is_goal, lambda state: 1, loops, options)


def find_plan(
    starts: Branches,
    steps_from: Callable[[State], Iterable[Step]],
    is_goal: Callable[[State], bool],
    size: Callable[[State], int],
    loops: bool,
    options: Options,
) -> Result:
    """Explore breadth first, and work back from the goals each time the graph has doubled."""
    rounds = Rounds(budget_from(options, evaluations=EVALUATIONS), False, options)
    graph: Graph = {}
    goals: list[State] = []
    frontier, seen = deque(starts.values()), set(starts.values())
    with rounds.running():
        rounds.value = math.inf
        while True:
            for _ in range(max(len(graph), 256)):
                if not frontier or (graph and rounds.over):
                    break
                state = frontier.popleft()
                if is_goal(state):
                    goals.append(state)
                    continue
                graph[state] = [step for step in steps_from(state) if step.outcomes]
                for outcome in (o for step in graph[state] for o in step.outcomes.values()):
                    rounds.evaluations += size(outcome)
                    if outcome not in seen:
                        seen.add(outcome)
                        frontier.append(outcome)
            solved = _with_loops(graph, goals) if loops else _work_back(graph, goals, surely=True)
            if all(state in solved for state in starts.values()):
                depth = max(solved[state][0] for state in starts.values())
                rounds.offer(_plan(starts, solved), depth)
            rounds.end_round(states=len(seen))
            if rounds.best is not None or not frontier:
                rounds.monitor.stopped_by = "impossible" if rounds.best is None else "goal"
            if rounds.over:
                break
    return rounds.result("")


def _work_back(graph: Graph, goals: list[State], surely: bool) -> Solution:
    """Solve states, nearest first: by a step of which all outcomes are solved, or else any one."""
    if not goals:
        return {}
    leading_to = _reversed(graph)
    met: Counter[tuple[State, int]] = Counter()
    solved: Solution = dict.fromkeys(goals, (0, None))
    layer, depth = goals, 0
    while layer:
        first_ready: dict[State, int] = {}
        for state, index in (source for outcome in layer for source in leading_to[outcome]):
            met[state, index] += 1
            ready = not surely or met[state, index] == len(graph[state][index].outcomes)
            if ready and state not in solved:
                first_ready[state] = min(index, first_ready.get(state, index))
        layer, depth = list(first_ready), depth + 1
        solved |= {state: (depth, graph[state][index]) for state, index in first_ready.items()}
    return solved


def _with_loops(graph: Graph, goals: list[State]) -> Solution:
    """Drop steps that risk a state with no way to a goal, until none is left to drop."""
    while goals:
        hopeful = _work_back(graph, goals, surely=False)
        safe = _without_risks(graph, hopeful)
        if sum(map(len, safe.values())) == sum(map(len, graph.values())):
            return hopeful
        graph = safe
    return {}


def _without_risks(graph: Graph, hopeful: Solution) -> Graph:
    """A state that loses its last step becomes a dead end too."""
    steps = {state: dict(enumerate(graph[state])) for state in graph}
    leading_to = _reversed(graph)
    lost = [outcome for outcome in leading_to if outcome not in hopeful]
    for outcome in lost:
        for state, index in leading_to[outcome]:
            if steps[state].pop(index, None) and not steps[state]:
                lost.append(state)
    return {state: list(left.values()) for state, left in steps.items()}


def _reversed(graph: Graph) -> dict[State, list[tuple[State, int]]]:
    """For each outcome, the states and the numbers of their steps that may lead to it."""
    leading_to = defaultdict(list)
    for state, steps in graph.items():
        for index, step in enumerate(steps):
            for outcome in step.outcomes.values():
                leading_to[outcome].append((state, index))
    return leading_to


def _plan(starts: Branches, solved: Solution) -> Plan:
    steps, pending = {}, list(starts.values())
    for state in pending:
        step = solved[state][1]
        if step is not None and state not in steps:
            steps[state] = step
            pending += step.outcomes.values()
    return Plan(starts, steps)
