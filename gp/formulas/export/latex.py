"""Formulas as a textbook sets them, in LaTeX. Importing this imports SymPy."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from decimal import Decimal
from typing import Any

import sympy
from sympy.printing.latex import LatexPrinter
from sympy.printing.precedence import PRECEDENCE

from gp.formulas.export.symbolic import Bracket, Cases, Written

_ESCAPES = {c: f"\\{c}" for c in "#$%&_{}"}
_ESCAPES |= {"\\": r"\textbackslash{}", "^": r"\textasciicircum{}", "~": r"\textasciitilde{}"}
_ESCAPES |= {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}"}

# Pi is left out, so that a column of that name doesn't look like the number.
_SMALL_GREEK = "αβγδεζηθικλμνξρστυφχψω"
_CAPITAL_GREEK = "ΓΔΘΛΞΣΥΦΨΩ"
_MOST_ZEROS = 3
"""A number with more zeros than this before or after its digits gets a power of ten."""


def _greek_commands() -> dict[str, str]:
    commands = {}
    for letter in _SMALL_GREEK + _CAPITAL_GREEK:
        name = unicodedata.name(letter).split()[-1].lower().replace("lamda", "lambda")
        name = name.title() if letter.isupper() else name
        commands[letter] = commands[name] = f"\\{name}"
    return commands | {"\N{MICRO SIGN}": r"\mu"}


_GREEK = _greek_commands()


def to_latex(
    expressions: Sequence[sympy.Expr],
    titles: Sequence[str],
    columns: Sequence[str],
    left_side: bool,
) -> str:
    titles = [title or "y" for title in titles]
    symbols = {symbol for expression in expressions for symbol in expression.free_symbols}
    inputs = {symbol.name for symbol in symbols}.intersection(columns)
    names = _distinct_names({*titles, *inputs})
    shown = {
        s: names[s.name] if s.name in inputs else f"\\left[{_text(s.name)}\\right]" for s in symbols
    }
    shown |= {s: _number(float(s.name)) for s in symbols if isinstance(s, Written)}
    printer = _Printer({"symbol_names": shown, "mul_symbol": "dot"}, e_is_taken="e" in names)
    sides = [str(printer.doprint(expression)) for expression in expressions]
    if len(sides) == 1:
        return f"{names[titles[0]]} = {sides[0]}" if left_side else sides[0]
    lines = [f"{names[title]} &= {side}" for title, side in zip(titles, sides, strict=True)]
    return "\\begin{aligned}\n" + " \\\\\n".join(lines) + "\n\\end{aligned}"


class _Printer(LatexPrinter):
    def __init__(self, settings: dict[str, Any], e_is_taken: bool) -> None:
        super().__init__(settings)
        self.e_is_taken = e_is_taken

    def _print_Float(self, number: sympy.Float) -> str:
        return _number(float(number))

    def _print_Integer(self, number: sympy.Integer) -> str:
        return _number(int(number))

    def _print_Bracket(self, bracket: Bracket, exp: str | None = None) -> str:
        return str(self._do_exponent(f"\\left[{self._print(bracket.args[0])}\\right]", exp))

    def _print_Cases(self, cases: Cases, exp: str | None = None) -> str:
        pairs = zip(cases.args[::2], cases.args[1::2], strict=True)
        rows = [f"{self._print(value)} & {_text(group.name)}" for value, group in pairs]
        body = " \\\\ ".join(rows)
        table = f"\\left(\\begin{{cases}} {body} \\end{{cases}}\\right)"
        return str(self._do_exponent(table, exp))

    def _print_ExpBase(self, call: sympy.exp, exp: str | None = None) -> str:
        if not self.e_is_taken:
            return str(super()._print_ExpBase(call, exp))
        return str(self._do_exponent(f"\\exp\\left({self._print(call.exp)}\\right)", exp))

    def parenthesize(
        self, item: Any, level: int, is_neg: bool = False, strict: bool = False
    ) -> str:
        if item.is_Number and level >= PRECEDENCE["Pow"] and "^" in (text := self._print(item)):
            return f"\\left({text}\\right)"
        return str(super().parenthesize(item, level, is_neg, strict))


def _number(value: float) -> str:
    """Every digit that the number needs, and no more."""
    number = Decimal(repr(value)).normalize()
    if not number.is_finite():
        return str(sympy.latex(sympy.Float(value)))
    power = number.adjusted()
    if max(-power, int(number.as_tuple().exponent)) <= _MOST_ZEROS:
        return f"{number:f}"
    digits = f"{number.scaleb(-power):f}"
    factor = digits.removesuffix("1") if digits in ("1", "-1") else f"{digits} \\cdot "
    return f"{factor}10^{{{power}}}"


def _distinct_names(names: Iterable[str]) -> dict[str, str]:
    """Names that would look alike, such as x1 and x_1, stay as they are spelled."""
    symbols = {name: _symbol(name) for name in names}
    uses = Counter(symbols.values())
    return {name: symbol if uses[symbol] == 1 else _text(name) for name, symbol in symbols.items()}


def _symbol(name: str) -> str:
    """A letter, with any subscript, such as x1, omega_0 or T_max. Any other name is text."""
    parts = re.fullmatch(r"([^\W\d_]+)(?:_?([0-9]+)|_([A-Za-z0-9]+|\w))?", name)
    if not parts or not (letter := _letter(parts[1])):
        return _text(name)
    subscript = parts[2] or (parts[3] and (_letter(parts[3]) or _text(parts[3])))
    return f"{letter}_{{{subscript}}}" if subscript else letter


def _letter(name: str) -> str:
    return name if re.fullmatch("[A-Za-z]", name) else _GREEK.get(name, "")


def _text(name: str) -> str:
    return "\\text{" + "".join(_ESCAPES.get(c, c if c.isprintable() else " ") for c in name) + "}"
