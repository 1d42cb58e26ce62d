"""From whatever a user passes as `X` to plain columns of numbers or of categories."""

import math
import numbers
from collections import Counter
from itertools import compress
from typing import Any, Literal, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_array, validate_data

from evosearch.learning.cells.spelling import Category

Kind = Literal["number", "boolean", "time", "duration", "category"]

MOST_NUMBERED_CLASSES = 10

_KIND_OF_CONTENT: dict[str, Kind] = {
    "boolean": "boolean",
    **dict.fromkeys(("date", "datetime", "datetime64", "period"), "time"),
    **dict.fromkeys(("time", "timedelta", "timedelta64"), "duration"),
}


class Categories(NamedTuple):
    """A categorical column: its sorted values, and each row's index in them (-1 if missing)."""

    values: list[Category]
    codes: NDArray[np.intp]


def from_other_frames(X: Any) -> Any:
    """A Polars or Arrow table as a pandas frame with the same types. Anything else is unchanged."""
    return X.to_pandas() if hasattr(X, "to_pandas") else X


def read_frame(estimator: BaseEstimator, X: Any, *, reset: bool) -> pd.DataFrame:
    """Check `X`'s shape and names as scikit-learn does, and view it as a frame with its dtypes."""
    if isinstance(X := from_other_frames(X), pd.DataFrame):
        if 0 in X.shape:
            raise ValueError(f"X has {X.shape[0]} rows and {X.shape[1]} columns; it needs both.")
        if repeated := [name for name, count in Counter(X.columns).items() if count > 1]:
            raise ValueError(f"More than one column is named {repeated[0]!r}.")
        frame = X
    else:
        # As objects, the numbers in a list of mixed rows stay numbers.
        dtype = object if isinstance(X, list | tuple) else None
        cells = check_array(X, dtype=dtype, ensure_all_finite=False, estimator=estimator)
        frame = pd.DataFrame(cells, copy=False)
    validate_data(estimator, X, skip_check_array=True, reset=reset)
    return _with_text_coded(frame) if reset else frame


def _with_text_coded(frame: pd.DataFrame) -> pd.DataFrame:
    """A fit reads each column several times, and this hashes its text only once."""
    if not any(dtype.kind in "OSU" for dtype in frame.dtypes):
        return frame
    columns = {}
    for index, (_, cells) in enumerate(frame.items()):
        columns[index] = cells = cells.reset_index(drop=True)
        if cells.dtype != "category" and is_categorical(cells):
            values, codes = as_categories(cells)
            columns[index] = pd.Categorical.from_codes(codes, pd.Index(values, object))
    return pd.DataFrame(columns, copy=False).set_axis(frame.columns, axis=1)


def column_names(estimator: BaseEstimator) -> list[str]:
    """A fitted estimator's column names, or x0, x1, ... if it saw none."""
    if hasattr(estimator, "feature_names_in_"):
        return [str(name) for name in estimator.feature_names_in_]
    return [f"x{index}" for index in range(estimator.n_features_in_)]


def is_categorical(column: pd.Series) -> bool:
    """Text and `category` columns are categorical. Numbers, Booleans and times are not."""
    if isinstance(column.dtype, pd.CategoricalDtype):
        return True
    if column.dtype.kind not in "OSU":
        return False
    return pd.api.types.infer_dtype(column) in ("string", "bytes") or any(
        isinstance(cell, str) for cell in column
    )


def kind_of(column: pd.Series) -> Kind:
    if column.dtype.kind in "fiu":
        return "number"
    if is_categorical(column):
        return "category"
    return _KIND_OF_CONTENT.get(pd.api.types.infer_dtype(column), "number")


def has_zone(times: pd.Series) -> bool:
    return any(getattr(time, "tzinfo", None) for time in times.dropna().iloc[:1])


def holds_classes(y: pd.Series) -> bool:
    """Text and Booleans do. So do a few whole numbers, each seen five times on average."""
    if is_categorical(y) or y.dtype.kind == "b":
        return True
    if y.dtype.kind in "mM":
        return False
    found = y.unique()
    few = 1 < len(found) <= max(2, min(MOST_NUMBERED_CLASSES, len(y) // 5))
    return few and bool((found % 1 == 0).all())


def as_numbers(column: pd.Series, name: str) -> NDArray[np.float64]:
    """A column as float64, with NaN for gaps. Times become seconds since 1970, in UTC."""
    if isinstance(column.dtype, pd.PeriodDtype):
        column = column.dt.start_time
    spelled = pd.api.types.infer_dtype(column) if column.dtype.kind == "O" else ""
    if spelled in ("date", "datetime"):
        column = pd.to_datetime(column, utc=True)
    if spelled == "time":  # A time of day is the time since midnight.
        column = column.astype(object).map(lambda time: f"{time:%H:%M:%S.%f}", na_action="ignore")
    if spelled in ("timedelta", "time"):
        column = pd.to_timedelta(column)
    if column.dtype.kind == "M":
        column = pd.to_datetime(column, utc=True) - pd.Timestamp(0, unit="s", tz="UTC")
    if column.dtype.kind == "m":
        column = column.dt.total_seconds()
    if column.dtype.kind == "c":
        raise ValueError(f"Complex data not supported: column {name!r}.")
    try:
        if column.dtype.kind == "O":
            column = column.astype(object).where(column.notna(), np.nan)
        values = column.to_numpy(np.float64, na_value=np.nan)
    except (TypeError, ValueError) as error:
        raise type(error)(f"Column {name!r} must hold numbers: {error}") from None
    if (infinite := np.isinf(values)).any():
        raise ValueError(f"Column {name!r} holds infinity, first in row {infinite.argmax()}.")
    return values


def as_categories(column: pd.Series) -> Categories:
    """A column as categories. NaN, None and `pd.NA` are all missing, and 3.0 is 3."""
    if isinstance(column.dtype, pd.CategoricalDtype):
        codes, found = column.array.codes.astype(np.intp), column.dtype.categories
        present = np.bincount(codes + 1, minlength=len(found) + 1)[1:] > 0
    else:
        codes, found = pd.factorize(column)
        present = np.ones(len(found), bool)
    plain = [_plain(value) for value in found]
    values = sorted(set(compress(plain, present)), key=lambda v: (isinstance(v, str), v))
    place = {value: index for index, value in enumerate(values)}
    recoded = np.array([*(place.get(value, -1) for value in plain), -1], np.intp)
    return Categories(values, recoded[codes])


def _plain(value: Any) -> Category:
    if type(value) is str:
        return value
    if isinstance(value, bool | np.bool_):
        return bool(value)
    if isinstance(value, numbers.Integral):
        return int(value)
    if isinstance(value, numbers.Real) and math.isfinite(value):
        return int(float(value)) if float(value).is_integer() else float(value)
    return str(value)
