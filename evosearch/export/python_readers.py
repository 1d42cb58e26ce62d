"""The functions that a Python export carries to read its columns. They need only NumPy and pandas.

They follow `evosearch.learning.reading`, but take the conventions of training as given, and raise
`ValueError` at text that doesn't fit them.
"""

import datetime
import re
from collections.abc import Callable, Collection
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from evosearch.learning.cells.spelling import category_matcher


def read_values(cells: pd.Series, parse: Callable[..., Any], gaps: Collection[Any] = ()) -> Any:
    """A column as floats, with NaN for gaps. `parse` reads a list of texts."""
    if cells.dtype.kind not in "biufmM":
        codes, found = pd.factorize(cells)
        found = pd.Series(list(found), dtype=object)
        is_text = np.array([isinstance(cell, str) for cell in found], bool)
        texts = pd.Series([" ".join(text.split()) for text in found[is_text]], found.index[is_text])
        texts = texts[np.array([text.lower() not in gaps for text in texts], bool)]
        values = np.full(len(found) + 1, np.nan)
        values[texts.index] = parse(list(texts))
        values[found.index[~is_text]] = [as_float(cell) for cell in found[~is_text]]
        values = values[codes]
    elif cells.dtype.kind == "M":
        since_1970 = pd.to_datetime(cells, utc=True) - pd.Timestamp(0, unit="s", tz="UTC")
        values = since_1970.dt.total_seconds().to_numpy(float, na_value=np.nan)
    else:
        cells = cells.dt.total_seconds() if cells.dtype.kind == "m" else cells
        values = cells.to_numpy(float, na_value=np.nan)
    numbers = [gap for gap in gaps if not isinstance(gap, str)]
    return np.where(np.isin(values, numbers), np.nan, values) if numbers else values


def as_float(cell: Any) -> float:
    """A typed cell's number, or its seconds."""
    if isinstance(cell, datetime.time):
        return 3600 * cell.hour + 60 * cell.minute + cell.second + cell.microsecond / 1e6
    if isinstance(cell, datetime.date | np.datetime64):
        return float(pd.Timestamp(cell).timestamp())
    if isinstance(cell, datetime.timedelta | np.timedelta64):
        return float(pd.Timedelta(cell).total_seconds())
    return float(cell)


def numbers(decimal: str = ".", unit: str = "") -> Callable[[list[str]], Any]:
    """A reader of text such as 1,234.5, $5, (5) and true."""
    group = "[, '’]" if decimal == "." else "[. '’]"

    def parse(text: str) -> float:
        if text.lower() in ("false", "true"):
            return float(text.lower() == "true")
        digits = re.sub("[−–]", "-", text.replace(unit, "")).strip()
        digits = re.sub(r"^\((.*)\)$|^(.*)-$", r"-\1\2", digits).replace("- ", "-")
        digits = re.sub(rf"(?<=\d){group}(?=(\d\d{group})*\d{{3}}(?!\d))", "", digits).strip()
        if re.search(group, digits) or (unit == "%" and unit not in text and digits != "0"):
            raise ValueError(f"{text!r} is not written like the numbers in training.")
        return float(digits.replace(",", ".") + "e-2" * (unit == "%"))

    return lambda texts: list(map(parse, texts))


def times(order: str = "") -> Callable[[list[str]], Any]:
    """A reader of dates and times, for which `order` is "day-first" or "month-first"."""

    def year_first(date: re.Match[str]) -> str:
        day, mark, month, year = date.groups()
        is_day_first = order == "day-first" or (mark == "." and len(year) == 4)
        if not (order or is_day_first):
            raise ValueError(f"Write {date[0]!r} with its year first.")
        year = year if len(year) == 4 else ("19" if year > "68" else "20") + year
        return f"{year}-{month}-{day}" if is_day_first else f"{year}-{day}-{month}"

    def parse(texts: list[str]) -> Any:
        year_last = re.compile(r"(?<![\d./:-])(\d\d?)([./-]) ?(\d\d?)[./-] ?(\d{4}|\d\d)(?!\d)")
        # pandas would take GMT+2 for two hours behind.
        zone = re.compile(r"(?i)(?:GMT|UTC) ?([-+]\d\d?:?\d*)( \(?[a-z ]+\)?)?$")
        texts = [zone.sub(r"\1", year_last.sub(year_first, text, 1)) for text in texts]
        return list(map(as_float, pd.to_datetime(texts, format="mixed", utc=True)))

    return parse


def durations() -> Callable[[list[str]], Any]:
    """A reader of text such as 9:30, 9:30 PM, 26:05:01.5, 1 days 02:05:01 and PT26H5M."""
    clock = re.compile(
        r"(?i)(?:(-?\d+) days?,? \+?)?(-?)(\d+):([0-5]\d)(?::([0-5]\d(?:[.,]\d+)?))?"
        r" ?(?:([ap])\.?m\.?)?"
    )

    def parse(text: str) -> float:
        if re.match(r"-?PT?\d", text):
            return as_float(pd.Timedelta(text))
        if not (found := clock.fullmatch(text)):
            raise ValueError(f"{text!r} is not a time such as 9:30.")
        days, sign, hours, minutes, seconds, half = found.groups("")
        hour = int(hours) % 12 + 12 * (half in "pP") if half else int(hours)
        total = 3600 * hour + 60 * int(minutes) + float(seconds.replace(",", ".") or 0)
        return round(86400 * int(days or 0) + (-total if sign else total), 9)

    return lambda texts: list(map(parse, texts))


def read_categories(cells: pd.Series, categories: list[Any], match: str, gaps: Any = ()) -> Any:
    """Each cell's place in `categories`: -1 for a gap, and one past the end for a new category."""
    category_of = category_matcher(categories, match, gaps)
    places = {category: place for place, category in enumerate(categories)} | {None: -1}

    def place(cell: Any) -> int:
        if isinstance(cell, Real | np.bool_) and np.isfinite(float(cell)):
            cell = cell.item() if isinstance(cell, np.generic) else cell
            cell = int(cell) if isinstance(cell, float) and cell.is_integer() else cell
        else:
            cell = str(cell)
        return places.get(category_of(cell), len(categories))

    codes, found = pd.factorize(cells)
    return np.array([*map(place, found), -1])[codes]
