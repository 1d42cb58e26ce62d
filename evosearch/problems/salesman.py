"""The symmetric travelling salesman problem."""

from random import Random
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from evosearch.control.options import look_up
from evosearch.jit import kernel
from evosearch.local.compiling import compiled
from evosearch.local.problem import Problem
from evosearch.problems.candidates import WIDTH, candidate_table
from evosearch.problems.distances import (
    GLOBE,
    MATRIX,
    RULES,
    Distances,
    between,
    from_coordinates,
    nearest_first,
    tabulate,
)
from evosearch.problems.states import rearrangement

LARGEST_NUMBER = 1e15
# Up to this many cities, looking a distance up beats working it out.
TABULATED_CITIES, TABULATED_CITIES_ON_GLOBE = 1200, 3000

Move = tuple[int, int, int, int, int, int]
"""Cities a to f: cut the edges ab, cd and ef, and join bc, de and fa. If d = e = f, it is 2-opt."""


class Tour(NamedTuple):
    """The cities, numbered from 0, in `order` of visit, and each city's `place` in that order."""

    order: NDArray[np.int32]
    place: NDArray[np.int32]


@compiled
class TravellingSalesman(Problem):
    """Find the shortest round trip through all cities.

    Moves are 2-opt and 3-opt exchanges between cities that are near each other. A random start is
    a nearest-neighbour tour from a random city. A state is a `Tour`; `start` may be a list of
    cities. With coordinates, memory is linear in the number of cities.

    Args:
        coordinates: Two or three for each city. Beside a `matrix`, they serve only for pictures.
        matrix: The symmetric distances between cities.
        metric: "EXACT" for straight lines, or a TSPLIB rule: "EUC_2D", "EUC_3D", "CEIL_2D",
            "MAN_2D", "MAN_3D", "MAX_2D", "MAX_3D", "ATT" or "GEO".
        name: A title for pictures.
    """

    n: int
    distances: Distances
    near: NDArray[np.int32]

    def __init__(
        self,
        coordinates: ArrayLike | None = None,
        *,
        matrix: ArrayLike | None = None,
        metric: str = "EXACT",
        name: str = "",
    ) -> None:
        rule = look_up("metric", metric, RULES)
        self.name, self.metric = name, metric
        self.coordinates = None if coordinates is None else _checked_coordinates(coordinates)
        if matrix is not None:
            self.distances = Distances(MATRIX, _checked_matrix(matrix))
        elif self.coordinates is not None:
            self.distances = from_coordinates(self.coordinates, rule)
        else:
            raise ValueError("Give the cities' coordinates or a matrix of distances.")
        self.n = len(self.distances.table)
        if self.coordinates is not None and len(self.coordinates) != self.n:
            raise ValueError(f"There are {self.n} cities, but {len(self.coordinates)} coordinates.")
        self.near = candidate_table(self.distances, np.random.default_rng(0))
        few = TABULATED_CITIES_ON_GLOBE if rule == GLOBE else TABULATED_CITIES
        if matrix is None and self.n <= few:
            self.distances = Distances(MATRIX, tabulate(self.distances))
        self.effort = min(50_000 * self.n, 500_000_000)

    def random_start(self, rng: Random) -> Tour:
        order = np.random.default_rng(rng.getrandbits(64)).permutation(self.n).astype(np.int32)
        return self.as_state(nearest_first(self.distances, self.near, order))

    def as_state(self, start: Any) -> Tour:
        cities = start.order if isinstance(start, Tour) else start
        order = rearrangement(cities, np.arange(self.n), f"list each of 0 to {self.n - 1} once")
        return Tour(order.astype(np.int32), np.argsort(order).astype(np.int32))

    def copy(self, state: Tour) -> Tour:
        return Tour(state.order.copy(), state.place.copy())

    def value(self, state: Tour) -> float:
        length = 0.0
        for index in range(self.n if self.n > 1 else 0):
            length += between(self.distances, state.order[index - 1], state.order[index])
        return length

    def moves(self, state: Tour) -> list[Move]:
        """The 2-opt moves that join a city to one of its candidates."""
        moves = []
        for b in range(self.n):
            for slot in range(WIDTH):
                c = self._candidate(b, slot)
                for way in (1, -1):
                    a, d = self._next(state, b, -way), self._next(state, c, -way)
                    if c != a and c != b and d != b:
                        moves.append((a, b, c, d, d, d))
        return moves

    def random_move(self, state: Tour, rng: Random) -> Move:
        """Draw a 3-opt move, or its first 2-opt step if the rest would not give a tour.

        One draw's bits make all the choices, and sums stand in for branches, which no processor
        could predict.
        """
        b, dice = rng.randrange(self.n), rng.randrange(1 << 30)
        way = 1 - 2 * (dice & 1)
        a, follower = self._next(state, b, -way), self._next(state, b, way)
        if self.n < 4:  # All tours are the same.
            return a, b, a, b, b, b
        c = self._candidate(b, dice >> 1)
        for shift in (5, 9):
            c = _either((c == a) | (c == follower), self._candidate(b, dice >> shift), c)
        while (c == a) | (c == follower) | (c == b):
            c = rng.randrange(self.n)  # This also keeps every tour within reach.
        before, after = self._next(state, c, -way), self._next(state, c, way)
        kind, side = (dice >> 13) & 3, 1 - 2 * ((dice >> 15) & 1)
        d = _either(kind == 1, before, after)
        e = self._candidate(d, dice >> 16)
        inside = self._steps(state, b, e, way) < self._steps(state, b, c, way)
        # Cutting before c leaves a path, which may be cut anywhere but on one side only.
        # Cutting after c closes the loop b..c, which must be cut open again, on either side.
        turn = _either(kind == 1, _either(inside, way, -way), _either(e == b, way, side))
        f = self._next(state, e, turn)
        valid = ((kind == 1) & (e != c) & (e != a)) | ((kind > 1) & inside & (d != a))
        valid &= f != d
        d, e, f = _either(valid, d, before), _either(valid, e, before), _either(valid, f, before)
        return a, b, c, d, e, f

    def delta(self, state: Tour, move: Move) -> float:
        a, b, c, d, e, f = move
        lengths = self.distances
        return (
            (between(lengths, b, c) - between(lengths, c, d))
            + (between(lengths, d, e) - between(lengths, e, f))
            + (between(lengths, f, a) - between(lengths, a, b))
        )

    def apply(self, state: Tour, move: Move) -> Tour:
        a, b, c, d, e, f = move
        way = 1 if self._next(state, a, 1) == b else -1
        if c == a:
            return state
        if d == self._next(state, c, -way):
            self._exchange(state, a, b, d, c)
            if e != f:
                self._exchange(state, a, d, f, e)
        elif f == self._next(state, e, -way):  # a b..f e..c d becomes a f..b c..e d.
            self._exchange(state, a, b, f, e)
            self._exchange(state, b, e, c, d)
        else:  # a b..e f..c d becomes a f..c b..e d.
            self._exchange(state, a, b, e, f)
            self._exchange(state, b, f, c, d)
            self._exchange(state, a, e, f, d)
        return state

    def _candidate(self, city: int, dice: int) -> Any:
        return np.int64(self.near[np.uint64(city), np.uint64(dice) % np.uint64(WIDTH)])

    def _next(self, tour: Tour, city: int, way: int) -> Any:
        """The city after this one, going forwards (1) or backwards (−1)."""
        place = tour.place[np.uint64(city)] + way
        place = 0 if place == self.n else self.n - 1 if place < 0 else place
        return np.int64(tour.order[np.uint64(place)])

    def _steps(self, tour: Tour, first: int, last: int, way: int) -> int:
        steps = (tour.place[np.uint64(last)] - tour.place[np.uint64(first)]) * way
        return steps + (self.n & (steps >> 63))

    def _exchange(self, tour: Tour, a: int, b: int, c: int, d: int) -> None:
        """Turn a b..c d into a c..b d, by reversing whichever side of the tour is shorter."""
        if self._next(tour, a, 1) != b:
            a, b, c, d = d, c, b, a
        length = self._steps(tour, b, c, 1) + 1
        if 2 * length > self.n:
            b, c, length = d, a, self.n - length
        order, place = tour
        left, right = int(place[b]), int(place[c])
        for _ in range(length // 2):
            i, j = np.uint64(left), np.uint64(right)
            order[i], order[j] = order[j], order[i]
            place[np.uint32(order[i])], place[np.uint32(order[j])] = left, right
            left = left + 1 if left + 1 < self.n else 0
            right = right - 1 if right > 0 else self.n - 1


@kernel(forceinline=True)
def _either(condition: bool, first: int, second: int) -> Any:
    return second + condition * (first - second)


def _checked_coordinates(coordinates: ArrayLike) -> NDArray[np.float64]:
    table = np.array(coordinates, np.float64, order="C")
    _check_numbers(table, "Coordinates")
    if table.shape[1] not in (2, 3):
        raise ValueError(f"A city needs 2 or 3 coordinates, not {table.shape[1]}.")
    return table


def _checked_matrix(matrix: ArrayLike) -> NDArray[np.float64]:
    table = np.array(matrix, np.float64, order="C")
    if table.ndim != 2 or table.shape[0] != table.shape[1]:
        raise ValueError(f"The matrix of distances must be square, not of shape {table.shape}.")
    np.fill_diagonal(table, 0.0)  # No tour uses it, and it is often written as infinite.
    _check_numbers(table, "Distances")
    uneven = np.abs(table - table.T) > 1e-9 * np.abs(table)
    if uneven.any():
        a, b = divmod(int(uneven.argmax()), len(table))
        raise ValueError(
            f"Distances must be symmetric, but row {a + 1} has {table[a, b]:g} in column {b + 1} "
            f"and row {b + 1} has {table[b, a]:g} in column {a + 1}, counting from 1."
        )
    return table


def _check_numbers(table: NDArray[np.float64], what: str) -> None:
    if table.ndim != 2 or not table.size:
        raise ValueError(f"{what} must be a table with a row for each city, and at least one city.")
    if not (np.abs(table) <= LARGEST_NUMBER).all():
        raise ValueError(f"{what} must be finite numbers, within ±{LARGEST_NUMBER:g}.")
