"""What a filter must do."""

import math
import numbers
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from statistics import geometric_mean
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from gp.circuits.quantities import show

SOURCE_VOLTS = 2.0
MAX_BANDS = 8

_OPEN_END = 1000.0
"""A band that runs to 0 Hz or to infinity is checked this far past its other end."""


class Band(NamedTuple):
    """Frequencies in hertz that a filter must pass or stop."""

    low: float
    high: float
    passes: bool


@dataclass(frozen=True)
class FilterTask:
    """Limits on the voltage that a 2 V source gives to a load. The default is Koza's low-pass.

    Tolerances are shares of the nominal voltage, which is what the load would get through a plain
    wire: 1 V if the resistances are equal.

    Attributes:
        pass_bands: Pairs of frequencies in hertz. A band may start at 0 or end at infinity, and is
            then checked for three decades.
        stop_bands: Likewise. Between the bands there is no limit.
        pass_tolerance: How far the voltage may stray from nominal in a pass band.
        stop_tolerance: How much may get through in a stop band.
        source_resistance: Ohms.
        load_resistance: Ohms.
    """

    pass_bands: Sequence[tuple[float, float]] = ((1.0, 1000.0),)
    stop_bands: Sequence[tuple[float, float]] = ((1995.0, 100_000.0),)
    pass_tolerance: float = 0.03
    stop_tolerance: float = 0.001
    source_resistance: float = 1000.0
    load_resistance: float = 1000.0

    def __post_init__(self) -> None:
        for name in ("pass_bands", "stop_bands"):
            object.__setattr__(self, name, _read_bands(name, getattr(self, name)))
        for name, least, most in (
            ("pass_tolerance", 1e-6, 0.9),
            ("stop_tolerance", 1e-10, 0.9),
            ("source_resistance", 1e-3, 1e9),
            ("load_resistance", 1e-3, 1e9),
        ):
            value = getattr(self, name)
            if not (isinstance(value, numbers.Real) and least <= float(value) <= most):
                raise ValueError(f"{name} must be from {least:g} to {most:g}, not {value!r}.")
            object.__setattr__(self, name, float(value))
        if len(self.bands) > MAX_BANDS:
            raise ValueError(f"A task can have {MAX_BANDS} bands at most.")
        for first, second in pairwise(self.bands):
            if first.high >= second.low:
                raise ValueError(
                    f"The bands {first.low:g} to {first.high:g} Hz and {second.low:g} to "
                    f"{second.high:g} Hz meet or overlap. A filter needs a gap between them."
                )

    @property
    def bands(self) -> list[Band]:
        """All the bands, from the lowest up."""
        passes = [Band(*band, True) for band in self.pass_bands]
        return sorted(passes + [Band(*band, False) for band in self.stop_bands])

    @property
    def nominal_volts(self) -> float:
        return SOURCE_VOLTS * self.load_resistance / (self.source_resistance + self.load_resistance)

    @property
    def corners(self) -> list[float]:
        """The edges of the pass bands that face a stop band."""
        gaps = [pair for pair in pairwise(self.bands) if pair[0].passes != pair[1].passes]
        return [lower.high if lower.passes else upper.low for lower, upper in gaps]

    @property
    def unit_frequency(self) -> float:
        """With `unit_resistance`, this sets the units of a tree's numbers."""
        return geometric_mean(self.corners)

    @property
    def unit_resistance(self) -> float:
        return math.sqrt(self.source_resistance * self.load_resistance)

    @property
    def points_a_decade(self) -> int:
        """20, or the multiple of it, up to 2,000, that puts 4 points in every band and gap."""
        narrowest = np.diff(np.log10([band[:2] for band in self.bands]).ravel()).min()
        return 20 * min(math.ceil(4 / (20 * narrowest)), 100)

    def sweep(self) -> NDArray[np.float64]:
        """The frequencies of the netlist's analysis: the whole decades that hold the bands."""
        first = math.floor(math.log10(self.bands[0].low))
        last = math.ceil(math.log10(self.bands[-1].high))
        return np.logspace(first, last, (last - first) * self.points_a_decade + 1)

    def samples(self, count: int) -> NDArray[np.float64]:
        """Frequencies inside the bands: `count` for each edge that faces another band.

        They crowd towards that edge, as a filter's ripples do.
        """
        bands, found = self.bands, []
        for index, band in enumerate(bands):
            edges = [(band.low, bands[index - 1].high)] if index > 0 else []
            edges += [(band.high, bands[index + 1].low)] if index + 1 < len(bands) else []
            width = math.log(band.high / band.low) / len(edges)
            for edge, neighbour in edges:
                gap = math.log(edge / neighbour)
                first = 0.15 * min(abs(gap), width)
                depths = np.geomspace(first, first + width, count) - first
                found.append(np.clip(edge * np.exp(np.sign(gap) * depths), band.low, band.high))
        return np.unique(np.concatenate(found))

    def limits(self, frequencies: ArrayLike) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        """The least and the most volts allowed at each frequency."""
        hertz = np.asarray(frequencies, float)
        least, most = np.zeros(hertz.shape), np.full(hertz.shape, np.inf)
        for band in self.bands:
            inside = (band.low * (1 - 1e-12) <= hertz) & (hertz <= band.high * (1 + 1e-12))
            least[inside] = 1 - self.pass_tolerance if band.passes else 0
            most[inside] = 1 + self.pass_tolerance if band.passes else self.stop_tolerance
        return least * self.nominal_volts, most * self.nominal_volts

    def describe(self) -> list[str]:
        """A line for each band, with its limits in volts."""
        lines = []
        for low, high, passes in self.bands:
            least, most = (show(float(f"{volts:.7g}"), "V") for volts in self.limits(low))
            limit = f"{least} to {most}" if passes else f"at most {most}"
            band = f"{show(low, 'Hz')} to {show(high, 'Hz')}"
            lines.append(f"{'Pass' if passes else 'Stop'} {band}: {limit}")
        return lines

    def allows(self, frequencies: ArrayLike, volts: ArrayLike) -> NDArray[np.bool_]:
        """Whether each voltage is within the limits at its frequency."""
        least, most = self.limits(frequencies)
        return (least <= np.abs(volts)) & (np.abs(volts) <= most)


def _read_bands(name: str, bands: ArrayLike) -> tuple[tuple[float, float], ...]:
    try:
        pairs = np.atleast_2d(np.asarray(bands, float)).tolist()
        edges = [(low or high / _OPEN_END, high) for low, high in pairs]
    except (TypeError, ValueError):
        raise ValueError(f"{name} must be one or more (low, high) pairs, not {bands!r}.") from None
    closed = tuple((low, low * _OPEN_END if high == math.inf else high) for low, high in edges)
    for (low, high), given in zip(closed, pairs, strict=True):
        if not 1e-6 <= low < high <= 1e15:
            raise ValueError(
                f"A band runs from a lower frequency to a higher one, within 1e-6 to 1e15 Hz. "
                f"{name} has {given[0]:g} to {given[1]:g}."
            )
    return closed
