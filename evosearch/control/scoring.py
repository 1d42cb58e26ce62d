"""Calling a user's fitness function, and reading what it returns."""

import math
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from evosearch.control.budget import Clock

_NUMBERS = (float, int, np.integer, np.floating)


def score_each(fitness: Callable[[Any], Any], members: Iterable[Any], clock: Clock) -> list[float]:
    """The scores of the first members that there is time for, and of one at least."""
    scores = []
    for member in members:
        value = fitness(member)
        scores.append(_as_float(value if isinstance(value, _NUMBERS) else as_scores(value, 1)[0]))
        if clock.expired:
            break
    return scores


def as_scores(returned: Any, count: int) -> NDArray[np.float64]:
    """Numbers in any shape, such as DEAP's tuples of one. A vast integer becomes infinite."""
    try:
        if returned is not None:
            return np.array(returned, np.float64).reshape(count)
    except (TypeError, ValueError):
        pass
    except OverflowError:
        return as_scores(list(map(_as_float, np.ravel(returned))), count)
    wanted = "one number" if count == 1 else f"one number for each of the {count} members"
    raise ValueError(f"fitness must return {wanted}, not {returned!r:.80}.")


def _as_float(number: Any) -> float:
    try:
        return float(number)
    except OverflowError:
        return math.inf if number > 0 else -math.inf
