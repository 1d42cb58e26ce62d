"""A user's starting formula, fitted in the user's own spelling."""

from collections.abc import Iterator

import numpy as np

from gp.formulas.data.sample import Sample
from gp.formulas.expression.numerals import is_numeral
from gp.formulas.expression.tree import Expression, call, number, variable
from gp.formulas.finishing.offers import places_of_exponents, places_of_factors
from gp.formulas.finishing.related_forms import freed
from gp.numeric.forward_selection import ForwardSelection
from gp.numeric.primitives import Function


def readings(written: Expression, sample: Sample) -> Iterator[Expression]:
    """The formula with its 1s and plain exponents taken as meant, and then as guesses.

    Any other plain number is a guess, unless the rest would make up for a change in it.
    """
    formula = written.fold(number, variable, _folded)
    plain = {at: value for at, value in formula.constants().items() if is_numeral(value)}
    signs = {at for at in places_of_factors(formula) if plain.get(at) == -1}
    meant = {at for at, value in plain.items() if abs(value) == 1} | {*places_of_exponents(formula)}
    for held in dict.fromkeys([frozenset(meant), frozenset(signs)]):
        guesses = _independent(formula, sorted(plain.keys() - held), sample)
        yield formula.replacing({at: freed(plain[at]) for at in guesses})


def _independent(formula: Expression, plain: list[int], sample: Sample) -> list[int]:
    """Those of the `plain` places whose effect the fitted constants and earlier places lack."""
    fitted = [at for at, value in formula.constants().items() if not is_numeral(value)]
    slopes = formula.gradient(sample.inputs.__getitem__, fitted + plain)
    columns = np.array([slope + np.zeros(len(sample)) for slope in slopes]).reshape(-1, len(sample))
    columns /= abs(columns).max(axis=1, keepdims=True, initial=1e-300)
    selection, found = ForwardSelection(columns, sample.y[None]), []
    for index, place in enumerate(fitted + plain):
        if place in plain and (selection.is_new(index) or not columns[index].any()):
            found.append(place)
        selection.add(index)
    return found


def _folded(function: Function, *arguments: Expression) -> Expression:
    formula = call(function, *arguments)
    return formula if formula.inputs() else number(float(formula.evaluate(float)))
