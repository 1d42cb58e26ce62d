"""Resuming a checkpoint that release 0.1.0 wrote.

Its bits were laid out for rows that were weighed otherwise, and its fitness counts errors. So such
a search goes on as it began, and the rows are rebuilt here exactly as that release saw them.
"""

from dataclasses import dataclass, fields, replace
from typing import Any

import numpy as np

from gabil.data.training import Training
from gabil.kernels.hypotheses import Floats
from gabil.model.operating_point import OperatingPoint
from gabil.searches.base import ListSearch

_MAX_MEAN_COUNT = 16


@dataclass
class _OldTraining(Training):
    @property
    def n_examples(self) -> int:
        total, whole = self.weights.sum(), np.abs(self.weights - self.weights.round()).max() < 1e-6
        return round(total if whole else max(total, 4 * len(self)))


def as_it_was(
    training: Training, given_weights: Floats, class_weight: Any, point: OperatingPoint
) -> Training:
    """The rows with that release's weights, and with no order among categories."""
    given = given_weights[given_weights > 0]
    weights = training.sample_weights
    if given.mean() > _MAX_MEAN_COUNT or (given != given.round()).any():
        shares = given / given.max()
        weights = weights * float(shares.sum() / (shares @ shares) / given.max())
    if class_weight is not None:
        balanced = 1 / np.bincount(training.labels, weights)[training.labels]
        factors = balanced if class_weight == "balanced" else point.costs[training.labels]
        factors = factors / factors.max()
        weights = weights * factors * (weights @ factors / (weights @ factors**2))
    parts: dict[str, Any] = {
        field.name: getattr(training, field.name) for field in fields(training)
    }
    columns = [replace(column, order=()) for column in training.columns]
    return replace(_OldTraining(**parts), columns=columns, weights=weights)


def fingerprint(rows: Training, search: ListSearch) -> Any:
    names = ("table", "classes", "labels", "sample_weights", "weights")
    data = {name: getattr(rows, name) for name in names}
    data["columns"] = [{"index": c.index, "name": c.name, "kind": c.kind} for c in rows.columns]
    return data, search.size, search.max_rules, search.max_conditions, search.rates
