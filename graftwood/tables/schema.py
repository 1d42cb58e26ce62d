"""How a table's columns were read, kept in the model file so that new rows are read alike."""

from dataclasses import dataclass, field
from typing import Literal


@dataclass
class Column:
    """One input of a model.

    Attributes:
        name: As the header spells it.
        kind: What its cells hold. "any" takes numbers, dates, times or Booleans.
        categories: Each category, as the model spells it.
        unit: What was written beside each number, such as "$" or "%".
        convention: The decimal mark or the order of dates, if the table showed one.
    """

    name: str
    kind: Literal["number", "date", "time", "category", "any"]
    categories: list[str | int | float | bool] = field(default_factory=list)
    unit: str = ""
    convention: str = ""


@dataclass
class Schema:
    """A model's inputs in order, its target's name, and the habits of the file they came from."""

    target: str
    columns: list[Column]
    separator: str = ""
    missing: list[str] = field(default_factory=list)
