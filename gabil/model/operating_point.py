"""Which class to predict from given chances. The chances themselves are never changed."""

import numbers
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.utils.class_weight import compute_class_weight

Floats = NDArray[np.float64]


@dataclass(frozen=True)
class OperatingPoint:
    """What the user asks of the predicted classes.

    Attributes:
        costs: For each class, the cost of missing a row of it.
        flagged: The index of a class that must be predicted with some precision, or None.
        min_precision: That precision.
    """

    costs: Floats
    flagged: int | None = None
    min_precision: float = 0.0

    @classmethod
    def of(
        cls, classes: list[Any], totals: Floats, class_weight: Any, min_precision: Any
    ) -> "OperatingPoint":
        """Check the estimator's parameters. `totals` is each class's weight in training."""
        costs = _costs(classes, totals, class_weight)
        if min_precision is None:
            return cls(costs)
        if class_weight is not None:
            raise ValueError(
                "class_weight and min_precision each set the operating point: use one."
            )
        flagged = rarest(totals)
        if isinstance(min_precision, Mapping) and len(min_precision) == 1:
            ((label, min_precision),) = min_precision.items()
            if label not in classes:
                raise ValueError(f"min_precision names {label!r}, which is not among the classes.")
            flagged = classes.index(label)
        if not (isinstance(min_precision, numbers.Real) and 0 < float(min_precision) <= 1):
            raise ValueError(
                "min_precision must be a share above 0 and up to 1, or a dict of one class and "
                f"its share, not {min_precision!r}."
            )
        return cls(costs, flagged, float(min_precision))

    @property
    def is_moved(self) -> bool:
        return self.flagged is not None or bool(np.ptp(self.costs))

    def labels(self, chances: Floats, counts: Floats) -> NDArray[np.intp]:
        """The class for each group of rows, from its chances and its weights at [group, class]."""
        scores = chances * self.costs
        if self.flagged is not None:
            own = chances[:, self.flagged]
            scores[:, self.flagged] = np.where(own >= self.least_chance(own, counts), np.inf, -1)
        return np.asarray(scores.argmax(axis=1))

    def least_chance(self, chances: Floats, counts: Floats) -> float:
        return self.least_score(chances, chances, counts)

    def least_score(self, scores: Floats, chances: Floats, counts: Floats) -> float:
        """The lowest cut-off on groups' scores that flags rows precisely enough, or infinity.

        The flagged groups must be precise enough both by their chances and by their counts.
        """
        order = np.argsort(-scores, kind="stable")
        scores, chances, counts = scores[order], chances[order], counts[order]
        sizes = counts.sum(axis=1)
        right = np.minimum((chances * sizes).cumsum(), counts[:, self.flagged].cumsum())
        enough = (right >= self.min_precision * sizes.cumsum()) & (right > 0)
        enough[:-1] &= scores[:-1] != scores[1:]
        return float(scores[enough][-1]) if enough.any() else np.inf


def rarest(totals: Floats) -> int:
    """The index of the rarest class, or of the last of equally rare ones."""
    return len(totals) - 1 - int(np.round(totals / totals.sum(), 9)[::-1].argmin())


def _costs(classes: list[Any], totals: Floats, class_weight: Any) -> Floats:
    if class_weight is None:
        return np.ones(len(classes))
    if class_weight == "balanced":
        return np.divide(1, totals, out=np.zeros(len(totals)), where=totals > 0)
    known = np.array(classes, object if isinstance(classes[0], str) else None)
    costs = np.asarray(compute_class_weight(class_weight, classes=known, y=known), np.float64)
    if not (np.isfinite(costs).all() and costs.min() >= 0 < costs @ totals):
        raise ValueError("class_weight must hold finite numbers, none negative and not all zero.")
    return costs
