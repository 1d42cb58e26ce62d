"""Forward selection for least squares, by Gram-Schmidt on inner products."""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]

_DEPENDENT = 1e-9
"""A candidate with under this share of its square left depends on those already chosen."""


class ForwardSelection:
    """Chooses among `candidates` to explain `targets`. Each is a row of its array.

    Attributes:
        chosen: The candidates added so far.
        novelty: The square of what they leave of each candidate.
        unexplained: The square of what they leave of each target.
    """

    def __init__(self, candidates: Floats, targets: Floats) -> None:
        self.chosen: list[int] = []
        self.novelty = self._squares = (candidates**2).sum(axis=1)
        self.unexplained = (targets**2).sum(axis=1)
        self._candidates, self._overlaps = candidates, candidates @ targets.T
        self._projections = np.zeros((0, len(candidates)))

    def gains(self) -> Floats:
        """How far each candidate would cut the targets' mean `unexplained`."""
        usable = self.novelty > _DEPENDENT * self._squares
        return (self._overlaps**2).mean(axis=1) / np.where(usable, self.novelty, np.inf)

    def is_new(self, index: int) -> bool:
        """Whether the candidate is independent of those chosen."""
        return bool(self.novelty[index] > _DEPENDENT * self._squares[index])

    def add(self, index: int) -> None:
        self.chosen.append(index)
        if not self.is_new(index):
            return
        length, earlier = np.sqrt(self.novelty[index]), self._projections
        products = self._candidates @ self._candidates[index]
        projection = (products - earlier[:, index] @ earlier) / length
        explained = self._overlaps[index] / length
        self._projections = np.vstack([earlier, projection])
        self._overlaps = self._overlaps - np.outer(projection, explained)
        self.unexplained = (self.unexplained - explained**2).clip(0)
        self.novelty = (self.novelty - projection**2).clip(0)
