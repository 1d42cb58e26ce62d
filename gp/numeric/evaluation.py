"""Running a whole population on a table: blocks of rows outside, trees inside."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from evosearch.jit import int64, kernel, lean_kernel, lean_step
from evosearch.parallel.threads import count_threads, for_chunks
from gp.forest import Forest, take_trees
from gp.language import CONSTANT, Language
from gp.numeric.loops import STEP, over_rows
from gp.numeric.machines import (
    Callback,
    array_function,
    new_memory,
    primitive_meanings,
    terminal_value,
)
from gp.numeric.tape import (
    BLOCK,
    FIRST_REGISTER,
    FORWARD,
    INSTRUCTION,
    Machine,
    assemble,
    forward_rule,
    run,
    scale_of,
)
from gp.operators import Tree

# A task takes about a millisecond or more, so that handing it to a thread costs little.
_ROWS_PER_TASK = 16 * BLOCK
_NODES_PER_TASK = 2**14


class _Table(NamedTuple):
    """The user's arrays, and which columns of `X` the trees use. With no `y`, keep the outputs."""

    X: NDArray[np.floating]
    used: NDArray[np.int64]
    y: NDArray[np.floating]
    weights: NDArray[np.floating]


def outputs(
    language: Language, forest: Forest, X: ArrayLike, n_jobs: int | None
) -> NDArray[np.floating]:
    table = _as_table(language, X)
    nothing = np.empty(0, table.dtype)
    results = np.empty((len(forest.starts) - 1, len(table)), table.dtype)
    wide = _is_wide(language, forest)
    if not wide.any():
        _run_tasks(language, forest, table, nothing, nothing, results, n_jobs)
        return results
    results[~wide] = outputs(language, take_trees(forest, ~wide), table, n_jobs)
    for tree in np.flatnonzero(wide).tolist():
        results[tree] = _interpret(language, forest, tree, table)
    return results


def mean_squared_errors(
    language: Language,
    forest: Forest,
    X: ArrayLike,
    y: ArrayLike,
    sample_weight: ArrayLike | None,
    n_jobs: int | None,
) -> NDArray[np.float64]:
    table = _as_table(language, X)
    target = np.array(y, table.dtype)
    weights = (
        np.ones_like(target) if sample_weight is None else np.array(sample_weight, table.dtype)
    )
    if not target.shape == weights.shape == (len(table),):
        raise ValueError(f"y and sample_weight need one number for each of {len(table)} rows.")
    if not (weights >= 0).all() or not weights.any():
        raise ValueError("There must be rows, with weights that are 0 or more and not all 0.")
    nothing, wide = np.empty((0, 0), table.dtype), _is_wide(language, forest)
    narrow, totals = take_trees(forest, ~wide) if wide.any() else forest, np.empty(len(wide))
    totals[~wide] = _run_tasks(language, narrow, table, target, weights, nothing, n_jobs)
    for tree in np.flatnonzero(wide).tolist():
        with np.errstate(all="ignore"):
            output = _interpret(language, forest, tree, table)
            totals[tree] = _squared_error(output, 1.0, target, weights).sum(dtype=np.float64)
    return totals / weights.sum(dtype=np.float64)


def _as_table(language: Language, X: ArrayLike) -> NDArray[np.floating]:
    table = np.asarray(X)
    n_inputs = len(language.pset.arguments)
    if table.ndim != 2 or table.shape[1] != n_inputs:
        raise ValueError(f"X must have the shape (rows, {n_inputs}), not {table.shape}.")
    return table if table.dtype == np.float32 else table.astype(np.float64, copy=False)


def _is_wide(language: Language, forest: Forest) -> NDArray[np.bool_]:
    """Whether each tree calls a primitive of more arguments than an instruction's two."""
    if language.arity.max() <= 2:
        return np.zeros(len(forest.starts) - 1, bool)
    return np.logical_or.reduceat(language.arity[forest.codes] > 2, forest.starts[:-1])


def _interpret(language: Language, forest: Forest, tree: int, X: NDArray[np.floating]) -> NDArray:
    """One tree's outputs, by NumPy."""
    stack: list[NDArray] = []
    with np.errstate(all="ignore"):
        for node in range(forest.starts[tree + 1] - 1, forest.starts[tree] - 1, -1):
            code = int(forest.codes[node])
            if arity := language.arity[code]:
                value = array_function(language, code)(*(stack.pop() for _ in range(arity)))
            elif code == CONSTANT:
                value = forest.values[node, 0]
            elif (column := code - language.first_argument) < X.shape[1]:
                value = X[:, column]
            else:
                value = terminal_value(language, code)
            stack.append(np.broadcast_to(np.asarray(value, X.dtype), len(X)))
    return stack[0]


