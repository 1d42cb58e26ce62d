"""Distances between cities, by TSPLIB's rules or exactly."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from evosearch.jit import kernel, step

MATRIX, EXACT, ROUNDED, CEILING, PSEUDO, MANHATTAN, MAXIMUM, GLOBE = range(8)
RULES = {
    "EXACT": EXACT,
    "EUC_2D": ROUNDED,
    "EUC_3D": ROUNDED,
    "CEIL_2D": CEILING,
    "ATT": PSEUDO,
    "MAN_2D": MANHATTAN,
    "MAN_3D": MANHATTAN,
    "MAX_2D": MAXIMUM,
    "MAX_3D": MAXIMUM,
    "GEO": GLOBE,
}

# TSPLIB's published lengths depend on these very digits.
TSPLIB_PI, EARTH_RADIUS = 3.141592, 6378.388


class Distances(NamedTuple):
    """A rule, and what it reads: the whole matrix, or three coordinates for each city."""

    rule: int
    table: NDArray[np.float64]


def from_coordinates(coordinates: NDArray[np.float64], rule: int) -> Distances:
    """For `GLOBE`, coordinates are latitude and longitude, as degrees.minutes."""
    if rule == GLOBE:
        degrees = np.trunc(coordinates)
        coordinates = TSPLIB_PI * (degrees + 5 * (coordinates - degrees) / 3) / 180
    table = np.zeros((len(coordinates), 3))
    table[:, : coordinates.shape[1]] = coordinates
    return Distances(rule, table)


@kernel(forceinline=True)
def between(distances: Distances, first: Any, second: Any) -> float:
    rule, table = distances
    a, b = np.uint64(first), np.uint64(second)
    if rule == MATRIX:
        return table[a, b]
    x, y, z = table[a, 0] - table[b, 0], table[a, 1] - table[b, 1], table[a, 2] - table[b, 2]
    if rule > ROUNDED:
        return _by_rarer_rule(rule, x, y, z, table[a, 0] + table[b, 0])
    length = math.sqrt(x * x + y * y + z * z)
    return np.floor(length + 0.5) if rule == ROUNDED else length


@step
def _by_rarer_rule(rule: int, x: float, y: float, z: float, sum_of_latitudes: float) -> float:
    if rule == CEILING:
        return np.ceil(math.sqrt(x * x + y * y + z * z))
    if rule == PSEUDO:
        return np.ceil(math.sqrt((x * x + y * y + z * z) / 10))
    if rule == MANHATTAN:
        return np.floor(abs(x) + abs(y) + abs(z) + 0.5)
    if rule == MAXIMUM:
        return np.floor(max(abs(x), abs(y), abs(z)) + 0.5)
    east = math.cos(y)
    cosine = ((1 + east) * math.cos(x) - (1 - east) * math.cos(sum_of_latitudes)) / 2
    return np.floor(EARTH_RADIUS * math.acos(min(1.0, max(-1.0, cosine))) + 1)


@kernel
def tabulate(distances: Distances) -> NDArray[np.float64]:
    """The whole matrix."""
    n = len(distances.table)
    matrix = np.empty((n, n))
    for a in range(n):
        for b in range(a + 1):
            matrix[a, b] = matrix[b, a] = between(distances, a, b)
    return matrix


@kernel
def nearest_first(
    distances: Distances, near: NDArray[np.int32], order: NDArray[np.int32]
) -> NDArray[np.int32]:
    """Rearrange `order` into a tour that goes on from its first city to the nearest not seen."""
    place = np.empty_like(order)
    for index, city in enumerate(order):
        place[city] = index
    for index in range(1, len(order)):
        here, chosen, shortest = order[index - 1], -1, math.inf
        for city in near[here]:
            if place[city] >= index and between(distances, here, city) < shortest:
                chosen, shortest = city, between(distances, here, city)
        if chosen < 0:
            for city in order[index : index + 5000]:  # The limit keeps the time linear.
                if between(distances, here, city) < shortest:
                    chosen, shortest = city, between(distances, here, city)
        other = order[index]
        order[index], order[place[chosen]] = chosen, other
        place[other], place[chosen] = place[chosen], index
    return order
