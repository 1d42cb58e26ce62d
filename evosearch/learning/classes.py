"""Checking a classifier's target, and finding its classes."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import column_or_1d


def require_target(y: Any, estimator: object) -> None:
    if y is None:
        name = type(estimator).__name__
        raise ValueError(f"{name} requires y to be passed, but the target y is None.")


def read_labels(y: Any, estimator: object) -> NDArray[Any]:
    """Each row's class, as an array of text or of numbers with no gaps."""
    require_target(y, estimator)
    if np.any(missing := np.asarray(pd.isna(y))):
        raise ValueError(f"Input y contains NaN: the class is missing in row {missing.argmax()}.")
    if isinstance(y, pd.Series):
        # scikit-learn would turn nullable integers into floats, and refuse numbers held as objects.
        y = pd.Series(y.to_numpy()).infer_objects().to_numpy()
    labels = np.asarray(column_or_1d(y, warn=True))
    if labels.dtype.kind == "O" and pd.api.types.infer_dtype(labels).startswith("mixed"):
        raise ValueError("Unknown label type: y must hold only text or only numbers.")
    return labels


def find_classes(labels: NDArray[Any], limit: int) -> NDArray[Any]:
    """The distinct labels, sorted. There may be `limit` at most."""
    classes = np.sort(pd.unique(labels)).astype(labels.dtype)
    if classes.dtype.kind not in "OUbiuf":
        raise ValueError(f"Unknown label type: {classes.dtype}. Classes are text or numbers.")
    check_classification_targets(classes.repeat(2))  # Once each, they would draw a warning.
    if len(classes) > limit:
        raise ValueError(f"y has {len(classes):,} classes, and the limit is {limit:,}.")
    return classes
