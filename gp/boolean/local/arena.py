"""Trees that remember every node's outputs, so that an edit costs only a path to the root.

A node never changes once it is made. An edit makes new nodes and shares the rest, and the arena
is emptied and refilled when it has too many dead ones.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from evosearch.jit import int64, lean_step
from gp.boolean.bit_parallel import Codes, Words, binary_gate, gate
from gp.boolean.local.templates import Basis

inlined = lean_step(forceinline=True)
"""A real call would copy the description of every array in the arena."""

CODE, SIZE, HEIGHT, CHILD = range(4)
"""The columns of a node. Three children follow, of which the unused ones repeat the first."""


class Arena(NamedTuple):
    """Nodes by number. The first ones are the inputs.

    Attributes:
        basis: The functions.
        nodes: A row for each node.
        outputs: Each node's output on every case.
        used: How many nodes there are, in an array of one.
        stack: Room to work.
    """

    basis: Basis
    nodes: NDArray[np.int32]
    outputs: Words
    used: NDArray[np.int64]
    stack: NDArray[np.int64]


def new_arena(basis: Basis, inputs: Words, room: int) -> Arena:
    count = len(inputs)
    nodes = np.empty((count + room, CHILD + 3), np.int32)
    outputs = np.empty((count + room, inputs.shape[1]), np.uint64)
    nodes[:count] = np.arange(count)[:, None]
    nodes[:count, CODE] += len(basis.arity)
    nodes[:count, SIZE], nodes[:count, HEIGHT] = 1, 0
    outputs[:count] = inputs
    return Arena(basis, nodes, outputs, np.array([count]), np.empty(room, np.int64))


@inlined
def size_of(arena: Arena, node: int) -> int:
    return int64(arena.nodes[node, SIZE])


@inlined
def arity_of(arena: Arena, node: int) -> int:
    return int64(arena.basis.arity[arena.nodes[node, CODE]]) if size_of(arena, node) > 1 else 0


@inlined
def child_of(arena: Arena, node: int, place: int) -> int:
    return int64(arena.nodes[node, CHILD + place])


@inlined
def opposite_of(arena: Arena, node: int) -> int:
    """The code that would negate a node, or 0."""
    return arena.basis.opposite[arena.nodes[node, CODE]] if size_of(arena, node) > 1 else 0


@inlined
def add_node(arena: Arena, code: int, a: int, b: int, c: int) -> int:
    """Make and evaluate a node. Children beyond its arity are ignored."""
    nodes, outputs, new = arena.nodes, arena.outputs, arena.used[0]
    arity, table = arena.basis.arity[code], int64(arena.basis.tables[code])
    b, c = b if arity > 1 else a, c if arity > 2 else a
    arena.used[0] += 1
    nodes[new, CODE], nodes[new, CHILD], nodes[new, CHILD + 1] = code, a, b
    nodes[new, CHILD + 2] = c
    size = nodes[a, SIZE] + nodes[b, SIZE] * (arity > 1) + nodes[c, SIZE] * (arity > 2)
    nodes[new, SIZE] = 1 + size
    nodes[new, HEIGHT] = 1 + max(nodes[a, HEIGHT], nodes[b, HEIGHT], nodes[c, HEIGHT])
    if arity < 3:
        for word in range(outputs.shape[1]):
            outputs[new, word] = binary_gate(table, outputs[a, word], outputs[b, word])
    else:
        for word in range(outputs.shape[1]):
            outputs[new, word] = gate(table, outputs[a, word], outputs[b, word], outputs[c, word])
    return new


@inlined
def with_child(arena: Arena, node: int, place: int, child: int) -> int:
    """A copy of a node with one child replaced."""
    a = child if place == 0 else child_of(arena, node, int64(0))
    b = child if place == 1 else child_of(arena, node, int64(1))
    c = child if place == 2 else child_of(arena, node, int64(2))
    return add_node(arena, int64(arena.nodes[node, CODE]), a, b, c)


@inlined
def negated(arena: Arena, node: int) -> int:
    a, b, c = arena.nodes[node, CHILD], arena.nodes[node, CHILD + 1], arena.nodes[node, CHILD + 2]
    return add_node(arena, opposite_of(arena, node), int64(a), int64(b), int64(c))


@inlined
def build(arena: Arena, codes: Codes, leaves: NDArray[np.int64]) -> int:
    """Add a tree, given in prefix order, whose terminals stand for the nodes `leaves`."""
    stack, top, first_leaf = arena.stack, 1, len(arena.basis.arity)
    for index in range(len(codes) - 1, -1, -1):
        code = int64(codes[index])
        if code >= first_leaf:
            top += 1
            stack[top] = leaves[code - first_leaf]
        else:
            new = add_node(arena, code, stack[top], stack[top - 1], stack[top - 2])
            top += 1 - int64(arena.basis.arity[code])
            stack[top] = new
    return stack[top]


@inlined
def flatten(arena: Arena, root: int, codes: Codes) -> int:
    """Write a tree out in prefix order, and return its size."""
    stack, top, size = arena.stack, 1, 0
    stack[0] = root
    while top:
        top -= 1
        node = stack[top]
        codes[size] = arena.nodes[node, CODE]
        size += 1
        for place in range(arity_of(arena, node) - 1, -1, -1):
            stack[top] = child_of(arena, node, place)
            top += 1
    return size
