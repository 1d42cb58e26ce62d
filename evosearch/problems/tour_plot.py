"""A picture of a tour."""

from itertools import pairwise
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from numpy.typing import NDArray
from scipy.linalg import eigh

from evosearch.drawing import INK
from evosearch.problems.salesman import TravellingSalesman
from evosearch.text import printable

LABELLED_CITIES = 60


def plot_tour(problem: TravellingSalesman, tour: Any) -> Figure:
    """Draw a `Tour`, or a list of cities, with the cities of a small one numbered from 1.

    Cities that have only a matrix are placed so as to match its distances as nearly as can be.
    """
    state = problem.as_state(tour)
    title = f"{problem.name or 'Tour'}: {problem.n:,} cities, length {problem.value(state):,.12g}"
    if problem.coordinates is None:
        points = _places_from_distances(problem.distances.table)
        title += "\n(places estimated from the distances)"
    else:
        points = problem.coordinates[:, [1, 0] if problem.metric == "GEO" else [0, 1]]
    figure = Figure(figsize=(8, 8), layout="constrained")
    axes = figure.add_subplot(aspect="equal", adjustable="datalim")
    fineness = min(1.0, (300 / problem.n) ** 0.35)
    path = points[np.append(state.order, state.order[0])]
    if problem.metric == "GEO":
        path = _cut_at_date_line(path)
    axes.plot(*path.T, color="#1f77b4", linewidth=1.3 * fineness)
    axes.plot(*points.T, ".", color=INK, markersize=5 * fineness, rasterized=problem.n > 5000)
    for number, point in enumerate(points if problem.n <= LABELLED_CITIES else [], 1):
        axes.annotate(str(number), point, xytext=(3, 3), textcoords="offset points", fontsize=8)
    axes.set_title("\n".join(map(printable, title.split("\n"))), parse_math=False)
    axes.set_axis_off()
    return figure


def _cut_at_date_line(path: NDArray[np.float64]) -> NDArray[np.float64]:
    """Make a leg that crosses 180° leave one side of the map and come in at the other."""
    pieces = [path[0]]
    for here, there in pairwise(path):
        if abs(there[0] - here[0]) > 180:
            edge = np.copysign(180.0, here[0] - there[0])
            share = (edge - here[0]) / (there[0] + 2 * edge - here[0] or 1.0)
            latitude = here[1] + share * (there[1] - here[1])
            pieces += [(edge, latitude), (np.nan, np.nan), (-edge, latitude)]
        pieces.append(there)
    return np.array(pieces)


def _places_from_distances(matrix: NDArray[np.float64]) -> NDArray[np.float64]:
    """Classical multidimensional scaling."""
    n = len(matrix)
    if n < 2:
        return np.zeros((n, 2))
    squares = np.where(np.eye(n, dtype=bool), 0.0, matrix**2)
    centred = squares - squares.mean(axis=0) - squares.mean(axis=1)[:, None] + squares.mean()
    spreads, axes = eigh(-centred / 2, subset_by_index=(n - 2, n - 1))
    return (axes * np.sqrt(np.maximum(spreads, 0)))[:, ::-1]
