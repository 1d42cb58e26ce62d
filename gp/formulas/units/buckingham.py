"""Buckingham's π theorem: a law is a monomial times a function of dimensionless groups."""

from collections.abc import Sequence
from functools import partial, reduce
from itertools import combinations, islice
from typing import NamedTuple

import numpy as np

from gp.formulas.expression.tree import Expression, call, number, variable
from gp.formulas.objective.losses import Floats
from gp.formulas.units.consistency import Dimensions

_MOST_BASES, _PER_FRACTION = 300, 2.0
"""So many sets of repeating inputs are compared, by the sizes of their exponents and the roots."""


class Reduction(NamedTuple):
    """`scale` has the target's dimension, and each of the `groups` has none."""

    scale: Expression
    groups: list[Expression]


def reduction(dimensions: Dimensions, positive: Sequence[int]) -> Reduction | None:
    """The plainest groups, or None if the positive inputs can't make the target's dimension."""
    inputs, everything = dimensions.inputs, np.vstack([dimensions.inputs, dimensions.target])
    usable = [index for index in positive if inputs[index].any()]
    if not usable:
        return None
    rank, options = np.linalg.matrix_rank(inputs[usable]), []
    for base in map(list, islice(combinations(usable, rank), _MOST_BASES)):
        solution, _, own_rank, _ = np.linalg.lstsq(inputs[base].T, everything.T, rcond=None)
        made = np.asarray(np.isclose(solution.T @ inputs[base], everything).all(axis=1))
        if own_rank == rank and made[-1]:
            exponents = solution.T.round(9)
            cost = np.sum(abs(exponents[made]) + _PER_FRACTION * (exponents[made] % 1 != 0))
            options.append((cost, base, exponents, made))
    if not options:
        return None
    _, base, exponents, made = min(options, key=lambda option: option[0])
    groups = [
        _monomial([index, *base], np.append(1.0, -exponents[index]))
        for index in range(len(inputs))
        if made[index] and index not in base
    ]
    return Reduction(_monomial(base, exponents[-1]), groups)


def _monomial(inputs: Sequence[int], exponents: Floats) -> Expression:
    def product(sign: int) -> Expression | None:
        factors = [
            variable(index) if power == 1 else call("pow", variable(index), number(power))
            for index, power in zip(inputs, sign * exponents, strict=True)
            if power > 0
        ]
        return reduce(partial(call, "mul"), factors) if factors else None

    above, below = product(1) or number(1), product(-1)
    return call("div", above, below) if below else above
