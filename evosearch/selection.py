"""Choosing parents. Each function takes merit, where more is better and NaN is worst, and
returns `count` indices."""

import numpy as np
from numpy.typing import NDArray


def proportional(
    merit: NDArray[np.float64], count: int, rng: np.random.Generator
) -> NDArray[np.intp]:
    """Draw each member with probability merit over total merit."""
    shares = np.where(np.isnan(merit), 0.0, merit)
    if (shares < 0).any():
        raise ValueError(
            "Proportional selection needs fitness of 0 or more. Use tournament or rank selection."
        )
    top = shares.max()
    shares = shares / top if 0 < top < np.inf else (shares == top).astype(float)
    return rng.choice(len(shares), size=count, p=shares / shares.sum())


def tournament(
    merit: NDArray[np.float64],
    count: int,
    rng: np.random.Generator,
    size: int = 2,
    win_probability: float = 1.0,
) -> NDArray[np.intp]:
    """Draw `size` members. The fittest wins with `win_probability`, else the next, and so on."""
    if size < 1 or not 0 < win_probability <= 1:
        raise ValueError("A tournament needs a size of 1 or more and a win_probability in (0, 1].")
    entrants = rng.integers(len(merit), size=(count, size))
    scores = _nan_last(merit)[entrants]
    rows = np.arange(count)
    if win_probability == 1:
        return entrants[rows, scores.argmax(axis=1)]
    place = np.minimum(rng.geometric(win_probability, count), size) - 1
    return entrants[rows, np.argsort(-scores, axis=1, kind="stable")[rows, place]]


def rank(merit: NDArray[np.float64], count: int, rng: np.random.Generator) -> NDArray[np.intp]:
    """Draw each member with probability proportional to its rank, where the worst has rank 1."""
    from scipy.stats import rankdata  # Half a second to import.

    return proportional(rankdata(_nan_last(merit)), count, rng)


def _nan_last(merit: NDArray[np.float64]) -> NDArray[np.float64]:
    return np.where(np.isnan(merit), -np.inf, merit)
