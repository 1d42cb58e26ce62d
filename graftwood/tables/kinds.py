"""Deciding what a column holds: numbers, dates, categories, or only a name for each row."""

import re
from collections.abc import Callable
from typing import Literal, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from graftwood.tables.clocks import read_clocks
from graftwood.tables.dates import read_dates
from graftwood.tables.hints import Hints
from graftwood.tables.numbers import CURRENCY, read_numbers
from graftwood.tables.sheet import Cells, matches
from graftwood.tables.values import Floats, Values
from graftwood.words import count

Kind = Literal["number", "date", "time"]
READERS: dict[Kind, Callable[[Cells, Hints], Values]] = {
    "number": read_numbers,
    "date": read_dates,
    "time": read_clocks,
}

_FEW = 12
_ROUGHLY = {
    "number": rf"^\W*({CURRENCY}\W*)?[\d０-９][^:]*$",
    "date": r"\d[-/.] ?\d+[-/.] ?\d|\b\d{4}\b|(?i:[a-z]{3})[ -]\d\d",
    "time": r"^-?\d+:\d\d",
}
_IDENTIFIER = re.compile(
    r"(?i:^(column \d+|unnamed.*|#|_*index(_level.*)?|idx|row ?(num\w*|name)?|serial|key)$"
    r"|(^|[\W_])(id|uuid|guid|identifier|no|nr)\W*$|^id[\W_])|[a-z]I[dD]$"
)
_QUANTITY = re.compile(
    r"(?i)^\w\d*$|year|month|week|day|hour|minute|second|time|step|epoch|cycle|generation|"
    r"period|iteration|\bage\b|\(.*\)"
)


class Measured(NamedTuple):
    """A column of numbers, dates or times."""

    kind: Kind
    values: Values


def measure(cells: Cells, hints: Hints) -> Measured | None:
    """The column as numbers, dates or times, or None if it holds categories."""
    if pa.types.is_duration(cells.array.type):
        return Measured("number", read_dates(cells, hints))
    if pa.types.is_timestamp(cells.array.type) or pa.types.is_date(cells.array.type):
        return Measured("date", read_dates(cells, hints))
    for kind, read in READERS.items():
        if not _may_hold(cells, kind):
            continue
        values = read(cells, hints)
        if not values.unread.any():
            return Measured(kind, values)
        if _has_strays(cells, values, kind):
            advice = " If these are categories, name the column in --category."
            raise stray_error(cells, values, kind, advice)
    return None


def stray_error(cells: Cells, values: Values, kind: str, advice: str = "") -> ValueError:
    row, more = int(values.unread.argmax()), int(values.unread.sum()) - 1
    like = f" in {values.unit}" if values.unit else ""
    also = f" ({count(more, 'more cell')} too)" if more else ""
    return ValueError(
        f"{cells.at(row)}, which is not a {kind}{like} like the rest{also}. Correct it, "
        f"or pass --missing with that text, or --skip-line {cells.lines[row]}.{advice}"
    )


def _may_hold(cells: Cells, kind: Kind) -> bool:
    """A quick look, which spares most columns from being read in every way."""
    if pa.types.is_floating(cells.array.type):
        return True
    start = cells._replace(array=cells.array[:100])
    return any(matches(part.text(), _ROUGHLY[kind]).any() for part in (start, cells))


def _has_strays(cells: Cells, values: Values, kind: Kind) -> bool:
    """Whether the cells not read are slips among values, and not categories in their own right."""
    read = values.any_reading[np.isfinite(values.any_reading) & ~values.unread]
    different = len(np.unique(read))
    words = pc.value_counts(cells.text().filter(values.unread)).field(1).to_numpy()
    whole = kind == "number" and bool((read % 1 == 0).all())
    share = words.sum() / (words.sum() + len(read))
    if different + len(words) <= _FEW and whole and words.mean() >= 3 and share >= 0.1:
        return False  # Levels: 2, 3, 4, "5more"
    numerals = (values.numeral & values.unread).sum() > 0.9 * words.sum()
    if numerals and not whole:
        return True  # Measurements in mixed units, or with mixed decimal marks
    if len(words) > 2 * _FEW and share >= 0.1 and whole and not numerals:
        return False  # Codes, some of which are all digits
    return bool(share <= 0.5 or different > max(_FEW, len(words)))


def numbers_identify_rows(name: str, numbers: Floats) -> bool:
    """Whole numbers that are named like an identifier and seldom repeat, or that count the rows."""
    if _IDENTIFIER.search(name):
        found = numbers[~np.isnan(numbers)]
        return bool((found % 1 == 0).all() and len(np.unique(found)) > 0.9 * len(numbers))
    if len(numbers) < 20 or numbers[0] % 1 or _QUANTITY.search(name):
        return False
    steps = np.diff(numbers)  # A few rows may have been deleted.
    return bool((steps >= 1).all() and (steps == 1).mean() > 0.9)


def texts_identify_rows(cells: Cells) -> bool:
    """Text that is different in nearly every row: names, codes, comments."""
    text = cells.text()
    filled = text.filter(pc.not_equal(text, ""))
    enough = 2 if _IDENTIFIER.search(cells.name) else 10
    return len(filled) >= enough and pc.count_distinct(filled).as_py() > 0.9 * len(filled)
