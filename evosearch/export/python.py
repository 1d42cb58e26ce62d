"""A model as the source of a Python module that needs only NumPy and pandas."""

import inspect
import textwrap
from collections.abc import Sequence

from evosearch.export import infix, notes
from evosearch.export import python_readers as readers
from evosearch.export import terms as t
from evosearch.export.functions import FUNCTIONS
from evosearch.export.infix import COMPARISON, SUM, Text
from evosearch.export.outputs import Outputs
from evosearch.export.program import columns_used
from evosearch.export.terms import Term
from evosearch.learning.cells import spelling
from evosearch.learning.description import ColumnDescription

_KINDS = {
    "number": "a number",
    "boolean": "a Boolean, or 1 or 0",
    "time": "a date or a time; one with no zone is in UTC",
    "duration": "a timedelta, a time of day, or text such as 9:30",
    "category": "a category",
}
_PARSERS = {
    "number": readers.numbers,
    "boolean": readers.numbers,
    "time": readers.times,
    "duration": readers.durations,
}
_LONGEST_SUM = 50
"""Python compiles a + b + c + ... recursively, so a longer sum is taken in parts."""

_OPENING = """{notes}

import datetime
import math
import re
from collections.abc import Callable, Collection
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

COLUMNS = {names!r}
"""

_FUNCTION = '''
def {name}(table{functions}):
    """{doc}"""
    {count} = read(table)
    with np.errstate(all="ignore"):
{body}
'''

_READ = '''
def read(table):
    """The number of rows, and the columns that the model uses."""
    table = table.to_pandas() if hasattr(table, "to_pandas") else pd.DataFrame(table)
    if {by_place}:
        table = table.set_axis(COLUMNS, axis=1)
    return (
        len(table),
{columns}    )
'''


def to_python(
    outputs: Outputs,
    columns: Sequence[ColumnDescription],
    classes: Sequence[spelling.Category],
    has_names: bool,
) -> str:
    predictions = list(outputs.predictions.values())
    functions = {"predict": ("Each row's prediction.", predictions)}
    if outputs.probabilities:
        functions["predict_proba"] = "Each class's probability.", list(outputs.probabilities)
    if outputs.rule:
        functions["apply"] = "The number of the rule that decides, from 0.", [outputs.rule]
    everything = [term for _, terms in functions.values() for term in terms]
    used = columns_used(everything, columns)
    called = {term.value for term in t.walk(everything) if term.kind == "call_own"}
    printer = _Printer(used, sorted(called))
    remarks = [
        f"{outputs.title} from Graftwood. It takes a DataFrame, a dict of columns, or an array "
        "with all of COLUMNS in order."
        + " It expects these, with NaN or None for a gap:"
        * bool(used),
        *(
            f"  {notes.shown(c.name)}: {notes.expectation(c, _KINDS)}{notes.matching(c)}"
            for c in used.values()
        ),
    ]
    opening = _OPENING.format(notes=notes.comment(remarks, "#"), names=[c.name for c in columns])
    parts = [opening + f"CLASSES = {list(classes)!r}\n" * bool(classes)]
    for name, (doc, terms) in functions.items():
        as_table = outputs.is_table or name == "predict_proba" or len(terms) > 1
        parts.append(printer.function(name, doc, terms, as_table))
    return "\n".join([*parts, *_reading(used, has_names)])


def _reading(used: dict[int, ColumnDescription], has_names: bool) -> list[str]:
    """The function `read`, and the source of all that it calls."""
    columns = list(used.values())
    gap_lists = dict.fromkeys(map(_gaps, columns))
    constants = {gaps: f"GAPS_{k}" for k, gaps in enumerate(gap_lists, 1)}
    lines = "".join(f"        {_reader(c, constants[_gaps(c)])},\n" for c in columns)
    by_place = (
        "not all(isinstance(name, str) for name in table.columns)"
        if has_names
        else "not set(table.columns) <= set(COLUMNS)"
    )
    parts = [_READ.format(by_place=by_place, columns=lines)]
    parts.append("\n" + "".join(f"{name} = {gaps}\n" for gaps, name in constants.items()))
    needed: list[object] = [_PARSERS[c.kind] for c in columns if c.kind != "category"]
    needed += [readers.read_values, readers.as_float] * bool(needed)
    if any(column.kind == "category" for column in columns):
        needed.append(readers.read_categories)
        parts.append(inspect.getsource(spelling).split('"""', 2)[2].strip() + "\n")
    return parts + ["\n" + inspect.getsource(f) for f in dict.fromkeys(needed)]  # type: ignore[arg-type]


