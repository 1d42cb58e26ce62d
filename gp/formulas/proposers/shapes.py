"""Proposals that are built up from decays, peaks, saturations, powers and waves."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from evosearch.state import Turn
from gp.formulas.data.sample import Sample
from gp.formulas.expression.tree import Expression, formula_at
from gp.formulas.objective.fitter import Fitter
from gp.formulas.proposers.base import NEAR_A_LAW, Progress, Proposer, is_doubling
from gp.formulas.proposers.dictionary import Dictionary
from gp.formulas.proposers.pursuit import Pursuit
from gp.formulas.proposers.subproblems import Subproblem
from gp.formulas.search import niches
from gp.numeric.primitives import Function

_ROWS, _MOST_CACHED = 512, 4

_FROM_SCRATCH: dict[int, dict[int, float | None]] = {
    1: {1: 1, 3: 0, 4: 1, 5: None, 6: -1, 9: 1},
    2: {10: 1, 14: 0},
}
"""By the number of inputs: the generations in which a formula is built from nothing, and for which
power of the target. 0 is its logarithm, and None its exponential. For a curve, the plain target
comes again under each new weighting. For a surface, monomials get the first try."""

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
        schedule, (run, phase) = (
            _FROM_SCRATCH.get(len(self.sample.inputs), {}),
            divmod(turn.generation, _EVERY),
        )
        if progress.is_flawless:
            return []
        if turn.generation in schedule:
            return self._from_scratch(progress, schedule[turn.generation], turn)
        if phase == 0 and (schedule or (is_doubling(run) and progress.unexplained > NEAR_A_LAW)):
            return self._from_the_front(progress, 1 + bool(schedule), turn)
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
