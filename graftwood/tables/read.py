"""Reading a whole table to learn from."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray

from evosearch.learning.cells.text import Cells, same_cells
from evosearch.text import count, quote
from graftwood.tables import limits
from graftwood.tables.formats.sheet import Block, Sheet, is_empty
from graftwood.tables.formats.sources import Source, open_sheet
from graftwood.tables.inference.columns import Inferred, infer_columns
from graftwood.tables.inference.totals import ends_with_totals
from graftwood.tables.names import locate
from graftwood.tables.options import Hints
from graftwood.tables.schema import Layout, Schema

_LARGEST_EXACT_WHOLE = 2**53


@dataclass
class Table:
    """A table ready for an estimator, and an account of how it was read.

    Attributes:
        X: The columns to learn from, as numbers, datetimes and categories.
        y: The target. Whole numbers are integers.
        schema: Pass it to `save`, and the saved model reads new cells as these were read.
        form: The kind of file, in words.
        readings: How each column was read, or why it was left out.
        remarks: The rows that were left out.
        lines: Each row's line in the file.
    """

    X: pd.DataFrame = field(repr=False)
    y: pd.Series = field(repr=False)
    schema: Schema = field(repr=False)
    form: str
    readings: dict[str, str]
    remarks: list[str]
    lines: NDArray[np.int64] = field(repr=False)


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
        block = labelled_rows(sheet, place, hints)
        (columns, repeated), lines = _columns(sheet, block), block.lines
    inferred = _infer(columns, target, sheet, hints)
    del columns, block
    pa.default_memory_pool().release_unused()  # The text, which is larger than its values
    readings = {name: read.account for name, read in inferred.items()}
    y = _target(inferred.pop(target), target)
    used = [(column, values) for _, column, values in inferred.values() if column]
    if not used:
        accounts = [f"{quote(name)} is {readings[name]}" for name in inferred]
        raise ValueError(f"No column is left to learn from. {'; '.join(accounts[:3])}")
    X = pd.DataFrame({column.name: values for column, values in used}, copy=False)
    if not (known := y.notna()).all():
        X, y = X[known].reset_index(drop=True), y[known].reset_index(drop=True)
        lines = lines[known]
        sheet.remarks.append(f"Left out {count((~known).sum(), 'row')} with no {quote(target)}.")
    if y.dtype.kind == "f" and (y % 1 == 0).all() and y.abs().max() < _LARGEST_EXACT_WHOLE:
        y = y.astype(np.int64)
    schema = Schema(Layout(target, sheet.separator, repeated), [column for column, _ in used])
    return Table(X, y, schema, sheet.form, readings, sheet.remarks, lines)


def labelled_rows(sheet: Sheet, target: int, hints: Hints) -> Block:
    """Footnotes, totals and empty rows go first, before they confuse the reading of a column."""
    block, name = _whole(sheet), quote(sheet.labels[target])
    if ends_with_totals(sheet, block, hints):
        sheet.remarks.append(f"Left out the totals in {sheet.noun} {block.lines[-1]}.")
        block = Block(block.cells[:-1], block.lines[:-1])
    empty = is_empty(block.cells.column(target))
    if empty.all():
        raise ValueError(f"Column {name} has no values.")
    if empty.any():
        rows, first = count(empty.sum(), "row"), f"{sheet.noun} {block.lines[empty.argmax()]}"
        sheet.remarks.append(f"Left out {rows} where {name} is empty, from {first} on.")
    return block.where(~empty)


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


def _columns(sheet: Sheet, block: Block) -> tuple[dict[str, Cells], list[str]]:
    """The columns by their labels, and the names that stand above several different columns."""
    columns, repeated = {}, []
    for place, name in enumerate(sheet.names):
        cells = sheet.cells(block, place)
        if place in sheet.namesakes:
            if same_cells(cells.array, block.cells.column(sheet.namesakes[place])):
                sheet.remarks.append(f"Left out a copy of column {quote(name)}.")
                continue
            sheet.remarks.append(f"Another column named {quote(name)} is {quote(cells.name)}.")
            repeated.append(name)
        if name or (empty := is_empty(cells.array)).mean() < 0.5:
            columns[cells.name] = cells
        elif not empty.all():
            sheet.remarks.append(f"Left out {cells.name}, which has no name and few cells.")
    return columns, repeated


def _infer(
    columns: dict[str, Cells], target: str, sheet: Sheet, hints: Hints
) -> dict[str, Inferred]:
    labels, name_of = sheet.labels, dict(zip(sheet.labels, sheet.names, strict=True))
    ignored, verbatim, kept = (
        {labels[place] for place in locate(named, labels)}
        for named in (hints.ignore, hints.category, hints.keep)
    )
    if target in ignored:
        raise ValueError(f"The target {quote(target)} can't be ignored.")
    # A repeated name stands for all its columns but those that are named on their own.
    ignored |= {label for label in labels if name_of[label] in ignored} - kept - {target}
    wanted = {label: cells for label, cells in columns.items() if label not in ignored}
    if twins := [x for x in wanted.keys() - kept - {target} if name_of[x] == name_of[target] != ""]:
        raise ValueError(
            f"More than one column is named {quote(name_of[target])}, and they differ. "
            f"To predict {quote(target)}, pass --ignore or --keep with {quote(min(twins))}."
        )
    if len(wanted) == 2:
        kept |= wanted.keys()
    inferred = infer_columns(wanted, sheet, hints.conventions, target, verbatim, kept)
    return {label: inferred.get(label, Inferred("left out, as asked")) for label in columns}


def _target(read: Inferred, name: str) -> pd.Series:
    if read.column is None:
        raise ValueError(
            f"The target {quote(name)} has different text in nearly every row, "
            "so there are no classes to learn."
        )
    if read.column.kind == "time":
        raise ValueError(f"The target {quote(name)} holds dates; it needs numbers or classes.")
    if pd.isna(read.values).all():
        raise ValueError(f"Column {quote(name)} has no values.")
    return pd.Series(read.values, name=name)
