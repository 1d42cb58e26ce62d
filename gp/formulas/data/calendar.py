"""The weekday, month and hour of a time in seconds since 1970, in UTC."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from evosearch.learning.columns import Categories, Category

HOUR, DAY, YEAR = 3600, 86400, 365.2425 * 86400
_THURSDAY = 3
"""1 January 1970 was a Thursday."""

_DAYS_SINCE_YEAR_0, _DAYS_IN_400_YEARS, _DAYS_IN_4_YEARS = 719_468, 146_097, 1461
_DAYS_IN_5_MONTHS = 153

Floor = Callable[[Any], Any]


class Cycle(NamedTuple):
    """A cycle of the calendar.

    Attributes:
        names: Its places, in order.
        seconds: Its length.
        place: From seconds and a `floor` function to an index in `names`. It is plain arithmetic,
            so that it serves arrays and exports alike.
    """

    names: tuple[Category, ...]
    seconds: float
    place: Callable[[Any, Floor], Any]

    def of(self, seconds: NDArray[np.float64]) -> Categories:
        places = np.nan_to_num(self.place(seconds, np.floor), nan=-1)
        return Categories(codes=places.astype(np.intp), values=list(self.names))


def _remainder(value: Any, divisor: int, floor: Floor) -> Any:
    return value - divisor * floor(value / divisor)


def _hour(seconds: Any, floor: Floor) -> Any:
    return _remainder(floor(seconds / HOUR), 24, floor)


def _weekday(seconds: Any, floor: Floor) -> Any:
    return _remainder(floor(seconds / DAY) + _THURSDAY, 7, floor)


def _month(seconds: Any, floor: Floor) -> Any:
    """Years are counted from 1 March, so that a leap day comes last."""
    days = floor(seconds / DAY) + _DAYS_SINCE_YEAR_0
    in_century = floor(_remainder(4 * days + 3, _DAYS_IN_400_YEARS, floor) / 4)
    in_year = floor(_remainder(4 * in_century + 3, _DAYS_IN_4_YEARS, floor) / 4)
    return _remainder(floor((5 * in_year + 2) / _DAYS_IN_5_MONTHS) + 2, 12, floor)


_MONTHS = "Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec"
CYCLES = {
    "hour": Cycle(tuple(range(24)), DAY, _hour),
    "weekday": Cycle(("Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun"), 7 * DAY, _weekday),
    "month": Cycle(_MONTHS, YEAR, _month),
}
