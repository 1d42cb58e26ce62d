"""Reading new rows a block at a time, as the training table was read."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from graftwood.tables.dates import as_datetimes
from graftwood.tables.hints import Hints
from graftwood.tables.kinds import READERS, stray_error
from graftwood.tables.labels import LabelMatcher
from graftwood.tables.numbers import is_currency
from graftwood.tables.schema import Column, Schema
from graftwood.tables.sheet import Block, Cells, Sheet, as_numpy
from graftwood.tables.values import Values, conventions_shown


class RowReader:
    """Turns a sheet's blocks into frames with a schema's columns, found at `places`."""

    def __init__(self, sheet: Sheet, schema: Schema, places: list[int], hints: Hints) -> None:
        self.sheet, self.schema = sheet, schema
        self.places = dict(zip((column.name for column in schema.columns), places, strict=True))
        self.hints = replace(hints, missing=[*schema.missing, *hints.missing])
        self.matchers = {
            column.name: LabelMatcher(column, self.hints, strict=not schema.target)
            for column in schema.columns
            if column.kind == "category"
        }
        self.shown: set[str] = set()
        self.settled: dict[str, str] = {}

    def __iter__(self) -> Iterator[tuple[Block, pd.DataFrame]]:
        for block in self.sheet.blocks:
            yield block, self._frame(block)

    def remarks(self) -> list[str]:
        return [remark for matcher in self.matchers.values() for remark in matcher.remarks()]

    def _frame(self, block: Block) -> pd.DataFrame:
        cells = {name: self.sheet.cells(block, place) for name, place in self.places.items()}
        measured = {
            column.name: self._measure(column, cells[column.name])
            for column in self.schema.columns
            if column.kind != "category"
        }
        self.shown |= conventions_shown(measured.values())
        frame = {
            column.name: self.matchers[column.name].read(cells[column.name])
            if column.kind == "category"
            else self._settle(column, cells[column.name], measured[column.name])
            for column in self.schema.columns
        }
        return pd.DataFrame(frame, copy=False)

    def _measure(self, column: Column, cells: Cells) -> Values:
        # A column keeps to the convention of its earlier blocks.
        hints = self.hints
        if convention := self.settled.get(column.name):
            option: dict[str, Any] = {"dates" if "first" in convention else "decimal": convention}
            hints = replace(hints, **option)
        kind: Any = "number" if column.kind == "any" else column.kind
        values = READERS[kind](cells, hints)
        if column.kind == "any" and values.unread.any():
            others = (
                read(cells, hints) for read in (READERS["date"], READERS["time"], _truth_values)
            )
            values = next((other for other in others if not other.unread.any()), values)
        if column.kind == "date" and values.unread.any() and np.isnan(values.any_reading).all():
            raise ValueError(
                f"{cells.at(int(values.unread.argmax()))}, but the model learned from dates. "
                "Write them like 2024-01-31; in a spreadsheet, format the column as dates."
            )
        if values.unread.any():
            raise stray_error(cells, values, kind)
        if values.unit not in ("", column.unit) and (column.unit or not is_currency(values.unit)):
            row = int(np.argmax(~np.isnan(values.any_reading)))
            learned = f"numbers in {column.unit}" if column.unit else "numbers with no unit"
            raise ValueError(
                f"{cells.at(row)}, but the model learned from {learned}. Convert the column."
            )
        return values

    def _settle(self, column: Column, cells: Cells, values: Values) -> Any:
        # The training file's decimal mark says nothing of a file that was saved in another way.
        alike = column.kind == "date" or self.sheet.separator == self.schema.separator
        trained = [column.convention] if alike else []
        convention, read = values.settle(cells, self.sheet.separator, self.shown, trained)
        if convention:
            self.settled[column.name] = convention
        return as_datetimes(read) if column.kind == "date" else read


def _truth_values(cells: Cells, hints: Hints) -> Values:
    texts, codes = cells.distinct()
    truth = as_numpy(pc.index_in(pc.utf8_lower(texts), pa.array(["false", "true"])))
    return Values.best_of({"": truth.astype(float)}, texts, codes, hints)
