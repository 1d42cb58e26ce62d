"""How a table's columns were read, kept in the model file so that new rows are read alike."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Literal

from graftwood.words import fold_label

MOST_CATEGORIES_KEPT = 200


@dataclass
class Column:
    """One input of a model.

    Attributes:
        name: As the header spells it.
        kind: What its cells hold. "any" takes numbers, dates, times or Booleans.
        categories: Each category, as the model spells it.
        unlisted: Whether there were others, which the model doesn't name.
        unit: What was written beside each number, such as "$" or "%".
        convention: The decimal mark or the order of dates, if the table showed one.
    """

    name: str
    kind: Literal["number", "date", "time", "category", "any"]
    categories: list[str | int | float | bool] = field(default_factory=list)
    unlisted: bool = False
    unit: str = ""
    convention: str = ""

    def shortened(self, named: Iterable[object] | None) -> "Column":
        """Of a long list of categories, just those that could be taken for the `named` ones."""
        if len(self.categories) <= MOST_CATEGORIES_KEPT:
            return self
        keys = {fold_label(str(category)) for category in named or ()}
        kept = [category for category in self.categories if fold_label(str(category)) in keys]
        return replace(self, categories=kept, unlisted=True)


@dataclass
class Schema:
    """A model's inputs in order, its target's name, and the habits of the file they came from.

    With no `target` there was no file, and the schema says only what the model itself knows.
    """

    target: str
    columns: list[Column]
    separator: str = ""
    missing: list[str] = field(default_factory=list)
