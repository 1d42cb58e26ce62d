"""Matching rules against examples, 64 examples to a machine word.

Here a rule is one mask for each attribute, whose bit v allows the attribute's value v.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from evosearch.bits import popcount
from evosearch.jit import kernel, lean_step
from evosearch.streams import Stream, below
from gabil.kernels.hypotheses import Bits, Integers

MAX_VALUES = 63
"""An attribute's values must fit in one mask."""

Rows = NDArray[np.int64]
"""A set of examples, one to a bit."""

NO_ROW: Any = np.int64(-1)  # A Python integer would make Numba compile each caller twice.


class Examples(NamedTuple):
    """A table as bit sets. Values are numbered as the bits of a rule are.

    Attributes:
        edges: Each attribute's first value, and then the number of values.
        by_word: At [word, value], the examples that have the value.
        before: At [value], the XOR of all earlier values' sets: two give any run of values.
        classes: The examples of each class.
        everyone: All the examples.
    """

    edges: Integers
    by_word: Rows
    before: Rows
    classes: Rows
    everyone: Rows


def pack(codes: Bits, edges: Integers, labels: Integers, n_classes: int) -> Examples:
    """Pack `codes[attribute, example]`, the index of each example's value, into bit sets."""
    by_word = _sets_of_values(codes, edges)
    before = np.zeros((edges[-1] + 1, len(by_word)), np.int64)
    np.bitwise_xor.accumulate(by_word.T, axis=0, out=before[1:])
    classes = np.zeros((n_classes, len(by_word)), np.int64)
    rows = np.arange(len(labels))
    np.bitwise_or.at(classes, (labels, rows >> 6), 1 << (rows & 63))
    return Examples(edges, by_word, before, classes, np.bitwise_or.reduce(classes))


@kernel
def _sets_of_values(codes: Bits, edges: Integers) -> Rows:
    by_word = np.zeros(((codes.shape[1] + 63) // 64, edges[-1]), np.int64)
    for attribute in range(len(codes)):
        for row in range(codes.shape[1]):
            by_word[row >> 6, edges[attribute] + codes[attribute, row]] |= 1 << (row & 63)
    return by_word


@lean_step
def lowest_bit(word: int) -> int:
    return popcount((word - 1) & ~word)


@lean_step
def count_both(first: Rows, second: Rows) -> int:
    total = 0
    for word in range(len(first)):
        total += popcount(first[word] & second[word])
    return total


@lean_step
def has_row(rows: Rows, row: int) -> bool:
    return rows[row >> 6] >> (row & 63) & 1 == 1


@lean_step
def random_row(rows: Rows, stream: Stream) -> int:
    """One of `rows`, or `NO_ROW` if there are none."""
    rank = below(stream, count_both(rows, rows))
    for word in range(len(rows)):
        left = rows[word]
        if rank < popcount(left):
            for _ in range(rank):
                left &= left - 1
            return 64 * word + lowest_bit(left)
        rank -= popcount(left)
    return NO_ROW


@lean_step
def free_mask(edges: Integers, attribute: int) -> int:
    """The mask that allows every value."""
    return ~(-1 << (edges[attribute + 1] - edges[attribute]))


@lean_step
def read_rule(examples: Examples, bits: Bits, masks: Integers) -> int:
    """Fill `masks` from one rule's bits, and return its class."""
    edges = examples.edges
    for attribute in range(len(masks)):
        values = bits[edges[attribute] : edges[attribute + 1]]
        mask = 0
        for value in range(len(values)):
            mask |= int(values[value] != 0) << value
        masks[attribute] = mask
    label = 0
    for place in range(edges[-1], len(bits)):
        label = 2 * label + bits[place]
    return label % len(examples.classes)


@lean_step
def write_rule(edges: Integers, masks: Integers, label: int, bits: Bits) -> None:
    for attribute in range(len(masks)):
        values = bits[edges[attribute] : edges[attribute + 1]]
        for value in range(len(values)):
            values[value] = masks[attribute] >> value & 1
    for place in range(edges[-1], len(bits)):
        bits[place] = label >> (len(bits) - 1 - place) & 1


@lean_step
def match(examples: Examples, masks: Integers, cover: Rows, near: Rows, passing: Rows) -> int:
    """Find the examples that fail none of a rule's conditions, and those that fail just one.

    Returns the number of conditions. `passing` is working space.
    """
    edges, before = examples.edges, examples.before
    for word in range(len(cover)):
        cover[word], near[word] = examples.everyone[word], 0
    conditions = 0
    for attribute in range(len(masks)):
        if masks[attribute] == free_mask(edges, attribute):
            continue
        conditions += 1
        for word in range(len(cover)):
            passing[word] = 0
        run_ends = masks[attribute] ^ masks[attribute] << 1
        while run_ends:
            earlier = before[edges[attribute] + lowest_bit(run_ends)]
            for word in range(len(cover)):
                passing[word] ^= earlier[word]
            run_ends &= run_ends - 1
        for word in range(len(cover)):
            near[word] = near[word] & passing[word] | cover[word] & ~passing[word]
            cover[word] &= passing[word]
    return conditions


@kernel
def count_errors(
    examples: Examples, rules: Bits, starts: Integers, max_conditions: int, errors: Integers
) -> None:
    """Count each hypothesis's errors. The first rule that matches decides, or else class 0.

    A hypothesis ends before the rule that would take it past `max_conditions`.
    """
    masks = np.empty(len(examples.edges) - 1, np.int64)
    work = np.empty((4, len(examples.everyone)), np.int64)
    cover, near, passing, waiting = work[0], work[1], work[2], work[3]
    for member in range(len(errors)):
        for word in range(len(waiting)):
            waiting[word] = examples.everyone[word]
        wrong = conditions = 0
        for rule in range(starts[member], starts[member + 1]):
            own = examples.classes[read_rule(examples, rules[rule], masks)]
            conditions += match(examples, masks, cover, near, passing)
            if conditions > max_conditions:
                break
            for word in range(len(waiting)):
                wrong += popcount(waiting[word] & cover[word] & ~own[word])
                waiting[word] &= ~cover[word]
        errors[member] = wrong + count_both(waiting, waiting)
        errors[member] -= count_both(waiting, examples.classes[0])
