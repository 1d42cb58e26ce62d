"""Reading a user's formula, in the notation that `export_text` writes. Nothing is evaluated."""

import ast
import difflib
import math
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import UTC, datetime
from typing import Any

from gp.formulas.data.calendar import CYCLES
from gp.formulas.data.features import Feature, Kind, index_among
from gp.formulas.export.text import quoted
from gp.formulas.expression.tree import MAX_DEPTH, MAX_SIZE, Expression, call, number, variable
from gp.numeric.primitives import Function

MAX_LENGTH = 20 * MAX_SIZE

_OPERATORS = {ast.Add: "add", ast.Sub: "sub", ast.Mult: "mul", ast.Div: "div", ast.Pow: "pow"}
_STEPS: dict[type, tuple[Kind, bool]] = {
    ast.Gt: ("above", False),
    ast.GtE: ("at least", False),
    ast.Lt: ("at least", True),
    ast.LtE: ("above", True),
}
"""Each comparison's step, and whether it is 1 less that step."""

SPELLINGS = {"ln": "log", "arcsin": "asin", "arccos": "acos", "arctan": "atan"}
_SPECIAL = re.compile(r""""(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'|`(?:[^`]|``)*`|\^""")
_TITLE = re.compile(r"^(?:log-odds of .*?|`(?:[^`\n]|``)*`|\w+) = ", re.MULTILINE)


def each_formula(texts: Iterable[str] | str | None) -> Iterator[str]:
    """The formulas in some texts. One text may hold several, each on a line with its title."""
    for text in [texts] if isinstance(texts, str) else () if texts is None else texts:
        if not isinstance(text, str):
            raise ValueError(f"A formula must be text, not {type(text).__name__}.")
        yield from list(filter(str.strip, _TITLE.split(text))) or [text]


def parse(
    text: str,
    features: list[Feature],
    names: Sequence[str],
    functions: Mapping[str, Function],
    reader: "Reader | None" = None,
) -> Expression:
    """Read `text`, which may start with "name =" and may use ^ for a power.

    Any new step, set or table of effects that it holds is added to `features`.
    """
    if len(text) > MAX_LENGTH:
        raise ValueError(f"A formula can have at most {MAX_LENGTH:,} characters.")
    reader = reader or Reader(features, names, functions)

    def plain(match: re.Match[str]) -> str:
        if match[0].startswith("`"):
            reader.in_backticks[word := f"_quoted_{len(reader.in_backticks)}_"] = match[0]
            return f" {word} "
        return "**" if match[0] == "^" else match[0]

    try:
        match ast.parse(_SPECIAL.sub(plain, text).replace("\n", " ").strip()).body:
            case [ast.Expr(value=root) | ast.Assign(value=root)]:
                return reader.read(root, 0)
        raise ValueError("it must be one expression")
    except (SyntaxError, ValueError, OverflowError, RecursionError, MemoryError) as error:
        cause = (
            error.msg if isinstance(error, SyntaxError) else str(error) or "it is nested too deeply"
        )
        raise ValueError(f"Can't read the formula {text[:80]!r}: {cause}.") from None


def _literal(node: ast.expr | None) -> object:
    try:
        return ast.literal_eval(node or "")
    except (ValueError, TypeError, SyntaxError):
        raise ValueError("a column can be compared only with numbers or quoted text") from None


