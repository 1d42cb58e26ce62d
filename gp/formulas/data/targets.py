"""From a user's `y` to a row of numbers for each formula to fit."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.base import BaseEstimator
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_array, column_or_1d

from evosearch.learning.columns import as_numbers, holds_classes
from gp.formulas.data.sample import Floats

MOST_CLASSES = 100


def _require(y: Any, estimator: BaseEstimator) -> None:
    if y is None:
        name = type(estimator).__name__
        raise ValueError(f"{name} requires y to be passed, but the target y is None.")


def is_one_column_of_classes(y: Any) -> bool:
    if y is None or (values := np.asarray(y)).size != len(values):
        return False
    return holds_classes(y if isinstance(y, pd.Series) else pd.Series(values.ravel()))


def numeric_targets(y: Any, estimator: BaseEstimator) -> tuple[Floats, list[str]]:
    """The targets and their names. A single target without a name gets an empty one."""
    _require(y, estimator)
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


def class_targets(y: Any, estimator: BaseEstimator) -> tuple[NDArray[Any], NDArray[np.intp]]:
    """The classes, and each row's index among them."""
    _require(y, estimator)
    if isinstance(y, pd.Series) and len(y) and not y.hasnans:
        y = np.array(
            y.tolist(), object if y.dtype.kind == "O" and isinstance(y.iloc[0], str) else None
        )
    labels = column_or_1d(y, warn=True)
    if pd.isna(labels).any():
        raise ValueError("Input y contains NaN: some rows have no class.")
    check_classification_targets(labels)
    classes, codes = np.unique(labels, return_inverse=True)
    if len(classes) > MOST_CLASSES:
        raise ValueError(
            f"The target has {len(classes):,} classes, and the limit is {MOST_CLASSES}."
        )
    return classes, codes


def memberships(codes: NDArray[np.intp], n_classes: int) -> Floats:
    """For each class, whether each row is in it. Two classes need only the second one's."""
    wanted = np.arange(n_classes) if n_classes > 2 else np.array([n_classes - 1])
    return (codes == wanted[:, None]).astype(np.float64)
