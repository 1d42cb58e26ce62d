"""The prior over formulas, as a description length in nats.

Each node has a price, and pays more inside functions where science seldom puts it. So a decay, a
peak, a saturation or a power is cheap, and the cosine of a power is dear. Constants are priced by
the precision that they need.
"""

import math
from collections.abc import Mapping, Sequence
from enum import IntEnum
from typing import Any

import numpy as np
from numpy.typing import NDArray

from evosearch.jit import int64, kernel
from gp.forest import Forest
from gp.formulas.expression import numerals
from gp.formulas.expression.tree import Expression, to_population
from gp.formulas.objective.losses import Floats
from gp.language import CONSTANT, Language
from gp.operators import subtree_end


class _Kind(IntEnum):
    LINEAR = 0
    ALGEBRAIC = 1
    POWER = 2
    TRANSCENDENTAL = 3
    PERIODIC = 4
    SUM = 5


_PRICES = {
    **dict.fromkeys(("add", "sub"), (1.3, _Kind.SUM)),
    **dict.fromkeys(("mul", "neg"), (0.4, _Kind.LINEAR)),
    **dict.fromkeys(("div", "square"), (1.2, _Kind.ALGEBRAIC)),
    "sqrt": (2.0, _Kind.ALGEBRAIC),
    "pow": (1.5, _Kind.POWER),
    **dict.fromkeys(("exp", "log", "log10"), (1.5, _Kind.TRANSCENDENTAL)),
    **dict.fromkeys(("abs", "min", "max"), (4.0, _Kind.ALGEBRAIC)),
    # These can pass for plainer functions, as 9000*cos(x) does for a square.
    **dict.fromkeys(("tanh", "atan", "sinh", "cosh", "erf"), (4.0, _Kind.TRANSCENDENTAL)),
    **dict.fromkeys(("sin", "cos"), (4.5, _Kind.PERIODIC)),
    **dict.fromkeys(("tan", "asin", "acos"), (5.0, _Kind.PERIODIC)),
}
_RARE_IN_RECORDS = {"tanh": 4.0, "asin": 4.0, "abs": 3.0, "exp": 2.0, "pow": 1.5, "div": 1.0}
"""Further nats on an everyday table, where these mostly imitate a step or a hinge."""

_USER_FUNCTION = 1.5, _Kind.TRANSCENDENTAL
"""A user who names a function expects to see it."""

_NESTING = np.array(
    [
        [0.0, 0.0, 0.0, 0.0, 0.0],
        [0.0, 0.2, 0.3, 0.3, 1.0],
        [0.0, 0.5, 1.5, 2.0, 3.0],
        [0.0, 0.3, 1.0, 2.0, 3.0],
        [0.0, 1.5, 2.5, 3.0, 4.0],
    ]
)
"""What a node of each kind (a column) pays for each function of each kind (a row) around it."""

_VARYING_EXPONENT, _VARYING_BASE_AND_EXPONENT = 0.5, 3.0
"""`c**x` is priced as `exp`, and `x**y` is rare."""

INPUT_NATS = 1.0
"""For a use of an input, beside saying which."""

_REUSE = 0.5
"""Saying which input is used again costs this share of its price, since order is often free."""

_REPEATED_FUNCTION = 0.75
"""A second decay, peak or wave is less of a surprise than the first, by so many nats."""

_MANY_EFFECTS = 0.7
"""A sum's n-th term is cheaper by this times log(n - 1). The order of terms says nothing, and where
many effects have shown up, one more is no surprise."""

FITTED_NATS = 0.3
"""For a fitted constant's sign and order of magnitude, beside its digits."""

_MINOR = 0.03
"""A term with under this share of the target's variance is a correction."""

PATTERN_NATS = 2.5
"""For any formula but a constant. Each is one of very many, and some of those fit any noise."""

_ONE_NATS, _WHOLE_NATS = 0.3, 2.8
"""A 1 sets a scale or a sign, and a whole number is one of about 16. Else, see `surprise`."""

_USUAL_EXPONENTS = 8.0
"""Exponents within this factor of 1 are all as likely."""

_EASY_SIZE, _PER_FURTHER_NODE = 23, 0.5
"""Readers tire, so each node beyond this many costs more."""

_TYPICAL_SLOPPINESS = 30.0
"""A constant's variance is about this many times that of a lone coefficient on the same rows."""


class Complexity:
    """Prices the formulas of a language. Each use of a `derived` input costs its own nats more."""

    def __init__(
        self, language: Language, derived: Mapping[int, float] | None = None, everyday: bool = False
    ) -> None:
        per_input = INPUT_NATS, _Kind.LINEAR
        priced = [
            _PRICES.get(node.name, _USER_FUNCTION) if node.arity else per_input
            for node in language.nodes[1:]
        ]
        self.language = language
        # The nats to say which j of the inputs are used: the logarithm of n choose j.
        used = np.arange(1, len(language.pset.arguments) + 1)
        self._subsets = np.append(0.0, np.cumsum(np.log(used[::-1] / used)))
        self._prices = np.array([0.0, *(price for price, _ in priced)])
        if everyday:
            self._prices[1:] += [_RARE_IN_RECORDS.get(node.name, 0) for node in language.nodes[1:]]
        for index, nats in (derived or {}).items():
            self._prices[language.first_argument + index] += nats
        self._kinds = np.array([_Kind.LINEAR, *(kind for _, kind in priced)], np.int64)

    def of_trees(self, trees: Forest) -> Floats:
        """Each tree's nats for its structure, which is all but its constants."""
        codes, _, starts = trees
        return _structure_nats(
            codes, starts, self.language.arity, self._prices, self._kinds, self._subsets
        )

    def of_formulas(self, formulas: Sequence[Expression]) -> Floats:
        if not any(formula.function or formula.index is not None for formula in formulas):
            return np.zeros(len(formulas))  # A fit that is cut short must not wait to compile.
        return self.of_trees(to_population(formulas, self.language).forest)


