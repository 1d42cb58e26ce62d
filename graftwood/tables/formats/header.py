"""Finding the header among a table's first rows, below any title."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from evosearch.learning.cells.numbers import DIGITS
from evosearch.learning.cells.spelling import MISSING_AMONG_NUMBERS, PADDING, fold, tidy
from evosearch.text import count
from graftwood.tables import limits
from graftwood.tables.names import fold_name

SAMPLE_ROWS = 300
_is_number = re.compile(f"[-+]?{DIGITS}").fullmatch


class Row(NamedTuple):
    """A row's cells, and its first and last line."""

    cells: list[str]
    line: int
    last_line: int

    @property
    def filled(self) -> int:
        return sum(1 for cell in self.cells if cell.strip(PADDING))


class Header(NamedTuple):
    """The row of names, how many of the wanted names it has, and the rows around it."""

    row: Row
    found: int
    above: list[Row]
    below: list[Row]

    @property
    def names(self) -> list[str]:
        return _names(self.row)

    @property
    def units(self) -> Row | None:
        """The next row, if it has words above the columns of numbers and nothing elsewhere."""
        if len(self.below) < 3 or len({len(row.cells) for row in self.below[:3]}) > 1:
            return None
        units, *data = (list(map(tidy, row.cells)) for row in self.below[:3])
        for unit, *values in zip(units, *data, strict=True):
            over_numbers = any(value[:1].isdigit() or _is_number(value) for value in values)
            if unit and (re.search(r"^\W*\d(?!/\D)", unit) or not over_numbers):
                return None
        return (
            self.below[0]
            if any(fold(unit) not in MISSING_AMONG_NUMBERS for unit in units)
            else None
        )

    @property
    def last_line(self) -> int:
        return (self.units or self.row).last_line

    def check(self) -> None:
        limits.check_columns(len(self.row.cells))
        if not self.found and all(_is_number(name) for name in self.names if name):
            raise ValueError(f"Line {self.row.line} holds numbers. Add a row of names above it.")

    def remarks(self) -> list[str]:
        remarks = []
        if self.above:
            lines = count(self.row.line - 1, "line")
            remarks.append(f"Skipped {lines} above the header.")
        if units := self.units:
            remarks.append(f"Skipped line {units.line}, which gives units.")
        return remarks


def find_header(rows: Sequence[Row], wanted: Sequence[str]) -> Header | None:
    """The first row with the most wanted names. Of equals, one as wide as the table wins."""
    rows = [row for row in rows if row.filled]
    if not rows:
        return None
    keys, widest = set(map(fold_name, wanted)), max(row.filled for row in rows)
    best, best_rank = 0, (-1, False)
    for place, row in enumerate(rows):
        rank = _names_found(row, keys, rows), 2 * row.filled > widest
        if rank > best_rank:
            best, best_rank = place, rank
        if rank == (len(keys), True):
            break
    return Header(rows[best], best_rank[0], rows[:best], rows[best + 1 :])


def _names(row: Row) -> list[str]:
    first, *others = row.cells
    return [tidy(first).removeprefix("# "), *map(tidy, others)]  # As numpy.savetxt writes it


def _names_found(row: Row, keys: set[str], rows: Sequence[Row]) -> int:
    places = {key: place for place, key in enumerate(map(fold_name, _names(row))) if key in keys}
    if len(places) == 1:
        # A word that comes again further down its column is a value, not a name.
        (place,) = places.values()
        others = (other for other in rows if other.cells != row.cells and other.filled > 1)
        return int(all(other.cells[place : place + 1] != [row.cells[place]] for other in others))
    return len(places)
