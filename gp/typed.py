"""Random trees for the primitive sets on which DEAP's generators fail.

DEAP decides between a leaf and a primitive before it looks at the type that is needed, so it
fails on a type that has only one of the two. It has no size limit either.
"""

import math
import random
from typing import Any

from deap.gp import MetaEphemeral, Primitive, PrimitiveSetTyped


def is_typed(pset: PrimitiveSetTyped) -> bool:
    """Whether some nodes of the set can't stand in some places."""
    return len({pset.ret, *pset.terminals, *pset.primitives}) > 1


class TreeGrower:
    """Grows well-typed trees of at most `max_size` nodes, with the `random` module."""

    def __init__(self, pset: PrimitiveSetTyped, max_size: int) -> None:
        self.pset = pset
        self.max_size = max_size
        self.types = {pset.ret, *pset.terminals, *pset.primitives}
        self.least_size: dict[type, float] = dict.fromkeys(self.types, math.inf)
        for _ in self.types:  # Each pass settles one more type at least.
            for kind in self.types:
                self.least_size[kind] = min(map(self._least, self._nodes(kind)), default=math.inf)
        if self.least_size[pset.ret] == math.inf:
            lacking = sorted(kind.__name__ for kind in self.types if not pset.terminals.get(kind))
            raise ValueError(
                f"The primitive set {pset.name!r} can make no {pset.ret.__name__}: "
                f"it has no terminals of type {', '.join(lacking)}."
            )

    def deap_can_make(self, depth: int) -> bool:
        """Whether DEAP's generators are sure to make a tree of that depth within the limit."""
        pset = self.pset
        if not all(pset.terminals.get(kind) and pset.primitives.get(kind) for kind in self.types):
            return False
        widest = max(node.arity for kind in self.types for node in pset.primitives[kind])
        return sum(widest**level for level in range(depth + 1)) <= self.max_size

    def grow(self, kind: type, shallowest: int, deepest: int) -> list[Any]:
        """Nodes in prefix order, with leaves between two depths as far as the types allow."""
        nodes, pending = [], [(kind, 0)]
        spare = max(0.0, self.max_size - self.least_size[kind])
        while pending:
            kind, depth = pending.pop()
            least = self.least_size[kind]
            ends = depth >= deepest or (
                depth >= shallowest and random.random() < self.pset.terminalRatio
            )
            node = self._choose(kind, least if ends else least + spare)
            spare -= self._least(node) - least
            nodes.append(node() if isinstance(node, MetaEphemeral) else node)
            pending += [(needed, depth + 1) for needed in reversed(_arguments(node))]
        return nodes

    def _choose(self, kind: type, room: float) -> Any:
        """A primitive if one can be finished in `room` nodes, and otherwise a terminal."""
        fitting = [node for node in self.pset.primitives.get(kind, ()) if self._least(node) <= room]
        return random.choice(fitting or self.pset.terminals[kind])

    def _nodes(self, kind: type) -> list[Any]:
        return [*self.pset.terminals.get(kind, ()), *self.pset.primitives.get(kind, ())]

    def _least(self, node: Any) -> float:
        """The size of the smallest tree under a node."""
        return 1 + sum(self.least_size[kind] for kind in _arguments(node))


def _arguments(node: Any) -> list[type]:
    return node.args if isinstance(node, Primitive) else []
