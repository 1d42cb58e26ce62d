"""Running a whole population on a table: blocks of rows outside, trees inside."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from evosearch.jit import int64, kernel, lean_kernel, lean_step
from evosearch.parallel.threads import count_threads, for_chunks
from gp.numeric.loops import STEP, over_rows
from gp.numeric.machines import Callback, new_memory, primitive_meanings, terminal_value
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
from gp.population import Forest, Population

_ROWS_PER_TASK = 16 * BLOCK
_NODES_PER_TASK = 2**14


class _Table(NamedTuple):
    """The user's arrays, and which columns of `X` the trees use. With no `y`, keep the outputs."""

    X: NDArray[np.floating]
    used: NDArray[np.int64]
    y: NDArray[np.floating]
    weights: NDArray[np.floating]


def outputs(population: Population, X: ArrayLike, n_jobs: int | None) -> NDArray[np.floating]:
    table = _as_table(population, X)
    results = np.empty((len(population), len(table)), table.dtype)
    nothing = np.empty(0, table.dtype)
    _run_tasks(population, table, nothing, nothing, results, n_jobs)
    return results


def mean_squared_errors(
    population: Population,
    X: ArrayLike,
    y: ArrayLike,
    sample_weight: ArrayLike | None,
    n_jobs: int | None,
) -> NDArray[np.float64]:
    table = _as_table(population, X)
    target = np.array(y, table.dtype)
    weights = (
        np.ones_like(target) if sample_weight is None else np.array(sample_weight, table.dtype)
    )
    if not target.shape == weights.shape == (len(table),):
        raise ValueError(f"y and sample_weight need one number for each of {len(table)} rows.")
    if not (weights >= 0).all() or not weights.any():
        raise ValueError("There must be rows, with weights that are 0 or more and not all 0.")
    nothing = np.empty((0, 0), table.dtype)
    totals = _run_tasks(population, table, target, weights, nothing, n_jobs)
    return totals / weights.sum(dtype=np.float64)


def _as_table(population: Population, X: ArrayLike) -> NDArray[np.floating]:
    table = np.asarray(X)
    n_inputs = len(population.language.pset.arguments)
    if table.ndim != 2 or table.shape[1] != n_inputs:
        raise ValueError(f"X must have the shape (rows, {n_inputs}), not {table.shape}.")
    return table if table.dtype == np.float32 else table.astype(np.float64, copy=False)


def _run_tasks(
    population: Population,
    X: NDArray[np.floating],
    y: NDArray[np.floating],
    weights: NDArray[np.floating],
    results: NDArray[np.floating],
    n_jobs: int | None,
) -> NDArray[np.float64]:
    """Fill `results`, or return each tree's weighted sum of squared errors."""
    language, forest = population.language, population.forest
    meaning, custom = primitive_meanings(language)
    rules = {(FORWARD, op): (forward_rule(function), 2) for op, function in custom.items()}
    first = language.first_argument
    terminals = np.flatnonzero(np.bincount(forest.codes, minlength=first)[first:])
    used = terminals[terminals < X.shape[1]]
    fixed = [terminal_value(language, first + index) for index in terminals[len(used) :]]

    longest = int(population.sizes.max(initial=1))
    table = FIRST_REGISTER + BLOCK * (longest // 2 + 1)
    meaning[first + terminals] = table + BLOCK * (2 + np.arange(len(terminals)))
    tape = np.empty(len(forest.codes), INSTRUCTION)
    operands = np.empty((2, longest), np.int32)
    machine = Machine(np.empty(0, X.dtype), tape, operands, language.arity, meaning, table, 0, 0, 0)
    programs = _assemble_all(machine, forest)

    data = _Table(X, used, y, weights)
    groups = np.unique(np.searchsorted(forest.starts, range(0, len(tape), _NODES_PER_TASK)))
    groups = np.append(groups, len(population))
    n_spans = -(-len(X) // _ROWS_PER_TASK)
    totals = np.zeros((n_spans, len(population)))

    def work(task: int, _: int) -> None:
        group, span = divmod(task, n_spans)
        memory = new_memory(table + BLOCK * (2 + len(terminals)), X.dtype)
        memory[len(memory) - BLOCK * len(fixed) :] = np.repeat(fixed, BLOCK)
        callback = Callback(memory, rules)
        own = machine._replace(memory=memory, python=callback.address)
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


@over_rows(sums=1)
def _squared_error(output: NDArray, scale: NDArray, target: NDArray, weight: NDArray) -> NDArray:
    return np.where(weight > 0, weight * np.square(output * scale - target), 0.0)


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
                totals[tree] += _squared_error(memory, padded, place, scale, target, weights)
            else:
                output, result = memory[place:], results[tree, start:]
                for row in range(count):
                    result[row] = output[row] * memory.dtype.type(scale)
