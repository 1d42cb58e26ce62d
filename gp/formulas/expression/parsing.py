"""Reading a user's formula, in the notation that `export_text` writes. Nothing is evaluated."""

import ast
import difflib
import math
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence

from gp.formulas.data.features import Feature
from gp.formulas.export.text import quoted
from gp.formulas.expression.tree import MAX_DEPTH, MAX_SIZE, Expression, call, number, variable
from gp.numeric.primitives import Function

MAX_LENGTH = 20 * MAX_SIZE

_OPERATORS = {ast.Add: "add", ast.Sub: "sub", ast.Mult: "mul", ast.Div: "div", ast.Pow: "pow"}
_SPELLINGS = {"ln": "log", "arcsin": "asin", "arccos": "acos", "arctan": "atan"}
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
    features: Sequence[Feature],
    names: Sequence[str],
    functions: Mapping[str, Function],
    reader: "Reader | None" = None,
) -> Expression:
    """Read `text`, which may start with "name =" and may use ^ for a power."""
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


class Reader:
    """Turns Python's syntax tree into a formula."""

    def __init__(
        self,
        features: Sequence[Feature],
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
            _SPELLINGS.get(name.lower(), name.lower())
        )
        if not known:
            raise ValueError(f"there is no function {name!r}")
        if known.arity != n_arguments:
            raise ValueError(f"{name} takes {known.arity} argument(s), not {n_arguments}")
        return known

    def _input(self, node: ast.expr, indicator: tuple[str, object] | None) -> Expression:
        written = self.in_backticks.get(word := ast.unparse(node), word)
        spellings = [(name, f"`{name}`", quoted(name)) for name in self.names]
        column = next((n for n, forms in enumerate(spellings) if written in forms), None)
        if column is None:
            close = difflib.get_close_matches(written.strip("`"), self.names, n=1)
            hint = f" (did you mean {quoted(close[0])}?)" if close else ""
            raise ValueError(f"there is no column {written}{hint}")
        for index, feature in enumerate(self.features):
            own = (feature.kind, feature.value) if feature.is_indicator else None
            if feature.column == column and own == indicator:
                return variable(index)
        if indicator:
            raise ValueError(f"{written} has no such value in the table, or it is too rare")
        raise ValueError(f'{written} holds categories, so write ({written} == "value")')
