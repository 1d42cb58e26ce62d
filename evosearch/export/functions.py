"""The mathematical functions that exports know, and what other languages need in place of IEEE's.

NumPy gives NaN outside a function's domain, and passes through infinities. Databases stop with an
error, MATLAB turns to complex numbers, and neither databases nor spreadsheets have an infinity.
"""

import math
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace
from functools import cache, reduce
from typing import Any

from numpy.polynomial import Chebyshev, Polynomial
from scipy.special import erfcx

from evosearch.export import terms as t
from evosearch.export.terms import Term

Branches = list[tuple[Term, float]]

_HUGE = 1e300
"""Stands in for infinity, with room left for a coefficient."""
_LARGEST_EXPONENT = math.floor(math.log(_HUGE))
_ERF_LEVEL, _ERF_DEGREE = 6, 18
"""Beyond 6, erf is 1 in a double. Up to there, a polynomial of this degree gives it to 1e-14."""


@dataclass(frozen=True)
class Function:
    """One function. Its name in a language is its own, in that language's case, unless given.

    Attributes:
        domain: The condition on its arguments for a real, finite result.
        extremes: The cases in which it is infinite, or so small that a database would complain.
        definition: The same in other terms, for a language that lacks it.
        levels_off: Whether an infinite argument may give a finite result.
    """

    python: str = ""
    sql: str = ""
    excel: str = ""
    sympy: str = ""
    domain: Callable[..., Term] | None = None
    extremes: Callable[..., Branches] | None = None
    definition: Callable[..., Term] | None = None
    levels_off: bool = False


def _exp_extremes(x: Term) -> Branches:
    return [(x < -_LARGEST_EXPONENT, 0), (x > _LARGEST_EXPONENT, _HUGE)]


def _log_extremes(x: Term) -> Branches:
    return [(t.compare("==", x, 0), -_HUGE)]


def _quotient_extremes(above: Term, below: Term) -> Branches:
    pole = t.compare("==", below, 0)
    return [(t.all_of([pole, above > 0]), _HUGE), (t.all_of([pole, above < 0]), -_HUGE)]


def _power_domain(base: Term, power: Term) -> Term:
    if power.kind != "constant":
        is_whole = t.compare("==", power, t.call("floor", power))
        return t.any_of(
            [base > 0, t.all_of([is_whole, base < 0]), t.all_of([base >= 0, power >= 0])]
        )
    if not power.value.is_integer():
        return base >= 0 if power.value > 0 else base > 0
    return t.TRUE if power.value >= 0 else t.any_of([base > 0, base < 0])


def _power_extremes(base: Term, power: Term) -> Branches:
    if base.kind == "constant" and base.value > 0:
        return _exp_extremes(math.log(base.value) * power)
    return [(t.all_of([t.compare("==", base, 0), power < 0]), _HUGE)]


def _within_one(x: Term) -> Term:
    return t.call("abs", x) <= 1


def _exp(x: Term) -> Term:
    return t.call("exp", x)


def _erf(x: Term) -> Term:
    """From erfc(z) = exp(-z²) erfcx(z), whose second factor is smooth in (z - 2)/(z + 2)."""

    def erfcx_at(place: Any) -> Any:
        return erfcx(2 * (1 + place) / (1 - place))

    size = t.call("abs", x)
    place = 1 - 4 / (size + 2)
    series = Chebyshev.interpolate(erfcx_at, _ERF_DEGREE, (-1, 1 - 4 / (_ERF_LEVEL + 2)))
    highest, *others = series.convert(kind=Polynomial).coef[::-1].tolist()
    factor = reduce(lambda total, c: total * place + c, others, t.constant(highest))
    rest = 1 - _exp(-size * size) * factor
    sign = t.cases([(x > 0, 1), (x < 0, -1)], 0)
    return sign * t.cases([(size > _ERF_LEVEL, 1)], rest)


