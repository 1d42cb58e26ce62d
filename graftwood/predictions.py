"""From a table of new rows to a table of predictions, a block at a time."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, BinaryIO

import numpy as np
import pandas as pd
import pyarrow as pa

from evosearch.learning.reading import UnseenValuesWarning
from graftwood.explanations import reasons
from graftwood.measurements import has_errors
from graftwood.tables.formats.sheet import Sheet
from graftwood.tables.formats.sources import Source, open_sheet
from graftwood.tables.inference.totals import ends_with_totals, ends_with_totals_label
from graftwood.tables.options import Hints
from graftwood.tables.schema import Layout, Schema
from graftwood.tables.stream import find_inputs, read_rows, without_absent
from graftwood.tables.write import write_table


class Predictor:
    def __init__(
        self,
        model: Any,
        schema: Schema | None,
        probabilities: bool,
        with_input: bool,
        explain: bool = False,
        level: float | None = None,
    ) -> None:
        """`level` asks for the interval that holds a new measurement with that chance."""
        if level is not None and not has_errors(model):
            why = (
                "was saved without its errors: fit it again"
                if hasattr(model, "predict_interval")
                else f"is a {type(model).__name__}"
            )
            raise ValueError(
                f"--interval needs a formula for numbers with its errors, and this {why}."
            )
        if explain and not hasattr(model, "predict"):
            raise ValueError(f"A {type(model).__name__} has no predictions to explain.")
        if probabilities and not hasattr(model, "predict_proba"):
            raise ValueError(f"A {type(model).__name__} gives no probabilities.")
        self.model = model
        self.schema = schema or Schema(Layout(""), model.columns_)
        self.probabilities = probabilities
        self.with_input = with_input
        self.explain, self.level = explain, level
        self.has_names = hasattr(model, "feature_names_in_")
        self.unseen: dict[tuple[str, bool], UnseenValuesWarning] = {}

    def write(self, source: Source, hints: Hints, file: BinaryIO, name: str = "") -> list[str]:
        """Write one row for each of the table's, and return remarks on what was read."""
        wanted = [column.name for column in self.schema.columns]
        with open_sheet(source, wanted, hints) as sheet:
            write_table(self._blocks(sheet, hints), file, name)
        for warning in self.unseen.values():
            warnings.warn(warning, stacklevel=2)
        return sheet.remarks

    def _blocks(self, sheet: Sheet, hints: Hints) -> Iterator[pa.Table]:
        rows, names = 0, [column.name for column in self.schema.columns]
        # An interval also asks the other formulas that fit about as well.
        needed = range(len(names)) if self.level else self.model._used_columns()
        schema = without_absent(self.schema, sheet, needed)
        places = find_inputs([column.name for column in schema.columns], sheet, self.has_names)
        for block, frame in read_rows(sheet, schema, places, hints):
            results = self._results(frame.reindex(columns=names))
            inputs = block.cells.columns if self.with_input else []
            yield pa.table([*inputs, *results.values()], [*sheet.names * self.with_input, *results])
            rows += len(frame)
        if not rows:
            raise ValueError("The table has a header but no rows.")
        whole = rows == len(block.lines)  # Only then can the sums be checked.
        if ends_with_totals(sheet, block, hints) if whole else ends_with_totals_label(block):
            warnings.warn(
                f"The last {sheet.noun} looks like totals, but has a prediction like the others. "
                f"--skip-line {block.lines[-1]} leaves it out.",
                stacklevel=2,
            )

    @contextmanager
    def _counting_unseen(self) -> Iterator[None]:
        """Add up the blocks' warnings about each column, so that one gives the whole count."""
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always", UnseenValuesWarning)
            yield
        for new in (record.message for record in caught):
            if isinstance(new, UnseenValuesWarning):
                key = new.column, bool(new.examples)
                self.unseen[key] = self.unseen[key] + new if key in self.unseen else new
            else:
                warnings.warn(new, stacklevel=2)

    def _results(self, frame: pd.DataFrame) -> dict[str, pa.Array]:
        model = self.model
        X = frame if self.has_names else frame.set_axis(range(frame.shape[1]), axis=1)
        with self._counting_unseen():
            if not hasattr(model, "predict"):
                return _named(list(model.get_feature_names_out()), model.transform(X))
            predicted = model.predict(X)
        names = ["prediction"]
        if predicted.ndim > 1:
            names = [f"prediction {number + 1}" for number in range(predicted.shape[1])]
        results = _named(names, predicted.reshape(len(X), -1))
        with warnings.catch_warnings(action="ignore"):  # `predict` has given them.
            if self.probabilities:
                results |= _named([f"P({c})" for c in model.classes_], model.predict_proba(X))
            if self.level is not None:
                numbers = [name.removeprefix("prediction") for name in names]
                ends = [f"{end}{number}" for number in numbers for end in ("low", "high")]
                results |= _named(ends, model.predict_interval(X, self.level).reshape(len(X), -1))
            if self.explain:
                for name, column in reasons(model, X).items():
                    unique = f"term {name}" if name in results else name
                    results[unique] = pa.array(column, from_pandas=True)
        return results


def _named(names: list[str], matrix: Any) -> dict[str, pa.Array]:
    columns = (pa.array(column, from_pandas=True) for column in np.asarray(matrix).T)
    return dict(zip(names, columns, strict=True))
