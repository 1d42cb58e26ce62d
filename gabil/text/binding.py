"""Fitting a written model's names, categories and classes to those of a table."""

import warnings
from collections.abc import Sequence
from itertools import compress
from typing import Any

import numpy as np

from evosearch.learning.cells.spelling import category_matcher, fold_label
from evosearch.learning.columns import Category
from evosearch.text import quote, some
from gabil.data.training import Training
from gabil.model.conditions import Column, Condition, OneOf, Within
from gabil.text.conditions import among


def find_column(name: str, names: Sequence[str]) -> int:
    """The place of a name, or of the only one that differs from it just in case or spacing."""
    if name in names:
        return names.index(name)
    alike = [place for place, other in enumerate(names) if fold_label(other) == fold_label(name)]
    if len(alike) != 1:
        raise ValueError(f"The rules name {quote(name)}, but the columns are {some(names)}.")
    return alike[0]


def find_class(label: Category, classes: list[Any]) -> Any:
    found = category_matcher(classes, "folded", ())(label)
    if found not in classes:
        raise ValueError(f"The rules name the class {quote(label)}, but y holds {some(classes)}.")
    return classes[classes.index(found)]


def bind(model: Any, training: Training) -> Any:
    """A rule list or a scorecard, with its tests on the table's own columns."""
    names = [column.name for column in training.columns]

    def column_of(written: Column) -> Column:
        column = training.columns[find_column(written.name, names)]
        if written.kind not in ("category", column.kind):
            held = {"category": "categories", "number": "numbers", "time": "dates"}
            raise ValueError(
                f"The rules compare {quote(column.name)} with {held[written.kind]}, "
                f"but it holds {held[column.kind]}."
            )
        return column

    def test_of(test: Condition) -> Condition:
        column = training.columns[find_column(test.column.name, names)]
        if isinstance(test, Within) and column.kind == "category":
            test = _as_categories(test, column) or test
        if isinstance(test, Within):
            return Within(column_of(test.column), test.intervals, test.missing)
        if column.kind != "category":
            return among(column, [_number(value, column) for value in test.values], test.negated)
        known = list(dict.fromkeys([*training.table[column.index].values, *column.order]))
        match = category_matcher(known, "folded", ())
        values, order = (
            tuple(dict.fromkeys(None if value is None else match(value) for value in written))
            for written in (test.values, test.column.order)
        )
        if strangers := [value for value in values if value not in (*known, *order, None)]:
            message = f"The rules name {some(strangers)}, which {quote(column.name)} never holds."
            warnings.warn(message, stacklevel=2)
        scale: Any = column.order or order
        return OneOf(Column(column.index, column.name, column.kind, scale), values, test.negated)

    return model.with_tests(test_of, column_of)


def _as_categories(test: Within, column: Column) -> OneOf | None:
    """A test on numbers, for categories that are numbers or are spelled as such."""
    if column.order and not any(isinstance(value, str) for value in column.order):
        passes = test.holds(np.array([*column.order, np.nan], np.float64))
        return OneOf(column, tuple(compress([*column.order, None], passes)))
    return test.as_set()


def _number(value: Category | None, column: Column) -> float | None:
    if isinstance(value, str) or (value is not None and column.kind == "time"):
        held = "dates" if column.kind == "time" else "numbers"
        raise ValueError(
            f"The rules compare {quote(column.name)} with {quote(value)}, but it holds {held}."
        )
    return None if value is None else float(value)
