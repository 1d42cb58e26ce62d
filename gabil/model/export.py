"""A rule list as text, a picture, SQL and Python."""

import math
from collections.abc import Callable

import graphviz

from evosearch import drawing
from evosearch.learning.columns import Category
from gabil.model.rules import Column, Condition, OneOf, Rule, RuleList, Within, as_time, show_value

_LINE = 88
_VALUES_DRAWN = 60


def to_text(model: RuleList) -> str:
    lines = []
    for place, rule in enumerate(model.rules):
        outcome = f"{show_value(rule.label)}  ({rule.support})"
        if not rule.conditions:
            lines.append(f"{'else' if place else 'always'} {outcome}")
            continue
        opening, tests = "else if" if place else "if", list(map(str, rule.conditions))
        line = f"{opening} {' and '.join(tests)} then {outcome}"
        if len(line) > _LINE:
            line = f"{opening} " + "\n    and ".join(tests) + f"\n    then {outcome}"
        lines.append(line)
    return "\n".join(lines)


def to_graphviz(model: RuleList) -> graphviz.Digraph:
    """A ladder: each rule's tests lead across to its class, or down to the next rule."""
    graph = drawing.new_graph(nodesep="0.3", ranksep="0.2", ordering="")
    labels = list(dict.fromkeys(sorted((rule.label for rule in model.rules), key=str)))
    for place, rule in enumerate(model.rules):
        outcome = drawing.label(show_value(rule.label), rule.support)
        hue = (0.3 + labels.index(rule.label) / len(labels)) % 1
        colour = f"{hue:.3f} {0.25 * rule.precision**2:.3f} 0.98"
        if rule.conditions:
            with graph.subgraph(graph_attr={"rank": "same"}) as rung:
                rung.node(f"rule{place}", drawing.label(*_drawn_tests(rule)), group="rules")
                rung.node(f"class{place}", outcome, fillcolor=colour, group="classes")
                rung.edge(f"rule{place}", f"class{place}", "yes")
        else:
            graph.node(f"rule{place}", outcome, fillcolor=colour, group="rules")
        if place:
            graph.edge(f"rule{place - 1}", f"rule{place}", " no")
        if place and rule.conditions:
            graph.edge(f"class{place - 1}", f"class{place}", style="invis")
    return graph


def _drawn_tests(rule: Rule) -> list[str]:
    lines = []
    for place, condition in enumerate(rule.conditions):
        if isinstance(condition, OneOf) and len(condition.values) > _VALUES_DRAWN:
            more = f"… {len(condition.values) - _VALUES_DRAWN:,} more"
            values = (*condition.values[:_VALUES_DRAWN], more.replace(",", ""))
            condition = OneOf(condition.column, values, condition.negated)
        first, *parts = str(condition).split(", ")
        lines.append(f"and {first}" if place else first)
        for part in parts:
            if len(lines[-1] + part) < _LINE // 2:
                lines[-1] += f", {part}"
            else:
                lines[-1:] = [f"{lines[-1]},", part]
    return lines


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
