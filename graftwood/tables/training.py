"""Reading a whole table to learn from."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from graftwood.tables import limits
from graftwood.tables.dates import as_datetimes
from graftwood.tables.hints import Hints
from graftwood.tables.kinds import Measured, measure, numbers_identify_rows, texts_identify_rows
from graftwood.tables.labels import learn_labels, typed
from graftwood.tables.schema import Column, Schema
from graftwood.tables.sheet import Block, Cells, Sheet, as_numpy
from graftwood.tables.sources import Source, open_sheet
from graftwood.tables.totals import ends_with_totals
from graftwood.tables.values import conventions_shown
from graftwood.words import count, locate, quote, some

_IDENTIFIER = "left out: it looks like an identifier (--keep uses it)"
_CONVENTIONS = {",": "decimal commas", "day-first": "day first", "month-first": "month first"}


@dataclass
class Table:
    """A table ready for an estimator, and an account of how it was read.

    Attributes:
        X: The columns to learn from, as numbers, datetimes and categories.
        y: The target.
        schema: Pass it to `save`, and `graftwood predict` reads new rows the same way.
        form: The kind of file, in words.
        readings: How each column was read, or why it was left out.
        remarks: The rows that were left out.
    """

    X: pd.DataFrame = field(repr=False)
    y: pd.Series = field(repr=False)
    schema: Schema = field(repr=False)
    form: str
    readings: dict[str, str]
    remarks: list[str]


@dataclass
class _Read:
    """One column on its way from cells to values. `column` is None if it is left out."""

    account: str
    column: Column | None = None
    values: Any = None


def read_table(source: Source, target: str, hints: Hints | None = None) -> Table:
    """Read a CSV, TSV, gzip, Excel or Parquet file as `graftwood fit` does.

    Args:
        source: A path, or "-" for standard input.
        target: The column to predict, in any letter case.
        hints: What you know about the table that its file leaves open.

    Raises:
        ValueError: If the table is damaged, ambiguous or too large. The message names the cell.
    """
    hints = hints or Hints()
    with open_sheet(source, [target], hints) as sheet:
        if len(sheet.names) == 1:
            raise ValueError(
                f"The table has one column, {quote(sheet.names[0])}. If it should have more, "
                "name the character between them with --separator."
            )
        (place,) = locate([target], sheet.labels)
        target = sheet.labels[place]
        columns = _columns_of(sheet, place, hints)
    reads = _interpret(columns, target, sheet, hints)
    del columns
    pa.default_memory_pool().release_unused()  # The text, which is larger than its values
    goal = reads[target]
    used = [read for name, read in reads.items() if read.column and name != target]
    if not used:
        accounts = [f"{quote(name)} is {reads[name].account}" for name in reads if name != target]
        raise ValueError(f"No column is left to learn from. {'; '.join(accounts[:3])}")
    X = pd.DataFrame({read.column.name: read.values for read in used if read.column}, copy=False)
    y = pd.Series(goal.values, name=target)
    if (known := y.notna()).sum() < len(y):
        X, y = X[known].reset_index(drop=True), y[known].reset_index(drop=True)
        sheet.remarks.append(f"Left out {count((~known).sum(), 'row')} with no {quote(target)}.")
    if y.empty:
        raise ValueError(f"Column {quote(target)} has no values.")
    kept = [read.column for read in used if read.column]
    schema = Schema(target, kept, sheet.separator, list(hints.missing))
    accounts_by_name = {name: read.account for name, read in reads.items()}
    return Table(X, y, schema, sheet.form, accounts_by_name, sheet.remarks)


def _columns_of(sheet: Sheet, target: int, hints: Hints) -> dict[str, Cells]:
    block = _whole(sheet)
    if ends_with_totals(sheet, block, hints):
        sheet.remarks.append(f"Left out the totals in {sheet.noun} {block.lines[-1]}.")
        block = Block(block.cells[:-1], block.lines[:-1])
    # Footnotes and empty rows go now, before they can confuse the reading of a column.
    labelled = _filled(sheet.cells(block, target))
    if not labelled.any():
        raise ValueError(f"Column {quote(sheet.labels[target])} has no values.")
    if not labelled.all():
        rows, first = count((~labelled).sum(), "row"), block.lines[labelled.argmin()]
        empty = f"{quote(sheet.labels[target])} is empty"
        sheet.remarks.append(f"Left out {rows} where {empty}, from {sheet.noun} {first} on.")
        block = block.where(labelled)
    columns: dict[str, Cells] = {}
    for place, name in enumerate(sheet.names):
        cells = sheet.cells(block, place)
        if cells.name in columns:
            raise ValueError(f"More than one column is named {quote(name)}. Rename one of them.")
        if name or (filled := _filled(cells)).mean() > 0.5:
            columns[cells.name] = cells
        elif filled.any():
            sheet.remarks.append(f"Left out {cells.name}, which has no name and few cells.")
    return columns


def _filled(cells: Cells) -> np.ndarray:
    return as_numpy(pc.not_equal(cells.text(), ""))


def _whole(sheet: Sheet) -> Block:
    limits.check_fits_in_memory(sheet.expected_rows * len(sheet.names), sheet.expected_bytes)
    blocks, cells, size = [], 0, 0
    for block in sheet.blocks:
        blocks.append(block)
        cells += len(block.lines) * len(sheet.names)
        size += block.cells.get_total_buffer_size()
        limits.check_fits_in_memory(cells, size - 4 * cells)  # Less the offset of each cell
    if not cells:
        raise ValueError("The table has a header but no rows.")
    lines = np.concatenate([block.lines for block in blocks])
    return Block(pa.concat_tables(block.cells for block in blocks), lines)


def _interpret(
    columns: dict[str, Cells], target: str, sheet: Sheet, hints: Hints
) -> dict[str, _Read]:
    names = list(columns)
    ignored, verbatim, kept = (
        {names[place] for place in locate(named, names)}
        for named in (hints.ignore, hints.category, hints.keep)
    )
    if target in ignored:
        raise ValueError(f"The target {quote(target)} can't be ignored.")
    if len(names) - len(ignored) == 2:
        kept |= set(names)
    measured = {
        name: found
        for name, cells in columns.items()
        if name not in ignored and name not in verbatim and (found := measure(cells, hints))
    }
    shown = conventions_shown(found.values for found in measured.values())
    gap_words = {word for found in measured.values() for word in found.values.markers}
    reads = {}
    for name, cells in columns.items():
        if name in ignored:
            read = _Read("left out, as asked")
        elif name in measured:
            read = _measurements(cells, measured[name], shown, sheet.separator)
        elif (
            name not in verbatim
            and (name not in kept or name == target)
            and texts_identify_rows(cells)
        ):
            read = _Read(_IDENTIFIER)
        else:
            read = _categories(cells, hints, gap_words, name in verbatim)
        reads[name] = _as_target(read, name) if name == target else _as_input(read, name in kept)
    return reads


def _measurements(cells: Cells, found: Measured, shown: set[str], separator: str) -> _Read:
    values: Any
    convention, values = found.values.settle(cells, separator, shown)
    column = Column(cells.name, found.kind, unit=found.values.unit, convention=convention)
    low, high = np.fmin.reduce(values), np.fmax.reduce(values)
    if found.kind == "date":
        values = as_datetimes(values)
        first, last = as_datetimes(np.array([low, high])).astype("datetime64[D]")
        account = f"dates from {first} to {last}"
    elif found.kind == "time":
        account = f"hours and minutes, as seconds from {low:.6g} to {high:.6g}"
    else:
        account = f"numbers from {low:.6g} to {high:.6g}"
    if column.unit:
        account += ", from percentages" if column.unit == "%" else f" {column.unit}"
    if convention in _CONVENTIONS:
        account += f", {_CONVENTIONS[convention]}"
    return _Read(account + _gaps(values), column, values)


def _categories(cells: Cells, hints: Hints, gap_words: set[str], verbatim: bool) -> _Read:
    values, remarks = learn_labels(cells, hints, gap_words, verbatim=verbatim)
    categories = list(values.categories)
    words = [label for label in categories if not label.lstrip("-").isdecimal()]
    if not verbatim and len(words) == 1 and len(categories) > 2:
        remarks.append(f"not numbers, because of {quote(words[0])} (unless it is --missing)")
    account = "; ".join([f"categories {some(categories, 4)}{_gaps(values)}", *remarks])
    return _Read(account, Column(cells.name, "category", categories), values)


def _gaps(values: Any) -> str:
    gaps = int(pd.isna(values).sum())
    return f"; {gaps:,} missing" if gaps else ""


def _as_input(read: _Read, kept: bool) -> _Read:
    if read.column and read.column.categories:
        read.column.categories = list(typed(list(read.values.categories)))
        read.values = read.values.rename_categories(read.column.categories)
    if read.column is None or kept:
        return read
    if pd.isna(read.values).all():
        return _Read("left out: it is empty")
    if len(read.values) > 1 and (read.values == read.values[0]).all():
        return _Read("left out: it is the same in every row")
    if read.column.kind == "number" and numbers_identify_rows(read.column.name, read.values):
        return _Read(_IDENTIFIER)
    return read


def _as_target(read: _Read, name: str) -> _Read:
    if read.column is None:
        raise ValueError(
            f"The target {quote(name)} has different text in nearly every row, "
            "so there are no classes to learn."
        )
    if read.column.kind == "date":
        raise ValueError(f"The target {quote(name)} holds dates; it needs numbers or classes.")
    return read