def _run_tasks(
    language: Language,
    forest: Forest,
    X: NDArray[np.floating],
    y: NDArray[np.floating],
    weights: NDArray[np.floating],
    results: NDArray[np.floating],
    n_jobs: int | None,
) -> NDArray[np.float64]:
    """Fill `results`, or return each tree's weighted sum of squared errors."""
    n_trees = len(forest.starts) - 1
    present = np.flatnonzero(np.bincount(forest.codes))
    meaning, custom = primitive_meanings(language, present)
    rules = {(FORWARD, op): (forward_rule(function), 2) for op, function in custom.items()}
    first = language.first_argument
    terminals = present[present >= first] - first
    used = terminals[terminals < X.shape[1]]
    fixed = [terminal_value(language, first + index) for index in terminals[len(used) :]]

    longest = int(np.diff(forest.starts).max(initial=1))
    table = FIRST_REGISTER + BLOCK * (longest // 2 + 1)
    meaning[first + terminals] = table + BLOCK * (2 + np.arange(len(terminals)))
    tape = np.empty(len(forest.codes), INSTRUCTION)
    operands = np.empty((2, longest), np.int32)
    machine = Machine(np.empty(0, X.dtype), tape, operands, language.arity, meaning, table, 0, 0, 0)
    programs = _assemble_all(machine, forest)

    data = _Table(X, used, y, weights)
    groups = np.unique(np.searchsorted(forest.starts, range(0, len(tape), _NODES_PER_TASK)))
    groups = np.append(groups, n_trees)
    n_spans = -(-len(X) // _ROWS_PER_TASK)
    totals = np.zeros((n_spans, n_trees))

    def work(task: int, _: int) -> None:
        group, span = divmod(task, n_spans)
        memory = new_memory(table + BLOCK * (2 + len(terminals)), X.dtype)
        memory[len(memory) - BLOCK * len(fixed) :] = np.repeat(fixed, BLOCK)
        callback = Callback(memory, rules)
        own = machine._replace(memory=memory, rules=callback.address)
        trees, rows = (groups[group], groups[group + 1]), span * _ROWS_PER_TASK
        with callback.raising():
            _run_span(own, forest.values, programs, trees, data, rows, totals[span], results)

    for_chunks(work, (len(groups) - 1) * n_spans, 1, count_threads(n_jobs))
    return totals.sum(axis=0)


@kernel
def _assemble_all(machine: Machine, forest: Forest) -> NDArray[np.int64]:
    """For each tree: its first and last instruction, and its result's place and scale."""
    programs = np.empty((len(forest.starts) - 1, 4), np.int64)
    nodes, at = Tree(forest.codes, forest.values), int64(0)
    for tree, program in enumerate(programs):
        program[0] = at
        first, last = forest.starts[tree], forest.starts[tree + 1]
        at, program[2], program[3] = assemble(machine, nodes, first, last, at, np.bool_(True))
        program[1] = at
    return programs


def _squared_error(output: NDArray, scale: Any, target: NDArray, weight: NDArray) -> NDArray:
    return np.where(weight > 0, weight * np.square(output * scale - target), 0.0)


_sum_squared_errors = over_rows(_squared_error, sums=1)


@lean_step
def _load_block(machine: Machine, data: _Table, start: int, count: int) -> None:
    """Copy rows into memory: the target, the weights, then the columns."""
    block = machine.memory[machine.table :]
    for row in range(count):
        for slot, column in enumerate(data.used):
            block[(2 + slot) * BLOCK + row] = data.X[start + row, column]
    if len(data.y):
        for row in range(BLOCK):
            block[row] = data.y[start + row] if row < count else 0
            block[BLOCK + row] = data.weights[start + row] if row < count else 0


@lean_kernel
def _run_span(
    machine: Machine,
    values: NDArray[np.float64],
    programs: NDArray[np.int64],
    trees: tuple[int, int],
    data: _Table,
    first_row: int,
    totals: NDArray[np.float64],
    results: NDArray[np.floating],
) -> None:
    memory, target, weights = machine.memory, machine.table, machine.table + BLOCK
    for start in range(first_row, min(first_row + _ROWS_PER_TASK, len(data.X)), BLOCK):
        count = min(BLOCK, len(data.X) - start)
        padded = -(-count // STEP) * STEP
        _load_block(machine, data, start, count)
        for tree in range(trees[0], trees[1]):
            run(machine, values, programs[tree, 0], programs[tree, 1], int64(0), padded)
            place, scale = programs[tree, 2], scale_of(values, programs[tree, 3])
            if len(data.y):
                totals[tree] += _sum_squared_errors(memory, padded, place, scale, target, weights)
            else:
                output, result = memory[place:], results[tree, start:]
                for row in range(count):
                    result[row] = output[row] * memory.dtype.type(scale)
