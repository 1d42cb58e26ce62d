"""The interface of a world in which an agent acts."""

from collections.abc import Hashable, Iterable
from typing import Any

State = Any
Action = Any


class World:
    """States, actions and goals. Subclass it. States, actions and percepts must be hashable.

    A world needs `actions`, `is_goal`, and either `result` or, if an action can have several
    outcomes, `results`.
    """

    def actions(self, state: State) -> Iterable[Action]:
        """What can be done in a state. Earlier actions are preferred."""
        raise NotImplementedError(f"{type(self).__name__} needs actions(state).")

    def is_goal(self, state: State) -> bool:
        """Whether the agent may stop here."""
        raise NotImplementedError(f"{type(self).__name__} needs is_goal(state).")

    def result(self, state: State, action: Action) -> State:
        """Where an action leads. An online search calls this only as it takes the action."""
        raise NotImplementedError(f"{type(self).__name__} needs result(state, action).")

    def results(self, state: State, action: Action) -> Iterable[State]:
        """Every state that an action might lead to."""
        return [self.result(state, action)]

    def percept(self, state: State) -> Hashable:
        """What the agent senses in a state, for `belief_search`. By default, nothing."""
        return None

    def cost(self, state: State, action: Action, outcome: State) -> float:
        """The cost of a step, above 0, for the online searches."""
        return 1.0

    def estimate(self, state: State) -> float:
        """A guess at the cost on to a goal, for `lrta_star`. It should not be too high."""
        return 0.0
