"""Reading new cells as their columns' descriptions say, for files and for frames alike."""

import re
import warnings
from collections.abc import Callable, Collection, Sequence

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from evosearch.learning.cells.dates import read_dates
from evosearch.learning.cells.durations import read_durations
from evosearch.learning.cells.numbers import CURRENCY, read_numbers
from evosearch.learning.cells.spelling import Category, fold_label
from evosearch.learning.cells.text import Cells, Floats, as_arrow, as_numpy
from evosearch.learning.cells.values import Values
from evosearch.learning.columns import Categories, Kind, as_categories, as_numbers, is_categorical
from evosearch.learning.description import ColumnDescription
from evosearch.text import count, quote, some

_EXAMPLES = 4


def _read_booleans(cells: Cells, given: Collection[str] = ()) -> Values:
    texts, codes = cells.distinct()
    truth = as_numpy(pc.index_in(pc.utf8_lower(texts), pa.array(["false", "true"])))
    values = Values.best_of({"": truth.astype(float)}, texts, codes, cells)
    return read_numbers(cells, given) if values.unread.any() else values


_PARSERS: dict[Kind, Callable[[Cells, Collection[str]], Values]] = {
    "number": read_numbers,
    "boolean": _read_booleans,
    "time": read_dates,
    "duration": read_durations,
}


def stored_kind(type_: pa.DataType) -> Kind | None:
    """The kind of value that an Arrow type holds, or None for text and the like."""
    types = pa.types
    if types.is_integer(type_) or types.is_floating(type_) or types.is_decimal(type_):
        return "number"
    if types.is_timestamp(type_) or types.is_date(type_):
        return "time"
    if types.is_duration(type_) or types.is_time(type_):
        return "duration"
    return "boolean" if types.is_boolean(type_) else None


def parse(cells: Cells, kind: Kind, given: Collection[str] = ()) -> Values:
    """Read cells as values of a kind, under any conventions `given`. Typed cells aren't parsed."""
    stored = stored_kind(cells.array.type)
    if stored is None:
        values = _PARSERS[kind](cells, given)
    elif stored == "number":
        values = Values.certain(as_numpy(cells.array.cast(pa.float64(), safe=False)))
    else:
        values = Values.certain(as_numbers(cells.array.to_pandas(), cells.name))
        values.zoned = bool(getattr(cells.array.type, "tz", None))
    if stored and stored != kind and "time" in (stored, kind):
        values.unread = ~np.isnan(values.any_reading)
    if stored == "number" and kind == "duration":  # Its unit is unknown.
        values.unread = ~np.isnan(values.any_reading)
    if gaps := ColumnDescription("", kind, missing=tuple(cells.missing)).gap_numbers:
        values.unread &= ~np.isin(values.any_reading, gaps)
        values.readings = {c: _without(gaps, read) for c, read in values.readings.items()}
    return values


class ValueReader:
    """Reads the columns that hold no categories, one block of rows after another.

    A cell with two meanings follows the rest of its column; or else another column whose
    convention has changed since training; or else training; or else any other column.

    Args:
        columns: Their descriptions.
        given: Conventions that the user has named.
        separator: What stands between the cells of the file, if there is one.
    """

    def __init__(
        self, columns: Sequence[ColumnDescription], given: Collection[str] = (), separator: str = ""
    ) -> None:
        self.columns, self.separator = columns, separator
        self.given = [set(given) for _ in columns]
        self.shown: set[str] = set()
        self.changed: set[str] = set()

    def read(self, block: Sequence[Cells]) -> list[Floats]:
        parsed = list(map(_parse_as_described, block, self.columns, self.given))
        trained = [column.decimal or column.date_order for column in self.columns]
        for values, convention in zip(parsed, trained, strict=True):
            self.shown.add(values.convention_shown)
            if convention and values.convention_shown != convention:
                self.changed.add(values.convention_shown)
        read = []
        for cells, values, convention, given in zip(
            block, parsed, trained, self.given, strict=True
        ):
            meant = values.settle(cells, self.separator, self.changed, [convention], self.shown)
            given.add(meant)  # A column keeps to the convention of its earlier blocks.
            read.append(values.readings[meant])
        return read


