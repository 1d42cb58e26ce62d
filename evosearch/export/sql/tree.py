"""Terms as a SQLGlot tree, and that as text."""

from collections.abc import Sequence
from functools import reduce
from typing import Any

from sqlglot import exp

from evosearch.export import notes
from evosearch.export import terms as t
from evosearch.export.functions import FUNCTIONS, guarded, with_definitions
from evosearch.export.program import Program
from evosearch.export.sql.databases import database_for
from evosearch.export.terms import Term
from evosearch.learning.columns import Category

MOST_NODES = 100_000
"""An expression has no variables, so a part is written out again wherever it is used."""

_SUMS, _PRODUCTS = (exp.Add, exp.Sub), (exp.Mul, exp.Div)
_OPERATORS: dict[str, Any] = {
    **{"+": exp.Add, "-": exp.Sub, "*": exp.Mul, "/": exp.Div},
    **{">": exp.GT, ">=": exp.GTE, "<": exp.LT, "<=": exp.LTE, "==": exp.EQ},
}
_EXACT_DIGITS = 15


def to_sql(program: Program, dialect: str | None) -> str:
    printer = _Printer(program, dialect)
    database = printer.database
    roots = with_definitions(program.terms, database.lacks)
    roots = guarded(roots, FUNCTIONS, infinities=False)
    if sum(t.translate(roots, lambda _, sizes: 1 + sum(sizes))) > MOST_NODES:
        raise ValueError(f"As SQL, this model would have over {MOST_NODES:,} parts.")
    try:
        results = [printer.result(root) for root in roots]
    except RecursionError:
        raise ValueError("This model is nested too deeply for SQL.") from None
    if len(results) > 1:
        results = [
            f"{sql} AS {database.name(n)}" for sql, n in zip(results, program.results, strict=True)
        ]
    expected = [
        f"  {notes.shown(column.name)}: {database.expectation(column)}"
        for column in program.columns.values()
    ]
    lines = [program.summary, database.introduction(bool(expected)), *expected]
    sql = notes.block_comment(lines) + "\n" + ",\n".join(results)
    if "\0" in sql:
        raise ValueError("A name or a category holds a NUL character, which SQL cannot express.")
    return sql


class _Printer:
    def __init__(self, program: Program, dialect: str | None) -> None:
        self.program, self.database = program, database_for(dialect)

    def result(self, root: Term) -> str:
        """One CASE, with a line for each branch. The first checks the cells."""
        root = root.parts[0] if root.kind == "finite" else root
        branches, default = t.branches_of(root.parts) if root.kind == "cases" else ([], root)
        lines = [f"WHEN {self._text(test)} THEN {self._value(value)}" for test, value in branches]
        columns = [self.program.columns[index] for index in t.columns_read([root])]
        if check := self.database.check(columns):
            lines.insert(0, f"WHEN {check} THEN NULL")
        if not lines:
            return self._value(default)
        return "\n  ".join(["CASE", *lines, f"ELSE {self._value(default)}"]) + "\nEND"

    def _value(self, term: Term) -> str:
        sql = self._text(term)
        is_float = term.kind not in ("label", "highest", "whole", "undefined")
        return self.database.as_result(sql) if is_float else sql

    def _text(self, term: Term) -> str:
        return str(self.database.dialect.generate(self._tree(term), copy=False))

    def _tree(self, term: Term) -> Any:
        if term.column is not None:
            return self._cell(term)
        if term.kind in t.COMPARISONS:
            return self._comparison(term)
        parts = list(map(self._tree, term.parts))
        match term.kind:
            case "constant":
                return self._number(term.value)
            case "label":
                return self._literal(self.program.classes[term.value])
            case "whole":
                return self._literal(term.value)
            case "undefined":
                return exp.Null()
            case "finite":
                return parts[0]
            case "negative":
                return exp.Neg(this=_bracketed(parts[0], (*_SUMS, *_PRODUCTS, exp.Neg)))
            case "call":
                name = FUNCTIONS[term.value].sql or term.value.upper()
                return exp.func(name, *parts, copy=False)
            case "fill":
                return exp.Coalesce(this=parts[0], expressions=parts[1:])
            case "is_undefined":
                return exp.Is(this=_bracketed(parts[0], exp.Binary), expression=exp.Null())
            case "cases":
                branches, default = t.branches_of(parts)
                return exp.Case(
                    ifs=[exp.If(this=test, true=value) for test, value in branches],
                    default=None if isinstance(default, exp.Null) else default,
                )
            case "highest":
                scores, labels = t.halves(parts)
                copies = [score.copy() for score in scores]
                return exp.Case(
                    this=exp.Anonymous(this=self.database.greatest, expressions=copies),
                    ifs=[
                        exp.If(this=s, true=label) for s, label in zip(scores, labels, strict=True)
                    ],
                )
            case "and":
                return exp.and_(*parts, copy=False)
            case "or":
                return exp.or_(*parts, copy=False)
        return self._arithmetic(term, parts)

    def _arithmetic(self, term: Term, parts: Sequence[Any]) -> Any:
        first, *others = parts
        if term.kind == "/" and (term.parts[1].kind != "constant" or not term.parts[1].value):
            others = [exp.Nullif(this=others[0], expression=exp.Literal.number(0))]
        is_sum = term.kind in "+-"
        first = _bracketed(first, () if is_sum else _SUMS)
        others = [_bracketed(part, _SUMS if is_sum else _SUMS + _PRODUCTS) for part in others]
        # Both sides are floats already, so a quotient needs no cast.
        options = {"typed": True} if term.kind == "/" else {}
        operator = _OPERATORS[term.kind]
        return reduce(lambda a, b: operator(this=a, expression=b, **options), others, first)

    def _comparison(self, term: Term) -> Any:
        left, right = term.parts
        if left.column is not None and right.kind == "constant":
            column = self.program.columns[left.column]
            if direct := self.database.compare_directly(column, term.kind, right.value):
                return exp.var(direct)
        sides = [
            self._number(side.value, in_arithmetic=False)
            if side.kind == "constant"
            else self._tree(side)
            for side in term.parts
        ]
        return _OPERATORS[term.kind](this=sides[0], expression=sides[1])

    def _cell(self, term: Term) -> Any:
        """The database's own text for a column goes into the tree as one leaf."""
        database, column = self.database, self.program.columns[term.column or 0]
        match term.kind:
            case "number":
                return exp.var(database.read(column).value)
            case "one_of":
                return exp.var(database.one_of(column, term.value))
            case "none_of":
                return exp.var(database.none_of(column, term.value))
            case "is_gap":
                return exp.var(database.is_gap(column))
        return exp.not_(exp.paren(exp.var(database.is_gap(column))))

    def _number(self, value: float, in_arithmetic: bool = True) -> Any:
        """Without an exponent, most databases take a number for a decimal of limited range."""
        digits = repr(abs(value))
        if not in_arithmetic and len(digits) <= _EXACT_DIGITS:
            digits = digits.removesuffix(".0")
        elif "e" not in digits:
            digits += self.database.float_suffix
        literal = exp.Literal(this=digits, is_string=False)
        return exp.Neg(this=literal) if value < 0 else literal

    def _literal(self, value: Category) -> Any:
        return (
            exp.var(self.database.string(value)) if isinstance(value, str) else exp.convert(value)
        )


def _bracketed(tree: Any, looser: Any) -> Any:
    return exp.Paren(this=tree) if isinstance(tree, looser) else tree
