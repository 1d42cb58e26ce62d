"""Quantities as engineers write them: 4.7 nF, 10.7M, 60 dB."""

import math
import re
from decimal import Decimal

_PREFIXES = dict(zip(range(-15, 13, 3), [*"fpnµm", "", *"kMGT"], strict=True))
_MULTIPLES = {"": 0, "k": 3, "K": 3, "M": 6, "meg": 6, "Meg": 6, "MEG": 6, "G": 9}
_NUMBER = r"(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d{1,3})?"


def show(value: float, unit: str) -> str:
    """A positive value with an SI prefix, and all its digits up to 12."""
    mantissa, exponent = f"{value:.11e}".split("e")
    power = int(exponent) // 3 * 3
    if power not in _PREFIXES:
        return f"{value:.12g} {unit}"
    return f"{float(mantissa) * 10 ** (int(exponent) - power):.12g} {_PREFIXES[power]}{unit}"


def read_quantity(text: str, unit: str) -> float:
    """A number, perhaps with k, M or G and a unit, which is a pattern. An m could be either."""
    match = re.fullmatch(rf"\s*({_NUMBER})\s*({'|'.join(_MULTIPLES)})\s*(?i:{unit})?\s*", text)
    if not match:
        raise ValueError(f"{text!r} is not a number such as 1500, 1.5k or 1.5M.")
    return float(Decimal(match[1]).scaleb(_MULTIPLES[match[2]]))


def read_band(text: str) -> tuple[float, float]:
    """Two frequencies with a colon or a dash between. One that is left out is 0 or infinity."""
    ends = [end.strip() for end in re.split(r":|\.\.|(?<![eE])[-–]", text)]
    if len(ends) != 2 or not any(ends):
        raise ValueError(f"{text!r} is not a band such as 300:3.4k, 0:1k or 2k:inf.")
    high = math.inf if ends[1].lower() in ("", "inf") else read_quantity(ends[1], "Hz")
    return read_quantity(ends[0] or "0", "Hz"), high


def read_tolerance(text: str, passes: bool) -> float:
    """A share, a percentage, or decibels below the nominal voltage."""
    match = re.fullmatch(rf"\s*(?:({_NUMBER})\s*(%?)|-?({_NUMBER})\s*(?i:dB))\s*", text)
    if not match or (match[1] and not match[2] and float(match[1]) >= 1):
        raise ValueError(f"{text!r} is not a tolerance such as 0.03, 3% or 0.5dB.")
    if match[1]:
        return float(Decimal(match[1]).scaleb(-2 if match[2] else 0))
    level = 10 ** (-float(match[3]) / 20)
    return 1 - level if passes else level
