"""From what a user passes to `fit`, to distinct rows whose weights count evidence."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from evosearch.learning.columns import Categories, as_categories, as_numbers, kind_of
from evosearch.learning.description import ColumnDescription
from evosearch.learning.evidence import as_evidence, gather_evidence
from evosearch.learning.reading import read_column
from gabil.data.thresholds import Grid
from gabil.kernels.hypotheses import Floats
from gabil.model.conditions import Cells, Column, Kind

MAX_CLASSES = 1000
# A numeric target is cut into so many classes, by which columns are binned and categories grouped.
_TARGET_BANDS = 4
_EXAMPLES_PER_ROW = 4  # Enough copies of a row to stand for its weight.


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
        classes: The classes, as plain values. A numeric target has bands in their place.
        labels: Each row's index in `classes`.
        target: Each row's number, or for classes `labels` again.
        sample_weights: The user's weights, summed over equal rows.
        weights: Those weights, scaled so that 1 is one independent observation.
        rows: How many of the user's rows each stands for.
        directions: For some columns' indices, 1 or -1 if the prediction may only rise or fall.
    """

    columns: list[Column]
    table: list[Cells]
    classes: list[Any]
    labels: NDArray[np.int64]
    target: NDArray[Any]
    sample_weights: Floats
    weights: Floats
    rows: Floats
    directions: Mapping[int, int] = field(default_factory=dict)
    _grids: dict[int, Grid] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.labels)

    def part(self, rows: slice | NDArray[np.intp]) -> "Training":
        by_row = ("labels", "target", "sample_weights", "weights", "rows")
        parts = {name: getattr(self, name)[rows] for name in by_row}
        return replace(self, table=[take(cells, rows) for cells in self.table], **parts)

    def weighing_classes(self, factors: Floats) -> "Training":
        """The same rows, with each class's weights multiplied by its factor."""
        factors = (factors / factors.max())[self.labels]
        scale = self.weights @ factors / (self.weights @ factors**2)  # Kish's, once more.
        return replace(self, weights=self.weights * factors * scale)

    def class_totals(self) -> Floats:
        """Each class's sum of sample weights."""
        return np.asarray(np.bincount(self.labels, self.sample_weights, len(self.classes)), float)

    def grid(self, column: Column) -> Grid:
        if column.index not in self._grids:
            self._grids[column.index] = Grid.of(self.table[column.index], self.rows, column.kind)
        return self._grids[column.index]

    @property
    def n_examples(self) -> int:
        """How many examples of equal weight it takes to stand for the rows."""
        repeats = self.weights / self.weights[self.weights > 0].min()
        enough = max(self.weights.sum(), _EXAMPLES_PER_ROW * len(self))
        exact = repeats.sum() < enough + 1 and np.allclose(repeats, repeats.round(), 0)
        return round(repeats.sum() if exact and self.weights.sum() < repeats.sum() + 1 else enough)


def prepare(
    batch: Batch,
    names: list[str],
    classes: NDArray[Any],
    described: Mapping[int, ColumnDescription] | None = None,
) -> Training:
    """The rows to learn from. With no `classes`, the target is numbers.

    The columns that are `described` are read as an earlier fit saw them.
    """
    target, sample_weights = batch.target, batch.weights
    columns, table = [], []
    for index, (_, cells) in enumerate(batch.frame.items()):
        columns.append(Column(index, names[index], _kind_of(cells), order_of(cells)))
        if described and index in described:
            table.append(read_column(described[index], cells))
        else:
            table.append(read_cells(cells, columns[-1]))
    if len(classes):
        target = pd.Index(classes).get_indexer(target).astype(np.int64)
        if (target < 0).any():
            stranger = batch.target[target.argmin()]
            raise ValueError(f"y holds {stranger}, which is not among the classes.")
    if not sample_weights.all():  # Categories of weightless rows must not shift the others' codes.
        kept = np.flatnonzero(sample_weights)
        table = [_without_unused(take(cells, kept)) for cells in table]
        target, sample_weights = target[kept], sample_weights[kept]

    codes = [cells.codes if isinstance(cells, Categories) else cells for cells in table]
    found = gather_evidence(codes, target, sample_weights)
    del codes
    for index, cells in enumerate(table):
        table[index] = take(cells, found.indices)
    labels = target = target[found.indices]
    if not len(classes):
        limits = np.quantile(target, np.arange(1, _TARGET_BANDS) / _TARGET_BANDS, method="lower")
        classes, labels = np.arange(_TARGET_BANDS), limits.searchsorted(target).astype(np.int64)
    weights = as_evidence(found.weights, found.observations)
    return Training(
        columns, table, classes.tolist(), labels, target, found.weights, weights, found.rows
    )


def read_cells(cells: pd.Series, column: Column) -> Cells:
    return as_categories(cells) if column.kind == "category" else as_numbers(cells, column.name)


def take(cells: Cells, rows: NDArray[np.intp] | slice) -> Cells:
    if isinstance(cells, Categories):
        return Categories(cells.values, cells.codes[rows])
    return cells[rows]


def _kind_of(cells: pd.Series) -> Kind:
    kinds: dict[str, Kind] = {"boolean": "category", "category": "category", "time": "time"}
    return kinds.get(kind_of(cells), "number")


def _without_unused(cells: Cells) -> Cells:
    if not isinstance(cells, Categories):
        return cells
    used, codes = np.unique(np.append(cells.codes, -1), return_inverse=True)
    return Categories([cells.values[code] for code in used[1:]], codes[:-1] - 1)


def order_of(cells: pd.Series) -> tuple[Any, ...]:
    if not (isinstance(cells.dtype, pd.CategoricalDtype) and cells.dtype.ordered):
        return ()
    found = as_categories(pd.Series(cells.dtype.categories))
    return tuple(dict.fromkeys(found.values[code] for code in found.codes))
