"""Search over belief states: the sets of states that an agent might be in."""

from collections import defaultdict
from collections.abc import Hashable, Iterable
from functools import partial
from typing import Unpack

from evosearch.control.options import Options
from evosearch.control.result import Result
from evosearch.uncertain.and_or import EVALUATIONS, find_plan
from evosearch.uncertain.plan import Branches, Step
from evosearch.uncertain.world import Action, State, World

Belief = frozenset[State]


def belief_search(
    world: World, states: Iterable[State], *, loops: bool = False, **options: Unpack[Options]
) -> Result:
    """Find a plan that reaches a goal from whichever of `states` is the true one.

    The plan branches on `world.percept`, before the first action too. In a sensorless world it is
    a plain sequence: `result.best.actions`. It uses only actions that are possible in every state
    of a belief. The other arguments and the result are as for `and_or_search`.
    """

    def is_goal(belief: Belief) -> bool:
        return all(map(world.is_goal, belief))

    starts = _first_beliefs(world, states)
    return find_plan(starts, partial(_steps_from, world), is_goal, len, loops, options)


def update_belief(
    world: World, belief: Iterable[State], action: Action, percept: Hashable = None
) -> Belief:
    """The states that are possible after an action and a percept. It may be empty."""
    predicted = (outcome for state in belief for outcome in world.results(state, action))
    return _by_percept(world, predicted).get(percept, frozenset())


def reachable_beliefs(world: World, states: Iterable[State]) -> list[Belief]:
    """Every belief state that actions can lead to, nearest first, up to a million states in all."""
    beliefs = list(_first_beliefs(world, states).values())
    seen, held = set(beliefs), 0
    for belief in beliefs:
        held += len(belief)
        if held > EVALUATIONS:
            raise ValueError(f"The reachable beliefs hold over {EVALUATIONS:,} states.")
        for step in _steps_from(world, belief):
            beliefs += [outcome for outcome in step.outcomes.values() if outcome not in seen]
            seen.update(step.outcomes.values())
    return beliefs


def _first_beliefs(world: World, states: Iterable[State]) -> Branches:
    if beliefs := _by_percept(world, states):
        return beliefs
    raise ValueError("A belief needs at least one state.")


def _steps_from(world: World, belief: Belief) -> Iterable[Step]:
    first, *others = (list(world.actions(state)) for state in belief)
    for action in first:
        if all(action in possible for possible in others):
            outcomes = [list(world.results(state, action)) for state in belief]
            if all(outcomes):
                yield Step(action, _by_percept(world, (o for some in outcomes for o in some)))


def _by_percept(world: World, states: Iterable[State]) -> Branches:
    groups = defaultdict(set)
    for state in states:
        groups[world.percept(state)].add(state)
    return {percept: frozenset(group) for percept, group in groups.items()}
