"""A rule list as SQL and Python."""

import math
from collections.abc import Callable

from evosearch.learning.columns import Category
from gabil.model.rules import Column, Condition, OneOf, RuleList, Within, as_time


def to_sql(model: RuleList) -> str:
    *rules, default = model.rules
    cases = [
        f"  WHEN {' AND '.join(map(_sql_test, rule.conditions))} THEN {_sql_value(rule.label)}"
        for rule in rules
    ] or [f"  WHEN 1 = 1 THEN {_sql_value(default.label)}"]
    sql = "\n".join(["CASE", *cases, f"  ELSE {_sql_value(default.label)}", "END"])
    if "\0" in sql:
        raise ValueError("A name or a category holds a NUL character, which SQL cannot express.")
    return sql


def _sql_test(condition: Condition) -> str:
    name = '"' + condition.column.name.replace('"', '""') + '"'
    if isinstance(condition, Within):
        bound = _bound_writer(condition.column, _sql_value)
        tests = [
            " AND ".join(_comparisons(name, low, high, bound)) or f"{name} IS NOT NULL"
            for low, high in condition.intervals
        ]
        missing_passes = condition.missing
    else:
        values = [_sql_value(value) for value in condition.values if value is not None]
        if len(values) == 1:
            tests = [f"{name} {'<>' if condition.negated else '='} {values[0]}"]
        elif values:
            tests = [f"{name} {'NOT IN' if condition.negated else 'IN'} ({', '.join(values)})"]
        else:
            tests = [f"{name} IS NOT NULL"] * condition.negated
        missing_passes = (None in condition.values) != condition.negated
    return _any_of(tests + [f"{name} IS NULL"] * missing_passes, " OR ")


def _sql_value(value: Category) -> str:
    if isinstance(value, str):
        return "'" + value.replace("'", "''") + "'"
    return str(value).upper() if isinstance(value, bool) else repr(value)


def _bound_writer(column: Column, quote: Callable[[str], str]) -> Callable[[float], str]:
    """Times are written in full: as text, a date alone sorts before its own midnight."""
    if column.kind == "time":
        return lambda bound: quote(str(as_time(bound)))
    return column.show


def _comparisons(name: str, low: float, high: float, write: Callable[[float], str]) -> list[str]:
    ends = ((">", low), ("<=", high))
    return [f"{name} {sign} {write(bound)}" for sign, bound in ends if math.isfinite(bound)]


def _any_of(tests: list[str], joint: str) -> str:
    return tests[0] if len(tests) == 1 else f"({joint.join(tests)})"


_MODULE = '''"""A rule list learned by Graftwood."""

from numbers import Real

import numpy as np
import pandas as pd

COLUMNS = {names!r}


def predict(X):
    """The class of each row of a DataFrame, a dict of columns or a two-dimensional array."""
    table = pd.DataFrame(X)
    if not all(isinstance(name, str) for name in table.columns):
        table = table.set_axis(COLUMNS, axis=1)
{reading}
    # The first rule that matches decides.
    rules = [
{rules}
    ]
    tests, classes = zip(*rules)
    return np.array(classes)[np.argmax(tests, axis=0)]
'''

_READERS = {
    "category": "as_categories(table[{name!r}])",
    "number": "as_numbers(table[{name!r}])",
    "time": "pd.to_datetime(table[{name!r}], utc=True).dt.tz_localize(None)",
}

_HELPERS = {
    "category": """

def as_categories(cells):
    codes, found = pd.factorize(cells)
    plain = [cell if isinstance(cell, (Real, np.bool_)) else str(cell) for cell in found]
    return pd.Series(np.array([*plain, None], object)[codes], cells.index, object)
""",
    "number": """

def as_numbers(cells):
    if cells.dtype.kind == "m":
        return cells.dt.total_seconds()
    return pd.to_numeric(cells).astype(float)
""",
}


def to_python(model: RuleList, names: list[str]) -> str:
    reading = "".join(
        f"    x{column.index} = {_READERS[column.kind].format(name=column.name)}\n"
        for column in model.columns
    )
    rules = "\n".join(
        f"        ({' & '.join(map(_python_test, rule.conditions)) or 'np.full(len(table), True)'},"
        f" {rule.label!r}),"
        for rule in model.rules
    )
    kinds = {column.kind for column in model.columns}
    helpers = "".join(source for kind, source in _HELPERS.items() if kind in kinds)
    return _MODULE.format(names=names, reading=reading, rules=rules) + helpers


def _python_test(condition: Condition) -> str:
    name = f"x{condition.column.index}"
    if isinstance(condition, OneOf):
        values = [value for value in condition.values if value is not None]
        tests = [f"{name}.isin({values!r})"] * bool(values)
        tests += [f"{name}.isna()"] * (None in condition.values)
        return "~" * condition.negated + _any_of(tests, " | ")
    bound = _bound_writer(condition.column, repr) if condition.column.kind == "time" else repr
    tests = [
        " & ".join(f"({test})" for test in _comparisons(name, low, high, bound))
        or f"{name}.notna()"
        for low, high in condition.intervals
    ]
    return _any_of(tests + [f"{name}.isna()"] * condition.missing, " | ")
