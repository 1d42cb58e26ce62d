"""Online search: the agent learns where an action leads only by taking it."""

import math
from collections.abc import Callable
from typing import NamedTuple, Unpack

from evosearch.control.options import Options, budget_from, check_counts
from evosearch.control.result import Result
from evosearch.control.rounds import Rounds
from evosearch.uncertain.world import Action, State, World

STEPS = 1_000_000


class Walk(NamedTuple):
    """The states that an agent went through, the first included, and the actions that it took."""

    states: list[State]
    actions: list[Action]


def online_dfs(world: World, start: State, **options: Unpack[Options]) -> Result:
    """Try each new action; where none is left, walk back to the nearest state that has one.

    The way back is the shortest that the agent knows, so actions need not be reversible. The
    default limit is a million steps.

    Args:
        world: Its `result` is called once for each step taken, and must be deterministic.
        start: The first state.
        **options: Limits, callbacks and progress: see `Options`. An evaluation is a step.

    Returns:
        `best` is the `Walk`, `value` its cost, and `stopped_by` is "goal". If no goal was reached,
        `value` is infinite, and `stopped_by` is "impossible" (all was explored), "dead end" (the
        agent is shut in) or a limit.
    """
    return _Agent(world, options).explore(start, _depth_first, trials=1)


def lrta_star(world: World, start: State, *, trials: int = 1, **options: Unpack[Options]) -> Result:
    """Learning real-time A*: go where the goal seems nearest, and update the last estimate.

    Guesses start from `world.estimate`. With several `trials`, the agent is put back at `start`
    and keeps what it has learned; if no guess is too high, its walks converge on a cheapest one.
    The result has the cheapest walk, and the logbook each trial's `cost`. The rest is as for
    `online_dfs`.
    """
    check_counts(1, trials=trials)
    return _Agent(world, options).explore(start, _learning, trials)


class _Agent:
    """Walks through a world, and maps it."""

    def __init__(self, world: World, options: Options) -> None:
        self.world = world
        self.rounds = Rounds(budget_from(options, evaluations=STEPS), False, options)
        self.untried: dict[State, list[Action]] = {}
        self.known: dict[State, dict[Action, tuple[State, float]]] = {}
        self.goals: set[State] = set()
        self.guesses: dict[State, float] = {}
        self.route: list[Action] = []  # The way back that is being followed, its next action last.
        self.steps_without_news = 0

    def explore(self, start: State, choose: "_Policy", trials: int) -> Result:
        rounds = self.rounds
        with rounds.running():
            for _ in range(trials):
                walk = Walk([start], [])
                rounds.offer(walk, math.inf)
                cost = self._walk(walk, choose)
                rounds.offer(walk, cost)
                rounds.end_round(cost=cost)
                if rounds.over:
                    break
        if rounds.value < math.inf:
            reason = "goal"
        else:
            reason = "dead end" if any(self.untried.values()) else "impossible"
        return rounds.result(reason)

    def _walk(self, walk: Walk, choose: "_Policy") -> float:
        state, total = self._arrive(walk.states[0]), 0.0
        while state not in self.goals:
            choice = choose(self, state)
            if not choice or self.rounds.over:
                return math.inf
            state, cost = self._act(state, choice[0])
            walk.states.append(state)
            walk.actions.append(choice[0])
            total += cost
        return total

    def _arrive(self, state: State) -> State:
        if state not in self.known:
            self.known[state], self.guesses[state] = {}, 0.0
            if self.world.is_goal(state):
                self.goals.add(state)
            else:
                self.untried[state] = list(dict.fromkeys(self.world.actions(state)))
                self.guesses[state] = self.world.estimate(state)
                if math.isnan(self.guesses[state]):
                    raise ValueError(f"The estimate for {state!r} is NaN.")
        return state

    def _act(self, state: State, action: Action) -> tuple[State, float]:
        outcome = self._arrive(self.world.result(state, action))
        cost = self.world.cost(state, action, outcome)
        if not 0 < cost < math.inf:
            raise ValueError(f"{action!r} from {state!r} costs {cost}; a cost must be above 0.")
        self.rounds.evaluations += 1
        self.steps_without_news += 1
        if action not in self.known[state]:
            self.untried[state].remove(action)
            self.known[state][action], self.steps_without_news = (outcome, cost), 0
        elif self.known[state][action][0] != outcome:
            raise ValueError(f"{action!r} from {state!r} has two outcomes. Use and_or_search.")
        return outcome, cost

    def way_out(self, start: State) -> list[Action]:
        """The shortest known way to an untried action or a goal, last action first; or none."""
        came_by: dict[State, tuple[State, Action]] = {start: (start, None)}
        reached = [start]
        for state in reached:
            if state in self.goals or self.untried[state]:
                way = []
                while state != start:
                    state, action = came_by[state]
                    way.append(action)
                return way
            for action, (outcome, _) in self.known[state].items():
                if outcome not in came_by:
                    came_by[outcome] = state, action
                    reached.append(outcome)
        return []


_Policy = Callable[[_Agent, State], list[Action]]
"""Returns a list of the one action to take, or an empty list to give up."""


def _depth_first(agent: _Agent, state: State) -> list[Action]:
    if agent.untried[state]:
        return agent.untried[state][:1]
    agent.route = agent.route or agent.way_out(state)
    return [agent.route.pop()] if agent.route else []


def _learning(agent: _Agent, state: State) -> list[Action]:
    guesses, untried = agent.guesses, agent.untried[state]
    # With no way to a goal, estimates rise for ever. Checking seldom keeps steps cheap.
    if not untried and agent.steps_without_news >= len(agent.known):
        agent.steps_without_news = 0
        if not agent.way_out(state):
            return []
    # An untried action is taken to lead to the goal as cheaply as can be hoped.
    prospects = {action: agent.world.estimate(state) for action in untried[:1]}
    prospects |= {action: cost + guesses[to] for action, (to, cost) in agent.known[state].items()}
    if not prospects:
        return []
    action = min(prospects, key=prospects.__getitem__)
    guesses[state] = max(guesses[state], prospects[action])
    return [action]
