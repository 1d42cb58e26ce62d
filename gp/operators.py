"""Compiled steps that make one tree: initialisation, crossover and mutation.

Each writes into `child`, returns the child's size, and never passes the limits.
"""

from typing import Any, NamedTuple

import numpy as np
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic
from numpy.typing import NDArray

from evosearch.jit import int64, lean_step
from evosearch.streams import Stream, below, normal, uniform
from gp.language import CONSTANT, Grammar

TRIES = 12
"""Attempts at a child within the limits. After that many, a copy of the parent will do."""


class Tree(NamedTuple):
    """One tree's part of a `Forest`, or room for a tree."""

    codes: NDArray[np.uint16]
    values: NDArray[np.float64]


class Variation(NamedTuple):
    """How children are made. Each comes from one operator, or else is a copy of its parent.

    Attributes:
        crossover: Probability of taking a subtree from a second parent.
        subtree: Probability of replacing a subtree with a random one.
        point: Probability of changing one node to another of the same arity.
        hoist: Probability of replacing a subtree with one of its own subtrees.
        constant: Probability of nudging one constant.
        inner_bias: Share of cuts made at inner nodes and not at leaves.
        subtree_depth: Greatest depth of the random subtree.
        max_size: Most nodes in a tree.
        max_depth: Greatest depth of a tree. As in DEAP, the root has depth 0.
    """

    crossover: float = 0.7
    subtree: float = 0.1
    point: float = 0.1
    hoist: float = 0.05
    constant: float = 0.03
    inner_bias: float = 0.9
    subtree_depth: int = 3
    max_size: int = 200
    max_depth: int = 17


class Bench(NamedTuple):
    """One thread's tools for breeding."""

    grammar: Grammar
    variation: Variation
    stream: Stream
    spare: Tree
    stack: NDArray[np.int64]


def new_tree(room: int, width: int) -> Tree:
    return Tree(np.empty(room, np.uint16), np.empty((room, width)))


def new_bench(grammar: Grammar, variation: Variation, width: int, room: int) -> Bench:
    """Tools for trees of up to `room` nodes."""
    stack = np.empty(room + 2, np.int64)
    return Bench(grammar, variation, np.zeros(1, np.uint64), new_tree(room, width), stack)


@lean_step
def subtree_end(arity: NDArray[np.uint8], codes: NDArray[np.uint16], node: int) -> int:
    missing = 1
    while missing:
        missing += int64(arity[codes[np.uint64(node)]]) - 1
        node += 1
    return node


@lean_step
def depth_of(bench: Bench, codes: NDArray[np.uint16]) -> int:
    """The depth of a whole tree."""
    depths, top, deepest = bench.stack, 1, 0
    depths[0] = 0
    for code in codes:
        top -= 1
        depth = depths[np.uint64(top)]
        deepest = max(deepest, depth)
        # Two are always written, since a branch on the arity would be mispredicted.
        depths[np.uint64(top)] = depths[np.uint64(top + 1)] = depth + 1
        arity = int64(bench.grammar.arity[code])
        if arity > 2:
            depths[top : top + arity] = depth + 1
        top += arity
    return deepest


