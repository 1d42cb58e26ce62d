"""Dates as people write them: 2024-01-31, 31/01/24, 1/31/2024 9:30 PM, 31 Jan 2024."""

import warnings

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from evosearch.learning.columns import as_numbers
from graftwood.tables.hints import Hints
from graftwood.tables.sheet import Cells, matches
from graftwood.tables.values import Floats, Values

_TIME = r"((?:,? |T)\d{1,2}:\d\d.*)?$"
_MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]
_MONTH = rf"({'|'.join(_MONTHS)})[a-z]{{0,6}}\.?"
_DAY, _WEEKDAY = r"(\d\d?)(?:st|nd|rd|th)?", r"(?i)^(?:[a-z]{3,9},? )?"
_YEAR_FIRST = rf"^\d{{4}}-(0?[1-9]|1[0-2])-\d{{1,2}}{_TIME}|^(19|20)\d\d-(0[1-9]|1[0-2])$"
# Each rewrite brings a date nearer to ISO 8601. Short years run from 1969 to 2068, as in C.
_MONTH_NAMES = [
    (rf"{_WEEKDAY}{_DAY}[ .-]*{_MONTH}[ ,-]+(69|[7-9]\d){_TIME}", r"19\3-\2-\1\4"),
    (rf"{_WEEKDAY}{_DAY}[ .-]*{_MONTH}[ ,-]+(\d\d){_TIME}", r"20\3-\2-\1\4"),
    (rf"{_WEEKDAY}{_DAY}[ .-]*{_MONTH}[ ,-]+(\d{{4}}){_TIME}", r"\3-\2-\1\4"),
    (rf"{_WEEKDAY}{_MONTH}[ -]{_DAY},? (\d{{4}}){_TIME}", r"\3-\1-\2\4"),
    (rf"(?i)^{_MONTH}[ -](\d{{4}})$", r"\2-\1-1"),
    *((rf"(?i)^(\d{{4}})-{name}-", rf"\1-{number}-") for number, name in enumerate(_MONTHS, 1)),
]
_REWRITES = [
    (r"(\d),( \d\d?:)", r"\1\2"),
    (r"(\d) (UTC|GMT)$", r"\1"),
    (rf"^(\d{{4}})[/.](\d\d?)[/.](\d\d?){_TIME}", r"\1-\2-\3\4"),
    (rf"^(\d\d?/\d\d?/|\d\d[.-]\d\d[.-])(69|[7-9]\d){_TIME}", r"\119\2\3"),
    (rf"^(\d\d?/\d\d?/|\d\d[.-]\d\d[.-])(\d\d){_TIME}", r"\120\2\3"),
    (rf"^(\d\d?)\. ?(\d\d?)\. ?(\d{{4}}){_TIME}", r"\3-\2-\1\4"),
]
_YEAR_LAST = rf"^(\d\d?)[/-](\d\d?)[/-](\d{{4}}){_TIME}"
_ORDERS = {"day-first": r"\3-\2-\1\4", "month-first": r"\3-\1-\2\4"}
_FORMATS = ["ISO8601", "%Y-%m-%d %I:%M:%S %p", "%Y-%m-%d %I:%M %p", "mixed"]  # Quickest first


def read_dates(cells: Cells, hints: Hints) -> Values:
    if pa.types.is_temporal(cells.array.type) and not pa.types.is_time(cells.array.type):
        return Values.certain(as_numbers(cells.array.to_pandas(), cells.name))
    texts, codes = cells.distinct()
    plain = texts
    named = _MONTH_NAMES if matches(texts, f"(?i){_MONTH}").any() else []
    for pattern, rewritten in named + _REWRITES:
        plain = pc.replace_substring_regex(plain, pattern, rewritten)
    if matches(plain, _YEAR_LAST).any():
        readings = {
            order: _seconds(pc.replace_substring_regex(plain, _YEAR_LAST, _ORDERS[order]))
            for order in ([hints.dates] if hints.dates else _ORDERS)
        }
    else:
        readings = {"": _seconds(plain)}
    return Values.best_of(readings, texts, codes, hints)


def as_datetimes(seconds: Floats) -> NDArray[np.datetime64]:
    return np.round(seconds * 1e6).astype("datetime64[us]")


def _seconds(texts: pa.Array) -> Floats:
    seconds = np.full(len(texts), np.nan)
    pending = matches(texts, _YEAR_FIRST)
    for form in _FORMATS:
        if pending.any():
            with warnings.catch_warnings(action="ignore"):
                times = pd.to_datetime(
                    texts.filter(pending).to_pandas(), format=form, errors="coerce", utc=True
                )
            seconds[pending] = as_numbers(times, "")
            pending &= np.isnan(seconds)
    return seconds
