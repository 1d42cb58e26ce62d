"""Workspaces for the kernels: a sample laid out in memory, one copy to a thread."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from gp.formulas.data.sample import Sample
from gp.formulas.expression.tree import Expression, from_tree, to_tree
from gp.formulas.kernels.constants import backward_rule, fit_constants
from gp.formulas.kernels.least_squares import MAX_PARAMETERS, Layout, Workspace
from gp.formulas.kernels.losses import loss_rule
from gp.formulas.kernels.ranges import bounds_rule
from gp.formulas.objective.losses import Floats
from gp.language import Language
from gp.numeric.cholesky import System
from gp.numeric.loops import STEP, Rule
from gp.numeric.machines import Callback, calls_python, new_memory, primitive_meanings
from gp.numeric.primitives import Function
from gp.numeric.tape import (
    BACKWARD,
    BLOCK,
    BOUNDS,
    FIRST_REGISTER,
    FORWARD,
    INSTRUCTION,
    LOSS,
    Machine,
    forward_rule,
)
from gp.operators import Tree

MARGIN = 0.1
"""The share of an input's range, beyond each end, where formulas should still be defined."""

LEAST_GAIN = 1e-4
"""A fit has converged once its steps cut the loss by less than this share."""


class Fit(NamedTuple):
    """A tree's loss, the node and column of each fitted value, and the loss's curvature in them."""

    loss: float
    parameters: NDArray[np.int32]
    curvature: Floats


@dataclass
class _Slot:
    """A workspace, and the weights that it now holds."""

    space: Workspace
    callback: Callback
    weights: Floats | None = None


@dataclass
class Fitter:
    """Fits trees of up to `room` nodes to a sample. Relaxed constants use the inputs `relaxed`."""

    language: Language
    sample: Sample
    dtype: type
    room: int
    relaxed: Sequence[int] = ()
    _idle: list["_Slot"] = field(default_factory=list, init=False)

    def __reduce__(self) -> tuple[Any, ...]:
        return Fitter, (self.language, self.sample, self.dtype, self.room, self.relaxed)

    def on(self, sample: Sample) -> "Fitter":
        return replace(self, sample=sample)

    def weighted(self, weights: Floats) -> "Fitter":
        """A fitter for the same rows under other weights, which shares this one's workspaces."""
        other = self.on(replace(self.sample, weights=weights))
        other._idle = self._idle
        return other

    @cached_property
    def calls_python(self) -> bool:
        functions = primitive_meanings(self.language)[1].values()
        return self.sample.loss.calls_python or any(map(calls_python, functions))

    @cached_property
    def log_means(self) -> Floats:
        """The middle of each relaxed input's logarithm. A relaxed constant is its value there."""
        chosen = list(self.relaxed)
        return np.log(self.sample.inputs[chosen, :STEP]).mean(axis=1)

    @contextmanager
    def workspace(self) -> Iterator[Workspace]:
        try:
            slot = self._idle.pop()
        except IndexError:
            slot = self._build()
        if slot.weights is not (weights := self.sample.weights):
            column = slot.space.machine.memory[slot.space.layout.root_weights :]
            column[: len(weights)], slot.weights = np.sqrt(weights / weights.sum()), weights
        with slot.callback.raising():
            yield slot.space
        self._idle.append(slot)

    def fit(self, tree: Tree, frozen: NDArray[np.bool_], steps: int, least_gain: float) -> Fit:
        """Improve the tree's values in place, but for the frozen ones."""
        with self.workspace() as space:
            loss, count = fit_constants(space, tree, frozen, steps, least_gain)
            lower = np.tril(space.system.normal[:count, :count])
            return Fit(loss, space.parameters[:count].copy(), lower + np.tril(lower, -1).T)

    def fitted(
        self, formula: Expression, steps: int, least_gain: float = LEAST_GAIN
    ) -> tuple[Expression, float]:
        """The formula with all its constants improved, and its loss."""
        tree = to_tree(formula, self.language)
        loss = self.fit(tree, np.zeros(tree.values.shape, bool), steps, least_gain).loss
        return from_tree(tree, self.language), loss

    def _build(self) -> _Slot:
        language, sample, room = self.language, self.sample, self.room
        n_rows = -(-len(sample) // STEP) * STEP
        # After its rows a column has its two ends, and a gap that spreads columns over the cache.
        stride = n_rows + 3 * STEP
        seed = FIRST_REGISTER + 2 * BLOCK * room
        jacobian = seed + 3 * BLOCK
        table = jacobian + BLOCK * (MAX_PARAMETERS + 5)
        columns = self._columns(n_rows, stride)
        memory = new_memory(table + columns.size, self.dtype)
        with np.errstate(over="ignore"):
            memory[table : table + columns.size] = columns.ravel()

        meaning, custom = primitive_meanings(language)
        meaning[language.first_argument :] = table + stride * (2 + np.arange(len(sample.inputs)))
        callback = Callback(memory, self._python_rules(custom))
        machine = Machine(
            memory,
            np.empty(room, INSTRUCTION),
            np.empty((2, room), np.int32),
            language.arity,
            meaning,
            table,
            table + stride * (2 + len(sample.inputs)),
            stride,
            callback.address,
        )
        blocks = BLOCK * room, seed, seed + BLOCK, seed + 2 * BLOCK, jacobian
        layout = Layout(*blocks, table, table + stride)
        square = (MAX_PARAMETERS + 1, MAX_PARAMETERS + 5)
        system = System(*np.zeros((2, *square)), *np.zeros((3, MAX_PARAMETERS)))
        indices = np.empty((MAX_PARAMETERS, 2), np.int32), np.empty(room + 1, np.int32)
        loss = sample.loss.code, float(sample.loss.width)
        return _Slot(Workspace(machine, layout, system, *indices, n_rows, *loss), callback)

    def _columns(self, n_rows: int, stride: int) -> Floats:
        """The target, room for weights, the inputs and their logarithms, padded with real rows."""
        sample = self.sample
        logs = np.log(sample.inputs[list(self.relaxed)]) - self.log_means[:, None]
        rows = np.vstack([sample.y, np.zeros(len(sample)), sample.inputs, logs])
        columns = rows.take(np.arange(stride), axis=1, mode="wrap")
        ends = np.repeat(np.transpose(sample.widened(MARGIN)), STEP, axis=1)
        columns[2 : 2 + len(ends), n_rows : n_rows + 2 * STEP] = ends
        return columns

    def _python_rules(self, custom: dict[int, Function]) -> dict[tuple[int, int], tuple[Rule, int]]:
        makers = {FORWARD: forward_rule, BACKWARD: backward_rule, BOUNDS: bounds_rule}
        rules = {
            (kind, op): (make(function), 2)
            for kind, make in makers.items()
            for op, function in custom.items()
        }
        return rules | {(LOSS, 0): (loss_rule(self.sample.loss.surrogate), 2)}
