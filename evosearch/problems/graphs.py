"""Problems that put each node of a graph into a group: colouring and partitioning."""

import math
from collections.abc import Hashable, Iterable, Sequence
from random import Random
from typing import Any

import numpy as np
from numpy.typing import NDArray

from evosearch.control.options import check_counts
from evosearch.local.compiling import compiled
from evosearch.local.problem import Problem
from evosearch.problems.states import choices, rearrangement

Groups = NDArray[np.int64]
"""Each node's group, in the order of `nodes`."""

TRIES = 16
"""Draws in search of a node on a border, where most useful swaps are."""


class _Grouping(Problem):
    """A graph as adjacency lists: node v's are `first[v]` up to `first[v + 1]`."""

    n: int
    k: int
    first: NDArray[np.int64]
    others: NDArray[np.int64]
    weights: NDArray[np.float64]
    goal = 0

    def __init__(self, edges: Iterable[Sequence[Any]], k: int, nodes: Iterable[Hashable]) -> None:
        if isinstance(edges, dict):  # Its keys alone could pass for edges.
            raise ValueError("Give a list of (node, node) or (node, node, weight), not a dict.")
        number = {node: index for index, node in enumerate(dict.fromkeys(nodes))}
        weight_of: dict[tuple[int, int], float] = {}
        for edge in edges:
            *pair, weight = _weighted(edge)
            a, b = (number.setdefault(node, len(number)) for node in pair)
            if a == b or not 0 <= weight < math.inf:
                raise ValueError(f"The edge {edge!r} needs two nodes and a weight of 0 or more.")
            if weight_of.setdefault((a, b), weight) != weight:
                raise ValueError(f"The edge {edge!r} is given twice, with different weights.")
            weight_of[b, a] = weight
        if not number:
            raise ValueError("The graph has no nodes.")
        self.nodes, self.n, self.k = list(number), len(number), int(k)
        ends = np.array(list(weight_of), np.int64).reshape(-1, 2)
        order = np.argsort(ends[:, 0], kind="stable")
        self.first = np.searchsorted(ends[order, 0], np.arange(self.n + 1)).astype(np.int64)
        self.others, self.weights = ends[order, 1], np.array(list(weight_of.values()))[order]
        self.effort = min(20_000 * self.n, 100_000_000)

    def groups(self, state: Groups) -> dict[Hashable, int]:
        """Each node's colour or part, by the node's name."""
        return dict(zip(self.nodes, state.tolist(), strict=True))

    def _pull(self, state: Groups, node: int, group: int) -> float:
        """The weight of a node's edges into a group."""
        total = 0.0
        for edge in range(self.first[node], self.first[node + 1]):
            total += self.weights[edge] * (state[self.others[edge]] == group)
        return total

    def _weight_of_edges(self, state: Groups, within_groups: bool) -> float:
        total = 0.0
        for node in range(self.n):
            for edge in range(self.first[node], self.first[node + 1]):
                if (state[node] == state[self.others[edge]]) == within_groups:
                    total += self.weights[edge]
        return total / 2


@compiled
class GraphColouring(_Grouping):
    """Colour the nodes so that no edge joins two of one colour.

    The value is the weight of the edges that do. A state is an array of colours, in the order of
    `nodes`, and a move is `(node, colour)`.

    Args:
        edges: `(node, node)` or `(node, node, weight)`, with any hashable names. An edge that is
            listed again, in either direction, counts once.
        colours: How many colours there are.
        nodes: Nodes to number first, such as those with no edges.
    """

    def __init__(
        self, edges: Iterable[Sequence[Any]], colours: int, nodes: Iterable[Hashable] = ()
    ) -> None:
        check_counts(1, colours=colours)
        super().__init__(edges, colours, nodes)

    def random_start(self, rng: Random) -> Groups:
        return self.as_state([rng.randrange(self.k) for _ in range(self.n)])

    def as_state(self, start: Any) -> Groups:
        return choices(start, self.n, self.k)

    def value(self, state: Groups) -> float:
        return self._weight_of_edges(state, True)

    def moves(self, state: Groups) -> list[tuple[int, int]]:
        return [
            (v, colour) for v in range(self.n) for colour in range(self.k) if colour != state[v]
        ]

    def random_move(self, state: Groups, rng: Random) -> tuple[int, int]:
        node = rng.randrange(self.n)
        return node, (state[node] + 1 + rng.randrange(max(self.k - 1, 1))) % self.k

    def delta(self, state: Groups, move: tuple[int, int]) -> float:
        node, colour = move
        return self._pull(state, node, colour) - self._pull(state, node, state[node])

    def apply(self, state: Groups, move: tuple[int, int]) -> Groups:
        node, colour = move
        state[node] = colour
        return state


