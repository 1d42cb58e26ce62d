"""Choosing a few unlike features from the parts of the formulas that a search has found."""

from collections.abc import Callable, Iterator, Sequence
from itertools import combinations_with_replacement, islice

import numpy as np

from gp.formulas.data.sample import Floats
from gp.formulas.expression.tree import Expression, call, number, variable
from gp.formulas.finishing.front import Front

_ALIKE = 0.9
"""Features that correlate more than this are taken together only if no others are left."""

_PER_NODE = 0.005
"""Of two features that explain about as much, the smaller wins."""


def candidates(fronts: Sequence[Front], inputs: Sequence[int], count: int) -> list[Expression]:
    """The chosen formulas' terms and parts, other formulas' terms, and products of `inputs`."""
    chosen = [front.formulas[front.chosen] for front in fronts]
    terms = [term for formula in chosen for term in _terms(formula)]
    # A whole sum leaves other features nothing to explain, so it is for when its terms don't fit.
    pool = terms + (chosen if len(terms) > count else [])
    pool += [part for term in terms for node in term.walk() for part in _terms(node)]
    pool += [t for front in fronts for f in front.formulas[: front.chosen] for t in _terms(f)]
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
    # Gram-Schmidt on inner products alone: `novelty` and `ties` are of what the picks leave.
    novelty, ties, unexplained = (values**2).sum(axis=1), values @ left.T, (left**2).sum(axis=1)
    shadows, likeness = np.zeros((count, len(pool))), np.zeros(len(pool))
    alone = (ties**2).mean(axis=1)
    thrift = 1 - _PER_NODE * np.minimum([formula.size for formula in pool], 100)
    picks: list[int] = []
    for turn in range(min(count, len(pool))):
        gain = (ties**2).mean(axis=1) / (novelty + 1e-6)
        merit = np.where(likeness < _ALIKE, thrift * (gain + 0.01 * alone * novelty), -likeness)
        merit[picks] = -np.inf
        picks.append(pick := int(merit.argmax()))
        correlations, length = values @ values[pick], np.sqrt(novelty[pick] + 1e-12)
        shadows[turn] = shadow = (correlations - shadows[:, pick] @ shadows) / length
        explained = ties[pick] / length
        ties, unexplained = ties - np.outer(shadow, explained), unexplained - explained**2
        novelty, likeness = (novelty - shadow**2).clip(0), np.maximum(likeness, abs(correlations))
    features = [pool[pick] for pick in picks] + [number(0)] * (count - len(picks))
    return features, float(unexplained.clip(0).mean())


def _terms(formula: Expression) -> Iterator[Expression]:
    """The parts of a sum, without their coefficients."""
    first, last = formula.arguments[:1], formula.arguments[-1:]
    if formula.name in ("add", "sub") or (formula.name == "mul" and first[0].value is not None):
        for part in (*first, *last):
            yield from _terms(part)
    elif formula.inputs():
        yield formula
