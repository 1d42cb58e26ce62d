"""From what a user passes to `fit`, to distinct rows whose weights count evidence."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.utils.class_weight import compute_class_weight

from evosearch.learning.columns import Categories, as_categories, as_numbers, is_categorical
from evosearch.learning.rows import distinct_rows
from gabil.data.thresholds import grain_of
from gabil.kernels.hypotheses import Floats
from gabil.model.rules import Cells, Column, Kind

MAX_CLASSES = 1000
_MAX_MEAN_COUNT = 16  # Larger whole weights come from surveys or prices, and are not repeats.


@dataclass
class Batch:
    """Rows as the user gave them."""

    frame: pd.DataFrame
    target: NDArray[Any]
    weights: NDArray[np.float64]

    def __add__(self, other: "Batch") -> "Batch":
        later = other.frame.set_axis(self.frame.columns, axis=1)
        return Batch(
            pd.concat([self.frame, later], ignore_index=True),
            np.concatenate([self.target, other.target]),
            np.concatenate([self.weights, other.weights]),
        )

    def copy(self) -> "Batch":
        return Batch(self.frame.copy(), self.target.copy(), self.weights.copy())


@dataclass
class Training:
    """Distinct rows in a shuffled order that depends on their content alone.

    Attributes:
        columns: What each column is.
        table: Each column's cells.
        classes: The classes, as plain values.
        labels: Each row's index in `classes`.
        sample_weights: The user's weights, summed over equal rows.
        weights: Sample and class weights together, scaled so that 1 is one row of evidence.
    """

    columns: list[Column]
    table: list[Cells]
    classes: list[Any]
    labels: NDArray[np.int64]
    sample_weights: Floats
    weights: Floats

    def part(self, rows: slice) -> "Training":
        return replace(
            self,
            table=[take(cells, rows) for cells in self.table],
            labels=self.labels[rows],
            sample_weights=self.sample_weights[rows],
            weights=self.weights[rows],
        )

    @cached_property
    def grains(self) -> list[float]:
        """For each column, a whole unit of which all its numbers are multiples, or else 0."""
        return [
            0.0 if column.kind == "category" else grain_of(cells, column.kind)
            for column, cells in zip(self.columns, self.table, strict=True)
        ]


def prepare(batch: Batch, names: list[str], classes: NDArray[Any], class_weight: Any) -> Training:
    target, sample_weights = batch.target, batch.weights
    columns, table = [], []
    for index, (_, cells) in enumerate(batch.frame.items()):
        columns.append(Column(index, names[index], _kind_of(cells)))
        table.append(read_cells(cells, columns[-1]))
    labels = pd.Index(classes).get_indexer(target).astype(np.int64)
    if (labels < 0).any():
        raise ValueError(f"y holds {target[labels.argmin()]}, which is not among the classes.")
    if not sample_weights.all():  # Categories of weightless rows must not shift the others' codes.
        kept = np.flatnonzero(sample_weights)
        table = [_without_unused(take(cells, kept)) for cells in table]
        labels, sample_weights = labels[kept], sample_weights[kept]

    codes = [cells.codes if isinstance(cells, Categories) else cells for cells in table]
    rows = distinct_rows([*codes, labels], sample_weights)
    del codes
    for index, cells in enumerate(table):
        table[index] = take(cells, rows.indices)
    labels = labels[rows.indices]
    weights = rows.weights * _evidence_per_weight(sample_weights)
    if class_weight is not None:
        weights = _weigh_classes(weights, labels, classes, class_weight)
    return Training(columns, table, classes.tolist(), labels, rows.weights, weights)


def read_cells(cells: pd.Series, column: Column) -> Cells:
    return as_categories(cells) if column.kind == "category" else as_numbers(cells, column.name)


def take(cells: Cells, rows: NDArray[np.intp] | slice) -> Cells:
    if isinstance(cells, Categories):
        return Categories(cells.values, cells.codes[rows])
    return cells[rows]


def _kind_of(cells: pd.Series) -> Kind:
    if cells.dtype.kind in "fiu":
        return "number"
    content = pd.api.types.infer_dtype(cells)
    if content == "boolean" or is_categorical(cells):
        return "category"
    return "time" if content in ("date", "datetime", "datetime64") else "number"


def _without_unused(cells: Cells) -> Cells:
    if not isinstance(cells, Categories):
        return cells
    used, codes = np.unique(np.append(cells.codes, -1), return_inverse=True)
    return Categories([cells.values[code] for code in used[1:]], codes[:-1] - 1)


def _evidence_per_weight(weights: Floats) -> float:
    """Small whole weights are repeats. Others are relative, and add up to Kish's effective size."""
    if weights.mean() <= _MAX_MEAN_COUNT and (weights == weights.round()).all():
        return 1.0
    shares = weights / weights.max()
    return float(shares.sum() / (shares @ shares) / weights.max())


def _weigh_classes(
    weights: Floats, labels: NDArray[np.int64], classes: NDArray[Any], class_weight: Any
) -> Floats:
    if class_weight == "balanced":
        factors = 1 / np.bincount(labels, weights)[labels]
    else:
        factors = compute_class_weight(class_weight, classes=classes, y=classes)[labels]
    if not (np.isfinite(factors).all() and factors.min() >= 0 < factors.max()):
        raise ValueError("class_weight must hold finite numbers, none negative and not all zero.")
    factors = factors / factors.max()
    return weights * factors * (weights @ factors / (weights @ factors**2))