def _gaps(column: ColumnDescription) -> str:
    numbers = [] if column.kind == "category" else column.gap_numbers
    return repr([*sorted(column.gap_words), *numbers])


def _reader(column: ColumnDescription, gaps: str) -> str:
    cells = f"table[{column.name!r}]"
    if column.kind == "category":
        return f"read_categories({cells}, {list(column.categories)!r}, {column.match!r}, {gaps})"
    options = {"decimal": column.decimal, "unit": column.unit, "order": column.date_order}
    given = ", ".join(f"{name}={value!r}" for name, value in options.items() if value)
    return f"read_values({cells}, {_PARSERS[column.kind].__name__}({given}), {gaps})"


class _Printer:
    def __init__(self, columns: dict[int, ColumnDescription], own_functions: list[str]) -> None:
        self.columns, self.own_functions = columns, own_functions
        self.names = {index: notes.variable(index, column) for index, column in columns.items()}

    def function(self, name: str, doc: str, roots: list[Term], as_table: bool) -> str:
        shared = t.shared(roots)
        lines: list[str] = []

        def assigned(text: Text) -> Text:
            lines.append(f"v{len(lines) + 1} = {text.text}")
            return Text(f"v{len(lines)}")

        def rule(term: Term, parts: list[Text]) -> Text:
            while term.kind == "+" and len(parts) > _LONGEST_SUM:
                parts[:_LONGEST_SUM] = [assigned(infix.arithmetic("+", parts[:_LONGEST_SUM]))]
            if term.kind in ("finite", "fill") and term.parts[0].parts:
                parts[0] = assigned(parts[0])
            text = self._text(term, parts)
            return assigned(text) if term in shared or term.kind == "cases" else text

        results = [f"np.full(n_rows, {text.text})" for text in t.translate(roots, rule)]
        result = f"np.column_stack([{', '.join(results)}])" if as_table else results[0]
        if any(term.kind == "label" for term in t.walk(roots)):
            result = f"np.array(CLASSES)[{result}]"
        return _FUNCTION.format(
            name=name,
            doc=doc,
            functions="".join(f", {own}_function" for own in self.own_functions),
            count=", ".join(["n_rows", *self.names.values()]) if self.names else "(n_rows,)",
            body=textwrap.indent("\n".join([*lines, f"return {result}"]), " " * 8),
        )

    def _text(self, term: Term, parts: list[Text]) -> Text:
        if term.column is not None:
            return self._cell(term, self.columns[term.column], self.names[term.column])
        first = parts[0].text if parts else ""
        match term.kind:
            case "constant" | "label" | "whole":
                return infix.number(term.value)
            case "undefined":
                return Text("np.nan")
            case "finite":
                return Text(f"np.where(np.isfinite({first}), {first}, np.nan)")
            case "fill":
                return Text(f"np.where(np.isnan({first}), {parts[1].text}, {first})")
            case "is_undefined":
                return Text(f"np.isnan({first})")
            case "call":
                return infix.applied(FUNCTIONS[term.value].python or f"np.{term.value}", parts)
            case "call_own":  # A user's function may write to its arguments, or give Booleans.
                copies = [infix.applied("np.copy", [part]) for part in parts]
                return Text(f"(1.0 * {infix.applied(f'{term.value}_function', copies).text})")
            case "cases":
                return _select(*t.branches_of(parts))
            case "highest":
                scores = infix.applied("np.broadcast_arrays", t.halves(parts)[0])
                return Text(f"np.argmax({scores.text}, axis=0)")
            case "and" | "or":
                joint = " & " if term.kind == "and" else " | "
                return Text(joint.join(part.within(SUM) for part in parts), COMPARISON)
            case sign if sign in t.COMPARISONS:
                return Text(f"{first} {sign} {parts[1].text}", COMPARISON)
        return infix.arithmetic(term.kind, parts)

    def _cell(self, term: Term, column: ColumnDescription, name: str) -> Text:
        if term.kind == "number":
            return Text(name)
        if term.kind in ("is_gap", "is_present"):
            test = f"({name} == -1)" if column.kind == "category" else f"np.isnan({name})"
        else:
            test = f"np.isin({name}, {[column.categories.index(v) for v in term.value]})"
        return Text(test if term.kind in ("is_gap", "one_of") else f"~{test}")


def _select(branches: list[tuple[Text, Text]], default: Text) -> Text:
    if len(branches) == 1:
        return infix.applied("np.where", [*branches[0], default])
    tests = "".join(f"        {test.text},\n" for test, _ in branches)
    values = ", ".join(value.text for _, value in branches)
    return Text(f"np.select(\n    [\n{tests}    ],\n    [{values}],\n    {default.text},\n)")
