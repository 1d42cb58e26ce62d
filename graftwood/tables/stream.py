"""Reading new rows for a model, a block at a time."""

from collections.abc import Collection, Iterator, Sequence
from typing import Any

import pandas as pd
from msgspec.structs import replace

from evosearch.learning.cells.text import Cells, same_cells
from evosearch.learning.description import ColumnDescription
from evosearch.learning.reading import ValueReader, parse, read_column
from evosearch.text import quote
from graftwood.tables.formats.sheet import Block, Sheet
from graftwood.tables.inference.categories import holds_text
from graftwood.tables.names import fold_name, locate
from graftwood.tables.options import Hints
from graftwood.tables.schema import Schema


def without_absent(schema: Schema, sheet: Sheet, needed: Collection[int]) -> Schema:
    """The schema less the columns that the table lacks, unless their places are `needed`."""
    present = set(map(fold_name, sheet.labels))
    found = [fold_name(column.name) in present for column in schema.columns]
    if not any(found):  # They have no names, or this is another table.
        return schema
    kept = [c for place, c in enumerate(schema.columns) if found[place] or place in needed]
    return Schema(schema.layout, kept)


def find_inputs(
    wanted: Sequence[str], sheet: Sheet, named: bool, without: Sequence[int] = ()
) -> list[int]:
    """The places of a model's inputs. If they had no names, all but `without` may do."""
    if named or not set(wanted).isdisjoint(sheet.labels):
        return locate(wanted, sheet.labels)
    places = [place for place in range(len(sheet.names)) if place not in without]
    if len(places) != len(wanted):
        raise ValueError(
            f"The model learned from {len(wanted)} columns with no names, and the table has "
            f"{len(places)}. Give just those, in order, or name them x0, x1 and so on."
        )
    return places


def read_rows(
    sheet: Sheet, schema: Schema, places: Sequence[int], hints: Hints
) -> Iterator[tuple[Block, pd.DataFrame]]:
    """Each block, with a frame of the schema's columns, which are found at `places`."""
    layout, place_of = (
        schema.layout,
        dict(zip((c.name for c in schema.columns), places, strict=True)),
    )
    columns = [_for_this_file(column, sheet, schema) for column in schema.columns]
    measured = [column for column in columns if column.kind != "category"]
    reader = ValueReader(measured, hints.conventions, sheet.separator)
    for block in (block for block in sheet.blocks if len(block.lines)):
        _check_namesakes(sheet, block, places, layout.repeated)
        cells = {name: sheet.cells(block, place) for name, place in place_of.items()}
        if layout.untyped:
            reader.columns = [_as_found(column, cells[column.name]) for column in measured]
        read = reader.read([cells[column.name] for column in measured])
        numbers = {column.name: values for column, values in zip(measured, read, strict=True)}
        frame = {
            c.name: _categories(c, cells[c.name]) if c.kind == "category" else numbers[c.name]
            for c in columns
        }
        yield block, pd.DataFrame(frame, copy=False)


def _for_this_file(column: ColumnDescription, sheet: Sheet, schema: Schema) -> ColumnDescription:
    if column.kind != "category":
        # The training file's decimal mark says nothing of a file that was saved in another way.
        return column if sheet.separator == schema.layout.separator else replace(column, decimal="")
    if schema.layout.untyped:
        column = replace(column, match="trimmed")
    return replace(column, missing=(*column.missing, *sheet.missing))


def _check_namesakes(
    sheet: Sheet, block: Block, places: Sequence[int], repeated: Sequence[str]
) -> None:
    for place, first in sheet.namesakes.items():
        name, columns = sheet.names[place], block.cells.select([place, first]).columns
        if first in places and name not in repeated and not same_cells(*columns):
            raise ValueError(
                f"More than one column is named {quote(name)}, and they differ. Rename one of them."
            )


def _as_found(column: ColumnDescription, cells: Cells) -> ColumnDescription:
    """The description, with the first kind that fits all the cells."""
    kind: Any
    for kind in ("boolean", "time", "duration"):
        if not parse(cells, kind).unread.any():
            return replace(column, kind=kind)
    return column


def _categories(column: ColumnDescription, cells: Cells) -> pd.Categorical:
    array = cells.text(trim=False).dictionary_encode() if holds_text(cells.array) else cells.array
    series = array.to_pandas()
    if column.match == "exact" and "" not in column.categories:  # Text has no other way to be null.
        series = series.mask(series == "")
    values, codes = read_column(column, series)
    return pd.Categorical.from_codes(codes, pd.Index(values, object))
