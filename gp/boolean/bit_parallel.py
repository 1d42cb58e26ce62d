"""Compiled evaluation of Boolean trees, 64 cases to a machine word."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from evosearch.jit import int64, lean_kernel, step

Words = NDArray[np.uint64]
Codes = NDArray[np.uint16]
"""Trees in prefix order, numbered as their `Language` has it."""

BLOCK = 64
"""Words evaluated at once: enough to vectorise, and few enough to stay in the first cache."""


class Cases(NamedTuple):
    """Rows of a truth table, packed. Bit `i` of a line of words belongs to row `i`.

    Attributes:
        inputs: A line of words for each input.
        target: The right output.
        present: The bits that stand for a row, which is all but the last word's padding.
    """

    inputs: Words
    target: Words
    present: Words


@step(inline="always")
def _choose(condition: np.uint64, then: np.uint64, otherwise: np.uint64) -> np.uint64:
    return otherwise ^ (condition & (then ^ otherwise))


@step(inline="always")
def _pair(table: np.uint64, a: np.uint64) -> np.uint64:
    one = np.uint64(1)
    return _choose(a, -(table >> one & one), -(table & one))


@step
def binary_gate(table: int, a: np.uint64, b: np.uint64) -> np.uint64:
    return _choose(b, _pair(np.uint64(table >> 2), a), _pair(np.uint64(table), a))


@step
def gate(table: int, a: np.uint64, b: np.uint64, c: np.uint64) -> np.uint64:
    """The output of the gate with this table, on 64 cases."""
    return _choose(c, binary_gate(table >> 4, a, b), binary_gate(table, a, b))


@lean_kernel
def run_trees(
    codes: Codes,
    starts: NDArray[np.int64],
    arity: NDArray[np.uint8],
    tables: NDArray[np.uint8],
    inputs: Words,
    stack: Words,
    outputs: Words,
) -> None:
    """Fill in a line of `outputs` for each tree. `tables[tree, code]` says what a function does.

    `stack` has a line of `BLOCK` words for each node of the largest tree, and two to spare.
    """
    first_input, words = tables.shape[1], inputs.shape[1]
    for first in range(0, words, BLOCK):
        offset, width = np.uint64(first), np.uint64(min(BLOCK, words - first))
        for tree in range(len(outputs)):
            top = 1
            for node in range(starts[tree + 1] - 1, starts[tree] - 1, -1):
                code = int64(codes[node])
                top += 1 - int64(arity[code])
                if code >= first_input:
                    for word in range(width):
                        stack[top, word] = inputs[code - first_input, offset + word]
                    continue
                # The first argument was pushed last. A gate ignores the lines it has no use for.
                table, a = int64(tables[tree, code]), top + int64(arity[code]) - 1
                for word in range(width):
                    stack[top, word] = gate(
                        table, stack[a, word], stack[a - 1, word], stack[a - 2, word]
                    )
            for word in range(width):
                outputs[tree, offset + word] = stack[top, word]


@lean_kernel
def run_trees_by_word(
    codes: Codes,
    starts: NDArray[np.int64],
    arity: NDArray[np.uint8],
    tables: NDArray[np.uint8],
    inputs: Words,
    stack: Words,
    terms: Words,
    outputs: Words,
) -> None:
    """As `run_trees`, for a few words, where mispredicted branches would cost more than the work.

    Every node, leaf or gate, is one polynomial over XOR and AND in the three values on top of the
    stack. `terms`, all zeros, has room for each code's 8 coefficients.
    """
    first_input = tables.shape[1]
    for tree in range(len(outputs)):
        for code in range(first_input):
            bits = int64(tables[tree, code])
            bits ^= bits << 1 & 0xAA
            bits ^= bits << 2 & 0xCC
            bits ^= bits << 4 & 0xF0
            for term in range(8):
                terms[code, term] = -(bits >> term & 1)
        for word in range(inputs.shape[1]):
            for column in range(len(inputs)):
                terms[first_input + column, 0] = inputs[column, word]
            a, top = np.uint64(0), 0
            for node in range(starts[tree + 1] - 1, starts[tree] - 1, -1):
                own = codes[np.uint64(node)]
                t, c, b = terms[own], stack[np.uint64(top)], stack[np.uint64(top + 1)]
                stack[np.uint64(top + 2)] = a
                without_a = t[0] ^ b & t[2] ^ c & (t[4] ^ b & t[6])
                a = without_a ^ a & (t[1] ^ b & t[3] ^ c & (t[5] ^ b & t[7]))
                top += 1 - int64(arity[own])
            outputs[tree, word] = a
