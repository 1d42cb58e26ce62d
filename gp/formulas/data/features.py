"""From a table's columns to the numbers that a formula takes as inputs."""

from collections.abc import Callable, Iterator, Sequence
from functools import cache
from typing import Any, Literal

import msgspec
import numpy as np
import pandas as pd
from numpy.typing import NDArray

from evosearch.learning.columns import (
    Categories,
    Category,
    as_categories,
    as_numbers,
    is_categorical,
    match_categories,
)
from evosearch.learning.rows import Rows

MOST_CATEGORIES = 64
"""Indicators for one column. Rarer values get none, like those first seen at `predict`."""


class Feature(msgspec.Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    """One input of a formula.

    Attributes:
        column: The index of its column in the table.
        kind: The column's "number", or its "time" or "duration" in seconds; or 1 where the column
            "equals" `value`, or is "missing", and 0 elsewhere.
        value: The category, or for the other kinds the number that fills a gap, if there were gaps.
    """

    column: int
    kind: Literal["number", "time", "duration", "equals", "missing"] = "number"
    value: Category | None = None

    @property
    def is_indicator(self) -> bool:
        return self.kind in ("equals", "missing")


def comparable_columns(frame: pd.DataFrame, names: Sequence[str]) -> Iterator[NDArray[Any]]:
    """Each column as numbers, one at a time, since a table may be large."""
    for name, (_, column) in zip(names, frame.items(), strict=True):
        yield as_categories(column).codes if is_categorical(column) else as_numbers(column, name)


def choose_features(frame: pd.DataFrame, names: Sequence[str], rows: Rows) -> list[Feature]:
    """Input `i` comes from column `i`. Further indicators follow."""
    firsts, extras = [], []
    for index, (_, column) in enumerate(frame.items()):
        if is_categorical(column):
            found = _indicators(index, as_categories(column), rows)
        else:
            found = _numeric(index, column, as_numbers(column, names[index]), rows)
        firsts.append(found[0])
        extras += found[1:]
    return firsts + extras


def _indicators(index: int, categories: Categories, rows: Rows) -> list[Feature]:
    weights = np.bincount(categories.codes[rows.indices] + 1, rows.weights)
    commonest = np.argsort(-weights[1:], kind="stable")[:MOST_CATEGORIES]
    found = [Feature(index, "equals", categories.values[code]) for code in sorted(commonest)]
    return found + [Feature(index, "missing")] * bool(weights[0])


def _numeric(
    index: int, column: pd.Series, values: NDArray[np.float64], rows: Rows
) -> list[Feature]:
    spelled = pd.api.types.infer_dtype(column)
    kind: Any = "time" if "date" in spelled else "duration" if "timedelta" in spelled else "number"
    if not np.isnan(values).any():
        return [Feature(index, kind)]
    values = values[rows.indices]
    known = ~np.isnan(values)
    if not known.any():
        return [Feature(index, kind, 0.0)]
    median = np.quantile(values[known], 0.5, weights=rows.weights[known], method="inverted_cdf")
    return [Feature(index, kind, float(median)), Feature(index, "missing")]


def reader(
    frame: pd.DataFrame, features: Sequence[Feature], names: Sequence[str]
) -> Callable[[int], NDArray[np.float64]]:
    """A function that gives an input's values from `frame`."""
    listed: dict[int, list[Any]] = {}
    for feature in features:
        if feature.kind == "equals":
            listed.setdefault(feature.column, []).append(feature.value)

    @cache
    def codes(column: int) -> NDArray[np.int8]:
        return match_categories(frame.iloc[:, column], listed[column]).astype(np.int8)

    def read(index: int) -> NDArray[np.float64]:
        column, kind, value = msgspec.structs.astuple(features[index])
        if kind == "equals":
            return (codes(column) == listed[column].index(value)).astype(np.float64)
        if kind == "missing":
            return frame.iloc[:, column].isna().to_numpy(np.float64)
        values = as_numbers(frame.iloc[:, column], names[column])
        return values if value is None else np.where(np.isnan(values), value, values)

    return read