def _parse_as_described(cells: Cells, column: ColumnDescription, given: set[str]) -> Values:
    cells = cells._replace(missing=[*cells.missing, *column.missing])
    values = parse(cells, column.kind, given)
    if values.unread.any():
        if column.kind == "time" and (values.unread | np.isnan(values.any_reading)).all():
            raise ValueError(
                f"{cells.at(int(values.unread.argmax()))}, but the model learned from dates. "
                "Write them like 2024-01-31; in a spreadsheet, format the column as dates."
            )
        raise values.unread_error(cells, column.kind)
    is_money = not column.unit and re.fullmatch(CURRENCY, values.unit)
    if values.unit not in ("", column.unit) and not is_money:
        row = int(np.argmax(~np.isnan(values.any_reading)))
        learned = f"numbers in {column.unit}" if column.unit else "numbers with no unit"
        raise ValueError(
            f"{cells.at(row)}, but the model learned from {learned}. Convert the column."
        )
    return values


def read_column(column: ColumnDescription, cells: pd.Series) -> Floats | Categories:
    """A frame's column as the model sees it. Text is read as it would be in a file."""
    if column.kind == "category":
        found = as_categories(cells)
        meant = as_categories(pd.Series(list(map(column.category_of, found.values)), dtype=object))
        return Categories(meant.values, np.append(meant.codes, -1)[found.codes])
    if not is_categorical(cells):
        return _without(column.gap_numbers, as_numbers(cells, column.name))
    array = pa.chunked_array([as_arrow(cells.astype(object).where(cells.notna(), None).tolist())])
    return ValueReader([column]).read([Cells(column.name, array, np.arange(len(cells)))])[0]


def _without(gap_numbers: list[float], numbers: Floats) -> Floats:
    return np.where(np.isin(numbers, gap_numbers), np.nan, numbers) if gap_numbers else numbers


class UnseenValuesWarning(UserWarning):
    """A column has categories, or gaps if there are no `examples`, that training never had."""

    def __init__(self, column: str, rows: int, examples: Sequence[Category] = ()) -> None:
        super().__init__(column, rows, examples)
        self.column, self.rows, self.examples = column, rows, list(examples)[:_EXAMPLES]

    def __add__(self, other: "UnseenValuesWarning") -> "UnseenValuesWarning":
        examples = list(dict.fromkeys(self.examples + other.examples))
        return UnseenValuesWarning(self.column, self.rows + other.rows, examples)

    def __str__(self) -> str:
        start, rows = f"Column {quote(self.column)} has", count(self.rows, "row")
        if not self.examples:
            return f"{start} a gap in {rows}, and had none in training."
        such_as = some(self.examples)
        return f"{start} categories that the model never saw, such as {such_as}, in {rows}."


def unseen_categories(column: ColumnDescription, read: Categories) -> dict[Category, int]:
    """The rows of each category that training is known not to have had."""
    rows = np.bincount(read.codes + 1, minlength=len(read.values) + 1)[1:].tolist()
    known, keys = set(column.categories), {fold_label(str(c)) for c in column.categories}
    # Even a list that is not complete has all of training's spellings of its own words.
    return {
        value: n
        for value, n in zip(read.values, rows, strict=True)
        if value not in known and (column.complete or fold_label(str(value)) in keys)
    }


def warn_of_unseen(column: ColumnDescription, read: Floats | Categories, gaps: bool) -> None:
    """Warn of the categories that training never had and, if asked, of such gaps."""
    if isinstance(read, Categories) and (new := unseen_categories(column, read)):
        warnings.warn(UnseenValuesWarning(column.name, sum(new.values()), list(new)), stacklevel=5)
    if gaps and not column.gaps:
        missing = read.codes < 0 if isinstance(read, Categories) else np.isnan(read)
        if missing.any():
            warnings.warn(UnseenValuesWarning(column.name, int(missing.sum())), stacklevel=5)
