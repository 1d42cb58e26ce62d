"""Times of day and durations, such as 9:30, 9:30 PM and 26:05:01.5, as seconds."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from graftwood.tables.hints import Hints
from graftwood.tables.sheet import Cells, as_numpy
from graftwood.tables.values import Values

_PARTS = (
    r"(?i)^(?P<sign>-?)(?P<hours>\d{1,6}):(?P<minutes>[0-5]\d)"
    r"(?::(?P<seconds>[0-5]\d(?:\.\d+)?))? ?(?:(?P<half>[ap])\.?m\.?)?$"
)


def read_clocks(cells: Cells, hints: Hints) -> Values:
    texts, codes = cells.distinct()
    sign, *numbers, half = pc.extract_regex(texts, _PARTS).flatten()
    hours, minutes, seconds = (
        as_numpy(pc.if_else(pc.equal(part, ""), None, part).cast(pa.float64())) for part in numbers
    )
    half = as_numpy(pc.utf8_lower(half))
    hours = np.where(
        half == "", hours, np.where(hours > 12, np.nan, hours % 12 + 12 * (half == "p"))
    )
    if not np.isnan(seconds).all():  # Beside 1:02:10, a cell of 59:30 may be minutes and seconds.
        hours[np.isnan(seconds)] = np.nan
    total = 3600 * hours + 60 * minutes + np.nan_to_num(seconds)
    return Values.best_of({"": np.where(as_numpy(sign) == "-", -total, total)}, texts, codes, hints)
