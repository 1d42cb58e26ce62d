"""Reading more rows, with their targets, for a model that has learned from other rows."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from evosearch.learning.cells.dates import as_datetimes
from evosearch.learning.cells.text import Cells
from evosearch.learning.description import ColumnDescription
from evosearch.learning.reading import parse
from evosearch.text import count, quote
from graftwood.tables.formats.sources import Source, open_sheet
from graftwood.tables.names import locate
from graftwood.tables.options import Hints
from graftwood.tables.read import labelled_rows
from graftwood.tables.schema import Schema
from graftwood.tables.stream import find_inputs, read_rows, without_absent


class Labelled(NamedTuple):
    """The inputs, the target, any other columns of numbers asked for, and each row's line."""

    X: pd.DataFrame
    y: pd.Series
    others: dict[str, tuple[ColumnDescription, pd.Series]]
    lines: NDArray[np.int64]
    remarks: list[str]


def read_labelled(
    source: Source,
    schema: Schema,
    classes: Sequence[Any] | None,
    hints: Hints,
    others: Sequence[str] = (),
    named: bool = True,
    needed: Collection[int] | None = None,
) -> Labelled:
    """Read the inputs as the schema says, and the target as one of `classes`, or else as numbers.

    If the inputs aren't `named`, they may be all the other columns in their order. Inputs whose
    places aren't `needed` may be absent, and are then gaps.
    """
    inputs, extra = [column.name for column in schema.columns], [schema.target, *others]
    with open_sheet(source, [*inputs * named, *extra], hints) as sheet:
        names = inputs
        if needed is not None:
            schema = without_absent(schema, sheet, needed)
            inputs = [column.name for column in schema.columns]
        target, *places = locate([*extra, *inputs * named], sheet.labels)[: len(extra)]
        input_places = find_inputs(inputs, sheet, named, without=[target, *places])
        if len({target, *places, *input_places}) < len(extra) + len(inputs):
            raise ValueError("A column can be only one of an input, the target and the weights.")
        block = labelled_rows(sheet, target, hints)
        described = [_describe(sheet.cells(block, p), schema, hints) for p in places]
        if classes is None:
            goal = _describe(sheet.cells(block, target), schema, hints)
        else:
            goal = ColumnDescription(
                sheet.labels[target], "category", categories=tuple(classes), match="folded"
            )
        sheet.blocks = iter([block])
        whole = replace(schema, columns=[*schema.columns, goal, *described])
        ((_, frame),) = read_rows(sheet, whole, [*input_places, target, *places], hints)
    if not (known := frame[goal.name].notna().to_numpy()).any():
        raise ValueError(f"Column {quote(goal.name)} has no values.")
    if not known.all():
        sheet.remarks.append(f"Left out {count((~known).sum(), 'row')} with no {quote(goal.name)}.")
        frame = frame[known].reset_index(drop=True)
    for column in schema.columns:
        if column.kind == "time":
            frame[column.name] = as_datetimes(frame[column.name].to_numpy())
    y = frame[goal.name] if classes is None else frame[goal.name].astype(object).infer_objects()
    read = {name: (c, frame[c.name]) for name, c in zip(others, described, strict=True)}
    return Labelled(
        frame[inputs].reindex(columns=names), y, read, block.lines[known], sheet.remarks
    )


def _describe(cells: Cells, schema: Schema, hints: Hints) -> ColumnDescription:
    """A column of numbers or durations, with any unit, and the decimal mark that training had."""
    decimal: Any = next((column.decimal for column in schema.columns if column.decimal), "")
    numbers = parse(cells, "number", hints.conventions)
    if numbers.unread.any() and not parse(cells, "duration").unread.any():
        return ColumnDescription(cells.name, "duration")
    return ColumnDescription(cells.name, "number", unit=numbers.unit, decimal=decimal)
