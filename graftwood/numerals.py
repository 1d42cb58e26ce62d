"""Numbers as people write them: 27,310 and not 2.731e+04."""

import math
import re
from datetime import datetime, timedelta
from decimal import Decimal

# Outside these powers of ten, a number has too many zeros to count.
_SMALLEST_PLAIN, _LARGEST_PLAIN = -4, 11
_LARGEST_PLAIN_WITH_ERROR = 5
_ERROR_DIGITS, _MOST_DIGITS = 2, 15
_SUPERSCRIPTS = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")
_DAY = 86_400


def plain(value: float, digits: int = 4) -> str:
    """To so many significant digits, but with every digit before the decimal point."""
    if not math.isfinite(value):
        return "none" if math.isnan(value) else "∞" if value > 0 else "-∞"
    mantissa, power = f"{value:z.{digits - 1}e}".split("e")
    if _SMALLEST_PLAIN <= int(power) <= _LARGEST_PLAIN:
        return _trimmed(f"{value:z,.{max(digits - 1 - int(power), 0)}f}")
    return f"{_trimmed(mantissa)}e{int(power)}"


def percent(share: float) -> str:
    """With enough digits that only 0 reads as 0%, and only 1 as 100%."""
    if math.isnan(share):
        return "none"
    if 0.999 <= share < 1:
        return f"{math.floor(share * 1e4) / 1e4:.2%}"
    return f"{plain(100 * share, 1)}%" if 0 < share < 0.001 else f"{share:.1%}"


def with_error(value: float, error: float) -> str:
    """The error to two digits, and the value to the same place: 6,512 ± 31."""
    if not (0 < error < math.inf and math.isfinite(value)):
        return f"{plain(value, _MOST_DIGITS)} ± {plain(error)}"
    power = _power(max(abs(value), error), _MOST_DIGITS)
    last_place = _power(error, _ERROR_DIGITS) - _ERROR_DIGITS + 1
    if power - last_place >= _MOST_DIGITS:
        return f"{plain(value, _MOST_DIGITS)} ± {plain(error, 1)}"
    shift = 0 if _SMALLEST_PLAIN < power <= _LARGEST_PLAIN_WITH_ERROR else power
    places = shift - last_place
    pair = (round(float(Decimal(number).scaleb(-shift)), places) for number in (value, error))
    text = " ± ".join(f"{number:z,.{max(places, 0)}f}" for number in pair)
    return f"({text})e{shift}" if shift else text


def as_written(value: float, kind: str = "number") -> str:
    """A column's value, which for times and durations is in seconds."""
    if math.isnan(value):
        return "missing"
    if kind == "time":
        moment = datetime(1970, 1, 1) + timedelta(seconds=round(value))
        return str(moment).removesuffix(" 00:00:00")
    if kind == "duration" and 0 <= value < _DAY:
        return str(timedelta(seconds=round(value)))
    return plain(value, 5)


def typeset(number: str) -> str:
    """What this module wrote, with real minus signs and powers of ten, for a page or a plot."""
    number = re.sub(r"(?<=[\d)])e(-?\d+)", lambda e: f"×10{e[1].translate(_SUPERSCRIPTS)}", number)
    return re.sub(r"(?<![\d.])1×10", "10", re.sub(r"(?<!\w)-(?=[\d∞])", "−", number))


def _power(value: float, digits: int) -> int:
    return int(f"{value:.{digits - 1}e}".split("e")[1])


def _trimmed(number: str) -> str:
    return number.rstrip("0").removesuffix(".") if "." in number else number
