"""Reading a template. A name that is no column is a constant, unless it looks like a slip."""

import ast
import difflib
import math
import numbers
import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from evosearch.text import some
from gp.formulas.data.features import Feature
from gp.formulas.export.text import quoted
from gp.formulas.expression.parsing import SPELLINGS, Reader, parse
from gp.formulas.expression.tree import MAX_SIZE, Expression, call, number, variable
from gp.formulas.templates.form import Form
from gp.numeric.primitives import Function

MOST_CONSTANTS = 50

_FIRST_UNKNOWN = 10**9
"""An index beyond any feature's, since reading may add features."""

_CLOSE, _SHORTEST_WORD = 0.75, 4
"""Names this alike may be the same word. Shorter ones, such as `t` and `T`, need not be."""

_NOTATION = "fill", "missing", "effect"

_LAMBDA = re.compile(r"""(`[^`]*`|"[^"]*"|'[^']*')|\blambda\b""")
"""Python reserves this word, and scientists don't."""


@dataclass(frozen=True)
class Template:
    """A form over the model's features. Some of its unknowns may be `parts`, each with inputs."""

    form: Form
    parts: Mapping[int, list[int]] = field(default_factory=dict)

    @property
    def constants(self) -> list[int]:
        return [k for k in range(len(self.form.names)) if k not in self.parts]

    @property
    def inputs(self) -> list[int]:
        own = [i for i in self.form.expression.inputs() if i < self.form.n_inputs]
        return sorted({*own, *(i for inputs in self.parts.values() for i in inputs)})

    def over(self, features: Sequence[int]) -> "Template":
        """The template over a sample's inputs, which are these features."""
        place, old = {feature: at for at, feature in enumerate(features)}, self.form.n_inputs
        expression = self.form.expression.substitute(
            lambda i: variable(place[i] if i < old else i - old + len(features))
        )
        parts = {k: [place[i] for i in inputs] for k, inputs in self.parts.items()}
        return Template(replace(self.form, expression=expression, n_inputs=len(features)), parts)


def read_template(
    text: Any,
    fixed: Any,
    bounds: Any,
    features: list[Feature],
    names: Sequence[str],
    functions: Mapping[str, Function],
) -> Template:
    if not isinstance(text, str):
        raise ValueError(f'template must be text, such as "a*x + b", not {type(text).__name__}.')
    values = {name: _value(name, one) for name, one in _by_name(fixed, "fixed").items()}
    ranges = {name: _range(name, one) for name, one in _by_name(bounds, "bounds").items()}
    reader = _TemplateReader(features, names, functions, values)
    text = _LAMBDA.sub(lambda match: match[1] or "_lambda_", text)
    expression = parse(text, features, names, functions, reader)
    unknowns, used = reader.unknowns, reader.used_columns
    constants = [name for name in unknowns if name not in reader.parts]
    if expression.size > MAX_SIZE or len(unknowns) > MOST_CONSTANTS:
        raise ValueError(f"A template can have {MAX_SIZE} nodes and {MOST_CONSTANTS} constants.")
    for parameter, given in (("fixed", values), ("bounds", ranges)):
        for name in sorted(given.keys() - {*constants, *reader.used_fixed}):
            close = difflib.get_close_matches(name, [*constants, *reader.used_fixed], n=1)
            hint = f" Did you mean {close[0]}?" if close else ""
            kind = "a column, and no constant" if name in names else "no constant of the template"
            raise ValueError(f"{parameter} names {name!r}, which is {kind}.{hint}")
    for name in values.keys() & ranges.keys():
        if not ranges[name][0] <= values[name] <= ranges[name][1]:
            raise ValueError(f"{name} is fixed at {values[name]:g}, which is outside its bounds.")
    _check_for_slips([name for name in constants if name not in ranges], names, used)
    if len(constants) > 1 and not used:
        raise ValueError(f"The template uses no column. The columns are {some(list(names))}.")
    form = Form(expression, _FIRST_UNKNOWN, tuple(unknowns), **bounds_of(bounds, unknowns))
    return Template(form, {unknowns.index(name): inputs for name, inputs in reader.parts.items()})


def bounds_of(bounds: Any, names: Sequence[str]) -> dict[str, Any]:
    """A form's `low` and `high`, from the user's parameter."""
    given = _by_name(bounds, "bounds")
    ends = np.reshape([_range(name, given.get(name, (None, None))) for name in names], (-1, 2))
    return {"low": ends[:, 0], "high": ends[:, 1]}


