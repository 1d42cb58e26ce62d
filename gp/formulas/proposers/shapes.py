"""Proposals that are built up from decays, peaks, saturations, powers and waves."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from evosearch.state import Turn
from gp.formulas.data.sample import Sample
from gp.formulas.expression.tree import Expression, formula_at
from gp.formulas.objective.fitter import Fitter
from gp.formulas.proposers.base import Progress, Proposer, is_doubling
from gp.formulas.proposers.dictionary import Dictionary
from gp.formulas.proposers.pursuit import Pursuit
from gp.formulas.proposers.subproblems import Subproblem
from gp.formulas.search import niches
from gp.numeric.primitives import Function

_ROWS, _MOST_CACHED = 512, 4

_CURVE_INPUTS = 2
"""A table with no more inputs than this is a curve or a surface, and gets the full search."""

_FROM_SCRATCH = {1: 1.0, 3: 0.0, 4: 1.0, 5: None, 6: -1.0, 9: 1.0}
"""The generations in which a curve is built from nothing, and for which power of the target. 0 is
its logarithm, and None its exponential. The plain target comes again under each new weighting."""

_EVERY = 12
"""Later, a formula from the front is extended this often, and on wider tables ever less."""

_DEPTH, _DEPTH_IF_TRANSFORMED = 4, 2


class Shapes(Proposer):
    name = "shapes"

    def __init__(self, functions: Sequence[Function], sample: Sample, threads: int) -> None:
        super().__init__(functions, sample, threads)
        self._dictionaries: dict[int, Dictionary] = {}

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_dictionaries": {}}

    def propose(self, progress: Progress, turn: Turn) -> list[Expression]:
        is_curve, (run, phase) = (
            len(self.sample.inputs) <= _CURVE_INPUTS,
            divmod(turn.generation, _EVERY),
        )
        if is_curve and turn.generation in _FROM_SCRATCH:
            return self._from_scratch(progress, _FROM_SCRATCH[turn.generation], turn)
        if phase == 0 and (is_curve or is_doubling(run)):
            return self._from_the_front(progress, 1 + is_curve, turn)
        return []

    def _from_scratch(
        self, progress: Progress, power: float | None, turn: Turn
    ) -> list[Expression]:
        inputs = list(range(len(self.sample.inputs)))
        whole = Subproblem.whole(progress.rows.head(_ROWS), progress.closest, inputs)
        problem = whole.exponential() if power is None else whole.to_power(power)
        if not (problem and (rows := problem.posed())):
            return []
        pursuit = self._pursuit(rows, inputs, progress, turn)
        found = pursuit.from_scratch(_DEPTH if power == 1 else _DEPTH_IF_TRANSFORMED)
        return self.spelled(map(problem.restore, found))

    def _from_the_front(self, progress: Progress, depth: int, turn: Turn) -> list[Expression]:
        front, rows = niches.front(progress.population), progress.rows.head(_ROWS)
        if not (len(front) and rows.weights.any()):
            return []
        start = formula_at(progress.population.members, turn.rng.choice(front[len(front) // 2 :]))
        inputs = [int(turn.rng.choice(start.inputs() or len(rows.inputs)))]
        return self.spelled(self._pursuit(rows, inputs, progress, turn).extend(start, depth))

    def _pursuit(self, rows: Sample, inputs: list[int], progress: Progress, turn: Turn) -> Pursuit:
        fitter = Fitter(progress.fitter.language, rows, np.float64, progress.fitter.room)
        return Pursuit(fitter, {index: self._dictionary(index) for index in inputs}, turn.clock)

    def _dictionary(self, index: int) -> Dictionary:
        if (found := self._dictionaries.get(index)) is None:
            names = {"add", "mul", *(function.name for function in self.functions)}
            found = Dictionary.of(self.sample.inputs[index, :_ROWS], names)
            kept = list(self._dictionaries.items())[1 - _MOST_CACHED :]
            self._dictionaries = dict([*kept, (index, found)])
        return found
