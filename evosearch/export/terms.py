"""The small language between models and printers: numbers, conditions and cases over one row.

A number may be undefined, like NaN or NULL, and then so is all arithmetic on it. A comparison with
it is false. There is no negation, so SQL's "unknown" acts as false too.
"""

import math
import operator
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any, TypeVar

from evosearch.learning.columns import Category

T = TypeVar("T")

COMPARISONS = {
    ">": operator.gt,
    ">=": operator.ge,
    "<": operator.lt,
    "<=": operator.le,
    "==": operator.eq,
}


@dataclass(frozen=True, eq=False, repr=False)
class Term:
    """One node. Terms are equal only if identical, so a part that is used twice is shared.

    Attributes:
        kind: The name of the function below that made it, or an operator.
        parts: The terms that it is made of.
        value: A constant, a class's index, a function's name, or the categories to match.
        column: The index of the column that it reads, if it reads one.
    """

    kind: str
    parts: tuple["Term", ...] = ()
    value: Any = None
    column: int | None = None

    def __add__(self, other: "Operand") -> "Term":
        return _of("+", self, other)

    def __radd__(self, other: float) -> "Term":
        return _of("+", other, self)

    def __sub__(self, other: "Operand") -> "Term":
        return _of("-", self, other)

    def __rsub__(self, other: float) -> "Term":
        return _of("-", other, self)

    def __mul__(self, other: "Operand") -> "Term":
        return _of("*", self, other)

    def __rmul__(self, other: float) -> "Term":
        return _of("*", other, self)

    def __truediv__(self, other: "Operand") -> "Term":
        return _of("/", self, other)

    def __rtruediv__(self, other: float) -> "Term":
        return _of("/", other, self)

    def __neg__(self) -> "Term":
        return constant(-self.value) if self.kind == "constant" else _of("negative", self)

    def __gt__(self, other: "Operand") -> "Term":
        return compare(">", self, other)

    def __ge__(self, other: "Operand") -> "Term":
        return compare(">=", self, other)

    def __lt__(self, other: "Operand") -> "Term":
        return compare("<", self, other)

    def __le__(self, other: "Operand") -> "Term":
        return compare("<=", self, other)


Operand = Term | float
UNDEFINED, TRUE, FALSE = Term("undefined"), Term("true"), Term("false")


def constant(value: Operand) -> Term:
    if isinstance(value, Term):
        return value
    return Term("constant", value=float(value)) if math.isfinite(value) else UNDEFINED


def _of(kind: str, *parts: Operand, value: Any = None) -> Term:
    return Term(kind, tuple(map(constant, parts)), value)


def label(index: int) -> Term:
    """The class at this place in `classes_`."""
    return Term("label", value=int(index))


def whole(value: int) -> Term:
    """An integer as a result, such as a rule's number."""
    return Term("whole", value=int(value))


@cache
def number(column: int) -> Term:
    """A cell's number, or its time or duration in seconds. A gap is undefined."""
    return Term("number", column=column)


def call(name: str, *arguments: Operand) -> Term:
    """One of `functions.FUNCTIONS`."""
    return _of("call", *arguments, value=name)


def call_own(name: str, *arguments: Operand) -> Term:
    """A user's function, which only the Python export can call."""
    return _of("call_own", *arguments, value=name)


def total(addends: Iterable[Operand]) -> Term:
    addends = list(addends) or [0.0]
    return _of("+", *addends) if len(addends) > 1 else constant(addends[0])


def finite(value: Term) -> Term:
    """`value`, but undefined where it is infinite."""
    return _of("finite", value)


def fill(value: Term, substitute: Operand) -> Term:
    """`value`, or `substitute` where that is undefined."""
    return _of("fill", value, substitute)


def cases(branches: Iterable[tuple[Term, Operand]], default: Operand = UNDEFINED) -> Term:
    """The value of the first branch whose condition holds."""
    parts: list[Operand] = []
    for condition, value in branches:
        if condition is TRUE:
            default = value
            break
        if condition is not FALSE:
            parts += [condition, value]
    default = constant(default)
    rest = default.parts if default.kind == "cases" else [default]
    return _of("cases", *parts, *rest) if parts else default


def branches_of(parts: Sequence[T]) -> tuple[list[tuple[T, T]], T]:
    """The branches and the default, from the parts of `cases` in any form."""
    return list(zip(parts[:-1:2], parts[1::2], strict=True)), parts[-1]


def halves(parts: Sequence[T]) -> tuple[Sequence[T], Sequence[T]]:
    """The scores and the labels, from the parts of `outputs.highest` in any form."""
    return parts[: len(parts) // 2], parts[len(parts) // 2 :]


def clip(value: Term, low: float, high: float) -> Term:
    below = [(value < low, low)] if low > -math.inf else []
    above = [(value > high, high)] if high < math.inf else []
    return cases(below + above, value)


def compare(sign: str, left: Operand, right: Operand) -> Term:
    comparison = _of(sign, left, right)
    if all(part.kind == "constant" for part in comparison.parts):
        return TRUE if COMPARISONS[sign](*(part.value for part in comparison.parts)) else FALSE
    return comparison


def one_of(column: int, values: Iterable[Category]) -> Term:
    """The cell is one of these categories."""
    values = tuple(values)
    return Term("one_of", value=values, column=column) if values else FALSE


def none_of(column: int, values: Iterable[Category]) -> Term:
    """The cell is none of these categories. It may be a gap."""
    values = tuple(values)
    return Term("none_of", value=values, column=column) if values else TRUE


@cache
def is_gap(column: int) -> Term:
    return Term("is_gap", column=column)


@cache
def is_present(column: int) -> Term:
    return Term("is_present", column=column)


def is_undefined(value: Term) -> Term:
    return _of("is_undefined", value)


def all_of(conditions: Iterable[Term]) -> Term:
    return _joined("and", conditions, TRUE, FALSE)


def any_of(conditions: Iterable[Term]) -> Term:
    return _joined("or", conditions, FALSE, TRUE)


def _joined(kind: str, conditions: Iterable[Term], neutral: Term, decisive: Term) -> Term:
    flat = (part for one in conditions for part in (one.parts if one.kind == kind else [one]))
    parts = [part for part in dict.fromkeys(flat) if part is not neutral]
    if decisive in parts:
        return decisive
    return _of(kind, *parts) if len(parts) > 1 else parts[0] if parts else neutral


def walk(roots: Iterable[Term]) -> list[Term]:
    """Every term once, each after its parts."""
    done: dict[Term, None] = {}
    pending = list(roots)[::-1]
    while pending:
        if waiting := [part for part in pending[-1].parts if part not in done]:
            pending += reversed(waiting)
        else:
            done[pending.pop()] = None
    return list(done)


def translate(roots: Sequence[Term], rule: Callable[[Term, list[T]], T]) -> list[T]:
    """Work from the leaves up. `rule` gets each term once, with what its parts became."""
    results: dict[Term, T] = {}
    for term in walk(roots):
        results[term] = rule(term, [results[part] for part in term.parts])
    return [results[root] for root in roots]


def shared(roots: Sequence[Term]) -> set[Term]:
    """The terms that are worth a variable, because they are used more than once."""
    uses = Counter([*roots, *(part for term in walk(roots) for part in term.parts)])
    return {term for term, count in uses.items() if count > 1 and term.parts}


def columns_read(roots: Iterable[Term]) -> list[int]:
    return sorted({term.column for term in walk(roots) if term.column is not None})
