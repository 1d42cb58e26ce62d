"""The rows that a search sees, and what it must know of the rest."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import compress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from evosearch.learning.rows import distinct_rows
from gp.formulas.kernels.losses import CUSTOM, SURROGATES, Surrogate, surrogate_for

Floats = NDArray[np.float64]
LossSpec = str | Callable[[Any, Any], Any]

_HEAVY_ROWS = 4


@dataclass(frozen=True)
class Loss:
    """A loss by name or as a user's `loss(y_true, y_pred)`, with a width in the target's units."""

    spec: LossSpec
    width: float = 0.0

    @classmethod
    def for_classes(cls, n_rows: int) -> "Loss":
        """Log loss, with each label doubted by as much as a quarter of a row could."""
        return cls("log_loss", 0.25 / (n_rows + 1))

    def as_reported(self) -> "Loss":
        """The loss as a user would compute it, with no doubt of the labels."""
        return Loss(self.spec) if self.spec == "log_loss" else self

    @property
    def code(self) -> int:
        return CUSTOM if callable(self.spec) else list(SURROGATES).index(self.spec)

    @property
    def surrogate(self) -> Surrogate:
        return surrogate_for(self.spec) if callable(self.spec) else SURROGATES[self.spec]

    def by_row(self, y: Floats, prediction: Any) -> Floats:
        with np.errstate(all="ignore"):
            prediction = np.broadcast_to(prediction, y.shape)
            if callable(self.spec):
                return np.asarray(self.spec(y, prediction))
            return self.surrogate(prediction, y, self.width)[0]

    def mean(self, y: Floats, prediction: Any, weights: Floats) -> float:
        with np.errstate(all="ignore"):
            return float(np.sum(self.by_row(y, prediction) * weights) / weights.sum())


@dataclass(frozen=True)
class Sample:
    """Distinct rows in a random order, so that the first few stand for all.

    Attributes:
        inputs: One row of this array for each input.
        low: Each input's least value in the whole table, and `high` its greatest.
        features: Each input's index among the model's features.
    """

    inputs: Floats
    y: Floats
    weights: Floats
    low: Floats
    high: Floats
    loss: Loss
    features: list[int]

    def __len__(self) -> int:
        return len(self.y)

    def head(self, count: int) -> "Sample":
        rows = slice(count)
        return replace(
            self, inputs=self.inputs[:, rows], y=self.y[rows], weights=self.weights[rows]
        )

    def mean(self, values: Floats) -> Any:
        return (values * self.weights).sum(axis=-1) / self.weights.sum()

    def loss_of(self, prediction: Any) -> float:
        return self.loss.mean(self.y, prediction, self.weights)

    def shares_of_loss(self, prediction: Any) -> Floats:
        """Each row's part of the mean loss."""
        return self.loss.by_row(self.y, prediction) * (self.weights / self.weights.sum())

    def evidence(self) -> float:
        """How many independent observations the rows amount to."""
        weights = self.weights / self.weights.max()
        counted = (self.weights == np.round(self.weights)).all() and 1 < self.weights.max() < 2**53
        if counted and self._repeats_by_chance():
            return float(self.weights.sum())
        # A few heavy rows, such as the many copies of an idle machine's, don't silence the rest.
        ordered = np.sort(weights)[::-1]
        kept = [weights, *(ordered[count:] for count in range(1, min(_HEAVY_ROWS + 1, len(self))))]
        return max(float(part.sum() ** 2 / ((part**2).sum() or np.inf)) for part in kept)

    def _repeats_by_chance(self) -> bool:
        """Whether inputs have so few values that a repeated row is an observation, not a copy."""
        if len(distinct_rows(self.inputs, self.weights).indices) < 0.9 * len(self):
            return True
        levels = [len(np.unique(values)) for values in self.inputs]
        few = max(levels, default=1) <= max(len(self) / 2, 4)
        # The indicators of a category are never 1 together, so most of their patterns can't occur.
        flags = ((self.inputs == 0) | (self.inputs == 1)).all(axis=1)
        n_flags, at_once = int(flags.sum()), int(self.inputs[flags].sum(axis=0).max())
        patterns = min(2**n_flags, math.comb(n_flags + at_once, at_once))
        return few and patterns * math.prod(compress(levels, ~flags)) <= 20 * len(self)

    def relevance(self) -> Floats:
        """How plainly the target moves with each input or its square, in standard errors."""

        def standard(values: Floats) -> Floats:
            centred = values - self.mean(values)[..., None]
            centred /= abs(centred).max(axis=-1, keepdims=True, initial=1e-300)
            return centred / np.sqrt(self.mean(centred**2) + 1e-300)[..., None]

        inputs, y = standard(self.inputs), standard(self.y)
        ties = [abs(self.mean(form * y)) for form in (inputs, standard(inputs**2))]
        return np.maximum(*ties) * math.sqrt(len(self))

    def best_constant(self) -> float:
        mean = float(self.mean(self.y))
        if self.loss.spec == "log_loss":
            return math.log((mean + self.loss.width) / (1 - mean + self.loss.width))
        if self.loss.spec == "squared_error" or np.ptp(self.y) == 0:
            return mean if np.ptp(self.y) else float(self.y[0])

        from scipy.optimize import minimize_scalar

        low, span = self.y.min(), np.ptp(self.y)
        found = minimize_scalar(
            lambda share: self.loss_of(low + share * span), bounds=(0, 1), options={"xatol": 1e-12}
        )
        return float(low + found.x * span)

    def widened(self, margin: float) -> tuple[Floats, Floats]:
        """The inputs' ranges, with a margin for unseen rows.

        An input keeps its sign. It may reach 0, unless its values crowd near 0 and still miss it.
        """
        middle = np.median(self.inputs[:, :256], axis=1)

        def beyond(end: Floats, other: Floats, centre: Floats) -> Floats:
            moved = end - margin * (other - end)
            crowded = centre - end < 0.25 * (other - end)
            near = ~crowded & (end < 2 * margin * (other - end))
            return np.where(end < 0, moved, np.where(near, 0.0, np.maximum(moved, 0.7 * end)))

        return beyond(self.low, self.high, middle), -beyond(-self.high, -self.low, -middle)
