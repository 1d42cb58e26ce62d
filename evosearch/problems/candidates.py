"""Candidate lists: for each city, the few others that a short tour is likely to join it to."""

import numpy as np
from numpy.typing import NDArray
from scipy.spatial import Delaunay, KDTree

from evosearch.problems.distances import GLOBE, MATRIX, Distances

WIDTH = 16
NEAREST = 6
"""So many of the candidates are its nearest. The rest leave room for its Delaunay neighbours,
which join clusters."""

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
        nearest, links = _near_in_matrix(table, rng)
    else:
        places = _on_sphere(table) if rule == GLOBE else table
        points = _spread_out(places, rng)
        nearest = KDTree(points).query(points, min(NEAREST + 1, n))[1][:, 1:]
        links = _triangulation(_spread_out(_flattened(places, rule), rng))
    candidates = nearest[:, np.arange(WIDTH) % nearest.shape[1]].astype(np.int32, order="C")
    cities, others = np.unique(np.hstack([links, links[::-1]]), axis=1)
    new = ~(nearest[cities] == others[:, None]).any(axis=1)
    cities, others = cities[new], others[new]
    slots = WIDTH - 1 - (np.arange(len(cities)) - np.searchsorted(cities, cities))
    fits = slots >= NEAREST
    candidates[cities[fits], slots[fits]] = others[fits]
    return candidates


def _on_sphere(angles: NDArray[np.float64]) -> NDArray[np.float64]:
    north, east = angles[:, 0], angles[:, 1]
    ring = np.cos(north)
    return np.column_stack([ring * np.cos(east), ring * np.sin(east), np.sin(north)])


def _flattened(places: NDArray[np.float64], rule: int) -> NDArray[np.float64]:
    """Places in a plane. A stereographic map keeps circles, and so the triangulation too."""
    if rule != GLOBE:
        centred = places - places.mean(axis=0)
        return centred @ np.linalg.svd(centred, full_matrices=False)[2][:2].T
    towards, *across = np.linalg.svd(places.mean(axis=0, keepdims=True))[2]
    heights = places @ towards
    return places @ np.transpose(across) / (1.001 + heights * np.sign(heights.sum()))[:, None]


def _spread_out(places: NDArray[np.float64], rng: np.random.Generator) -> NDArray[np.float64]:
    """Places with a little noise, so that none coincide or fall exactly in line."""
    points = (places - places.mean(axis=0)) / (np.ptp(places, axis=0).max() or 1.0)
    return points + rng.normal(scale=1e-7, size=points.shape)


def _triangulation(points: NDArray[np.float64]) -> Pairs:
    corners = Delaunay(points, qhull_options="QJ").simplices
    return np.array([corners.ravel(), np.roll(corners, 1, axis=1).ravel()])


def _near_in_matrix(
    matrix: NDArray[np.float64], rng: np.random.Generator
) -> tuple[NDArray[np.intp], Pairs]:
    """Each city's nearest, and in place of a triangulation, its nearest in each direction.

    One city hides another if it is nearer to it than we are.
    """
    n = len(matrix)
    nearest, links = np.empty((n, min(NEAREST + 2, n - 1)), np.intp), []
    for city, row in enumerate(matrix):
        others = rng.permutation(np.delete(np.arange(n), city))  # Ties favour no city.
        others = others[np.argsort(row[others])]
        nearest[city] = others[: nearest.shape[1]]
        for _ in range(NEAREST):
            if len(others):
                links.append((city, others[0]))
                gaps = matrix[others[0], others]
                others = others[(gaps >= row[others]) & (gaps != 0)]
    return nearest, np.transpose(links)
