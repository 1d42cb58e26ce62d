"""Whether a target repeats along a column."""

import numpy as np

from gp.formulas.objective.losses import Floats

_FEWEST_CYCLES, _VALUES_PER_CYCLE = 2.5, 4
_CYCLES_IN_A_THIRD = 0.6
_BINS, _OVERSAMPLING, _TREND_DEGREE = 2048, 8, 3

_PLAINLY = 4.0
"""Standard errors by which each half of the rows must show the wave."""

_ALIKE = 0.6
"""Each half, and each third, must show at least this share of the wave's amplitude."""

_MOST_OF_IT, _PARTS_PER_CYCLE = 0.5, 6
"""The wave must explain this share of what a free curve with so many parts to a cycle does."""


def cycles_in(places: Floats, residuals: Floats, weights: Floats) -> float | None:
    """The number of cycles between 0 and 1, if the periodogram's peak holds all along the column.

    `places` are the column's values, sorted and scaled to that range.
    """
    most = min(len(np.unique(places)), _BINS) / _VALUES_PER_CYCLE
    if most <= _FEWEST_CYCLES:
        return None
    roots = np.sqrt(weights / weights.mean())
    trend = np.vander(places - 0.5, _TREND_DEGREE + 1) * roots[:, None]
    left = roots * residuals - trend @ np.linalg.lstsq(trend, roots * residuals)[0]
    binned = np.bincount(np.rint(places * _BINS).astype(int), roots * left)
    power = abs(np.fft.rfft(binned, _BINS * _OVERSAMPLING))
    first = int(_FEWEST_CYCLES * _OVERSAMPLING)
    cycles = (first + power[first : int(most * _OVERSAMPLING) + 1].argmax()) / _OVERSAMPLING
    is_peak = cycles * _OVERSAMPLING > first
    # Where most rows crowd together, a wave would only be a step between them and the rest.
    if not is_peak or min(map(np.ptp, np.array_split(places, 3))) * cycles < _CYCLES_IN_A_THIRD:
        return None
    angles = 2 * np.pi * cycles * places
    pair = np.column_stack([np.sin(angles), np.cos(angles)]) * roots[:, None]
    wave = pair @ np.linalg.lstsq(pair, left)[0]
    for count in (2, 3):
        for own, seen in zip(np.array_split(wave, count), np.array_split(left, count), strict=True):
            overlap, error = own @ seen, np.linalg.norm(own * (seen - own))
            if not overlap > max(_ALIKE * (own @ own), _PLAINLY * error * (count == 2)):
                return None
    parts = np.floor(places * cycles * _PARTS_PER_CYCLE).astype(int)
    mass, pull = np.bincount(parts, roots**2), np.bincount(parts, roots * left)
    free = np.sum(pull**2 / (mass + 1e-300)) - np.count_nonzero(mass) * np.mean((left - wave) ** 2)
    return float(cycles) if wave @ wave > _MOST_OF_IT * free else None
