"""One move of the local search: rewrite a node as a small function of three other subtrees.

This is resubstitution, as in logic synthesis. Semantic backpropagation gives the node's care set:
the cases on which it matters, and what it should be there. Many
triples of subtrees are tried against that, each with its best template.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from evosearch.bits import popcount
from evosearch.jit import int64
from evosearch.streams import Stream, below, random_bits, uniform
from gp.boolean.bit_parallel import Cases, Words, gate
from gp.boolean.local.arena import (
    CHILD,
    CODE,
    HEIGHT,
    Arena,
    arity_of,
    build,
    child_of,
    inlined,
    negated,
    opposite_of,
    size_of,
    with_child,
)
from gp.boolean.local.templates import UNREACHABLE

MAX_CASES = 2**15
MAX_PENALTY = 64
"""These two keep a tree's energy below that of an `UNREACHABLE` template."""

_TRIALS = 6
"""Triples tried for one node, over which the cost of backpropagation is spread."""
_MOST_NEAR, _MOST_INPUTS, _MOST_FAR = 16, 5, 6
"""The most descendants, inputs and other subtrees that a triple is drawn from."""


class MoveLimits(NamedTuple):
    """What a move may do. The energy of a tree is its nodes plus `penalty` for each error."""

    penalty: int
    max_errors: int
    max_size: int
    max_depth: int


class Site(NamedTuple):
    """The node that is being rewritten, and room to work.

    Attributes:
        path: Its ancestors from the root down, each with the place of the next among its children.
        wanted: The cases on which it should be false, and then those on which it should be true.
        parts: Subtrees from which a replacement may be made.
        counts: For each of a triple's 8 outputs, the cases that want false and that want true.
        nibbles: The errors that each low half of a table would make, and each high half.
        errors: The errors that each table would make.
        leaves: The chosen triple, and then its negations.
    """

    path: NDArray[np.int64]
    wanted: Words
    parts: NDArray[np.int64]
    counts: NDArray[np.int64]
    nibbles: NDArray[np.int32]
    errors: NDArray[np.int32]
    leaves: NDArray[np.int64]


def new_site(words: int, max_depth: int) -> Site:
    return Site(
        path=np.zeros((max_depth + 1, 2), np.int64),
        wanted=np.zeros((2, words), np.uint64),
        parts=np.zeros(_MOST_NEAR + 3 + _MOST_INPUTS + _MOST_FAR, np.int64),
        counts=np.zeros((8, 2), np.int64),
        nibbles=np.zeros((2, 16), np.int32),
        errors=np.zeros(256, np.int32),
        leaves=np.zeros(6, np.int64),
    )


@inlined
def rewrite(
    arena: Arena,
    root: int,
    cases: Cases,
    limits: MoveLimits,
    site: Site,
    temperature: float,
    stream: Stream,
) -> int:
    """Try to rewrite one random node. Return the new root, or the old one."""
    node, depth = _descend(arena, root, below(stream, size_of(arena, root)), site.path)
    errors, elsewhere = _backpropagate(arena, root, node, cases, site, depth)
    allowed = limits.max_errors - elsewhere
    if allowed < 0:
        return root
    count = _gather_parts(arena, node, len(cases.inputs), site, depth, stream)
    threshold, chosen = float(size_of(arena, node) + limits.penalty * errors), -1
    for _ in range(_TRIALS):
        # An exponentially distributed slack on the threshold is the Metropolis rule.
        slack = -temperature * math.log(1.0 - uniform(stream))
        a, b, c = _draw_triple(arena, site.parts, count, stream)
        smallest = size_of(arena, node) + 1 if a == node or b == node or c == node else 1
        enough = min((threshold + slack - smallest) / limits.penalty, allowed + 1)
        if enough > 0 and _fewest_errors(arena.outputs, a, b, c, site, enough) < enough:
            table, energy = _best_template(arena, node, a, b, c, site, limits.penalty, stream)
            if energy - slack < threshold and site.errors[table] <= allowed:
                threshold, chosen = energy - slack, table
                site.leaves[0], site.leaves[1], site.leaves[2] = a, b, c
    if chosen < 0:
        return root
    new = _instantiate(arena, chosen, site.leaves)
    size = size_of(arena, root) - size_of(arena, node) + size_of(arena, new)
    if size > limits.max_size or depth + arena.nodes[new, HEIGHT] > limits.max_depth:
        return root
    for level in range(depth - 1, -1, -1):
        new = with_child(arena, site.path[level, 0], site.path[level, 1], new)
    return new


