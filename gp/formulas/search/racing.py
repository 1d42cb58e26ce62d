"""Trying each child on a few rows first, so that only those with a chance are scored on all."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from gp.formulas.data.sample import Floats
from gp.formulas.kernels.scoring import Effort, Scores
from gp.numeric.loops import STEP
from gp.population import Population

_FIRST_GLIMPSE, _SECOND_GLIMPSE = 128, 768
_LEAST_GAIN = 0.003


@dataclass
class Race:
    """For `n_rows` rows, and a grid with `shapes` cells for each size below `room`."""

    n_rows: int
    room: int
    shapes: int
    constant: float
    floor: float

    def effort(self, standards: Mapping[str, Floats]) -> Effort:
        """Hold trees to `standards`, if there are any yet, and leave inner constants alone."""
        # Kernels don't check their indices, and these may come from a checkpoint.
        bars = np.full((len(self._glimpses), self.room), standards.get("bars", np.inf), float)
        known = np.full((self.room, self.shapes), standards.get("known", 0.0), float)
        promising = np.full(self.room, np.inf)
        return Effort(self._glimpses, bars, known, promising, 0, _LEAST_GAIN, True, self.constant)

    def standards(
        self, survivors: Population, score: Callable[[Population, Effort], Scores]
    ) -> dict[str, Floats]:
        """On few rows a child must beat a quarter of the survivors of its size, and equal none."""
        glimpses_only = self.effort({})
        glimpses_only.bars[-1] = 0
        order = np.argsort(survivors.sizes, kind="stable")
        sizes, glimpsed = survivors.sizes[order], score(survivors, glimpses_only).glimpsed[order]
        cells = np.zeros((len(self._glimpses), self.room, self.shapes))
        cells[:, sizes, np.arange(len(sizes)) - np.searchsorted(sizes, sizes)] = glimpsed.T
        floor = self.floor * self._glimpses[:, None] / self.n_rows
        crowded = (cells > 0).sum(axis=2) > self.shapes // 2
        bars = np.where(crowded, np.maximum(np.sort(cells)[..., -self.shapes // 4], floor), np.inf)
        return {"bars": bars, "known": cells[0].copy()}

    @cached_property
    def _glimpses(self) -> NDArray[np.int64]:
        first = min(_FIRST_GLIMPSE, STEP * -(-self.n_rows // (3 * STEP)))
        return np.array([first, *[_SECOND_GLIMPSE] * (self.n_rows > 2 * _SECOND_GLIMPSE)], np.int64)
