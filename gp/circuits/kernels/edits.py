"""Mutations that add parts to a circuit's tree, or take one out, and leave the rest in place."""

import numpy as np

from evosearch.jit import lean_kernel, lean_step
from evosearch.seeds import draw_seed
from evosearch.streams import Stream, below, normal, reseed, uniform
from gp.breeding import empty_forest, in_chunks
from gp.circuits.language import BYPASS, CAPACITOR, CUT, INDUCTOR, SERIES, WIRE
from gp.forest import Forest
from gp.language import CONSTANT
from gp.operators import Tree, copy_nodes, put_node, subtree_end
from gp.population import Population

_ADDED_NODES = 6
"""The most that an edit adds: two functions, and two parts with their values."""
_EXTRA_SERIES = 0.2
"""Only a series split makes a new node, so it is drawn this much more often than the others."""


def edit(
    trees: Population, additions: np.ndarray, log_frequencies: np.ndarray, rng: np.random.Generator
) -> Population:
    """Change each tree's number of parts by its entry in `additions`, from −1 to 2.

    New parts are sized for one of the `log_frequencies`. A new pair is an inductor
    and a capacitor that resonate there.
    """
    seed, arity = draw_seed(rng), trees.language.arity

    def fill(start: int, stop: int) -> Forest:
        edited = empty_forest(stop, len(trees.forest.codes) + _ADDED_NODES * stop, 1)
        _edit(trees.forest, arity, additions, log_frequencies, seed, np.zeros(1, np.uint64), edited)
        return edited

    return Population(trees.language, in_chunks(fill, len(trees), len(trees), 1))


@lean_kernel
def _edit(
    trees: Forest,
    arity: np.ndarray,
    additions: np.ndarray,
    log_frequencies: np.ndarray,
    seed: int,
    stream: Stream,
    edited: Forest,
) -> None:
    for index in range(len(additions)):
        reseed(stream, seed, index)
        own, at = slice(trees.starts[index], trees.starts[index + 1]), edited.starts[index]
        tree = Tree(trees.codes[own], trees.values[own])
        child = Tree(edited.codes[at:], edited.values[at:])
        if additions[index] > 0:
            log_frequency = log_frequencies[below(stream, len(log_frequencies))]
            size = _add_parts(tree, arity, additions[index], log_frequency, stream, child)
        else:
            size = copy_nodes(tree, np.int64(0), len(tree.codes), child, np.int64(0))
            if additions[index] < 0:
                _remove_part(child, size, stream)
        edited.starts[index + 1] = at + size


@lean_step
def _add_parts(
    tree: Tree, arity: np.ndarray, count: int, log_frequency: float, stream: Stream, child: Tree
) -> int:
    """Put a random function above a random subtree, with the new parts as its other argument."""
    start = below(stream, len(tree.codes))
    start -= start > 0 and arity[tree.codes[start - 1]] == 1
    end = subtree_end(arity, tree.codes, start)
    function = (
        SERIES if uniform(stream) < _EXTRA_SERIES else SERIES + below(stream, BYPASS - SERIES + 1)
    )
    cut = start if function == SERIES and below(stream, 2) else end
    at = copy_nodes(tree, np.int64(0), start, child, np.int64(0))
    at = put_node(child, at, function, 0.0)
    at = copy_nodes(tree, start, cut, child, at)
    if count == 2:
        at = put_node(child, at, SERIES + below(stream, 2), 0.0)
    kind, log_ohms = INDUCTOR + below(stream, 2), (1 + count / 2) * normal(stream)
    for _ in range(count):
        value = (log_ohms if kind == INDUCTOR else -log_ohms) - log_frequency
        at = put_node(child, put_node(child, at, kind, 0.0), np.int64(CONSTANT), value)
        kind = INDUCTOR + CAPACITOR - kind
    return copy_nodes(tree, cut, len(tree.codes), child, at)


@lean_step
def _remove_part(tree: Tree, size: int, stream: Stream) -> None:
    for _ in range(size):
        node = below(stream, size)
        if tree.codes[node] == CONSTANT:
            tree.codes[node] = WIRE if below(stream, 2) else CUT
            return