@inlined
def _descend(arena: Arena, node: int, index: int, path: NDArray[np.int64]) -> tuple[int, int]:
    """Walk to the node with this index in prefix order. Return it and its depth."""
    depth = 0
    while index:
        index, place = index - 1, int64(0)
        while index >= size_of(arena, child_of(arena, node, place)):
            index -= size_of(arena, child_of(arena, node, place))
            place += 1
        path[depth, 0], path[depth, 1] = node, place
        node, depth = child_of(arena, node, place), depth + 1
    return node, depth


@inlined
def _backpropagate(
    arena: Arena, root: int, node: int, cases: Cases, site: Site, depth: int
) -> tuple[int, int]:
    """Fill in what is wanted of the node. Count the errors that it could mend, and the others."""
    outputs, wanted, words = arena.outputs, site.wanted, len(cases.present)
    for word in range(words):
        wanted[0, word] = cases.present[word]
    for level in range(depth):
        parent, place = site.path[level, 0], site.path[level, 1]
        table = int64(arena.basis.tables[arena.nodes[parent, CODE]])
        flips = _sensitivity(table, place)
        a, b = arena.nodes[parent, CHILD], arena.nodes[parent, CHILD + 1]
        c = arena.nodes[parent, CHILD + 2]
        for word in range(words):
            wanted[0, word] &= gate(flips, outputs[a, word], outputs[b, word], outputs[c, word])
    errors = elsewhere = 0
    for word in range(words):
        matters, wrong = wanted[0, word], outputs[root, word] ^ cases.target[word]
        right = outputs[node, word] ^ wrong
        wanted[0, word], wanted[1, word] = matters & ~right, matters & right
        errors += popcount(matters & wrong)
        elsewhere += popcount(cases.present[word] & ~matters & wrong)
    return errors, elsewhere


@inlined
def _sensitivity(table: int, place: int) -> int:
    """The table of when a change to one argument changes a gate's output."""
    step, without = 1 << place, 0x0F3355 >> 8 * place & 255
    changes = (table ^ table >> step) & without
    return changes | changes << step


@inlined
def _gather_parts(
    arena: Arena, node: int, n_inputs: int, site: Site, depth: int, stream: Stream
) -> int:
    """List the node, its nearest descendants, some inputs, and some subtrees from elsewhere."""
    parts, count, opened = site.parts, 1, 0
    parts[0] = node
    near = 1 + below(stream, _MOST_NEAR)
    while opened < count < near:
        for place in range(arity_of(arena, parts[opened])):
            parts[count] = child_of(arena, parts[opened], place)
            count += 1
        opened += 1
    for _ in range(1 + below(stream, _MOST_INPUTS)):
        parts[count] = below(stream, n_inputs)
        count += 1
    for _ in range(below(stream, _MOST_FAR + 1) if depth else 0):
        other = site.path[below(stream, depth), 0]
        while arity_of(arena, other):
            other = child_of(arena, other, below(stream, arity_of(arena, other)))
            if size_of(arena, other) <= size_of(arena, node) + 2 and below(stream, 2):
                break
        parts[count] = other
        count += 1
    return count


