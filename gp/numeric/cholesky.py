"""Solving the normal equations of a least-squares step."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from evosearch.jit import lean_step


class System(NamedTuple):
    """The normal equations, with the gradient as the last row, and room to solve them."""

    normal: NDArray[np.float64]
    factor: NDArray[np.float64]
    ridge: NDArray[np.float64]
    step: NDArray[np.float64]
    before: NDArray[np.float64]


@lean_step(fastmath={"reassoc", "contract"})
def solve(system: System, size: int, precision: float) -> None:
    """Set `step` by Cholesky's method. A parameter that the others make redundant gets 0."""
    normal, factor, step = system.normal, system.factor, system.step
    for column in range(np.uint64(size)):
        pivot = normal[column, column] + system.ridge[column] - _dot(factor, column, column)
        inverse = 1 / math.sqrt(pivot) if pivot > precision * normal[column, column] else 0.0
        factor[column, column] = inverse
        for row in range(column + np.uint64(1), np.uint64(size + 1)):
            entry = (normal[row, column] - _dot(factor, row, column)) * inverse
            factor[row, column] = entry if inverse else 0.0
    for row in range(size - 1, -1, -1):
        step[row] = factor[size, row] * factor[row, row]
        for column in range(np.uint64(row)):
            factor[size, column] -= step[row] * factor[row, column]


@lean_step(inline="always")
def _dot(factor: NDArray[np.float64], row: int, column: int) -> float:
    total = 0.0
    for index in range(column):
        total += factor[row, index] * factor[column, index]
    return total
