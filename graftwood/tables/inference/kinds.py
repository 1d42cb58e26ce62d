"""Deciding whether a column holds numbers, dates, durations or categories."""

from collections.abc import Collection
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from evosearch.learning.cells.numbers import CURRENCY, NUMBER
from evosearch.learning.cells.text import Cells, as_numpy, matches
from evosearch.learning.cells.values import Values
from evosearch.learning.columns import Kind
from evosearch.learning.reading import parse, stored_kind

_LOOKS_LIKE: dict[Kind, str] = {
    "number": rf"^\W*({CURRENCY}\W*)?[\d０-９][^:]*$",
    "time": r"\d[-/.] ?\d+[-/.] ?\d|\b\d{4}\b|(?i:[a-z]{3})[ /-]\d\d",
    "duration": r"^-?(\d+:\d\d|\d+ days?,? \+?\d|PT\d|P\d+DT)",
}
"""Quick tests, which spare most columns from being parsed in every way."""
_MOST_LEVELS = 16
_FEW_VALUES, _MANY_CODES = 12, 24


class Measured(NamedTuple):
    """A column of numbers, dates or durations."""

    kind: Kind
    values: Values


def measure(cells: Cells, given: Collection[str], format_: str) -> Measured | None:
    """The column as numbers, dates or durations, or None if it holds categories."""
    stored = stored_kind(cells.array.type)
    if stored == "boolean" or pa.types.is_dictionary(cells.array.type):
        return None
    start = cells._replace(array=cells.array[:100])
    for kind in [stored] if stored else _LOOKS_LIKE:
        if not stored:
            looks_so = any(matches(c.text(), _LOOKS_LIKE[kind]).any() for c in (start, cells))
            if not looks_so or (kind == "number" and _is_text_by_choice(cells, format_)):
                continue
        values = parse(cells, kind, given)
        if not values.unread.any():
            return Measured(kind, values)
        if stored or _has_strays(cells, values, kind):
            advice = " If these are categories, name the column in --category."
            raise values.unread_error(cells, kind, advice)
    return None


def _is_text_by_choice(cells: Cells, format_: str) -> bool:
    """Workbooks often hold numbers as text by accident, but not with a leading zero."""
    if format_ == "workbook":
        return bool(matches(cells.text(), r"^0\d+$").any())
    return format_ == "parquet"


def _has_strays(cells: Cells, values: Values, kind: Kind) -> bool:
    """Whether the cells not read are slips among values, and not categories in their own right."""
    read = values.any_reading[np.isfinite(values.any_reading) & ~values.unread]
    n_different = len(np.unique(read))
    words, rows = pc.value_counts(cells.text().filter(values.unread)).flatten()
    rows = as_numpy(rows)
    whole = kind == "number" and bool((read % 1 == 0).all())
    share = rows.sum() / (rows.sum() + len(read))
    recur = rows.mean() >= 2 and len(read) >= 2 * n_different
    few = n_different + len(words) <= _MOST_LEVELS
    if few and recur and (whole or not matches(words, _LOOKS_LIKE[kind]).any()):
        return False  # Levels, such as 2, 3, 4 and "5more"
    numerals = kind == "number" and rows[matches(words, NUMBER)].sum() > 0.9 * rows.sum()
    if numerals and not whole:
        return True  # Measurements in mixed units, or with mixed decimal marks
    if len(words) > _MANY_CODES and share >= 0.1 and whole and not numerals:
        return False  # Codes, some of which are all digits
    return bool(share <= 0.5 or n_different > max(_FEW_VALUES, len(words)))
