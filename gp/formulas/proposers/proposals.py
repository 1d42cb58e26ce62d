"""Fresh ideas for the main search. Each comes from a short side search, posed in a random way."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import count

import numpy as np

from evosearch.state import Turn
from gp.formulas.data.sample import Sample
from gp.formulas.expression.simplifying import Simplifier
from gp.formulas.expression.tree import Expression, call, variable
from gp.formulas.proposers.monomials import ROWS, PowerSearch
from gp.formulas.proposers.symmetries import reduced_view
from gp.formulas.proposers.views import View
from gp.numeric.primitives import Function

_ROWS, _MOST_INPUTS = 1024, 16

# The chance that a side search is posed in each way.
_FOR_A_PART, _FROM_ITS_OWN_INPUTS = 0.35, 0.7
_WITH_SYMMETRIES, _WITH_A_POWER = 0.7, 0.5


@dataclass
class Proposer:
    """Works on the first rows of `sample`, where a loss under `floor` is rounding."""

    functions: Sequence[Function]
    sample: Sample
    floor: float
    threads: int

    def propose(self, closest: Expression, rounds: int, turn: Turn) -> list[Expression]:
        """Search anew for the whole formula, or for one part of the `closest` so far."""
        rng, rows = turn.rng, self.sample.head(_ROWS)
        view, frame, part = View.plain(self._likeliest), variable(self._hole), closest
        squared = rows.loss.spec == "squared_error"
        fitted = closest.evaluate(rows.inputs.__getitem__)
        rows = _balanced(rows, math.sqrt(rows.loss_of(fitted))) if squared else rows
        rival = max(rows.loss_of(fitted), self.floor)
        if squared and turn.generation > 1:
            if rng.random() < _FOR_A_PART:
                frame, part = self._cut(self._simplifier.simplify(closest), rng)
                rows, rival = self._rows_for_part(rows, frame, part, rival)
                if 0 < len(part.inputs()) <= _MOST_INPUTS and rng.random() < _FROM_ITS_OWN_INPUTS:
                    view = View.plain(part.inputs())
            if rng.random() < _WITH_SYMMETRIES:
                view = reduced_view(part, rows, rng) or view
            if rng.random() < _WITH_A_POWER:
                view = view.with_power(rows, rng)
        viewed = view.apply(rows)
        if not (np.isfinite([viewed.y, viewed.weights]).all() and viewed.weights[:ROWS].any()):
            return []
        search = PowerSearch(self.functions, viewed, self._evidence, self.threads)
        found = search.run(rounds, rival * rows.weights.sum() / viewed.weights.sum(), turn)
        framed = (self._fill(frame, view.restore(formula)) for formula in found)
        simplifier = self._simplifier
        return list(filter(simplifier.allows, map(simplifier.simplify, framed)))

    def _cut(self, formula: Expression, rng: np.random.Generator) -> tuple[Expression, Expression]:
        """The formula with a hole for one part, and that part."""
        nodes, odds = list(formula.walk()), np.array(list(_odds_of_cuts(formula, None))) + 1e-9
        chosen, numbers = rng.choice(len(nodes), p=odds / odds.sum()), count()

        def rebuilt(node: Expression) -> Expression:
            if next(numbers) == chosen:
                return variable(self._hole)
            return call(node.function, *map(rebuilt, node.arguments)) if node.function else node

        return rebuilt(formula), nodes[chosen]

    def _rows_for_part(
        self, rows: Sample, frame: Expression, part: Expression, loss: float
    ) -> tuple[Sample, float]:
        """What the part should be on each row, by one Newton step, and the loss in those terms."""
        values = part.evaluate(rows.inputs.__getitem__) + np.zeros(len(rows))
        nudge = 1e-6 * (abs(values) + abs(values).mean())
        columns = [*rows.inputs, np.array([values, values + nudge])]
        fitted, nudged = frame.evaluate(columns.__getitem__)
        slopes = (nudged - fitted) / nudge
        felt = abs(slopes) > 1e-3 * np.median(abs(slopes))
        wanted = values + np.where(felt, (rows.y - fitted) / slopes, 0.0)
        weights = rows.weights * slopes**2
        return replace(rows, y=wanted, weights=weights), loss * rows.weights.sum() / weights.sum()

    def _fill(self, frame: Expression, part: Expression) -> Expression:
        return frame.substitute(lambda index: part if index == self._hole else variable(index))

    @property
    def _hole(self) -> int:
        return len(self.sample.inputs)

    @cached_property
    def _evidence(self) -> float:
        return self.sample.evidence()

    @cached_property
    def _likeliest(self) -> list[int]:
        return sorted(np.argsort(-self.sample.relevance(), kind="stable")[:_MOST_INPUTS].tolist())

    @property
    def _simplifier(self) -> Simplifier:
        names = [function.name for function in self.functions]
        return Simplifier(names, np.flatnonzero(self.sample.low > 0).tolist())


def _odds_of_cuts(node: Expression, above: list[int] | None) -> Iterator[float]:
    """Cut out a long part that has fewer inputs than its parent, or else a number."""
    inputs = node.inputs()
    if not inputs:
        yield 0.5
    else:
        yield 0.0 if above in (None, inputs) else max(node.size - 2 * len(inputs), 0)
    for argument in node.arguments:
        yield from _odds_of_cuts(argument, inputs)


def _balanced(sample: Sample, noise: float) -> Sample:
    """The sample, weighted so that a few huge targets don't hide the shape of the rest."""
    level = max(0.5 * np.median(abs(sample.y)), 10 * noise, 1e-30)
    return replace(sample, weights=sample.weights / (1 + (sample.y / level) ** 2))
