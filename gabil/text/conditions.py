"""Reading conditions. A column's kind follows from all the tests on it, so they are built last."""

import math
from dataclasses import dataclass, field
from itertools import product
from typing import Literal, NamedTuple

from evosearch.export.terms import COMPARISONS
from evosearch.learning.columns import Category
from evosearch.text import quote
from gabil.model.conditions import Column, Condition, OneOf, Within, just_under, merged
from gabil.text.tokens import Tokens, Value, fail

MAX_DEPTH, MAX_ALTERNATIVES = 20, 256

_SIGNS = ("<", "<=", ">", ">=")
_FLIPPED = {"<": ">", "<=": ">=", ">": "<", ">=": "<="}
_AFTER_VALUE = ("and", "or", "then", "else", "if")
_BRACKETS = {"{": "}", "(": ")", "[": "]"}


class Test(NamedTuple):
    """One comparison as it was written. `None` among the values is a missing cell."""

    name: Value
    sign: Literal["<", "<=", ">", ">=", "in", "not in"]
    values: list[Value | None]


Alternatives = list[list[Test]]
"""Any one of these will do, if all its tests hold."""


@dataclass
class ConditionReader:
    """Reads tests from tokens, and in the end builds conditions of them.

    Attributes:
        tokens: The text.
        orders: For some columns' names, their categories in order.
        measured: For each column that is compared as a number or a time, a value that shows which.
        numerals: For each column that is given values, whether all of them are numbers.
        names: Every column so far, in the order of the text.
    """

    tokens: Tokens
    orders: dict[str, tuple[Category, ...]]
    measured: dict[str, Value] = field(default_factory=dict)
    numerals: dict[str, bool] = field(default_factory=dict)
    names: dict[str, int] = field(default_factory=dict)

    def expression(self, depth: int = 0) -> list[list["Test | Alternatives"]]:
        """Tests joined by `and` and `or`. A bracketed part is kept whole."""
        tokens = self.tokens
        if depth > MAX_DEPTH:
            fail(tokens.peek().line, f"brackets are nested deeper than the limit of {MAX_DEPTH}")
        alternatives: list[list[Test | Alternatives]] = [[]]
        while True:
            if tokens.take("("):
                line = tokens.peek().line
                alternatives[-1].append(_flat(self.expression(depth + 1), line))
                tokens.expect(")")
            else:
                alternatives[-1] += self._tests()
            if tokens.take_on_any_line("or"):
                alternatives.append([])
            elif not tokens.take_on_any_line("and"):
                return alternatives
            if tokens.finished:
                tokens.expected("a condition")

    def order(self) -> None:
        """The rest of a line such as `order of size: small < medium < large`."""
        name = self.tokens.value("a column's name")
        self.tokens.expect(":")
        values = [self.tokens.value("a category").category]
        while self.tokens.take("<") or self.tokens.take(","):
            values.append(self.tokens.value("a category").category)
        if len(set(values)) < len(values):
            fail(name.line, "a category comes twice in the order")
        self.orders[name.text] = tuple(values)
        self.tokens.end_line()

    def note(self, name: Value, measure: Value | None = None) -> None:
        self.names.setdefault(name.text, len(self.names))
        if measure:
            self.measured.setdefault(name.text, measure)

    def column(self, name: str) -> Column:
        if name in self.orders or not (name in self.measured or self.numerals.get(name)):
            return Column(self.names[name], name, "category", self.orders.get(name, ()))
        is_time = name in self.measured and self.measured[name].time is not None
        return Column(self.names[name], name, "time" if is_time else "number")

    def columns(self) -> list[Column]:
        return [self.column(name) for name in self.names]

    def measure(self, column: Column, value: Value) -> float:
        number = value.time if column.kind == "time" else value.number
        if number is None:
            fail(
                value.line,
                f"{quote(column.name)} is compared with {quote(value.text)}, which is no "
                + ("date" if column.kind == "time" else "number")
                + ". For ordered categories, add a line such as "
                + quote(f"order of {column.name}: a < b < c"),
            )
        return number

    def build(self, written: list[list["Test | Alternatives"]], line: int) -> list[list[Condition]]:
        """Alternatives of conditions. Those on a single column become one condition."""
        found: list[list[Condition]] = []
        for parts in written:
            choices = [
                [[self._condition(part)]]
                if isinstance(part, Test)
                else self.build([list(tests) for tests in part], line)
                for part in parts
            ]
            _check_count(len(found) + math.prod(map(len, choices)), line)
            found += [merged(test for tests in way for test in tests) for way in product(*choices)]
        found = [tests for tests in found if not any(map(_allows_nothing, tests))]
        if not found:
            fail(line, "no row can meet these conditions")
        if len({test.column for tests in found for test in tests}) == 1:
            return [[_union([tests[0] for tests in found])]]
        return found

    def _tests(self) -> list[Test]:
        tokens = self.tokens
        negated = tokens.take("not")
        first = tokens.amount("a condition", self._ends_name)
        tests = self._after_name(first)
        if negated and not (len(tests) == 1 and tests[0].sign == "in"):
            fail(first.line, "'not' can only stand before a name, '=' or 'in'")
        for test in tests:
            value = test.values[0]
            is_measure = value and (test.sign in _SIGNS or value.time is not None)
            self.note(test.name, value if is_measure else None)
            for each in filter(None, test.values):
                is_number = each.number is not None and each.category == each.number
                self.numerals[test.name.text] = (
                    self.numerals.get(test.name.text, True) and is_number
                )
        return [tests[0]._replace(sign="not in")] if negated else tests

    def _after_name(self, name: Value) -> list[Test]:
        tokens = self.tokens
        said_is = tokens.take("is")
        if (sign := tokens.peek().key) in _SIGNS:
            tokens.take(sign)
            second = tokens.amount("a number", _AFTER_VALUE)
            if (other := tokens.peek().key) in _SIGNS:  # As in 18 ≤ age < 65.
                tokens.take(other)
                third = tokens.amount("a number", _AFTER_VALUE)
                return [_compare(second, _FLIPPED[sign], name), _compare(second, other, third)]
            if name.number is not None and second.number is None:
                return [_compare(second, _FLIPPED[sign], name)]
            return [_compare(name, sign, second)]
        if tokens.take("between"):
            low = tokens.amount("a number", _AFTER_VALUE)
            tokens.expect("and")
            high = tokens.amount("a number", _AFTER_VALUE)
            return [_compare(name, ">=", low), _compare(name, "<=", high)]
        negated = tokens.take("not") or tokens.take("!=")
        values: list[Value | None]
        if tokens.peek(1).key in _BRACKETS and tokens.take("in"):
            values = self._set()
        elif said_is and (tokens.take("missing") or tokens.take("null")):
            values = [None]
        elif said_is or negated or tokens.take("="):
            values = [None if self._takes_gap() else tokens.amount("a value", _AFTER_VALUE)]
        elif tokens.peek().key in (*_AFTER_VALUE, ")", "\n") and " " not in name.text:
            values = [Value("true", False, name.line)]  # As in: if smoker then ...
        else:
            tokens.expected(f"a comparison after {quote(name.text)}, such as =, > or in")
        return [Test(name, "not in" if negated else "in", values)]

    def _ends_name(self) -> bool:
        """A name may hold the word `in`, unless a set follows."""
        keys = [self.tokens.peek(ahead).key for ahead in range(3)]
        keys = keys[1:] if keys[:2] == ["not", "in"] else keys
        return keys[0] in (*_AFTER_VALUE, "is", "between") or (
            keys[0] == "in" and keys[1] in _BRACKETS
        )

    def _takes_gap(self) -> bool:
        return self.tokens.take("(", "missing", ")")

    def _set(self) -> list[Value | None]:
        tokens = self.tokens
        values: list[Value | None] = []
        closing = _BRACKETS[tokens.peek().key]
        tokens.place += 1
        while not values or tokens.take(","):
            if tokens.finished:
                tokens.expected("a category")
            values.append(None if self._takes_gap() else tokens.value("a category"))
        if not tokens.take_on_any_line(closing):
            tokens.expected(f"',' or {quote(closing)}")
        return values

    def _condition(self, test: Test) -> Condition:
        column, negated = self.column(test.name.text), test.sign == "not in"
        if test.sign not in _SIGNS:
            if column.kind == "category":
                return OneOf(column, tuple(v and v.category for v in test.values), negated)
            return among(column, [v and self.measure(column, v) for v in test.values], negated)
        value = test.values[0]
        assert value
        if column.order:
            if value.category not in column.order:
                fail(value.line, f"{quote(value.text)} is not in the order of {quote(column.name)}")
            place, passes = column.order.index(value.category), COMPARISONS[test.sign]
            return OneOf(column, tuple(c for i, c in enumerate(column.order) if passes(i, place)))
        bound = self.measure(column, value)
        bound = just_under(bound) if test.sign in ("<", ">=") else bound
        return Within(column, ((bound, math.inf) if ">" in test.sign else (-math.inf, bound),))