def _type_move_rows(
    typing_context: Any, target: Any, at: Any, source: Any, start: Any, count: Any
) -> Any:
    """`target[at:][:count] = source[start:][:count]` by memmove, which is quick on short runs."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        to, origin = (context.make_array(target)(context, builder, values[n]) for n in (0, 2))
        row = (
            to.itemsize
            if target.ndim == 1
            else builder.mul(to.itemsize, builder.extract_value(to.shape, 1))
        )
        destination, source_start = (
            cgutils.pointer_add(builder, array.data, builder.mul(first, row))
            for array, first in ((to, values[1]), (origin, values[3]))
        )
        cgutils.raw_memmove(builder, destination, source_start, values[4], row)

    if target == source and target.layout == "C":
        return types.void(target, types.intp, source, types.intp, types.intp), generate
    return None


_move_rows: Any = intrinsic(_type_move_rows)


@lean_step
def copy_nodes(source: Tree, start: int, stop: int, target: Tree, at: int) -> int:
    """Copy nodes to `target[at:]`, and return where they end."""
    _move_rows(target.codes, at, source.codes, start, stop - start)
    _move_rows(target.values, at, source.values, start, stop - start)
    return at + stop - start


@lean_step
def put_node(tree: Tree, at: int, code: int, value: float) -> int:
    """Write one node, and return the next place."""
    tree.codes[at] = code
    for column in range(tree.values.shape[1]):
        tree.values[at, column] = 0.0 if column else value
    return at + 1


@lean_step
def graft(bench: Bench, parent: Tree, cut: int, donor: Tree, donor_root: int, child: Tree) -> int:
    """Put the subtree at `donor_root` in place of `cut`. Return 0 if that passes a limit."""
    arity, limits = bench.grammar.arity, bench.variation
    cut_end = subtree_end(arity, parent.codes, cut)
    donor_end = subtree_end(arity, donor.codes, donor_root)
    size = len(parent.codes) - (cut_end - cut) + (donor_end - donor_root)
    if size > limits.max_size:
        return 0
    at = copy_nodes(parent, int64(0), cut, child, int64(0))
    at = copy_nodes(donor, donor_root, donor_end, child, at)
    copy_nodes(parent, cut_end, len(parent.codes), child, at)
    if size > limits.max_depth and depth_of(bench, child.codes[:size]) > limits.max_depth:
        return 0
    return size


@lean_step
def choose_cut(bench: Bench, codes: NDArray[np.uint16]) -> int:
    """An inner node with probability `inner_bias`, and otherwise a leaf."""
    inner = len(codes) > 1 and uniform(bench.stream) < bench.variation.inner_bias
    while True:
        node = below(bench.stream, len(codes))
        if (bench.grammar.arity[codes[node]] > 0) == inner:
            return node


@lean_step
def put_terminal(bench: Bench, tree: Tree, at: int) -> int:
    terminals, constants = bench.grammar.terminals, bench.grammar.constants
    code = int64(terminals[below(bench.stream, len(terminals))])
    value = constants[below(bench.stream, len(constants))] if code == CONSTANT else 0.0
    return put_node(tree, at, code, value)


@lean_step
def random_tree(bench: Bench, shallowest: int, deepest: int, child: Tree) -> int:
    """Grow leaves between two depths, as DEAP does. With equal depths, the tree is full."""
    grammar, depths = bench.grammar, bench.stack
    room = min(bench.variation.max_size, len(child.codes))
    leaf_share = len(grammar.terminals) / (len(grammar.terminals) + len(grammar.functions))
    size, top = int64(0), 1
    depths[0] = 0
    while top:
        top -= 1
        depth = depths[top]
        ends = depth >= deepest or (depth >= shallowest and uniform(bench.stream) < leaf_share)
        if not ends and len(grammar.functions):
            code = int64(grammar.functions[below(bench.stream, len(grammar.functions))])
            if size + top + 1 + grammar.arity[code] <= room:
                size = put_node(child, size, code, 0.0)
                for _ in range(grammar.arity[code]):
                    depths[top] = depth + 1
                    top += 1
                continue
        size = put_terminal(bench, child, size)
    return size


@lean_step
def cross(bench: Bench, parent: Tree, mate: Tree, child: Tree) -> int:
    cut = choose_cut(bench, parent.codes)
    return graft(bench, parent, cut, mate, choose_cut(bench, mate.codes), child)


@lean_step
def mutate_subtree(bench: Bench, parent: Tree, child: Tree) -> int:
    root = int64(0)
    random_tree(bench, root, below(bench.stream, bench.variation.subtree_depth + 1), bench.spare)
    return graft(bench, parent, below(bench.stream, len(parent.codes)), bench.spare, root, child)


@lean_step
def hoist(bench: Bench, parent: Tree, child: Tree) -> int:
    cut = choose_cut(bench, parent.codes)
    below_cut = subtree_end(bench.grammar.arity, parent.codes, cut) - cut - 1
    if not below_cut:
        return 0
    return graft(bench, parent, cut, parent, cut + 1 + below(bench.stream, below_cut), child)


@lean_step
def copy_tree(parent: Tree, child: Tree) -> int:
    return copy_nodes(parent, int64(0), len(parent.codes), child, int64(0))


@lean_step
def mutate_point(bench: Bench, parent: Tree, child: Tree) -> int:
    arity, functions = bench.grammar.arity, bench.grammar.functions
    size = copy_tree(parent, child)
    node = below(bench.stream, size)
    old = parent.codes[node]
    if arity[old] == 0:
        put_terminal(bench, child, node)
        return size
    for _ in range(TRIES):
        new = functions[below(bench.stream, len(functions))]
        if new != old and arity[new] == arity[old]:
            child.codes[node] = new
            return size
    return 0


@lean_step
def mutate_constant(bench: Bench, parent: Tree, child: Tree) -> int:
    size = copy_tree(parent, child)
    for _ in range(size):
        node = below(bench.stream, size)
        if child.codes[node] == CONSTANT:
            value = child.values[node, 0]
            child.values[node, 0] += normal(bench.stream) * (0.5 * abs(value) if value else 1.0)
            return size
    return 0


@lean_step
def vary_tree(bench: Bench, parent: Tree, mate: Tree, child: Tree) -> int:
    """Apply one operator, drawn by the `Variation`. If it keeps failing, copy the parent."""
    rates = bench.variation
    mutations = rates.subtree + rates.point
    draw = uniform(bench.stream) - rates.crossover
    for _ in range(TRIES):
        if draw < 0:
            size = cross(bench, parent, mate, child)
        elif draw < rates.subtree:
            size = mutate_subtree(bench, parent, child)
        elif draw < mutations:
            size = mutate_point(bench, parent, child)
        elif draw < mutations + rates.hoist:
            size = hoist(bench, parent, child)
        elif draw < mutations + rates.hoist + rates.constant:
            size = mutate_constant(bench, parent, child)
        else:
            break
        if size:
            return size
    return copy_tree(parent, child)
