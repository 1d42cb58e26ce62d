"""What a user can say about a table, to settle what its file leaves open."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Hints:
    """What you know about a table that its file leaves open. Each is a command-line option too.

    Attributes:
        separator: What is between cells. By default a comma, semicolon, tab, bar or space.
        encoding: By default UTF-8, UTF-16 or Windows-1252.
        sheet: A workbook's sheet. By default the first that has the columns needed.
        decimal: The decimal mark, "." or ",".
        dates: "day-first" or "month-first".
        missing: More words that stand for a missing value.
        skip_line: Lines, counted from 1, that are no part of the table.
        category: Columns to read as categories, exactly as they are spelled.
        keep: Columns to use even if they look like identifiers.
        ignore: Columns to leave out.
    """

    separator: str | None = None
    encoding: str | None = None
    sheet: str | None = None
    decimal: Literal[".", ","] | None = None
    dates: Literal["day-first", "month-first"] | None = None
    missing: Sequence[str] = ()
    skip_line: Sequence[int] = ()
    category: Sequence[str] = ()
    keep: Sequence[str] = ()
    ignore: Sequence[str] = ()

    def __post_init__(self) -> None:
        if self.separator is not None and (len(self.separator) != 1 or self.separator in '"\r\n'):
            raise ValueError(f"The separator must be one character, not {self.separator!r}.")
        if self.decimal not in (None, ".", ","):
            raise ValueError(f"The decimal mark must be '.' or ',', not {self.decimal!r}.")
        if self.dates not in (None, "day-first", "month-first"):
            raise ValueError(f"Dates must be day-first or month-first, not {self.dates!r}.")
        for name in ("missing", "category", "keep", "ignore"):
            if isinstance(getattr(self, name), str):
                object.__setattr__(self, name, [getattr(self, name)])

    @property
    def conventions(self) -> set[str]:
        """The decimal mark and the order of dates, as far as they are given."""
        return {convention for convention in (self.decimal, self.dates) if convention}
