"""Merging a column's categories into a few groups that act alike."""

import math
from collections.abc import Iterator

import numpy as np

from evosearch.learning.columns import Categories
from gp.formulas.data.features import Feature, View
from gp.formulas.objective.losses import Floats

MOST_LEVELS = 12
_LEVEL_NATS, _NAME_NATS = 2.0, 0.1
"""For each number in a table, and for each name that a reader must get through."""

_CHANCE_NATS = 0.6
"""Fitted to noise, a category's own effect gains 0.5 nats. Being placed in a group costs this."""

_DIGITS = 2
"""Of the largest effect in a table."""


def groupings(
    column: int,
    view: View,
    cells: Categories,
    nameable: list[int],
    residuals: Floats,
    weights: Floats,
    tempering: float,
) -> Iterator[tuple[Feature, float, float]]:
    """The best table of effects and the best set, each with its gain and its price in nats.

    Args:
        nameable: The codes that have rows enough to be named. The rest act as the average does.
        weights: These turn squared residuals into nats.
        tempering: The share of the rows' evidence that those nats stand for.
    """
    residuals = residuals - weights @ residuals / weights.sum()
    size = len(cells.values) + 1
    mass, pull = (np.bincount(cells.codes + 1, weights * v, size)[1:] for v in (1.0, residuals))
    # Shrunk towards the average as in a random-effects model, a small category can't stand out.
    noise = tempering / 2
    between = max((np.sum(pull**2 / (mass + 1e-300)) - noise * len(nameable)) / mass.sum(), 1e-300)
    mass = mass + np.minimum(noise / between, mass.sum())
    groups = [[code] for code in sorted(nameable, key=lambda code: pull[code] / mass[code])]
    masses, pulls = ([float(by[group[0]]) for group in groups] for by in (mass, pull))
    has_table = False
    while len(groups) > 1:
        heavy, means = np.array(masses), np.divide(pulls, masses)
        losses = np.diff(means) ** 2 / (1 / heavy[1:] + 1 / heavy[:-1])  # Ward's criterion
        is_table = len(groups) <= MOST_LEVELS and losses.min() > _LEVEL_NATS and not has_table
        if is_table or len(groups) == 2:
            has_table, usual = True, int(abs(means).argmin())
            named = [at for at in range(len(groups)) if at != usual]
            names = tuple(tuple(cells.values[c] for c in sorted(groups[at])) for at in named)
            effects = _rounded(means[named] - means[usual]) if len(named) > 1 else ()
            feature = Feature(column, "effect" if effects else "among", None, view, names, effects)
            price = tempering * _CHANCE_NATS * len(nameable) + _LEVEL_NATS * len(effects)
            if view or effects or len(names[0]) > 1:
                yield feature, float(heavy @ means**2), price + _NAME_NATS * sum(map(len, names))
        at = int(losses.argmin())
        groups[at : at + 2] = [groups[at] + groups[at + 1]]
        for totals in (masses, pulls):
            totals[at : at + 2] = [totals[at] + totals[at + 1]]


def _rounded(effects: Floats) -> tuple[float, ...]:
    """All to the same place, which leaves the smallest a digit and the largest two."""
    smallest, largest = (math.floor(math.log10(f(abs(effects)) + 1e-300)) for f in (min, max))
    return tuple(round(float(one), -min(smallest, largest + 1 - _DIGITS)) for one in effects)
