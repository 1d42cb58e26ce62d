"""The options that tell a formula's search what is already known."""

from collections.abc import Collection, Iterator
from typing import Annotated, Any

import typer

from evosearch.text import quote

_PANEL = "What is already known of a formula"


def _option(metavar: str, text: str) -> Any:
    return typer.Option(metavar=metavar, help=text, rich_help_panel=_PANEL)


Template = Annotated[
    str | None, _option("TEXT", "Its form, with named constants, such as 'Vmax*S/(Km + S)'.")
]
Fixed = Annotated[
    list[str] | None, _option("NAME=VALUE", "Hold a constant of the template. Repeatable.")
]
Bounds = Annotated[
    list[str] | None,
    _option("NAME=LOW:HIGH", "Limit a constant of the template, as Km=0: does. Repeatable."),
]
ConstantsBy = Annotated[
    str | None, _option("COLUMN", "One form for all these groups, with constants for each.")
]
Units = Annotated[
    list[str] | None,
    _option("COLUMN=UNITS", "Such as v=m/s. Repeatable. 'header' reads names like 'v (m/s)'."),
]
TargetUnits = Annotated[str | None, _option("UNITS", "The target's, or 1 for a pure number.")]
Positive = Annotated[
    bool, typer.Option("--positive", help="It is never negative.", rich_help_panel=_PANEL)
]
Require = Annotated[list[str] | None, _option("COLUMN", "It uses this column. Repeatable.")]
Through = Annotated[
    list[str] | None,
    _option("COLUMN=X,...:Y", "It passes through this point, such as dose=0:1.5. Repeatable."),
]
Nesting = Annotated[
    list[str] | None,
    _option("OUTER:INNER=N", "Limit one function in another, as sin:sin=0 does. Repeatable."),
]


def columns(given: list[str] | None, names: list[str]) -> list[str]:
    from graftwood.tables.names import locate

    return [names[place] for place in locate(given or [], names)]


def points(given: list[str] | None, names: list[str]) -> list[tuple[dict[str, float], float]]:
    usage, found = "--through takes COLUMN=X:Y, such as dose=0:1.5 or x=0,z=1:2", []
    for text in given or ():
        place, colon, value = text.rpartition(":")
        if not colon:
            raise ValueError(f"{usage}, not {quote(text)}.")
        cells = dict(_pairs(place.split(","), usage))
        numbers = [_number(cell, usage) for cell in cells.values()]
        point = dict(zip(columns(list(cells), names), numbers, strict=True))
        found.append((point, _number(value, usage)))
    return found


def units(given: list[str] | None, names: list[str], fixed: Collection[str]) -> Any:
    if given == ["header"]:
        return "header"
    pairs = _pairs(given, "--units takes COLUMN=UNITS, such as v=m/s, or the word header")
    return {name if name in fixed else columns([name], names)[0]: text for name, text in pairs}


def nesting_limits(given: list[str] | None) -> dict[str, dict[str, int]]:
    usage = "--nesting takes OUTER:INNER=N, such as sin:sin=0"
    found: dict[str, dict[str, int]] = {}
    for functions, most in _pairs(given, usage):
        outer, _, inner = functions.lower().partition(":")
        if not (inner and most.isdecimal()):
            raise ValueError(f"{usage}, not {quote(f'{functions}={most}')}.")
        found.setdefault(outer.strip(), {})[inner.strip()] = int(most)
    return found


def fixed_values(given: list[str] | None) -> dict[str, float]:
    usage = "--fixed takes NAME=VALUE, such as g=9.81"
    return {name: _number(value, usage) for name, value in _pairs(given, usage)}


def ranges(given: list[str] | None) -> dict[str, tuple[float | None, ...]]:
    usage, found = "--bounds takes NAME=LOW:HIGH, such as n=1:4 or Km=0:", {}
    for name, ends in _pairs(given, usage):
        if ends.count(":") != 1:
            raise ValueError(f"{usage}, not {quote(f'{name}={ends}')}.")
        found[name] = tuple(_number(end, usage) if end.strip() else None for end in ends.split(":"))
    return found


def _pairs(given: list[str] | None, usage: str) -> Iterator[tuple[str, str]]:
    for text in given or ():
        name, _, value = text.rpartition("=")
        if not name.strip():
            raise ValueError(f"{usage}, not {quote(text)}.")
        yield name.strip(), value.strip()


def _number(text: str, usage: str) -> float:
    try:
        return float(text)
    except ValueError:
        raise ValueError(f"{usage}, but {quote(text)} is no number.") from None
