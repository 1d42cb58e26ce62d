"""Dates as people write them: 2024-01-31, 31/01/24, 1/31/2024 9:30 PM GMT+2, 31 Jan 2024."""

import re
from collections.abc import Collection

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from evosearch.learning.cells.durations import clock_seconds
from evosearch.learning.cells.text import Cells, Floats, as_floats, as_numpy, distinct, matches
from evosearch.learning.cells.values import DATE_ORDERS, Values
from evosearch.learning.columns import as_numbers

_MONTHS = "jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec"
_MONTH, _DAY = rf"({_MONTHS})[a-z]{{0,6}}\.?", r"\d\d?(st|nd|rd|th)?"
_WEEKDAY = r"((mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? )?"
DAY_FORMATS = {
    r"\d{4}[-/.]\d\d?[-/.]\d\d?": "%Y %m %d",
    r"(19|20)\d\d-\d\d": "%Y %m",
    r"\d\d?\. ?\d\d?\. ?\d{4}": "%d %m %Y",
    r"\d\d?[/-]\d\d?[/-]\d{4}": "{order} %Y",
    r"\d\d?/\d\d?/\d\d|\d\d[.-]\d\d[.-]\d\d": "{order} %y",
    rf"{_DAY}[ ./-]*{_MONTH}[ ,/-]+\d{{4}}": "%d %b %Y",
    rf"{_DAY}[ ./-]*{_MONTH}[ ,/-]+\d\d": "%d %b %y",
    rf"{_MONTH}[ -]{_DAY},? \d{{4}}": "%b %d %Y",
    rf"{_MONTH}[ -]\d{{4}}": "%b %Y",
    rf"\d{{4}}-{_MONTH}-\d\d?": "%Y %b %d",
}
"""Each way to write a day, and the `strptime` format of its numbers and month's name."""
_ORDER_FORMATS = dict(zip(DATE_ORDERS, ("%d %m", "%m %d"), strict=True))
_DAY_CLOCK_ZONE = (
    r"(?i)^(?P<day>[^:]*?)(?:(?:,? +(?:at )?|T)(?P<clock>\d\d?:[\d:.,]+(?:.?[ap]\.?m\.?)?)"
    r" ?(?P<zone>.*))?$"
)
_ZONE = (
    r"(?i)^(?:Z|UTC|GMT)? ?"
    r"(?:(?P<sign>[-+])(?P<hours>[01]?\d):?(?P<minutes>[0-5]\d)?(?: \(?[a-z ]+\)?)?)?$"
)
_SECONDS_IN_A_DAY = 86400


def read_dates(cells: Cells, given: Collection[str] = ()) -> Values:
    """Read text as seconds since 1970, under the order in `given` or else under both."""
    texts, codes = cells.distinct()
    readings, zoned = _iso_8601(texts, cells) or _any_format(texts, given)
    values = Values.best_of(readings, texts, codes, cells)
    values.zoned = zoned
    return values


def as_datetimes(seconds: Floats) -> NDArray[np.datetime64]:
    return np.round(seconds * 1e6).astype("datetime64[us]")


def _iso_8601(texts: pa.Array, cells: Cells) -> tuple[dict[str, Floats], bool] | None:
    """Most columns need only Arrow's cast, which is ten times faster than the patterns."""
    present = pc.if_else(cells.are_gaps(texts), None, texts)
    for zone in (None, "UTC"):
        try:
            present[:2].cast(pa.timestamp("us", zone))  # A cast that fails is slow.
            times = present.cast(pa.timestamp("us", zone))
        except pa.ArrowInvalid:
            continue
        return {"": as_numpy(times.cast(pa.int64())) / 1e6}, bool(zone)
    return None


def _any_format(texts: pa.Array, given: Collection[str]) -> tuple[dict[str, Floats], bool]:
    """Days, clock times and zones each repeat far more than whole cells, so are read apart."""
    parts = (part.fill_null("") for part in pc.extract_regex(texts, _DAY_CLOCK_ZONE).flatten())
    (days, day), (clocks, clock), (zones, zone) = map(distinct, parts)
    in_day = np.where(matches(clocks, "."), clock_seconds(clocks), 0)
    in_day[in_day > _SECONDS_IN_A_DAY] = np.nan
    after_midnight = in_day[clock] - _offsets(zones)[zone]
    orders = [order for order in DATE_ORDERS if order in given] or DATE_ORDERS
    readings = {
        order: np.round((_midnights(days, order)[day] + after_midnight) * 1e6) / 1e6
        for order in orders
    }
    return readings, bool(matches(zones, ".").any())


def _midnights(days: pa.Array, order: str) -> Floats:
    seconds = np.full(len(days), np.nan)
    for pattern, form in DAY_FORMATS.items():
        if (found := matches(days, f"(?i)^{_WEEKDAY}({pattern})$")).any():
            written = days.filter(found).to_pylist()
            fields = [" ".join(re.findall(rf"(?i)\d+|{_MONTHS}", day)) for day in written]
            form = form.format(order=_ORDER_FORMATS[order])
            seconds[found] = as_numbers(
                pd.Series(pd.to_datetime(fields, "coerce", format=form)), ""
            )
    return seconds


def _offsets(zones: pa.Array) -> Floats:
    """Seconds ahead of UTC. A name such as CST stands for several zones, so it is not read."""
    sign, hours, minutes = pc.extract_regex(zones, _ZONE).flatten()
    seconds = 3600 * np.nan_to_num(as_floats(hours)) + 60 * np.nan_to_num(as_floats(minutes))
    signs = as_numpy(sign)
    return np.select([signs == "-", pd.notna(signs)], [-seconds, seconds], np.nan)
