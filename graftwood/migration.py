"""Opening model files of version 1, which described their columns apart from the model."""

from dataclasses import dataclass, field
from typing import Any, Literal

import msgspec

from evosearch.learning.cells.spelling import Category
from evosearch.learning.cells.values import DATE_ORDERS, DECIMAL_MARKS
from evosearch.learning.columns import Kind
from evosearch.learning.description import ColumnDescription
from evosearch.learning.model import ReadableModel
from graftwood.tables.schema import Layout, Schema

_KINDS: dict[str, Kind] = {"date": "time", "time": "duration", "category": "category"}


@dataclass
class _Column:
    name: str
    kind: Literal["number", "date", "time", "category", "any"]
    categories: list[Category] = field(default_factory=list)
    unlisted: bool = False
    unit: str = ""
    convention: Any = ""


@dataclass
class _Table:
    target: str
    columns: list[_Column]
    separator: str = ""
    missing: list[str] = field(default_factory=list)


def describe_from_version_1(model: ReadableModel, stored: dict[str, Any] | None) -> Layout:
    """Move the file's record of its `table` into `model.columns_`, and return the rest."""
    if stored is None:
        return Layout("", untyped=True)
    table = msgspec.convert(stored, _Table)
    columns = [
        ColumnDescription(
            column.name,
            _KINDS.get(column.kind, "number"),
            missing=tuple(table.missing),
            categories=tuple(column.categories),
            complete=not column.unlisted,
            match="folded",
            decimal=column.convention if column.convention in DECIMAL_MARKS else "",
            unit=column.unit,
            date_order=column.convention if column.convention in DATE_ORDERS else "",
        )
        for column in table.columns
    ]
    layout = Layout(table.target, table.separator)
    model.columns_ = Schema(layout, columns).applied_to(model).columns_
    return layout