@compiled
class GraphPartition(_Grouping):
    """Split the nodes into parts of equal size, give or take one, cutting as little as possible.

    The value is the weight of the edges between parts. A state is an array of parts, in the order
    of `nodes`, and a move is a pair of nodes to swap.

    Args:
        edges: As for `GraphColouring`.
        parts: How many parts to make.
        nodes: Nodes to number first, such as those with no edges.
    """

    def __init__(
        self, edges: Iterable[Sequence[Any]], parts: int = 2, nodes: Iterable[Hashable] = ()
    ) -> None:
        check_counts(1, parts=parts)
        super().__init__(edges, parts, nodes)

    def random_start(self, rng: Random) -> Groups:
        return self.as_state([node % self.k for node in rng.sample(range(self.n), self.n)])

    def as_state(self, start: Any) -> Groups:
        meaning = "put equally many nodes in each part, with any spare ones in the first parts"
        return rearrangement(start, np.arange(self.n) % self.k, meaning)

    def value(self, state: Groups) -> float:
        return self._weight_of_edges(state, False)

    def moves(self, state: Groups) -> list[tuple[int, int]]:
        return [(a, b) for a in range(self.n) for b in range(a) if state[a] != state[b]]

    def random_move(self, state: Groups, rng: Random) -> tuple[int, int]:
        """Swap two nodes, by preference ones on a border and in different parts."""
        a, b = self._on_border(state, rng), self._on_border(state, rng)
        return a, b if state[a] != state[b] else self._on_border(state, rng)

    def delta(self, state: Groups, move: tuple[int, int]) -> float:
        a, b = move
        return self._cost_of_leaving(state, a, b) + self._cost_of_leaving(state, b, a)

    def apply(self, state: Groups, move: tuple[int, int]) -> Groups:
        a, b = move
        state[a], state[b] = state[b], state[a]
        return state

    def _cost_of_leaving(self, state: Groups, node: int, partner: int) -> float:
        """What the cut gains as a node takes its partner's part. An edge between them stays cut."""
        change = 0.0
        for edge in range(self.first[node], self.first[node + 1]):
            part = state[self.others[edge]]
            if self.others[edge] != partner:
                newly_cut = int(part == state[node]) - int(part == state[partner])
                change += self.weights[edge] * newly_cut
        return change

    def _on_border(self, state: Groups, rng: Random) -> int:
        """A node with an edge into another part or with none at all, if a few tries find one."""
        node = 0
        for _ in range(TRIES):
            node = rng.randrange(self.n)
            degree = self.first[node + 1] - self.first[node]
            if not degree:
                break
            if state[self.others[self.first[node] + rng.randrange(degree)]] != state[node]:
                break
        return node


def _weighted(edge: Any) -> tuple[Hashable, Hashable, float]:
    try:
        a, b, weight = (*edge, 1.0) if len(edge) == 2 else edge
        return a, b, float(weight)
    except (TypeError, ValueError):
        raise ValueError(
            f"An edge is (node, node) or (node, node, weight), not {edge!r}."
        ) from None
