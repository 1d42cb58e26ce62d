"""Choosing a few unlike features from the parts of the formulas that a search has found."""

from collections.abc import Callable, Sequence
from itertools import combinations_with_replacement, islice

import numpy as np

from gp.formulas.expression.tree import Expression, call, number, variable
from gp.formulas.finishing.front import Front
from gp.formulas.objective.losses import Floats
from gp.numeric.forward_selection import ForwardSelection

_ALIKE = 0.9
"""Features that correlate more than this are taken together only if no others are left."""

_PER_NODE, _MOST_PRICED_NODES = 0.005, 100
"""Of two features that explain about as much, the smaller wins."""

_TIE_BREAK = 0.01
"""Once nothing is left to explain, a feature wins by what it would explain alone."""


def candidates(fronts: Sequence[Front], inputs: Sequence[int], count: int) -> list[Expression]:
    """The chosen formulas' terms and parts, other formulas' terms, and products of `inputs`."""
    chosen = [front.formulas[front.chosen] for front in fronts]
    terms = [term for formula in chosen for term in formula.terms()]
    # A whole sum leaves other features nothing to explain, so it is for when its terms don't fit.
    pool = terms + (chosen if len(terms) > count else [])
    pool += [part for term in terms for node in term.walk() for part in node.terms()]
    pool += [t for front in fronts for f in front.formulas[: front.chosen] for t in f.terms()]
    pool += map(variable, inputs)
    pairs = combinations_with_replacement(map(variable, inputs[:count]), 2)
    pool += [call("mul", *pair) for pair in islice(pairs, 4 * count)]
    return [formula for formula in dict.fromkeys(pool) if formula.inputs()]


def unlike_features(
    pool: list[Expression],
    column: Callable[[int], Floats],
    targets: Floats,
    weights: Floats,
    count: int,
) -> tuple[list[Expression], float]:
    """Pick `count` greedily. Return them, and the share of the targets' variance left."""

    def standard(values: Floats) -> Floats:
        centred = values - np.average(values, axis=1, weights=weights, keepdims=True)
        centred /= abs(centred).max(axis=1, keepdims=True) + 1e-300
        centred *= np.sqrt(weights)
        return centred / (np.linalg.norm(centred, axis=1, keepdims=True) + 1e-300)

    values = np.array([f.evaluate(column) for f in pool]).reshape(len(pool), len(weights))
    usable = np.isfinite(values).all(axis=1)
    pool, values, left = (
        [f for f, ok in zip(pool, usable, strict=True) if ok],
        values[usable],
        standard(targets),
    )
    values = standard(values)
    selection, likeness = ForwardSelection(values, left), np.zeros(len(pool))
    alone = selection.gains()
    brevity = 1 - _PER_NODE * np.minimum([formula.size for formula in pool], _MOST_PRICED_NODES)
    for _ in range(min(count, len(pool))):
        gains = selection.gains() + _TIE_BREAK * alone * selection.novelty
        merit = np.where(likeness < _ALIKE, brevity * gains, -likeness)
        merit[selection.chosen] = -np.inf
        selection.add(pick := int(merit.argmax()))
        likeness = np.maximum(likeness, abs(values @ values[pick]))
    features = [pool[pick] for pick in selection.chosen]
    return features + [number(0)] * (count - len(features)), float(selection.unexplained.mean())
