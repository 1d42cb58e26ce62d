"""A fitted model's inputs in some rows: their values, and rows in which one of them varies."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from evosearch.learning.cells.dates import as_datetimes
from evosearch.learning.columns import read_frame
from evosearch.learning.description import ColumnDescription
from evosearch.learning.reading import read_column
from graftwood.numerals import as_written

_YEARS = 1600, 2200
"""Numbers that keep to this range may be years, which take no comma."""


@dataclass(frozen=True, eq=False)
class Input:
    """One column as a model reads it.

    Attributes:
        index: Its place among the columns.
        column: The model's description of it.
        values: Each row's number, or the index of its category. A gap is NaN.
        categories: The categories that the rows have, or None for numbers.
    """

    index: int
    column: ColumnDescription
    values: NDArray[np.float64]
    categories: list[Any] | None = None

    @property
    def name(self) -> str:
        return self.column.name

    @property
    def known(self) -> NDArray[np.float64]:
        return self.values[~np.isnan(self.values)]

    def typical(self) -> float:
        """The median row's number, or the commonest category."""
        if not len(self.known):
            return np.nan
        if self.categories is None:
            return float(np.quantile(self.known, 0.5, method="lower"))
        return float(self.commonest(1)[0])

    def commonest(self, most: int) -> NDArray[np.float64]:
        """The values of the commonest categories, in the categories' own order."""
        values, rows = np.unique(self.known, return_counts=True)
        return np.sort(values[np.argsort(-rows, kind="stable")[:most]])

    def cells(self, values: NDArray[np.float64]) -> Any:
        """Cells that the model reads as these values."""
        if self.categories is not None:
            codes = np.nan_to_num(values, nan=-1).astype(np.intp)
            return pd.Categorical.from_codes(codes, pd.Index(self.categories, object))
        return as_datetimes(values) if self.column.kind == "time" else values

    def show(self, value: float) -> str:
        low, high = self.column.span or (value, value)
        if self.column.kind == "number" and _YEARS[0] <= low <= high <= _YEARS[1]:
            return as_written(value).replace(",", "")
        if self.categories is None or np.isnan(value):
            return as_written(value, self.column.kind)
        return str(self.categories[int(value)])


def read_inputs(model: Any, X: pd.DataFrame, indices: Any = None) -> list[Input]:
    """The columns at `indices`, or else those that the model uses."""
    frame, inputs = read_frame(model, X, reset=False), []
    for index in sorted(model._used_columns() if indices is None else indices):
        column = model.columns_[index]
        read = read_column(column, frame.iloc[:, index])
        if isinstance(read, np.ndarray):
            inputs.append(Input(index, column, read))
            continue
        scale = {category: step for step, category in enumerate(column.categories * column.ordered)}
        order = np.argsort([scale.get(value, len(scale)) for value in read.values], kind="stable")
        codes = np.append(np.argsort(order), np.nan)[read.codes]
        inputs.append(Input(index, column, codes, [read.values[place] for place in order]))
    return inputs


def with_values(
    X: pd.DataFrame, settings: Mapping[Input, Any], places: NDArray[Any]
) -> pd.DataFrame:
    """The rows at `places`, with some inputs set to a value, or to one for each of those rows."""
    frame = X.iloc[places].reset_index(drop=True)
    for one, values in settings.items():
        frame.isetitem(one.index, one.cells(np.full(len(frame), values, np.float64)))
    return frame
