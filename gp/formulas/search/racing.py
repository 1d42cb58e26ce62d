"""Racing: each child is tried on a few rows first, and only those with a chance go on to all."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from gp.formulas.kernels.scoring import Effort, Scores
from gp.formulas.search.state import Records
from gp.numeric.loops import STEP
from gp.population import Population

_FIRST_STAGE, _SECOND_STAGE = 128, 768
"""Rows. A small table has one stage, of a third of its rows."""

_LEAST_GAIN = 0.003
"""A child's constants are only roughed in, since its own children will take them further."""


@dataclass
class Race:
    """For `n_rows` rows, and `shapes` niches for each size below `room`.

    `constant` is the best constant prediction, and a loss under `floor` is rounding.
    """

    n_rows: int
    room: int
    shapes: int
    constant: float
    floor: float

    def effort(self, records: Records) -> Effort:
        """Hold trees to the recorded cutoffs, if there are any, and leave inner constants alone."""
        # Kernels don't check their indices, and the records may come from a checkpoint.
        cutoffs = np.inf if records.cutoffs is None else records.cutoffs
        known = 0.0 if records.known is None else records.known
        return Effort(
            stages=self._stages,
            cutoffs=np.full((len(self._stages), self.room), cutoffs, float),
            known=np.full((self.room, self.shapes), known, float),
            promising=np.full(self.room, np.inf),
            steps=0,
            least_gain=_LEAST_GAIN,
            constant=self.constant,
        )

    def set_cutoffs(
        self, survivors: Population, score: Callable[[Population, Effort], Scores], records: Records
    ) -> None:
        """On few rows a child must beat a quarter of the survivors of its size, and equal none."""
        stages_only = self.effort(Records({}))
        stages_only.cutoffs[-1] = 0
        order = np.argsort(survivors.sizes, kind="stable")
        sizes, losses = survivors.sizes[order], score(survivors, stages_only).stage_losses[order]
        cells = np.zeros((len(self._stages), self.room, self.shapes))
        cells[:, sizes, np.arange(len(sizes)) - np.searchsorted(sizes, sizes)] = losses.T
        floor = self.floor * self._stages[:, None] / self.n_rows
        crowded = (cells > 0).sum(axis=2) > self.shapes // 2
        quartile = np.sort(cells)[..., -self.shapes // 4]
        records.cutoffs = np.where(crowded, np.maximum(quartile, floor), np.inf)
        records.known = cells[0].copy()

    @cached_property
    def _stages(self) -> NDArray[np.int64]:
        first = min(_FIRST_STAGE, STEP * -(-self.n_rows // (3 * STEP)))
        return np.array([first, *[_SECOND_STAGE] * (self.n_rows > 2 * _SECOND_STAGE)], np.int64)
