"""Outputs and errors of whole populations of Boolean programs."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from evosearch.parallel.threads import for_chunks
from gp.boolean.bit_parallel import BLOCK, Cases, Codes, Words, run_trees, run_trees_by_word
from gp.boolean.gates import ARGUMENT_TABLES, gate_tables
from gp.population import Population

_ARGUMENTS = np.array(ARGUMENT_TABLES, np.uint64)[:, None]
_WORDS_PER_CHUNK = 2**18
_FEW_WORDS = 2


def tree_outputs(
    codes: Codes,
    starts: NDArray[np.int64],
    arity: NDArray[np.uint8],
    tables: NDArray[np.uint8],
    inputs: Words,
) -> Words:
    """A line of words for each tree. `tables[tree, code]` says what a function does."""
    stack = np.empty((np.diff(starts).max() + 2, min(BLOCK, inputs.shape[1])), np.uint64)
    outputs = np.empty((len(starts) - 1, inputs.shape[1]), np.uint64)
    if inputs.shape[1] > _FEW_WORDS:
        run_trees(codes, starts, arity, tables, inputs, stack, outputs)
    else:
        terms = np.zeros((tables.shape[1] + len(inputs), 8), np.uint64)
        run_trees_by_word(codes, starts, arity, tables, inputs, stack.ravel(), terms, outputs)
    return outputs


def function_tables(branches: Sequence[Population]) -> NDArray[np.uint8]:
    """For each program, the table of every function that its main tree may call, by code.

    An ADF is run once, on the 8 cases of its arguments. From then on it is one more gate.
    """
    innermost = branches[-1].language
    gates = [node.name for node in innermost.nodes[1 : innermost.first_argument]]
    tables = np.tile(np.insert(gate_tables(gates), 0, 0), (len(branches[0]), 1))
    for adf in branches[:0:-1]:
        codes, _, starts = adf.forest
        made = tree_outputs(codes, starts, adf.language.arity, tables, _ARGUMENTS)
        tables = np.hstack([tables, made.astype(np.uint8)])
    return tables


def count_errors(branches: Sequence[Population], cases: Cases, threads: int) -> NDArray[np.int64]:
    """How many cases each program gets wrong."""
    main, tables = branches[0], function_tables(branches)
    codes, _, starts = main.forest
    errors = np.empty(len(main), np.int64)

    def count(first: int, last: int) -> None:
        trees = codes, starts[first : last + 1], main.language.arity, tables[first:last]
        wrong = (tree_outputs(*trees, cases.inputs) ^ cases.target) & cases.present
        errors[first:last] = np.bitwise_count(wrong).sum(axis=1)

    for_chunks(count, len(main), min(2048, 1 + _WORDS_PER_CHUNK // len(cases.target)), threads)
    return errors
