"""What a formula for an everyday table must obey, unless it is all but exact."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gp.formulas.data.sample import Sample
from gp.formulas.expression.poles import range_width_of
from gp.formulas.expression.tree import Expression
from gp.formulas.objective.constraints import Candidates, Constraint
from gp.formulas.objective.losses import Floats

NEARLY_EXACT = 0.04
"""A formula that leaves under this share of a constant's loss may be a law, whatever its form."""

_HANDFUL, _HANDFUL_SHARE = 8, 0.04
"""A handful is under so many rows, or in a small table under this share of them."""

_AS_FEW = 0.5
"""A term may rest on this share of the number of rows that the target's own variance rests on."""

_WAVES = "sin", "cos", "tan"
_UNBOUNDED = "mul", "exp", "max", "abs", "square"
_PARTIAL = "log", "log10", "sqrt", "pow", "div", "asin", "acos"


def fewest_rows(sample: Sample) -> float:
    """How many rows a term must rest on."""
    return min(_HANDFUL, _HANDFUL_SHARE * sample.observations.sum())


def is_nearly_exact(formula: Expression, sample: Sample) -> bool:
    return sample.loss_of(sample.values_of(formula)) < NEARLY_EXACT * sample.baseline


def may_fail(formula: Expression, sample: Sample) -> bool:
    """Whether it may be undefined on some plausible new row."""
    return math.isinf(range_width_of(formula, *sample.plausible_ranges))


def rests_on_few(centred: Floats, sample: Sample) -> Any:
    """Whether a handful of rows hold a term's variance, unless the target's own are as few."""

    def effective_rows(values: Floats) -> Any:
        squares = values * values
        return (squares @ sample.observations) ** 2 / ((squares * squares) @ sample.observations)

    with np.errstate(all="ignore"):
        own = effective_rows((sample.y - sample.y.mean()) / np.ptp(sample.y))
        return effective_rows(centred) < min(fewest_rows(sample), _AS_FEW * own)


def _effects(formula: Expression) -> Iterator[Expression]:
    """The terms of a sum, and of those parts of them whose largest values pass through."""
    for term in formula.terms():
        yield term
        is_open = term.name in _UNBOUNDED or (term.name == "min" and not _has_number(term))
        for part in term.arguments if is_open else ():
            if part.function:
                yield from _effects(part)


def _has_number(node: Expression) -> bool:
    return any(part.value is not None for part in node.arguments)


class _Safeguard(Constraint):
    binds_exact_formulas = False

    def nats(self, formula: Expression, sample: Sample) -> float:
        if not (sample.everyday and self.is_broken(formula, sample)):
            return 0.0
        return 0.0 if is_nearly_exact(formula, sample) else math.inf

    def screen(self, candidates: Candidates, sample: Sample) -> Floats:
        if not sample.everyday:
            return np.zeros(len(candidates.trees))
        return np.where(self.suspects(candidates, sample), np.inf, 0.0)

    def is_broken(self, formula: Expression, sample: Sample) -> bool:
        raise NotImplementedError

    def suspects(self, candidates: Candidates, sample: Sample) -> NDArray[np.bool_]:
        """The trees that plainly break it."""
        return np.zeros(len(candidates.trees), bool)


class PeriodsShown(_Safeguard):
    """A sine or cosine takes only a column that has been seen to repeat."""

    def is_broken(self, formula: Expression, sample: Sample) -> bool:
        waves = (node for node in formula.walk() if node.name in _WAVES)
        return any(not sample.cycles.keys() >= set(wave.inputs()) for wave in waves)

    def suspects(self, candidates: Candidates, sample: Sample) -> NDArray[np.bool_]:
        language = candidates.trees.language
        waves = [at for at, node in enumerate(language.nodes) if at and node.name in _WAVES]
        periodic = [language.first_argument + index for index in sample.cycles]
        return _holds(candidates, waves) & ~_holds(candidates, periodic)


class EnoughRows(_Safeguard):
    """No part of a formula acts on only a handful of rows."""

    def is_broken(self, formula: Expression, sample: Sample) -> bool:
        for values in map(sample.values_of, _effects(formula)):
            if rests_on_few((values - values.mean()) / (np.ptp(values) or 1.0), sample):
                return True
        parts = [node for node in set(formula.walk()) if node.inputs()]
        return any(sample.unusual(sample.values_of(part)) < fewest_rows(sample) for part in parts)

    def suspects(self, candidates: Candidates, sample: Sample) -> NDArray[np.bool_]:
        rare = np.flatnonzero(sample.unusual_rows < fewest_rows(sample))
        return _holds(candidates, (candidates.trees.language.first_argument + rare).tolist())


class DefinedBeyond(_Safeguard):
    """A formula has a value far beyond the training rows, since skewed columns have long tails."""

    def is_broken(self, formula: Expression, sample: Sample) -> bool:
        return any(node.name in _PARTIAL for node in formula.walk()) and may_fail(formula, sample)


def _holds(candidates: Candidates, wanted: list[int]) -> NDArray[np.bool_]:
    """Which trees hold any of these codes."""
    codes, _, starts = candidates.trees.forest
    is_wanted = np.zeros(len(candidates.trees.language.nodes), bool)
    is_wanted[wanted] = True
    return np.logical_or.reduceat(is_wanted[codes], starts[:-1])


EVERYDAY_CONSTRAINTS = PeriodsShown(), EnoughRows(), DefinedBeyond()
