"""Which of a formula's numbers must carry units, for it to be dimensionally consistent."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from gp.formulas.expression.dimensions import dimension_equations
from gp.formulas.expression.numerals import is_numeral
from gp.formulas.expression.tree import Expression, call, number, variable
from gp.formulas.finishing.related_forms import freed
from gp.formulas.objective.losses import Floats
from gp.numeric.primitives import Function

_TOLERANCE = 1e-7
_ANY_DIMENSION = "mul", "div", "neg", "abs", "square", "sqrt"

_SPARE = 1.0000001234567
"""Marks a factor that was put in, and may not be needed."""


@dataclass(frozen=True)
class Dimensions:
    """`inputs` has a row of exponents for each input."""

    inputs: Floats
    target: Floats

    def solve(
        self,
        formula: Expression,
        unknowns: Sequence[Sequence[int]],
        known: Mapping[int, Floats] | None = None,
    ) -> dict[int, Floats] | None:
        """The dimension of each unknown that needs one, or None if none would do.

        Each unknown is some places in the formula. Earlier ones are left pure if they can be. Any
        other number is pure, unless its place is `known`.
        """
        width, known = len(self.target), known or {}
        axes = np.eye(width + len(unknowns))
        owners = {place: k for k, places in enumerate(unknowns) for place in places}
        leaves = (at for at, node in enumerate(formula.walk()) if not node.function)

        def of_leaf(leaf: Expression) -> Floats:
            if (place := next(leaves)) in owners:
                return axes[width + owners[place]]
            if place in known or leaf.index is None:
                return known.get(place, 0 * self.target) @ axes[:width]
            return self.inputs[leaf.index] @ axes[:width]

        equations = dimension_equations(formula, of_leaf, self.target @ axes[:width])
        left, right = equations[:, width:], -equations[:, :width]

        def solved(kept: list[int]) -> dict[int, Floats] | None:
            found = np.linalg.lstsq(left[:, kept], right, rcond=None)[0] if kept else right[:0]
            holds = abs(left[:, kept] @ found - right).max() < _TOLERANCE
            return dict(zip(kept, np.asarray(found, float), strict=True)) if holds else None

        best = solved([k for k in range(len(unknowns)) if left[:, k].any()])
        for k in list(best or ()):
            fewer = solved([other for other in best or () if other != k])
            best = best if fewer is None else fewer
        return best

    def carriers(
        self,
        formula: Expression,
        fitted: Iterable[int] = (),
        known: Mapping[int, Floats] | None = None,
    ) -> dict[int, Floats] | None:
        """The numbers that carry units, by place. Those that are `fitted` are the first choice."""
        numbers, fitted = formula.constants(), set(fitted)
        places = sorted(
            numbers.keys() - (known or {}).keys(),
            key=lambda at: (numbers[at] != _SPARE, at in fitted, not is_numeral(numbers[at]), -at),
        )
        found = self.solve(formula, [[place] for place in places], known)
        return found and {places[k]: dimension for k, dimension in found.items()}

    def repaired(self, formula: Expression, exact: bool) -> Expression:
        """With a factor of 1 wherever one is needed to carry units.

        Unless the formula is `exact`, a number that carries units is to be fitted, since its being
        a plain one would be an accident of the units.
        """
        if (carriers := self.carriers(formula)) is None:
            padded = _with_spare(formula.fold(number, variable, _with_spares))
            needed = self.carriers(padded) or {}
            spares = {at: number(1) for at in needed if padded.constants()[at] == _SPARE}
            formula = padded.replacing(spares).fold(number, variable, _without_spares)
            carriers = self.carriers(formula) or {}
        plain = {at: x for at, x in formula.constants().items() if at in carriers and is_numeral(x)}
        return formula if exact else formula.replacing({at: freed(x) for at, x in plain.items()})


def _with_spare(formula: Expression) -> Expression:
    return formula if formula.value is not None else call("mul", number(_SPARE), formula)


def _with_spares(function: Function, *arguments: Expression) -> Expression:
    takes_any = function.name in _ANY_DIMENSION or (
        function.name == "pow" and arguments[1].value is not None
    )
    return call(function, *(arguments if takes_any else map(_with_spare, arguments)))


def _without_spares(function: Function, *arguments: Expression) -> Expression:
    return arguments[1] if arguments[0].value == _SPARE else call(function, *arguments)
