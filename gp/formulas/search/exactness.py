"""Ending the search once a formula fits exactly."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from evosearch.members import Scored
from evosearch.state import Turn
from gp.formulas.expression.tree import from_tree, tree_at
from gp.formulas.finishing.polishing import Polisher
from gp.operators import Tree

_SHORT, _PATIENCE = 18.0, 60
"""A formula of so few nats that is right to float32's digits is likely a law with rounded data.
It gets so many generations to be bettered."""


def exact_tree(memory: Mapping[str, Any]) -> Tree | None:
    return Tree(memory["exact_codes"], memory["exact_values"]) if "exact_codes" in memory else None


def watch_for_exact(flawless: Scored, polisher: Polisher, turn: Turn) -> None:
    """Check in float64 the fittest tree of those in which float32 can see no error."""
    memory, index = turn.memory, flawless.fitness.argmin()
    # The fittest is mostly the one checked before, so a rival to it is checked only now and then.
    to_beat = memory.get("checked_fitness", np.inf) if turn.generation % 8 else np.inf
    if flawless.fitness[index] < to_beat and not exact_tree(memory):
        memory["checked_fitness"] = np.array(flawless.fitness[index])
        tree = tree_at(flawless.members, index)
        polished = polisher.polish(from_tree(tree, flawless.members.language))
        if polished and polished.exact:
            memory["exact_codes"], memory["exact_values"] = tree
            to_shrink = 1 + polished.formula.size // 2
            memory["last_generation"] = np.array(turn.generation + to_shrink)
        elif polished and polished.nats < _SHORT:
            memory.setdefault("last_generation", np.array(turn.generation + _PATIENCE))
    if turn.generation >= memory.get("last_generation", np.inf):
        turn.stop = "exact"
