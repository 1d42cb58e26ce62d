"""Ordered categories and monotonic constraints.

A search sees an ordered category as its rank, so that its conditions are ranges of the order.
"""

import math
import numbers
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from gabil.data.training import Training
from gabil.model.conditions import Column, Condition, OneOf, Within, just_under


def with_directions(training: Training, monotonic: Mapping[Any, int] | None) -> Training:
    """Check the user's constraints, whose keys are columns' names or positions."""
    if not monotonic:
        return training
    if not isinstance(monotonic, Mapping):
        raise ValueError(f"monotonic must map columns to 1 or -1, not be {monotonic!r}.")
    columns = list(training.columns)
    directions: dict[int, int] = {}
    known: dict[Any, int] = {str(index): index for index in range(len(columns))}
    known |= {column.name: column.index for column in columns}
    for name, direction in monotonic.items():
        if str(name) not in known:
            raise ValueError(f"monotonic names {name!r}, which is not a column.")
        if not isinstance(direction, numbers.Real) or direction not in (1, 0, -1):
            raise ValueError(f"monotonic gives {name!r} the direction {direction!r}: use 1 or -1.")
        column = columns[known[str(name)]]
        if direction and column.kind == "category" and not column.order:
            values = training.table[column.index].values
            if any(isinstance(value, str) for value in values):
                raise ValueError(
                    f"monotonic names {name!r}, whose categories have no order. "
                    "Make it an ordered categorical."
                )
            columns[column.index] = replace(column, order=tuple(values))
        if direction:
            directions[column.index] = 1 if direction == 1 else -1
    return replace(training, columns=columns, directions=directions)


def ranked(training: Training) -> Training:
    """The rows as a search sees them."""
    columns, table = list(training.columns), list(training.table)
    for column in training.columns:
        if column.order:
            cells, rank = table[column.index], {value: i for i, value in enumerate(column.order)}
            ranks = [*(rank.get(value, np.nan) for value in cells.values), np.nan]
            table[column.index] = np.array(ranks, np.float64)[cells.codes]
            columns[column.index] = replace(column, kind="number")
    return replace(training, columns=columns, table=table)


def to_ranks(condition: Condition) -> Condition:
    """A written condition as a search sees it."""
    order = condition.column.order
    if not (order and isinstance(condition, OneOf)):
        return condition
    passes = [(value in condition.values) != condition.negated for value in [*order, None]]
    intervals = tuple((rank - 0.5, rank + 0.5) for rank in np.flatnonzero(passes[:-1]).tolist())
    return Within(replace(condition.column, kind="number"), intervals, passes[-1])


def for_reader(condition: Condition, training: Training) -> Condition:
    """A search's condition as it is shown: categories for ranks, and `x = 0` for a 0/1 column."""
    column = training.columns[condition.column.index]
    if isinstance(condition, OneOf):
        return condition
    if column.order:
        passes = condition.holds(np.append(np.arange(len(column.order)), np.nan)).tolist()
        values = zip([*column.order, None], passes, strict=True)
        return OneOf(column, tuple(value for value, allowed in values if allowed))
    if len(condition.intervals) == 1 and _is_flag(column, training):
        passes = condition.holds(np.array([0.0, 1.0])).tolist()
        if sum(passes) == 1:
            value = float(passes[1])
            return replace(condition, intervals=((just_under(value), value),))
    return condition


def side_of(condition: Condition) -> int | None:
    """1 if a rising number can only come to pass, -1 if only to fail, 0 if neither, else None."""
    assert isinstance(condition, Within)
    if len(condition.intervals) != 1:
        return None if condition.intervals else 0
    low, high = condition.intervals[0]
    if math.isfinite(low) and math.isfinite(high):
        return None
    return math.isfinite(low) - math.isfinite(high)


def _is_flag(column: Column, training: Training) -> bool:
    """A constrained column keeps its inequalities, which hold between 0 and 1 too."""
    cells = training.table[column.index]
    return column.index not in training.directions and all(
        ((part == 0) | (part == 1) | np.isnan(part)).all() for part in (cells[:64], cells)
    )
