"""Forms next to a formula, which may be shorter, or may show how sure its form is."""

from collections.abc import Iterator

import numpy as np

from gp.formulas.data.sample import Sample
from gp.formulas.expression.numerals import is_numeral
from gp.formulas.expression.tree import Expression, call, number
from gp.formulas.finishing.offers import places_of_exponents

_EXPONENTS = {"square": 2.0, "sqrt": 0.5}
_MOST_PRUNED = 16
"""Nodes. In a longer sum, snapping is left to find the terms that can go."""

_SPIKE_ROWS, _SPIKE_SHARE = 3.0, 0.1
"""A term is a spike if its effect lies in so few rows, or in so small a share of them."""


def with_free_exponents(formula: Expression) -> Iterator[Expression]:
    """The formula with each plain exponent of an input to be fitted, one at a time."""
    for at, node in enumerate(formula.walk()):
        exponent = node.arguments[1].value if node.name == "pow" else _EXPONENTS.get(node.name)
        if exponent and is_numeral(exponent) and node.arguments[0].index is not None:
            yield formula.replacing({at: call("pow", node.arguments[0], freed(exponent))})


def with_whole_exponents(formula: Expression) -> Iterator[Expression]:
    """The formula with all its fitted exponents whole. Each alone may be too vague to snap."""
    values = formula.constants()
    fitted = [at for at in places_of_exponents(formula) if not is_numeral(values[at])]
    if len(fitted) > 1:
        yield formula.replacing({at: number(round(values[at])) for at in fitted})


def without_each_term(formula: Expression) -> Iterator[Expression]:
    """A short sum with each of its terms left out. Snapping sees only what is near its own fit."""
    if formula.size <= _MOST_PRUNED and len(places := list(_places_of_terms(formula, 0))) > 1:
        yield from (formula.replacing({place: number(0)}) for place in places)


def without_spikes(formula: Expression, sample: Sample) -> Iterator[Expression]:
    """The sum without its terms that serve a few rows, if it has any. Those rows may be strays."""
    nodes, spikes = list(formula.walk()), {}
    for place in _places_of_terms(formula, 0):
        with np.errstate(all="ignore"):
            squares = ((values := sample.values_of(nodes[place])) - np.median(values)) ** 2
            n_rows = squares.sum() ** 2 / (squares @ squares)
        if place and n_rows <= max(_SPIKE_ROWS, _SPIKE_SHARE * len(sample)):
            spikes[place] = number(np.median(values) or 0.0)
    if spikes:
        yield formula.replacing(spikes)


def freed(value: float) -> Expression:
    """The number, nudged so that it is no numeral and will be fitted."""
    return number(value * (1 + 1e-9) if value else 1e-9)


def _places_of_terms(node: Expression, place: int) -> Iterator[int]:
    if node.name in ("add", "sub"):
        yield from _places_of_terms(node.arguments[0], place + 1)
        yield from _places_of_terms(node.arguments[1], place + 1 + node.arguments[0].size)
    else:
        yield place
