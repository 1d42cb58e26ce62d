"""A program in C, Fortran or MATLAB, through SymPy's printers. Importing this imports SymPy.

Every argument is a double, and NaN is a gap. A category that is text is passed as its code.
"""

import re
import sys
from collections.abc import Callable, Sequence
from typing import Any

import sympy
from sympy.codegen.ast import Assignment
from sympy.logic.boolalg import BooleanFunction
from sympy.printing.c import C99CodePrinter
from sympy.printing.codeprinter import CodePrinter
from sympy.printing.fortran import FCodePrinter
from sympy.printing.octave import OctaveCodePrinter

from evosearch.export import notes
from evosearch.export import terms as t
from evosearch.export.functions import FUNCTIONS, guarded, with_definitions
from evosearch.export.matching import holds_only
from evosearch.export.program import Program
from evosearch.export.terms import Term
from evosearch.learning.columns import Category

_KINDS = {
    "number": "a number",
    "boolean": "1 for true, 0 for false",
    "time": "seconds since 1970, in UTC",
    "duration": "seconds",
}
_LARGEST = sympy.Float(sys.float_info.max)
_RESULT = "y"


class IsNan(BooleanFunction):
    """SymPy's own isnan is no condition."""

    nargs = 1

    def __new__(cls, value: sympy.Expr) -> "IsNan":
        return sympy.Basic.__new__(cls, value)


class _Faithful:
    """Prints terms in the order given, and each float with the digits that read back as itself."""

    is_nan = "isnan"
    _print: Callable[[Any], str]

    def _print_Float(self, number: sympy.Float) -> str:
        return repr(float(number))

    def _print_IsNan(self, test: IsNan) -> str:
        return f"{self.is_nan}({self._print(test.args[0])})"


class _C(_Faithful, C99CodePrinter):
    pass


class _Fortran(_Faithful, FCodePrinter):
    is_nan = "ieee_is_nan"

    def _print_Float(self, number: sympy.Float) -> str:
        digits, _, exponent = repr(float(number)).partition("e")
        return f"{digits}d{int(exponent or 0)}"

    def _print_NaN(self, _: Any) -> str:
        return "ieee_value(0d0, ieee_quiet_nan)"

    def _print_floor(self, call: sympy.floor) -> str:
        """Fortran's own gives an integer, which can't be NaN."""
        x = self._print(call.args[0])
        return f"({x} - modulo({x}, 1d0))"

    # Fortran's printer would evaluate a function's arguments, and so rearrange them.
    _print_Function = CodePrinter._print_Function


class _Matlab(_Faithful, OctaveCodePrinter):
    def _print_Relational(self, test: sympy.Rel) -> str:
        """Only Octave knows !=."""
        return str(super()._print_Relational(test)).replace("!=", "~=")


