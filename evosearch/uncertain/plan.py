"""Contingency plans, and how they print and draw."""

from collections import Counter
from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import graphviz

from evosearch import drawing
from evosearch.uncertain.world import Action, State

Branches = dict[Hashable, State]
"""From what the agent may observe to the state, or belief state, that it is then in."""

DEEPEST_INDENT = 20


class Step(NamedTuple):
    """An action, and where it may lead."""

    action: Action
    outcomes: Branches


@dataclass(repr=False)
class Plan:
    """What to do in every state that may come up. It prints as a program, and draws as a graph.

    Attributes:
        starts: The first state, or one for each first observation.
        steps: The step to take in each state. A state without one is a goal.
    """

    starts: Branches
    steps: dict[State, Step]

    @property
    def actions(self) -> list[Action]:
        """The actions in order, for a plan that never branches."""
        if len(self.starts) > 1 or any(len(step.outcomes) > 1 for step in self.steps.values()):
            raise ValueError("This plan branches. Print it, or carry it out with follow().")
        return self.follow(lambda action: None)

    def follow(self, act: Callable[[Action], Hashable], observed: Hashable = None) -> list[Action]:
        """Carry the plan out, and return the actions taken.

        Args:
            act: Does an action and returns what is then observed: the state, or for a plan from
                `belief_search` the percept.
            observed: The percept before the first action, if the plan depends on it.
        """
        taken, state = [], _branch(self.starts, observed)
        while state in self.steps:
            action, outcomes = self.steps[state]
            taken.append(action)
            state = _branch(outcomes, act(action))
        return taken

    def __str__(self) -> str:
        return "\n".join(
            "    " * min(depth, DEEPEST_INDENT) + line for depth, line in self._lines()
        )

    def __repr__(self) -> str:
        return f"<Plan of {len(self.steps)} steps>"

    def _lines(self) -> Iterator[tuple[int, str]]:
        """A step that is reached in several ways is written once, with a number to go to."""
        forks = [self.starts, *(step.outcomes for step in self.steps.values())]
        ways_in = Counter(state for branches in forks for state in branches.values())
        numbers: dict[State, int] = {}
        pending = _cases(self.starts, 0)
        while pending:
            depth, condition, state = pending.pop()
            if condition:
                yield depth - 1, condition
            if state in numbers:
                yield depth, f"go to {numbers[state]}"
            elif state in self.steps:
                action, outcomes = self.steps[state]
                if ways_in[state] > 1:
                    numbers[state] = len(numbers) + 1
                yield depth, f"{numbers[state]}: {action}" if state in numbers else str(action)
                pending += _cases(outcomes, depth)
            elif condition or not self.steps:
                yield depth, "done"

    def to_graphviz(self) -> graphviz.Digraph:
        """A box for each action, and an arrow for each thing that may be observed after it."""
        graph = drawing.new_graph()
        graph.node("start", "start", fillcolor=drawing.PLAIN)
        graph.node("done", "done", fillcolor=drawing.LEAF)
        names = {state: f"step{number}" for number, state in enumerate(self.steps)}
        forks = {"start": self.starts}
        for state, (action, outcomes) in self.steps.items():
            graph.node(names[state], drawing.label(str(action)))
            forks[names[state]] = outcomes
        for name, branches in forks.items():
            for observed, state in _in_order(branches):
                label = drawing.label(f" {observed} ") if len(branches) > 1 else None
                graph.edge(name, names.get(state, "done"), label)
        return graph

    def _repr_svg_(self) -> str | None:
        return drawing.render(self.to_graphviz()).decode() if len(self.steps) <= 200 else None


def _branch(branches: Branches, observed: Hashable) -> State:
    if observed is None and len(branches) == 1:
        return next(iter(branches.values()))
    if observed not in branches:
        raise ValueError(f"The plan expects one of {list(branches)} here, not {observed!r}.")
    return branches[observed]


def _in_order(branches: Branches) -> list[tuple[Hashable, State]]:
    return sorted(branches.items(), key=lambda branch: str(branch[0]))


def _cases(branches: Branches, depth: int) -> list[tuple[int, str, Any]]:
    """The depth, condition and state of each branch, the first last."""
    if len(branches) == 1:
        return [(depth, "", _branch(branches, None))]
    return [(depth + 1, f"if {seen}:", state) for seen, state in reversed(_in_order(branches))]
