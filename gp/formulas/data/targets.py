"""From a user's `y` to a row of numbers for each formula to fit."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_array

from evosearch.learning.classes import find_classes, read_labels, require_target
from evosearch.learning.columns import as_numbers, holds_classes
from gp.formulas.objective.losses import Floats

MOST_CLASSES = 100
_LARGEST_ERROR = 1e75


def is_one_column_of_classes(y: Any) -> bool:
    if y is None or (values := np.asarray(y)).size != len(values):
        return False
    return holds_classes(y if isinstance(y, pd.Series) else pd.Series(values.ravel()))


def numeric_targets(y: Any, estimator: BaseEstimator) -> tuple[Floats, list[str]]:
    """The targets and their names. A single target without a name gets an empty one."""
    require_target(y, estimator)
    if isinstance(y, pd.Series) and y.dtype.kind in "mM":
        y = pd.Series(as_numbers(y, "y"), name=y.name)
    values = check_array(y, ensure_2d=False, dtype=np.float64, input_name="y", estimator=estimator)
    targets = np.ascontiguousarray(values.reshape(len(values), -1).T)
    names = (
        list(y.columns)
        if isinstance(y, pd.DataFrame)
        else [getattr(y, "name", None)] * len(targets)
    )
    unnamed = [""] if len(targets) == 1 else [f"y{index}" for index in range(len(targets))]
    return targets, [n if isinstance(n, str) else u for n, u in zip(names, unnamed, strict=True)]


def error_bars(sigma: Any, shape: tuple[int, ...]) -> Floats:
    """One for each target and row, from one for all, for each row, or for each of both."""
    try:
        given = np.asarray(sigma, np.float64).T
        bars = np.broadcast_to(given, shape)
    except (TypeError, ValueError):
        raise ValueError(
            f"sigma must be a number, or hold one for each of the {shape[1]:,} rows."
        ) from None
    if not (usable := (bars >= 1 / _LARGEST_ERROR) & (bars <= _LARGEST_ERROR)).all():
        row = int(usable.all(axis=0).argmin())
        raise ValueError(
            f"Each error bar in sigma must be a positive number from {1 / _LARGEST_ERROR:g} to "
            f"{_LARGEST_ERROR:g}, but row {row} has {bars[~usable[:, row], row][0]:g}."
        )
    return bars


def class_targets(y: Any, estimator: BaseEstimator) -> tuple[NDArray[Any], NDArray[np.intp]]:
    """The classes, and each row's index among them."""
    labels = read_labels(y, estimator)
    classes = find_classes(labels, MOST_CLASSES)
    return classes, pd.Index(classes).get_indexer(labels)


def memberships(codes: NDArray[np.intp], n_classes: int) -> Floats:
    """For each class, whether each row is in it. Two classes need only the second one's."""
    wanted = np.arange(n_classes) if n_classes > 2 else np.array([n_classes - 1])
    return (codes == wanted[:, None]).astype(np.float64)
