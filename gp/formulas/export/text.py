"""Formulas in infix notation, which Python reads with the same meaning."""

import json
import keyword
import re
import unicodedata
from collections.abc import Callable, Sequence
from datetime import datetime, timedelta
from typing import NamedTuple

import numpy as np

from evosearch.learning.columns import Category
from evosearch.text import printable
from gp.formulas.data.features import STEP_SIGNS, Feature
from gp.formulas.expression.numerals import NUMERALS, Numeral
from gp.formulas.expression.tree import Expression
from gp.numeric.primitives import BUILT_IN, Function

SUM, PRODUCT, SIGN, POWER, ATOM = range(5)
OPERATORS = {"add": "+", "sub": "-", "mul": "*", "div": "/", "pow": "**"}
_RECIPROCAL = re.compile(r"(-?)1/(\d+|pi|\(\d+\*pi\))")
_RESERVED = {*BUILT_IN, "pi", "fill", "missing"}


class Text(NamedTuple):
    """Some text, how tightly it holds together, and for a quotient its two sides."""

    text: str
    binding: int = ATOM
    sides: tuple[str, ...] = ()

    def within(self, binding: int) -> str:
        return self.text if self.binding >= binding else f"({self.text})"


def infix(
    formula: Expression, input_text: Callable[[int], str], function_name: Callable[[Function], str]
) -> str:
    def on_call(function: Function, first: Text, second: Text = Text("")) -> Text:  # noqa: B008
        name = function.name
        if name == "add" and second.text.startswith("-") and second.binding > SUM:
            return Text(f"{first.text} - {second.text[1:]}", SUM)
        if name in ("add", "sub"):
            return Text(f"{first.text} {OPERATORS[name]} {second.within(PRODUCT)}", SUM)
        if name == "mul" and first.text == "-1":
            return Text(f"-{second.within(PRODUCT)}", PRODUCT)
        if name == "mul":
            return _product(first, second)
        if name == "div":
            sides = first.within(PRODUCT), second.within(PRODUCT)
            return Text(f"{first.within(PRODUCT)}/{second.within(SIGN)}", PRODUCT, sides)
        if name in ("pow", "square"):
            return Text(f"{first.within(ATOM)}**{second.within(SIGN) or 2}", POWER)
        if name == "neg":
            return Text(f"-{first.within(POWER)}", SIGN)
        return Text(
            f"{function_name(function)}({', '.join(a.text for a in (first, second) if a.text)})"
        )

    return formula.fold(number_text, lambda index: Text(input_text(index)), on_call).text


def _product(first: Text, second: Text) -> Text:
    factor = f"({second.text})" if second.text.startswith("-") else second.within(PRODUCT)
    if reciprocal := _RECIPROCAL.fullmatch(first.text):
        sign, divisor = reciprocal.groups()
        if second.sides and not second.text.startswith("-"):
            factor, divisor = second.sides[0], f"({divisor.strip('()')}*{second.sides[1]})"
        return Text(f"{sign}{factor}/{divisor}", PRODUCT)
    return Text(f"{first.within(PRODUCT)}*{factor}", PRODUCT)


def known_numeral(value: float) -> Numeral | None:
    """The numeral that `value` is, unless it is shorter as a decimal."""
    return NUMERALS.get(abs(value)) if len(repr(abs(value))) > 7 else None


def number_text(value: float) -> Text:
    """Text that reads back as exactly `value`."""
    if numeral := known_numeral(value):
        text, binding, _ = _numeral_text(numeral)
    else:
        text, binding = repr(abs(value)).removesuffix(".0"), ATOM
        if text.endswith("00000"):
            text = np.format_float_scientific(abs(value), trim="-")
    return Text(f"-{text}", min(binding, SIGN)) if value < 0 else Text(text, binding)


def _numeral_text(numeral: Numeral) -> Text:
    numerator, denominator, power = numeral
    if power % 1:
        return Text(f"sqrt({_numeral_text(numeral._replace(pi_power=2 * power)).text})")
    pi = ["pi" if abs(power) == 1 else f"pi**{abs(power):g}"]
    above = [str(numerator)] * (numerator > 1 or power <= 0) + pi * (power > 0)
    below = [str(denominator)] * (denominator > 1) + pi * (power < 0)
    divisor = f"/({'*'.join(below)})" if len(below) > 1 else "".join(f"/{part}" for part in below)
    text = "*".join(above) + divisor
    return Text(text, ATOM if text == "pi" else PRODUCT)


def quoted(name: str) -> str:
    """A column's name, in backticks unless it is a plain word."""
    plain = name.isidentifier() and unicodedata.is_normalized("NFKC", name)
    if plain and not keyword.iskeyword(name) and name not in _RESERVED:
        return name
    return f"`{printable(name).replace('`', '``')}`"


def group_text(group: Sequence[Category]) -> str:
    """One category, or several in brackets."""
    shown = [json.dumps(c, ensure_ascii=False) if isinstance(c, str) else str(c) for c in group]
    return f"({', '.join(shown)})" if len(shown) > 1 else shown[0]


def effect_title(table: Feature, name: str) -> str:
    return f"effect of {table.view}({name})" if table.view else f"effect of {name}"


def _threshold_text(step: Feature) -> str:
    threshold = float(step.value or 0)
    if not step.view:
        return repr(threshold).removesuffix(".0")
    moment = datetime(1970, 1, 1) + timedelta(seconds=threshold)
    return f'"{moment.isoformat(" ").removesuffix(" 00:00:00")}"'


def feature_text(feature: Feature, name: str) -> str:
    """An input, given its column's name as it is to be shown."""
    if feature.is_step:
        return f"({name} {STEP_SIGNS[feature.kind]} {_threshold_text(feature)})"
    name = f"{feature.view}({name})" if feature.view else name
    if feature.kind == "effect":
        rows = (f"{group_text(group)}: {number_text(x).text}" for group, x in feature.levels)
        return f"effect({name}, {{{', '.join(rows)}}})"
    for group, _ in feature.levels:
        return f"({name} {'in' if len(group) > 1 else '=='} {group_text(group)})"
    if feature.kind == "missing":
        return f"missing({name})"
    return (
        name if feature.value is None else f"fill({name}, {number_text(float(feature.value)).text})"
    )


def formula_text(formula: Expression, features: Sequence[Feature], names: Sequence[str]) -> str:
    def input_text(index: int) -> str:
        return feature_text(features[index], quoted(names[features[index].column]))

    return infix(formula, input_text, lambda function: function.name)
