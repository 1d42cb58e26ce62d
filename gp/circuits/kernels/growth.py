"""From a tree to the network that it builds, and back to a tidy tree."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from evosearch.jit import lean_kernel, lean_step
from gp.circuits.kernels.analysis import FIRST_INNER, GROUND, IN, OUT, Network
from gp.circuits.language import (
    BYPASS,
    CAPACITOR,
    CUT,
    GROUND_END,
    GROUND_START,
    INDUCTOR,
    PARALLEL,
    SERIES,
    WIRE,
)
from gp.language import CONSTANT
from gp.operators import Tree, put_node

Integers = NDArray[np.int64]

_DROPPED = -1


class GrowthSpace(NamedTuple):
    """Room to grow one tree.

    Attributes:
        roles: For each of the tree's nodes, its code. A number has the code of what it makes.
        leaves: For each part, the tree node that made it.
        stack: Wires still to be built, as start, end and kind of part.
        owners: For each circuit node, a lower one that a wire joins it to, or itself.
        ends, inductive, strength: Room for a `Network`.
    """

    roles: Integers
    leaves: Integers
    stack: Integers
    owners: Integers
    ends: Integers
    inductive: Integers
    strength: NDArray[np.float64]


def new_growth_space(tree_size: int) -> GrowthSpace:
    room = tree_size + FIRST_INNER
    shapes = room, room, (room, 3), room, (room, 2), room
    return GrowthSpace._make([*(np.empty(shape, np.int64) for shape in shapes), np.empty(room)])


@lean_kernel
def count_grown(growth: GrowthSpace, tree: Tree) -> tuple[int, int, bool]:
    """Grow a tree for Python, which reads the parts from `growth`."""
    network = grow(growth, tree)
    return len(network.strength), network.n_nodes, network.through


@lean_step
def grow(growth: GrowthSpace, tree: Tree) -> Network:
    """Run a tree on the embryo. The network has no nodes if wires short its input or output."""
    n_parts, n_nodes = _build(growth, tree)
    owners = growth.owners
    source, load = _root(owners, np.int64(IN)), _root(owners, np.int64(OUT))
    # An owner is lower than its node, so it has its final number by the time that it is read.
    count = FIRST_INNER
    for node in range(n_nodes):
        if owners[node] != node:
            owners[node] = owners[owners[node]]
        elif node >= FIRST_INNER:
            owners[node] = count
            count += 1
    for part in range(n_parts):
        for side in range(2):
            growth.ends[part, side] = owners[growth.ends[part, side]]
    return Network(
        growth.ends[:n_parts],
        growth.inductive[:n_parts],
        growth.strength[:n_parts],
        0 if source == GROUND or load == GROUND else count,
        source == load,
    )


@lean_step
def _build(growth: GrowthSpace, tree: Tree) -> tuple[int, int]:
    """Place the parts and the wires, and return how many parts and nodes there are."""
    stack, owners = growth.stack, growth.owners
    n_parts, n_nodes = 0, FIRST_INNER
    for node in range(len(owners)):
        owners[node] = node
    top = _push(stack, 0, IN, OUT, WIRE)
    for at in range(len(tree.codes)):
        top -= 1
        start, end, kind = stack[top, 0], stack[top, 1], stack[top, 2]
        code = np.int64(tree.codes[at])
        role = growth.roles[at] = kind if code == CONSTANT else code
        if role == WIRE:
            first, second = _root(owners, start), _root(owners, end)
            owners[max(first, second)] = min(first, second)
        elif code == CONSTANT:
            value, inductive = tree.values[at, 0], kind == INDUCTOR
            growth.ends[n_parts, 0], growth.ends[n_parts, 1] = start, end
            growth.inductive[n_parts], growth.leaves[n_parts] = inductive, at
            growth.strength[n_parts] = math.exp(-value if inductive else value)
            n_parts += 1
        elif code <= CAPACITOR:
            growth.roles[at] = _DROPPED
            top = _push(stack, top, start, end, code)
        elif code == SERIES:
            top = _push(stack, _push(stack, top, n_nodes, end, kind), start, n_nodes, kind)
            n_nodes += 1
        elif code != CUT:
            near = end if code == GROUND_END else start
            far = end if code == PARALLEL else OUT if code == BYPASS else GROUND
            top = _push(stack, _push(stack, top, near, far, kind), start, end, kind)
    return n_parts, n_nodes


@lean_step
def write_tidy(growth: GrowthSpace, network: Network, size: int, tidy: Tree) -> int:
    """Write the tree just grown, with its network's values and no idle nodes; return its size.

    Each part gets an `L` or `C` of its own, so that it keeps its kind when crossover moves it.
    """
    roles = growth.roles
    _drop_idle_nodes(growth, size)
    written, part = np.int64(0), 0
    for at in range(size):
        if roles[at] != _DROPPED:
            written = put_node(tidy, written, roles[at], 0.0)
        if part < len(network.strength) and growth.leaves[part] == at:
            if INDUCTOR <= roles[at] <= CAPACITOR:
                value = math.log(network.strength[part])
                value = -value if roles[at] == INDUCTOR else value
                written = put_node(tidy, written, np.int64(CONSTANT), value)
            part += 1
    return int(written)


@lean_step
def _drop_idle_nodes(growth: GrowthSpace, size: int) -> None:
    """Reduce `series(wire, x)`, `parallel(x, cut)` and the like to `x`, from the leaves up."""
    roles, heads, top = growth.roles, growth.owners, 0
    for at in range(size - 1, -1, -1):
        role = roles[at]
        if role == _DROPPED:
            continue
        head = at
        if SERIES <= role <= BYPASS:
            top -= 2
            first, second = heads[top + 1], heads[top]
            idle = WIRE if role == SERIES else CUT
            alike = roles[first] == roles[second] >= WIRE and role < GROUND_START
            if roles[second] == idle or alike:
                head, roles[at], roles[second] = first, _DROPPED, _DROPPED
            elif roles[first] == idle and role < GROUND_START:
                head, roles[at], roles[first] = second, _DROPPED, _DROPPED
        heads[top] = head
        top += 1


@lean_step(inline="always")
def _push(stack: Integers, top: int, start: int, end: int, kind: int) -> int:
    stack[top, 0], stack[top, 1], stack[top, 2] = start, end, kind
    return top + 1


@lean_step
def _root(owners: Integers, node: int) -> int:
    while owners[node] != node:
        node = owners[node]
    return node
