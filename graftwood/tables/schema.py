"""How a table was read, which a saved model keeps so that it reads new rows alike."""

import copy
from dataclasses import dataclass, field
from typing import Any

from msgspec.structs import replace

from evosearch.learning.cells.spelling import Category
from evosearch.learning.description import ColumnDescription


@dataclass
class Record:
    """How a model did when it was fitted, for `graftwood score` to set beside how it does now.

    Attributes:
        model: A digest of the model's text. The record says nothing of any other model.
        scored_on: The rows behind the scores, in words.
        scores: Those that had a value.
        focus: Of two classes, the one that the scores are about.
        parts: For each rule or term, the training rows that it applied to, their share of all, and
            the means of their target and of what the term adds.
    """

    model: str
    scored_on: str
    scores: dict[str, float]
    focus: Category | None
    parts: list[tuple[int, float, float | None, float | None]]


@dataclass
class Layout:
    """What a model file records of the table as a whole.

    Attributes:
        target: The target's name.
        separator: The character between cells, if the file was text.
        repeated: The names that stood above several different columns.
        untyped: Whether the model predates descriptions of columns and came from no file. Its
            numbers may then be any kind of value, and its categories may be padded.
        record: What `graftwood fit` measured.
    """

    target: str
    separator: str = ""
    repeated: list[str] = field(default_factory=list)
    untyped: bool = False
    record: Record | None = None


@dataclass
class Schema:
    """A table's layout, and a description of each of its inputs."""

    layout: Layout
    columns: list[ColumnDescription]

    @property
    def target(self) -> str:
        return self.layout.target

    def applied_to(self, model: Any) -> Any:
        """A copy of a model that learned from the table, which reads cells as the file had them."""
        if [c.name for c in self.columns] != [c.name for c in model.columns_]:
            raise ValueError("The schema's columns are not those that the model learned from.")
        model = copy.copy(model)
        model.columns_ = list(map(_combined, model.columns_, self.columns, model.categories_))
        model._forget_unused_categories()
        return model


def _combined(
    learned: ColumnDescription, read: ColumnDescription, named: list[Category] | None
) -> ColumnDescription:
    """The file's spelling, unless the column was changed between reading and fitting."""
    alike = (learned.kind == "category") == (read.kind == "category")
    others = set(learned.categories).difference(read.categories)
    # Rules that a person wrote may name a few categories beyond the file's.
    same = not others or (others <= set(named or ()) and others != set(learned.categories))
    if alike and (same or not read.complete):
        return replace(read, gaps=learned.gaps, span=learned.span)
    return learned