@inlined
def _draw_triple(
    arena: Arena, parts: NDArray[np.int64], count: int, stream: Stream
) -> tuple[int, int, int]:
    """Three of the parts, the largest first."""
    bits = int64(random_bits(stream) >> np.uint64(16))
    a = parts[(bits & 0xFFFF) * count >> 16]
    b = parts[(bits >> 16 & 0xFFFF) * count >> 16]
    c = parts[(bits >> 32) * count >> 16]
    a, b = (b, a) if size_of(arena, a) < size_of(arena, b) else (a, b)
    b, c = (c, b) if size_of(arena, b) < size_of(arena, c) else (b, c)
    a, b = (b, a) if size_of(arena, a) < size_of(arena, b) else (a, b)
    return a, b, c


@inlined
def _fewest_errors(outputs: Words, a: int, b: int, c: int, site: Site, enough: float) -> int:
    """The fewest errors that any function of the triple makes. Gives up once they're `enough`."""
    counts, fewest = site.counts, 0
    for word in range(outputs.shape[1]):
        fewest = 0
        x, y, z = outputs[a, word], outputs[b, word], outputs[c, word]
        false, true = site.wanted[0, word], site.wanted[1, word]
        for row in range(8):
            here = (x if row & 1 else ~x) & (y if row & 2 else ~y) & (z if row & 4 else ~z)
            counts[row, 0] = popcount(here & false) + (counts[row, 0] if word else 0)
            counts[row, 1] = popcount(here & true) + (counts[row, 1] if word else 0)
            fewest += min(counts[row, 0], counts[row, 1])
        if fewest >= enough:
            break
    return fewest


@inlined
def _variant(arena: Arena, a: int, b: int, c: int) -> int:
    first, second = opposite_of(arena, a) > 0, opposite_of(arena, b) > 0
    return first + 2 * second + 4 * (opposite_of(arena, c) > 0)


@inlined
def _tabulate_errors(site: Site) -> None:
    counts, nibbles = site.counts, site.nibbles
    for half in range(2):
        for bits in range(16):
            nibbles[half, bits] = 0
        for row in range(4):
            if_true, if_false = counts[4 * half + row, 0], counts[4 * half + row, 1]
            for bits in range(16):
                nibbles[half, bits] += if_true if bits >> row & 1 else if_false
    for high in range(16):
        errors = nibbles[1, high]
        for low in range(16):
            site.errors[16 * high + low] = errors + nibbles[0, low]


@inlined
def _best_template(
    arena: Arena, node: int, a: int, b: int, c: int, site: Site, penalty: int, stream: Stream
) -> tuple[int, int]:
    """The function of the triple with the least energy, other than the node, and that energy."""
    _tabulate_errors(site)
    if a == node or b == node or c == node:
        site.errors[0xAA if a == node else 0xCC if b == node else 0xF0] = UNREACHABLE // penalty
    uses = arena.basis.templates.uses[_variant(arena, a, b, c)]
    size_a, size_b, size_c = size_of(arena, a), size_of(arena, b), size_of(arena, c)
    # One vectorised 32-bit minimum: the low byte is the table, shuffled to break ties at random.
    least, shuffle = np.int32(2**31 - 1), below(stream, 256)
    for table in range(256):
        size = uses[0, table] * size_a + uses[1, table] * size_b + uses[2, table] * size_c
        energy = np.int32(size + uses[3, table] + penalty * site.errors[table])
        least = min(least, np.int32(min(energy, np.int32(UNREACHABLE)) << 8 | table ^ shuffle))
    return int64(least) & 255 ^ shuffle, int64(least) >> 8


@inlined
def _instantiate(arena: Arena, table: int, leaves: NDArray[np.int64]) -> int:
    variant, templates = _variant(arena, leaves[0], leaves[1], leaves[2]), arena.basis.templates
    for place in range(3):
        if variant >> place & 1:
            leaves[3 + place] = negated(arena, leaves[place])
    return build(arena, templates.codes[variant, table, : templates.length[variant, table]], leaves)
