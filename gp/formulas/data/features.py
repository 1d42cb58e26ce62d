"""From a table's columns to the numbers that a formula takes as inputs."""

from collections.abc import Callable, Collection, Iterator, Sequence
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
    kind_of,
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

    def values(self, cells: Any, knows_gaps: bool = True) -> NDArray[np.float64]:
        """This input on each row, from its column's numbers or `Categories`.

        Unless the model `knows_gaps`, a gap is no more a category than it is a number.
        """
        gaps = cells.codes < 0 if isinstance(cells, Categories) else np.isnan(cells)
        if self.kind == "missing":
            return gaps.astype(np.float64)
        if self.kind != "equals":
            return cells if self.value is None else np.where(gaps, self.value, cells)
        if self.value in cells.values:
            found = (cells.codes == cells.values.index(self.value)).astype(np.float64)
        else:
            found = np.zeros(len(gaps))
        return found if knows_gaps else np.where(gaps, np.nan, found)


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
    kind: Any = kind_of(column).replace("boolean", "number")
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

    @cache
    def categories(column: int) -> Categories:
        found = as_categories(frame.iloc[:, column])
        return found._replace(codes=found.codes.astype(np.min_scalar_type(-1 - len(found.values))))

    def read(index: int) -> NDArray[np.float64]:
        feature, column = features[index], features[index].column
        if feature.kind == "equals":
            return feature.values(categories(column))
        if feature.kind == "missing":
            return frame.iloc[:, column].isna().to_numpy(np.float64)
        return feature.values(as_numbers(frame.iloc[:, column], names[column]))

    return read


def only_used(
    features: Sequence[Feature], used: Collection[int], n_columns: int
) -> dict[int, Feature]:
    """The features to keep, by their old indices. They hold no cell that isn't `used`.

    Each column keeps its first feature, so that input `i` still comes from column `i`.
    """
    kept = {index: features[index] for index in sorted({*range(n_columns), *used})}
    for index in kept.keys() - used:
        kind = features[index].kind
        kept[index] = Feature(index, "missing" if kind == "equals" else kind)
    return kept