def constants_nats(values: Floats, information: Floats, signal_to_noise: float) -> float:
    """For fitted constants, each as precise as their Fisher information says that it must be.

    A constant is expected to have about its own size, or else a size that would matter to the
    target. So a tiny correction pays for its leading zeros, as under Zellner's g-prior.
    """
    with np.errstate(all="ignore"):
        sizes = np.maximum(abs(values), np.sqrt(_MINOR * signal_to_noise / np.diag(information)))
        relative = np.nan_to_num(information * np.outer(sizes, sizes), posinf=0.0, neginf=0.0)
    diagonal = 1 + np.diag(relative)
    # Scaled to a diagonal of ones, the determinant keeps its accuracy.
    scaled = (np.eye(len(values)) + relative) / np.sqrt(diagonal) / np.sqrt(diagonal)[:, None]
    pivots = np.linalg.eigvalsh(scaled).clip(1e-15)
    digits = max(np.log(diagonal).sum() + np.log(pivots).sum(), 0.0) / 2
    return FITTED_NATS * len(values) + float(digits)


def typical_constant_nats(signal_to_noise: Any) -> Any:
    """What `constants_nats` gives for one constant, roughly, for trees too many to examine.

    `signal_to_noise` is the ratio of the variances, times the number of observations.
    """
    return FITTED_NATS + 0.5 * np.log1p(signal_to_noise / _TYPICAL_SLOPPINESS)


def exponents_nats(formula: Expression) -> float:
    """An exponent has no units, so unlike other constants it is expected to be about 1."""
    sizes = [abs(n.arguments[1].value or 1) for n in formula.walk() if n.name == "pow"]
    return sum(max(abs(math.log(size)) - math.log(_USUAL_EXPONENTS), 0) for size in sizes)


def numeral_nats(value: float) -> float:
    """For a constant that is a simple number exactly."""
    if abs(value) in (0, 1):
        return _ONE_NATS
    return min(numerals.NUMERALS[abs(value)].surprise, _WHOLE_NATS if value % 1 == 0 else math.inf)


@kernel
def _structure_nats(
    codes: NDArray[np.uint16],
    starts: NDArray[np.int64],
    arity: NDArray[np.uint8],
    prices: Floats,
    kinds: NDArray[np.int64],
    subsets: Floats,
) -> Floats:
    nats = np.zeros(len(starts) - 1)
    # A stack, with what each kind would pay at each place that is still to be filled.
    surcharges = np.empty((len(codes) - len(nats) + 3, len(_NESTING)))
    last_user = np.full(len(arity), -1)
    for tree in range(len(nats)):
        uses, distinct, terms = 0, 0, 1
        top, size, total = 0, starts[tree + 1] - starts[tree], 0.0
        for inner in range(len(_NESTING)):
            surcharges[0, inner] = 0.0
        for node in range(starts[tree], starts[tree + 1]):
            code = codes[node]
            kind = kinds[code]
            if kind == _Kind.SUM.value:
                kind, second = _Kind.LINEAR.value, subtree_end(arity, codes, node + 1)
                if codes[node + 1] != CONSTANT and codes[second] != CONSTANT:
                    total -= _MANY_EFFECTS * math.log(terms)
                    terms += 1
            elif (
                kind == _Kind.POWER.value and codes[subtree_end(arity, codes, node + 1)] != CONSTANT
            ):
                kind = _Kind.TRANSCENDENTAL.value
                constant_base = codes[node + 1] == CONSTANT
                total += _VARYING_EXPONENT if constant_base else _VARYING_BASE_AND_EXPONENT
            total += prices[code] + surcharges[top, kind]
            if kind >= _Kind.TRANSCENDENTAL.value and last_user[code] == tree:
                total -= _REPEATED_FUNCTION
            if arity[code]:
                for inner in range(len(_NESTING)):
                    surcharges[top, inner] += _NESTING[kind, inner]
                    surcharges[top + 1, inner] = surcharges[top, inner]
            elif code != CONSTANT:
                uses += 1
                distinct += last_user[code] != tree
            last_user[code] = tree
            top += int64(arity[code]) - 1
        if distinct:
            total += subsets[distinct] + _REUSE * (uses - distinct) * math.log(distinct)
        if total:
            nats[tree] = PATTERN_NATS + total + _PER_FURTHER_NODE * max(size - _EASY_SIZE, 0)
    return nats