class _Routine:
    """A program as SymPy assignments. Cases and shared terms each get a variable.

    Attributes:
        arguments: Each column's variable, by its index.
        steps: Each variable with the branches and the default that give its value.
        results: What the routine returns.
    """

    def __init__(self, program: Program, name: str, language: str, checked: Sequence[str]) -> None:
        if not re.fullmatch("[A-Za-z][A-Za-z0-9_]{0,49}", name) or re.fullmatch(
            r"[xv]\d.*|y", name
        ):
            raise ValueError(f"{name!r} can't be the name of a function in {language}.")
        self.program = program
        self.arguments = {k: notes.variable(k, column) for k, column in program.columns.items()}
        self.steps: list[tuple[sympy.Symbol, Any]] = []
        self.labels_are_numbers = not any(isinstance(c, str) for c in program.classes)
        roots = with_definitions(program.terms, ["highest"])
        roots = guarded(roots, checked, infinities=True)
        self._shared = t.shared(roots)
        # SymPy would reorder sums, cancel terms, and forget that NaN fails every comparison.
        with sympy.evaluate(False):
            self.results = t.translate(roots, self._step)

    def notes(self) -> list[str]:
        lines = [self.program.summary]
        if self.program.gives_labels and not self.labels_are_numbers:
            lines.append(f"A class is given as its code: {_codes(self.program.classes)}.")
        lines += ["It expects these, with NaN for a gap:"] * bool(self.arguments)
        for index, column in self.program.columns.items():
            if column.kind != "category":
                words = notes.expectation(column, _KINDS)
            elif holds_only(column, bool, int, float):
                words = _KINDS["boolean" if holds_only(column, bool) else "number"]
            else:
                words = f"a code: {_codes(column.categories)}, and 0 for any other"
            lines.append(f"  {self.arguments[index]}: {notes.shown(column.name)}, {words}")
        return lines

    def _step(self, term: Term, parts: list[Any]) -> Any:
        if term.kind == "cases":
            return self._assign(*t.branches_of(parts))
        if term.kind == "fill":
            value = self._assign([], parts[0])
            return self._assign([(IsNan(value), parts[1])], value)
        if term.kind == "finite":
            value = self._assign([], parts[0])
            return self._assign([(_relation(sympy.Abs(value), _LARGEST, ">"), sympy.nan)], value)
        expression = self._expression(term, parts)
        is_condition = term.kind in (*t.COMPARISONS, "and", "or", "is_undefined")
        return (
            self._assign([], expression)
            if term in self._shared and not is_condition
            else expression
        )

    def _assign(self, branches: list[tuple[Any, Any]], default: Any) -> Any:
        if default.is_Atom and not branches:
            return default
        self.steps.append((sympy.Symbol(f"v{len(self.steps) + 1}"), (branches, default)))
        return self.steps[-1][0]

    def _expression(self, term: Term, parts: list[Any]) -> Any:
        if term.column is not None:
            return self._cell(term, term.column)
        match term.kind:
            case "constant" | "whole":
                return _float(term.value)
            case "label":
                label = self.program.classes[term.value]
                return _float(label if self.labels_are_numbers else term.value + 1)
            case "undefined":
                return sympy.nan
            case "+":
                return sympy.Add(*parts)
            case "-":
                return sympy.Add(parts[0], _negative(parts[1]))
            case "negative":
                return _negative(parts[0])
            case "*":
                return sympy.Mul(parts[0], _whole(parts[1]))
            case "/":
                return sympy.Mul(_whole(parts[0]), sympy.Pow(parts[1], -1))
            case "call":
                if term.value == "pow" and parts[1].is_Float and _is_small_whole(float(parts[1])):
                    parts = [
                        parts[0],
                        sympy.Integer(parts[1]),
                    ]  # Fortran's rule for a negative base.
                return getattr(sympy, FUNCTIONS[term.value].sympy or term.value)(*parts)
            case "is_undefined":
                return IsNan(parts[0])
            case "and" | "or":
                return getattr(sympy, term.kind.title())(*parts, evaluate=False)
        return _relation(parts[0], parts[1], term.kind)

    def _cell(self, term: Term, index: int) -> Any:
        column, x = self.program.columns[index], sympy.Symbol(self.arguments[index])
        if term.kind == "number":
            return x
        if term.kind in ("is_gap", "is_present"):
            return IsNan(x) if term.kind == "is_gap" else sympy.Not(IsNan(x))
        as_themselves = holds_only(column, bool, int, float)
        codes = [v if as_themselves else column.categories.index(v) + 1 for v in term.value]
        joint, sign = (sympy.Or, "==") if term.kind == "one_of" else (sympy.And, "!=")
        tests = [_relation(x, _float(code), sign) for code in codes]
        return joint(*tests, evaluate=False) if len(tests) > 1 else tests[0]

    def statements(self, printer: Any) -> list[str]:
        """The steps as assignments and chains of ifs."""
        lines = []
        for variable, (branches, default) in self.steps:
            # Given a variable to assign to, a printer would rebuild the cases and simplify them.
            pairs = [(Assignment(variable, value), test) for test, value in branches]
            chain = sympy.Piecewise(*pairs, (Assignment(variable, default), True), evaluate=False)
            lines += printer.doprint(chain).splitlines()
        return lines


def _float(value: Any) -> sympy.Float:
    return sympy.Float(float(value))


def _is_small_whole(value: float) -> bool:
    return value.is_integer() and 1 < abs(value) < 2**31


def _whole(factor: Any) -> Any:
    """A product within a product stays one factor."""
    return sympy.UnevaluatedExpr(factor) if factor.is_Mul else factor


def _negative(value: Any) -> Any:
    return _float(-float(value)) if value.is_Float else sympy.Mul(-1, _whole(value))


