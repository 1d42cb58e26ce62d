"""Times of day and durations as seconds: 9:30, 9:30 PM, 26:05:01.5, 1 days 02:05:01, PT26H5M."""

from collections.abc import Collection

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from evosearch.learning.cells.text import Cells, Floats, as_floats, as_numpy, matches
from evosearch.learning.cells.values import Values

_CLOCK = (
    r"(?i)^(?:(?P<days>-?\d{1,6}) days?,? \+?)?(?P<sign>-?)(?P<hours>\d{1,6}):(?P<minutes>[0-5]\d)"
    r"(?::(?P<seconds>[0-5]\d(?:\.\d+)?))?[ \x{202f}]?(?:(?P<half>[ap])\.?m\.?)?$"
)
_ISO_8601 = (
    r"^(?P<sign>-?)P(?:(?P<days>\d+)D)?"
    r"(?:T(?:(?P<hours>\d+)H)?(?:(?P<minutes>\d+)M)?(?:(?P<seconds>\d+(?:\.\d+)?)S)?)?$"
)
_SECONDS_IN = np.array([86400, 3600, 60, 1])


def read_durations(cells: Cells, given: Collection[str] = ()) -> Values:
    texts, codes = cells.distinct()
    seconds = clock_seconds(texts)
    if matches(texts, r":\d\d:").any():  # Beside 1:02:10, 59:30 may be minutes and seconds.
        seconds[matches(texts, r"^-?\d+:\d\d$")] = np.nan
    if (iso := matches(texts, r"^-?PT?\d")).any():
        sign, *parts = pc.extract_regex(texts.filter(iso), _ISO_8601).flatten()
        total = _SECONDS_IN @ np.nan_to_num(list(map(as_floats, parts)))
        seconds[iso] = np.select([as_numpy(sign) == s for s in ("", "-")], [total, -total], np.nan)
    return Values.best_of({"": np.round(seconds, 9)}, texts, codes, cells)


def clock_seconds(texts: pa.Array) -> Floats:
    """The seconds in each text that has colons, and NaN for any other."""
    parts = pc.extract_regex(pc.replace_substring_regex(texts, r"(\d),(\d)", r"\1.\2"), _CLOCK)
    days, sign, hours, minutes, seconds, half = parts.flatten()
    hours, half = as_floats(hours), as_numpy(pc.utf8_lower(half))
    on_12_hour_clock = np.where(hours > 12, np.nan, hours % 12 + 12 * (half == "p"))
    hours = np.where(half == "", hours, on_12_hour_clock)
    clock = 3600 * hours + 60 * as_floats(minutes) + np.nan_to_num(as_floats(seconds))
    return 86400 * np.nan_to_num(as_floats(days)) + np.where(as_numpy(sign) == "-", -clock, clock)