def among(column: Column, values: list[float | None], negated: bool) -> Within:
    """The condition that a number is one of some values, or that it is none of them."""
    points = sorted({float(value) for value in values if value is not None})
    ends = [end for point in points for end in (just_under(point), point)]
    ends = [-math.inf, *ends, math.inf] if negated else ends
    return Within(
        column, tuple(zip(ends[::2], ends[1::2], strict=True)), (None in values) != negated
    )


def _compare(name: Value, sign: str, value: Value) -> Test:
    return Test(name, sign, [value])  # type: ignore[arg-type]


def _flat(written: list[list["Test | Alternatives"]], line: int) -> Alternatives:
    found: Alternatives = []
    for parts in written:
        choices = [[[part]] if isinstance(part, Test) else part for part in parts]
        _check_count(len(found) + math.prod(map(len, choices)), line)
        found += [[test for tests in way for test in tests] for way in product(*choices)]
    return found


def _check_count(count: int, line: int) -> None:
    if count > MAX_ALTERNATIVES:
        fail(line, f"its 'or's give more than the limit of {MAX_ALTERNATIVES} alternatives")


def _allows_nothing(test: Condition) -> bool:
    if isinstance(test, OneOf):
        return not test.values and not test.negated
    return not test.intervals and not test.missing


def _union(tests: list[Condition]) -> Condition:
    """One condition that holds where any of these, all on one column, does."""
    column = tests[0].column
    if isinstance(tests[0], OneOf):
        opposites = [OneOf(column, t.values, not t.negated) for t in tests if isinstance(t, OneOf)]
        (barred,) = merged(opposites)
        assert isinstance(barred, OneOf)
        return OneOf(column, barred.values, not barred.negated)
    ranges = [test for test in tests if isinstance(test, Within)]
    intervals: list[tuple[float, float]] = []
    for low, high in sorted(interval for test in ranges for interval in test.intervals):
        if intervals and low <= intervals[-1][1]:
            low, high = intervals[-1][0], max(high, intervals.pop()[1])
        intervals.append((low, high))
    return Within(column, tuple(intervals), any(test.missing for test in ranges))
