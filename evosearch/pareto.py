"""The Pareto front of size against error."""

import math

import numpy as np
from numpy.typing import ArrayLike, NDArray


def pareto_front(sizes: ArrayLike, errors: ArrayLike, tolerance: float = 0.0) -> NDArray[np.intp]:
    """The indices, by rising size, of the entries whose error beats that of all smaller ones.

    An entry must win by more than `tolerance`. Of equal entries the first is kept, and one whose
    error is NaN or infinitely large never is.
    """
    values = np.asarray(errors, np.float64)
    order = np.lexsort((values, np.asarray(sizes)))
    front, to_beat = [], math.inf
    for index, error in zip(order.tolist(), values[order].tolist(), strict=True):
        if error < to_beat:
            front.append(index)
            to_beat = error - tolerance
    return np.array(front, np.intp)