class _TemplateReader(Reader):
    def __init__(
        self,
        features: list[Feature],
        names: Sequence[str],
        functions: Mapping[str, Function],
        fixed: Mapping[str, float],
    ) -> None:
        super().__init__(features, names, functions)
        self.fixed = fixed
        self.unknowns: list[str] = []
        self.parts: dict[str, list[int]] = {}
        self.used_fixed: set[str] = set()
        self.used_columns: set[str] = set()

    def read(self, node: ast.expr, depth: int) -> Expression:
        match node:
            case ast.Name(id="_lambda_") if "lambda" in self.names:
                self.in_backticks["_lambda_"] = "`lambda`"
            case ast.Name(id=word) if self._is_constant(word):
                return self._constant("lambda" if word == "_lambda_" else word)
            case ast.Call(func=ast.Name(id=word), keywords=[]) if self._is_part(word):
                return self._part(word, node.args)
            case ast.BinOp(left=ast.Name(id="e"), op=ast.Pow(), right=exponent) if (
                self._is_constant("e") and "e" not in self.fixed
            ):
                return call("exp", self.read(exponent, depth + 1))
        formula = super().read(node, depth)
        if isinstance(node, ast.UnaryOp) and not formula.inputs():
            return number(formula.evaluate(float))
        own = [index for index in formula.inputs() if index < _FIRST_UNKNOWN]
        self.used_columns |= {self.names[self.features[index].column] for index in own}
        return formula

    def _is_constant(self, word: str) -> bool:
        return not (word == "pi" or word in self.names or word in self.in_backticks)

    def _constant(self, name: str) -> Expression:
        if name in self.fixed:
            self.used_fixed.add(name)
            return number(self.fixed[name])
        if name in self.parts:
            raise ValueError(f"{name} is both a constant and a part to find")
        return self._unknown(name)

    def _is_part(self, word: str) -> bool:
        known = {*self.functions, *SPELLINGS, *_NOTATION}
        if word in known or word.lower() in known:
            return False
        close = difflib.get_close_matches(word.lower(), sorted(known), 1, _CLOSE)
        if close and len(word) > 2:
            raise ValueError(f"there is no function {word!r} (did you mean {close[0]}?)")
        return True

    def _part(self, name: str, arguments: Sequence[ast.expr]) -> Expression:
        if not (self._is_constant(name) and all(isinstance(one, ast.Name) for one in arguments)):
            raise ValueError(
                "a part to find has a name of its own and takes plain columns, as f(x, z) does; "
                "to multiply, write *"
            )
        if name in self.fixed or (name in self.unknowns and name not in self.parts):
            raise ValueError(f"{name} is both a constant and a part to find")
        columns = {self._column(argument)[0] for argument in arguments}
        inputs = [
            i for i, f in enumerate(self.features) if f.column in columns and not f.is_derived
        ]
        if not inputs or self.parts.setdefault(name, inputs) != inputs:
            raise ValueError(f"{name} must take some columns, and the same ones wherever it stands")
        self.used_columns |= {self.names[column] for column in columns}
        return self._unknown(name)

    def _unknown(self, name: str) -> Expression:
        if name not in self.unknowns:
            self.unknowns.append(name)
        return variable(_FIRST_UNKNOWN + self.unknowns.index(name))


def _check_for_slips(constants: Sequence[str], names: Sequence[str], used: Collection[str]) -> None:
    for constant in constants:
        for column in names:
            if _may_mean(constant.casefold(), column.casefold(), column in used):
                raise ValueError(
                    f"The template has {constant}, which is no column. Did you mean "
                    f"{quoted(column)}? If it is a constant, rename it or give it bounds."
                )


def _may_mean(constant: str, column: str, column_is_used: bool) -> bool:
    if not column_is_used and constant in (column, re.split(r"\W", column)[0]):
        return True
    if not column_is_used and len(constant) > 2 and column.startswith(constant):
        return True
    # A constant is often named after its column, as dose50 and time_0 are.
    if column_is_used and re.fullmatch(re.escape(column) + r"(_.+|\d+)", constant):
        return False
    is_word = max(len(constant), len(column)) >= _SHORTEST_WORD
    return is_word and difflib.SequenceMatcher(None, constant, column).ratio() >= _CLOSE


def _by_name(given: Any, parameter: str) -> Mapping[str, Any]:
    if given is None:
        return {}
    if not (isinstance(given, Mapping) and all(isinstance(name, str) for name in given)):
        raise ValueError(f"{parameter} must be a dict whose keys are the constants' names.")
    return given


def _value(name: str, value: Any) -> float:
    if not (isinstance(value, numbers.Real) and math.isfinite(value)):
        raise ValueError(f"{name} must be fixed at a finite number, not {value!r}.")
    return float(value)


def _range(name: str, ends: Any) -> tuple[float, float]:
    try:
        low, high = [ends] if isinstance(ends, str) else list(ends)
        low, high = float(-np.inf if low is None else low), float(np.inf if high is None else high)
    except (TypeError, ValueError):
        raise ValueError(
            f"The bounds of {name} must be a pair, such as (0, None), not {ends!r}."
        ) from None
    if not low < high:
        raise ValueError(f"The lower bound of {name} must be under the upper one, unlike {ends!r}.")
    return low, high
