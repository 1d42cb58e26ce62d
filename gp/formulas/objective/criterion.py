"""The exchange rate between a formula's loss and its description length."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from gp.formulas.data.sample import Sample
from gp.formulas.objective.complexity import typical_constant_nats

_MOST_LOG_PENALTY = 200.0
"""Keeps a penalised loss finite when there are very few rows."""


@dataclass(frozen=True)
class Criterion:
    """Turns a loss into nats, and nats into a loss.

    Attributes:
        nats: What the data pay for a fall in the loss: by a factor of e if `relative`, else by 1.
        floor: Losses under this are rounding, and count as equal.
        relative: Whether the loss is judged by its ratio, because the noise level is unknown.
    """

    nats: float
    floor: float
    relative: bool

    @classmethod
    def of(cls, sample: Sample, evidence: float, precision: float) -> "Criterion":
        """For `evidence` independent rows, and predictions right to a share `precision`."""
        nats = evidence * sample.loss.nats_per_observation
        if not sample.loss.has_scale:
            return cls(nats, 0.0, relative=False)
        rounding = precision * np.sqrt(sample.mean(sample.y**2))
        above, below = sample.loss_of(sample.y + rounding), sample.loss_of(sample.y - rounding)
        return cls(nats, max(above, below, 1e-300), relative=True)

    def with_nats(self, nats: float) -> "Criterion":
        return replace(self, nats=min(nats, self.nats))

    def length(self, loss: Any) -> Any:
        """The nats that the errors take."""
        return self.nats * (np.log(np.maximum(loss, self.floor)) if self.relative else loss)

    def slope(self, loss: float) -> float:
        return self.nats / max(loss, self.floor) if self.relative else self.nats

    def penalised(self, loss: Any, nats: Any) -> Any:
        """The loss that would take `nats` more."""
        if self.relative:
            penalty = np.exp(np.minimum(nats / self.nats, _MOST_LOG_PENALTY))
            return np.maximum(loss, self.floor) * penalty
        return loss + nats / self.nats

    def fitness(self, loss: Any, baseline: float, structure_nats: Any, n_constants: Any) -> Any:
        """The description length as a loss, with typical constants. `baseline` is a constant's."""
        signal = baseline / np.maximum(loss, self.floor) if self.relative else 1.0
        per_constant = typical_constant_nats(2 * self.nats * signal)
        return self.penalised(loss, structure_nats + n_constants * per_constant)