def _relation(left: Any, right: Any, sign: str) -> Any:
    return sympy.Rel(left, right, sign, evaluate=False)


def _codes(values: Sequence[Category]) -> str:
    return ", ".join(f"{code} for {notes.shown(value)}" for code, value in enumerate(values, 1))


def _indented(lines: Sequence[str], spaces: int) -> str:
    return "".join(f"{' ' * spaces}{line}\n" for line in lines)


def to_c(program: Program, name: str) -> str:
    routine, printer = _Routine(program, name, "C", ()), _C({"order": "none"})
    arguments = [f"double {argument}" for argument in routine.arguments.values()]
    lines = [f"double {variable};" for variable, _ in routine.steps] + routine.statements(printer)
    results = list(map(printer.doprint, routine.results))
    if len(results) == 1:
        kind, ending = "double", [f"return {results[0]};"]
    else:
        arguments.append(f"double {_RESULT}[{len(results)}]")
        kind, ending = "void", [f"{_RESULT}[{k}] = {result};" for k, result in enumerate(results)]
    return (
        f"{notes.block_comment(routine.notes())}\n#include <math.h>\n\n"
        f"{kind} {name}({', '.join(arguments) or 'void'})\n{{\n{_indented(lines + ending, 3)}}}\n"
    )


def to_fortran(program: Program, name: str) -> str:
    routine = _Routine(program, name, "Fortran", ())
    printer = _Fortran({"order": "none", "source_format": "free", "standard": 2008})
    arguments, count = list(routine.arguments.values()), len(routine.results)
    lines = [f"real(real64), intent(in) :: {argument}" for argument in arguments]
    lines.append(f"real(real64) :: {_RESULT}" + f"({count})" * (count > 1))
    lines += [f"real(real64) :: {variable}" for variable, _ in routine.steps]
    lines += routine.statements(printer)
    for place, result in enumerate(routine.results, 1):
        target = sympy.Symbol(_RESULT + f"({place})" * (count > 1))
        lines += printer.doprint(result, assign_to=target).splitlines()
    listed = "".join(f" &\n    {argument}," for argument in arguments).removesuffix(",")
    return (
        f"{notes.comment(routine.notes(), '!')}\nmodule {name}_model\n"
        "use, intrinsic :: ieee_arithmetic\nuse, intrinsic :: iso_fortran_env\n"
        f"implicit none\nprivate\npublic :: {name}\ncontains\n\n"
        f"{'elemental' if count == 1 else 'pure'} function {name}({listed}) result({_RESULT})\n"
        f"{_indented(lines, 0)}end function\n\nend module\n"
    )


_MATLAB_CHOICE = """
function result = choose(condition, chosen, other)
  shape = zeros(size(condition + chosen + other));
  result = other + shape;
  chosen = real(chosen) + shape;  % Other rows may have made the whole vector complex.
  condition = condition | shape;
  result(condition) = chosen(condition);
end
"""


def to_matlab(program: Program, name: str) -> str:
    checked = [key for key, function in FUNCTIONS.items() if function.domain]
    routine, printer = _Routine(program, name, "MATLAB", checked), _Matlab({"order": "none"})
    arguments = list(routine.arguments.values())
    lines = [f"{argument} = double({argument}(:));" for argument in arguments]
    for variable, (branches, default) in routine.steps:
        lines.append(f"{variable} = {printer.doprint(default)};")
        lines += [
            f"{variable} = choose({printer.doprint(test)}, {printer.doprint(value)}, {variable});"
            for test, value in reversed(branches)
        ]
    results = list(map(printer.doprint, routine.results))
    rows = f"numel({' + '.join(arguments)})" if arguments else "1"
    lines.append(f"{_RESULT} = zeros({rows}, {len(results)});")
    lines += [f"{_RESULT}(:, {k}) = {result};" for k, result in enumerate(results, 1)]
    remarks = [
        *routine.notes(),
        "Each is a scalar or a vector, with a row of results for each row.",
    ]
    return (
        f"{notes.comment(remarks, '%')}\nfunction {_RESULT} = {name}({', '.join(arguments)})\n"
        f"{_indented(lines, 2)}end\n{_MATLAB_CHOICE}"
    )
