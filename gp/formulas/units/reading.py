"""Reading the columns' units with Pint, and choosing one coherent system for them all."""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np

from evosearch.text import quote
from gp.formulas.data.features import Feature
from gp.formulas.data.rescaling import Rescaling
from gp.formulas.objective.losses import Floats
from gp.formulas.requirements.reading import find_column

HEADER = "header"

_IN_BRACKETS = re.compile(r".+?(?:\((.+)\)|\[(.+)\])\s*")
_MOST_CHARACTERS = 100
_TOWER = re.compile(r"(\^|\*\*)[^a-zA-Z]*(\^|\*\*)")
"""A power of a power of a number could take for ever to work out."""

_DIGITS = 9


@dataclass(frozen=True)
class Unit:
    """A value in SI base units is `factor * (value + offset)`."""

    text: str = ""
    powers: tuple[tuple[str, float], ...] = ()
    factor: float = 1.0
    offset: float = 0.0


class UnitSystem:
    """Takes the target's and the first columns' units as its base, so that few are converted."""

    def __init__(self, columns: Sequence[Unit], target: Unit, fixed: Mapping[str, Unit]) -> None:
        self.columns, self.target, self.fixed = columns, target, fixed
        everything = [target, *columns, *fixed.values()]
        self.axes = sorted({name for unit in everything for name, _ in unit.powers})
        self._base: list[Unit] = []
        for unit in everything:
            if np.linalg.matrix_rank(self._matrix([*self._base, unit])) > len(self._base):
                self._base.append(unit)

    def dimension(self, unit: Unit) -> Floats:
        """It has a spare axis, so that it is never empty."""
        return np.array([*(dict(unit.powers).get(axis, 0.0) for axis in self.axes), 0.0])

    def factor(self, unit: Unit) -> float:
        """From a unit to this system's unit of the same dimension."""
        logs = [math.log(one.factor) for one in self._base]
        own = math.exp(self._exponents(self.dimension(unit)) @ logs)
        return float(f"{unit.factor / own:.13g}")

    def units_of(self, features: Sequence[Feature]) -> list[Unit]:
        return [
            Unit() if feature.is_indicator or feature.is_derived else self.columns[feature.column]
            for feature in features
        ]

    def conversion(self, features: Sequence[Feature]) -> Rescaling:
        """The target keeps its scale, so its errors do."""
        units = self.units_of(features)
        shifts = [-unit.offset for unit in (*units, self.target)]
        return Rescaling(np.array(shifts), np.array([*(1 / self.factor(u) for u in units), 1.0]))

    def text(self, dimension: Floats) -> str:
        """This system's unit of a dimension, in a form that Pint reads."""
        registry, exponents = _registry(), self._exponents(dimension)
        for unit in (self.target, *self.columns):
            is_ours = unit.powers and not unit.offset and self.factor(unit) == 1
            if is_ours and np.allclose(self.dimension(unit), dimension):
                return unit.text
        whole = registry.Quantity(1.0)
        for unit, exponent in zip(self._base, exponents.tolist(), strict=True):
            own = registry.Quantity(1.0, unit.text) - registry.Quantity(0.0, unit.text)
            own = own.to_base_units() if unit.factor == 1 else own
            whole *= own.units ** (exponent if exponent % 1 else int(exponent)) if exponent else 1
        return f"{whole.units:~C}"

    def _exponents(self, dimension: Floats) -> Floats:
        if not self._base:
            return np.zeros(0)
        solved = np.linalg.lstsq(self._matrix(self._base).T, dimension, rcond=None)[0]
        return np.asarray(solved.round(_DIGITS), float)

    def _matrix(self, units: Sequence[Unit]) -> Floats:
        return np.array(list(map(self.dimension, units)))


def read_units(
    units: Any,
    target_units: Any,
    names: Sequence[str],
    features: Sequence[Feature],
    title: str,
    fixed: Sequence[str],
) -> UnitSystem:
    """A numeric column with no unit is a pure number, and a time is in seconds."""
    if isinstance(units, str) and units == HEADER:
        units = {name: text for name in names if (text := _in_header(name))}
        target_units = _in_header(title) if target_units is None else target_units
    if not isinstance(units, Mapping) or not units:
        raise ValueError(
            'units must be a dict, such as {"v": "m/s"}, or "header" for columns with names such '
            'as "speed (m/s)".'
        )
    if target_units is None:
        raise ValueError('With units, give target_units too: "" if the target is a pure number.')
    kinds = [feature.kind for feature in features[: len(names)]]
    columns = [_unit("s", "a time") if kind in ("time", "duration") else Unit() for kind in kinds]
    constants = dict.fromkeys(fixed, Unit())
    for name, text in units.items():
        if name in fixed:
            constants[name] = _unit(text, quote(name))
        elif kinds[column := find_column(name, names, "units")] == "number":
            columns[column] = _unit(text, quote(name))
        elif kinds[column] not in ("time", "duration") or _unit(text, name) != columns[column]:
            raise ValueError(f"units names {name!r}, which holds categories or times, not numbers.")
    return UnitSystem(columns, _unit(target_units, "the target"), constants)


def _in_header(name: str) -> str | None:
    match = _IN_BRACKETS.fullmatch(name)
    return match and (match[1] or match[2])


def _unit(text: Any, owner: str) -> Unit:
    problem = f"Can't read the units {text!r} of {owner}. Write them as m/s^2, kPa or degC are."
    if not isinstance(text, str) or len(text) > _MOST_CHARACTERS or _TOWER.search(text):
        raise ValueError(problem)
    registry = _registry()
    try:
        unit = registry.parse_units("" if text.strip() in ("-", "1") else text)
        zero, one, two = (registry.Quantity(x, unit).to_base_units() for x in (0.0, 1.0, 2.0))
        factor = float(f"{one.magnitude - zero.magnitude:.13g}")
    except Exception as error:  # Pint's parser raises errors of many kinds.
        raise ValueError(problem) from error
    if not (0 < factor < math.inf and math.isclose(two.magnitude - one.magnitude, factor)):
        raise ValueError(f"The units {text!r} of {owner} are logarithmic. Convert the column.")
    powers = tuple((str(name), float(power)) for name, power in unit.dimensionality.items())
    return Unit(f"{unit:~C}", powers, factor, float(f"{zero.magnitude / factor:.12g}"))


@cache
def _registry() -> Any:
    import pint

    return pint.UnitRegistry()
