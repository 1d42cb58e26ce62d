"""For each city, the few others that a short tour is likely to join it to."""

import numpy as np
from numpy.typing import NDArray
from scipy.spatial import Delaunay, KDTree

from evosearch.problems.distances import GLOBE, MATRIX, Distances

WIDTH = 16
NEAREST = 6

Pairs = NDArray[np.intp]
"""Two rows: cities, and a candidate of each."""


def candidate_table(distances: Distances, rng: np.random.Generator) -> NDArray[np.int32]:
    """`WIDTH` candidates a city. The nearest fill any spare places, and so are drawn more often.

    Nearest cities alone would leave a cluster with no way out, so each city also gets its
    neighbours in a graph that connects them all.
    """
    rule, table = distances
    n = len(table)
    if n < 5:
        return np.resize(np.arange(n, dtype=np.int32), (n, WIDTH))
    if rule == MATRIX:
        nearest, links = _nearest_in_matrix(table, rng), _spanning_tree(table)
    else:
        points = _spread_out(table, rule, rng)
        nearest = KDTree(points).query(points, min(NEAREST + 1, n))[1][:, 1:]
        links = _triangulation(points if rule == GLOBE else points[:, :2])
    candidates = nearest[:, np.arange(WIDTH) % nearest.shape[1]].astype(np.int32)
    cities, others = np.unique(np.hstack([links, links[::-1]]), axis=1)
    new = ~(nearest[cities] == others[:, None]).any(axis=1)
    cities, others = cities[new], others[new]
    places = WIDTH - 1 - (np.arange(len(cities)) - np.searchsorted(cities, cities))
    fits = places >= NEAREST
    candidates[cities[fits], places[fits]] = others[fits]
    return candidates


def _spread_out(
    table: NDArray[np.float64], rule: int, rng: np.random.Generator
) -> NDArray[np.float64]:
    """Points in space, shaken a little so that none coincide or fall exactly in line."""
    if rule == GLOBE:
        north, east = table[:, 0], table[:, 1]
        ring = np.cos(north)
        table = np.column_stack([ring * np.cos(east), ring * np.sin(east), np.sin(north)])
    points = (table - table.mean(axis=0)) / (np.ptp(table, axis=0).max() or 1.0)
    return points + rng.normal(scale=1e-7, size=points.shape)


def _triangulation(points: NDArray[np.float64]) -> Pairs:
    if points.shape[1] == 3:  # Flatten a globe along its least spread, keeping what is near.
        points = points @ np.linalg.svd(points, full_matrices=False)[2][:2].T
    corners = Delaunay(points, qhull_options="QJ").simplices
    return np.array([corners.ravel(), np.roll(corners, 1, axis=1).ravel()])


def _nearest_in_matrix(matrix: NDArray[np.float64], rng: np.random.Generator) -> NDArray[np.intp]:
    n = len(matrix)
    count = min(2 * NEAREST - 2, n - 1)
    nearest = np.empty((n, count), np.intp)
    for city, row in enumerate(matrix):
        others = rng.permutation(np.delete(np.arange(n), city))  # Ties favour no city.
        near = others[np.argpartition(row[others], count - 1)[:count]]
        nearest[city] = near[np.argsort(row[near], kind="stable")]
    return nearest


def _spanning_tree(matrix: NDArray[np.float64]) -> Pairs:
    """Prim's shortest spanning tree. SciPy's sorts all n² edges, and takes a 0 for no edge."""
    n = len(matrix)
    outside, gap, parent = np.ones(n, bool), np.full(n, np.inf), np.zeros(n, np.intp)
    city = 0
    for _ in range(n - 1):
        outside[city], gap[city] = False, np.inf
        closer = outside & (matrix[city] < gap)
        gap[closer], parent[closer] = matrix[city, closer], city
        city = int(gap.argmin())
    return np.array([np.arange(1, n), parent[1:]])
