"""From a table's cells to each column's description and values, with an account for the user."""

import re
from collections.abc import Collection
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from evosearch.learning.cells.dates import as_datetimes
from evosearch.learning.cells.text import Cells
from evosearch.learning.description import ColumnDescription
from graftwood.tables.formats.sheet import Sheet
from graftwood.tables.inference.categories import Spellings, holds_text, listed
from graftwood.tables.inference.identifiers import (
    are_consecutive,
    numbers_identify_rows,
    texts_identify_rows,
)
from graftwood.tables.inference.kinds import Measured, measure

_IDENTIFIER = "left out: it looks like an identifier (--keep uses it)"
_CONVENTIONS = {",": "decimal commas", "day-first": "day first", "month-first": "month first"}
_NAMED_AS_A_DATE = re.compile(r"(?i)date|datum|day|fecha")
_SERIALS_1970_TO_2070 = 25_569, 62_094


class Inferred(NamedTuple):
    """How a column was read. One that is left out has only its `account`."""

    account: str
    column: ColumnDescription | None = None
    values: Any = None


def infer_columns(
    columns: dict[str, Cells],
    sheet: Sheet,
    given: Collection[str],
    target: str,
    verbatim: Collection[str],
    kept: Collection[str],
) -> dict[str, Inferred]:
    """Read the columns together, since one may show a convention or a gap word for all."""
    measured: dict[str, Measured] = {}
    spelled: dict[str, Spellings] = {}
    for name, cells in columns.items():
        if name not in verbatim and (found := measure(cells, given, sheet.format)):
            measured[name] = found
        elif (
            name in verbatim or (name in kept and name != target) or not texts_identify_rows(cells)
        ):
            spelled[name] = Spellings(cells, name in verbatim)
    shown = {found.values.convention_shown for found in measured.values()}
    gap_words = {word for found in measured.values() for word in found.values.gap_words}
    gap_words |= {word for each in spelled.values() for word in each.words_out_of_style()}
    inferred = {}
    for name, cells in columns.items():
        if name in measured:
            read = _measurements(cells, measured[name], shown, sheet.separator)
        elif name in spelled:
            keep_text = holds_text(cells.array) and (sheet.format == "parquet" or name == target)
            column, values, remarks = spelled[name].describe(gap_words, keep_text)
            account = "; ".join([listed(column.categories) + _gaps(values), *remarks])
            read = Inferred(account, column, values)
        else:
            read = Inferred(_IDENTIFIER)
        inferred[name] = read if name == target or name in kept else _if_useful(read)
    return inferred


def _measurements(cells: Cells, found: Measured, shown: set[str], separator: str) -> Inferred:
    convention: Any = found.values.settle(cells, separator, shown)
    values: Any = found.values.readings[convention]
    column = ColumnDescription(
        cells.name,
        found.kind,
        missing=tuple(cells.missing),
        decimal=convention if found.kind == "number" else "",
        unit=found.values.unit,
        date_order=convention if found.kind == "time" else "",
        zoned=found.values.zoned,
    )
    low, high = np.fmin.reduce(values), np.fmax.reduce(values)
    if found.kind == "time":
        values = as_datetimes(values)
        first, last = as_datetimes(np.array([low, high])).astype("datetime64[D]")
        account = f"dates from {first} to {last}"
    elif found.kind == "duration":
        account = f"hours and minutes, as seconds from {low:.6g} to {high:.6g}"
    else:
        account = f"numbers from {low:.6g} to {high:.6g}"
        earliest, latest = _SERIALS_1970_TO_2070
        if earliest <= low <= high <= latest and _NAMED_AS_A_DATE.search(cells.name):
            account += ", like a spreadsheet's day numbers (format them there to get dates)"
    if column.unit:
        account += ", from percentages" if column.unit == "%" else f" {column.unit}"
    if convention in _CONVENTIONS:
        account += f", {_CONVENTIONS[convention]}"
    return Inferred(account + _gaps(values), column, values)


def _gaps(values: Any) -> str:
    gaps = int(pd.isna(values).sum())
    return f"; {gaps:,} missing" if gaps else ""


def _if_useful(read: Inferred) -> Inferred:
    account, column, values = read
    if column is None:
        return read
    if pd.isna(values).all():
        return Inferred("left out: it is empty")
    if len(values) > 1 and (values == values[0]).all():
        return Inferred("left out: it is the same in every row")
    if column.kind == "number" and numbers_identify_rows(column.name, values):
        return Inferred(_IDENTIFIER)
    if column.kind == "number" and are_consecutive(values):
        return read._replace(account=f"{account}, each once (--ignore it if it numbers the rows)")
    return read
