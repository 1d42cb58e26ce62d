"""Checking a user's starting state, since compiled code checks no indices."""

from typing import Any

import numpy as np
from numpy.typing import NDArray


def choices(start: Any, length: int, limit: int) -> NDArray[np.int64]:
    """A copy of `start`, which must be `length` whole numbers from 0 to `limit` − 1."""
    state = np.asarray(start)
    whole = state.shape == (length,) and state.dtype.kind in "iub"
    if not whole or not ((state >= 0) & (state < limit)).all():
        raise ValueError(f"start must be {length} whole numbers from 0 to {limit - 1}.")
    return state.astype(np.int64)


def rearrangement(start: Any, items: NDArray[np.int64], meaning: str) -> NDArray[np.int64]:
    """A copy of `start`, which must be `items` in some order."""
    state = np.asarray(start)
    if state.shape != items.shape or not np.array_equal(np.sort(state), np.sort(items)):
        raise ValueError(f"start must {meaning}.")
    return state.astype(np.int64)