class Reader:
    """Turns Python's syntax tree into a formula."""

    def __init__(
        self,
        features: list[Feature],
        names: Sequence[str],
        functions: Mapping[str, Function],
    ) -> None:
        self.features, self.names, self.functions = features, names, functions
        self.in_backticks: dict[str, str] = {}

    def read(self, node: ast.expr, depth: int) -> Expression:
        if depth > MAX_DEPTH:
            raise ValueError(f"it is nested more than {MAX_DEPTH} deep")
        match node:
            case ast.Constant(value=int() | float() as value) if math.isfinite(value):
                return number(value)
            case ast.Name(id="pi"):
                return number(math.pi)
            case ast.Name() | ast.Call(func=ast.Name(id="fill"), args=[ast.Name(), _]):
                return self._input(node.args[0] if isinstance(node, ast.Call) else node, None)
            case ast.Call(func=ast.Name(id="missing"), args=[ast.Name() as name]):
                return self._input(name, ("missing", None))
            case ast.Compare(left=ast.Name() as name, ops=[ast.Eq()], comparators=[value_node]):
                return self._input(name, ("equals", ast.literal_eval(value_node)))
            case ast.Compare(left=ast.Name() as name, ops=[op], comparators=[threshold]) if (
                type(op) in _STEPS
            ):
                kind, is_opposite = _STEPS[type(op)]
                step = self._step(name, kind, _literal(threshold))
                return call("sub", number(1), step) if is_opposite else step
            case ast.Compare(left=subject, ops=[ast.In() | ast.Eq()], comparators=[group]):
                return self._grouped(subject, "among", [group], [])
            case ast.Call(func=ast.Name(id="effect"), args=[subject, ast.Dict() as table]):
                effects = [self.read(value, depth + 1) for value in table.values]
                if any(effect.inputs() for effect in effects):
                    raise ValueError("each effect in a table must be a number")
                values = [float(effect.evaluate(float)) for effect in effects]
                return self._grouped(subject, "effect", table.keys, values)
            case ast.UnaryOp(op=ast.USub() | ast.UAdd() as sign, operand=operand):
                factor = number(-1 if isinstance(sign, ast.USub) else 1)
                return call("mul", factor, self.read(operand, depth + 1))
            case ast.BinOp(left=left, op=op, right=right) if type(op) in _OPERATORS:
                return call(
                    _OPERATORS[type(op)], self.read(left, depth + 1), self.read(right, depth + 1)
                )
            case ast.Call(func=ast.Name(id=called), args=arguments, keywords=[]):
                function = self._function(called, len(arguments))
                return call(function, *(self.read(argument, depth + 1) for argument in arguments))
        raise ValueError("only columns, finite numbers, + - * / ** and functions are allowed")

    def _function(self, name: str, n_arguments: int) -> Function:
        known = self.functions.get(name) or self.functions.get(
            SPELLINGS.get(name.lower(), name.lower())
        )
        if not known:
            raise ValueError(f"there is no function {name!r}")
        if known.arity != n_arguments:
            raise ValueError(f"{name} takes {known.arity} argument(s), not {n_arguments}")
        return known

    def _step(self, node: ast.Name, kind: Kind, threshold: object) -> Expression:
        column, written = self._column(node)
        if self.features[column].is_indicator:
            raise ValueError(f'{written} holds categories, so write ({written} in ("a", "b"))')
        is_time = self.features[column].kind == "time"
        if is_time and isinstance(threshold, str):
            moment = datetime.fromisoformat(threshold)
            threshold = moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
        value = float(threshold) if isinstance(threshold, int | float) else None
        step = Feature(column, kind, value, "time" if is_time else "")
        if not step.is_well_formed():
            wanted = 'a date such as "2024-03-01"' if is_time else "a finite number"
            raise ValueError(f"{written} must be compared with {wanted}")
        return variable(index_among(self.features, step))

    def _grouped(
        self, subject: ast.expr, kind: Kind, nodes: Sequence[ast.expr | None], effects: list[float]
    ) -> Expression:
        """A set or a table of effects, on a column of categories or on a cycle of the calendar."""
        view: Any = ""
        match subject:
            case ast.Call(func=ast.Name(id=view), args=[ast.Name() as name]) if view in CYCLES:
                column, written = self._column(name)
                if self.features[column].kind != "time":
                    raise ValueError(f"{view} needs a column of dates, which {written} is not")
                known, written = list(CYCLES[view].names), f"{view}({written})"
            case ast.Name():
                column, written = self._column(subject)
                own = (f.value for f in self.features if (f.column, f.kind) == (column, "equals"))
                known = [category for category in own if category is not None]
            case _:
                raise ValueError("only a column, or its weekday, month or hour, has categories")
        if not known:
            raise ValueError(f"{written} holds numbers, so compare it with > or <")
        groups = []
        for given in map(_literal, nodes):
            group = list(given) if isinstance(given, tuple | list | set) else [given]
            for unknown in (category for category in group if category not in known):
                hint = f"its values are like {known[0]!r}" if view else "or it is too rare"
                raise ValueError(f"{written} has no value {unknown!r} in the table, {hint}")
            groups.append(tuple(category for category in known if category in group))
        feature = Feature(column, kind, None, view, tuple(groups), tuple(effects))
        if not feature.is_well_formed():
            raise ValueError(f"name some values of {written}, each once and with a finite effect")
        return variable(index_among(self.features, feature))

    def _column(self, node: ast.expr) -> tuple[int, str]:
        """The column's index, and its name as written."""
        written = self.in_backticks.get(word := ast.unparse(node), word)
        spellings = [(name, f"`{name}`", quoted(name)) for name in self.names]
        column = next((n for n, forms in enumerate(spellings) if written in forms), None)
        if column is None:
            close = difflib.get_close_matches(written.strip("`"), self.names, n=1)
            hint = f" (did you mean {quoted(close[0])}?)" if close else ""
            raise ValueError(f"there is no column {written}{hint}")
        return column, written

    def _input(self, node: ast.expr, indicator: tuple[str, object] | None) -> Expression:
        column, written = self._column(node)
        for index, feature in enumerate(self.features):
            own = (feature.kind, feature.value) if feature.is_indicator else None
            if feature.column == column and own == indicator and not feature.is_derived:
                return variable(index)
        if indicator:
            raise ValueError(f"{written} has no such value in the table, or it is too rare")
        raise ValueError(f'{written} holds categories, so write ({written} == "value")')
