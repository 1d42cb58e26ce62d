"""From a table of new rows to a CSV of predictions, a block at a time."""

import warnings
from typing import Any, BinaryIO

import numpy as np
import pandas as pd
import pyarrow as pa

from evosearch.learning.columns import column_names
from graftwood.tables.hints import Hints
from graftwood.tables.schema import Column, Schema
from graftwood.tables.sheet import Sheet
from graftwood.tables.sources import Source, open_sheet
from graftwood.tables.streaming import RowReader
from graftwood.tables.totals import ends_with_totals, ends_with_totals_label
from graftwood.tables.writing import csv_header, csv_rows
from graftwood.words import locate


class Predictor:
    def __init__(
        self, model: Any, schema: Schema | None, probabilities: bool, with_input: bool
    ) -> None:
        if probabilities and not hasattr(model, "predict_proba"):
            raise ValueError(f"A {type(model).__name__} gives no probabilities.")
        self.model = model
        self.schema = schema or _schema_of(model)
        self.probabilities = probabilities
        self.with_input = with_input
        self.has_names = hasattr(model, "feature_names_in_")

    def write(self, source: Source, hints: Hints, file: BinaryIO) -> list[str]:
        """Write one row for each of the table's, and return remarks on what was read."""
        wanted = [column.name for column in self.schema.columns]
        with open_sheet(source, wanted, hints) as sheet:
            reader = RowReader(sheet, self.schema, self._places(wanted, sheet), hints)
            rows = 0
            for block, frame in reader:
                results = self._results(frame)
                if not rows:
                    file.write(csv_header([*sheet.names * self.with_input, *results]))
                inputs = block.cells.columns if self.with_input else []
                file.write(csv_rows([*inputs, *results.values()]))
                rows += len(frame)
        if not rows:
            raise ValueError("The table has a header but no rows.")
        whole = rows == len(block.lines)  # Only then can the sums be checked.
        if ends_with_totals(sheet, block, hints) if whole else ends_with_totals_label(block):
            line = block.lines[-1]
            warnings.warn(
                f"The last {sheet.noun} looks like totals, but has a prediction like the others. "
                f"--skip-line {line} leaves it out.",
                stacklevel=2,
            )
        return sheet.remarks + reader.remarks()

    def _places(self, wanted: list[str], sheet: Sheet) -> list[int]:
        if self.has_names or not set(wanted).isdisjoint(sheet.labels):
            return locate(wanted, sheet.labels)
        if len(sheet.names) != len(wanted):
            raise ValueError(
                f"The model learned from {len(wanted)} columns with no names, and the table has "
                f"{len(sheet.names)}. Give just those, in order, or name them x0, x1 and so on."
            )
        return list(range(len(wanted)))

    def _results(self, frame: pd.DataFrame) -> dict[str, pa.Array]:
        model = self.model
        X = frame if self.has_names else frame.set_axis(range(frame.shape[1]), axis=1)
        if not hasattr(model, "predict"):
            return _named(list(model.get_feature_names_out()), model.transform(X))
        predicted = model.predict(X)
        names = ["prediction"]
        if predicted.ndim > 1:
            names = [f"prediction {number + 1}" for number in range(predicted.shape[1])]
        results = _named(names, predicted.reshape(len(X), -1))
        if self.probabilities:
            results |= _named([f"P({label})" for label in model.classes_], model.predict_proba(X))
        return results


def _named(names: list[str], matrix: Any) -> dict[str, pa.Array]:
    columns = (pa.array(column, from_pandas=True) for column in np.asarray(matrix).T)
    return dict(zip(names, columns, strict=True))


def _schema_of(model: Any) -> Schema:
    """For a model that was fitted in Python, and so has no record of a file."""
    columns = [
        Column(name, "any") if named is None else Column(name, "category", named, unlisted=True)
        for name, named in zip(column_names(model), model.categories_, strict=True)
    ]
    return Schema("", columns)