FUNCTIONS = {
    "pow": Function(
        "np.power", "POWER", "POWER", "Pow", _power_domain, _power_extremes, levels_off=True
    ),
    "sqrt": Function(domain=lambda x: x >= 0),
    "exp": Function(extremes=_exp_extremes, levels_off=True),
    "log": Function(sql="LN", excel="LN", domain=lambda x: x > 0, extremes=_log_extremes),
    "log10": Function(definition=lambda x: t.call("log", x) / math.log(10)),
    "sin": Function(),
    "cos": Function(),
    "tan": Function(),
    "asin": Function("np.arcsin", domain=_within_one),
    "acos": Function("np.arccos", domain=_within_one),
    "atan": Function("np.arctan", levels_off=True),
    "sinh": Function(definition=lambda x: (_exp(x) - _exp(-x)) / 2),
    "cosh": Function(definition=lambda x: (_exp(x) + _exp(-x)) / 2),
    "tanh": Function(definition=lambda x: 1 - 2 / (_exp(2 * x) + 1), levels_off=True),
    "erf": Function("np.vectorize(math.erf, [float])", definition=_erf, levels_off=True),
    "abs": Function(sympy="Abs"),
    "floor": Function(excel="INT"),
    "min": Function("np.minimum", definition=lambda x, y: t.cases([(x <= y, x), (x > y, y)])),
    "max": Function("np.maximum", definition=lambda x, y: t.cases([(x >= y, x), (x < y, y)])),
}
_QUOTIENT = Function(extremes=_quotient_extremes)

_NUMPY_ONLY = ("min", "max", "log10")
"""Elsewhere, min and max pass over an undefined argument, and log10 has many spellings."""


def with_definitions(roots: Sequence[Term], lacking: Collection[str]) -> list[Term]:
    """Spell out the functions that a language is `lacking`."""

    def rule(term: Term, parts: list[Term]) -> Term:
        name = term.value
        if term.kind == "call_own":
            raise ValueError(f"The model calls your function {name}, so only Python can run it.")
        if term.kind == "highest" and "highest" in lacking:
            scores, labels = t.halves(parts)
            wins = (t.all_of(x >= later for later in scores[k + 1 :]) for k, x in enumerate(scores))
            return t.cases(zip(wins, labels, strict=True))
        if term.kind != "call" or name not in (*lacking, *_NUMPY_ONLY):
            return replace(term, parts=tuple(parts)) if parts else term
        definition = FUNCTIONS[name].definition
        assert definition, name
        return definition(*parts)

    return t.translate(roots, rule)


def _infinity(sign: float) -> Term:
    return Term("constant", value=math.copysign(math.inf, sign))


def guarded(roots: Sequence[Term], checked: Collection[str], *, infinities: bool) -> list[Term]:
    """Make the `checked` functions undefined outside their domains.

    If the language has no `infinities`, a huge number stands in wherever a later step can make the
    result finite again, as in 1/(1 + exp(x)).
    """

    @cache
    def guard(term: Term, absorbed: bool) -> Term:
        if not term.parts:
            return term
        function = _QUOTIENT if term.kind == "/" else FUNCTIONS.get(term.value, Function())
        absorbs = absorbed or function.levels_off or term.kind in t.COMPARISONS
        places = [absorbs, True] if term.kind == "/" else [absorbs] * len(term.parts)
        # With infinities one form serves everywhere, so that a shared term stays shared.
        places = [infinities or (place and term.kind != "finite") for place in places]
        parts = list(map(guard, term.parts, places))
        result = replace(term, parts=tuple(parts))
        is_checked = term.value in checked
        if function.domain and is_checked:
            result = t.cases([(function.domain(*parts), result)])
        if not function.extremes or (infinities and not is_checked):
            return result
        extremes: Sequence[tuple[Term, Any]] = function.extremes(*parts)
        if infinities:
            extremes = [(test, value and _infinity(value)) for test, value in extremes]
        elif not absorbed:
            # Outside the domain, the check above has already made the result undefined.
            is_covered = not is_checked or (function.domain and result.kind == "cases")
            extremes = [] if is_covered else [(c, v and t.UNDEFINED) for c, v in extremes]
        return t.cases(extremes, result)

    return [guard(root, infinities) for root in roots]
