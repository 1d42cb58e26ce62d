"""Putting rows in an order that depends on their content alone.

A fit then gives one model for any order of rows, and a weight of 2 equals a repeated row.
"""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray


class Rows(NamedTuple):
    """The distinct rows that carry weight, shuffled, so that any first few are a fair sample."""

    indices: NDArray[np.intp]
    weights: NDArray[np.float64]


def check_weights(sample_weight: ArrayLike | None, n_rows: int) -> NDArray[np.float64]:
    if sample_weight is None:
        return np.ones(n_rows)
    weights = np.asarray(sample_weight, dtype=np.float64)
    if weights.ndim == 0:
        weights = np.full(n_rows, weights)
    if weights.shape != (n_rows,):
        raise ValueError(f"sample_weight has shape {weights.shape}, but there are {n_rows} rows.")
    if not np.isfinite(weights).all() or (weights < 0).any():
        raise ValueError("sample_weight must hold finite numbers, none of them negative.")
    if not weights.any():
        raise ValueError("Every sample weight is zero; at least one must be positive.")
    return weights


def distinct_rows(columns: Iterable[NDArray[Any]], weights: NDArray[np.float64]) -> Rows:
    """Drop rows of no weight and merge equal ones. `columns` are numeric, the target included."""
    return merge_equal(row_keys(columns, len(weights)), weights)[0]


def row_keys(columns: Iterable[NDArray[Any]], n_rows: int) -> NDArray[np.uint64]:
    """A hash of each row, which equal rows share."""
    keys = np.zeros(n_rows, np.uint64)
    for column in columns:
        keys = extend_keys(keys, column)
    return keys


def extend_keys(keys: NDArray[np.uint64], column: NDArray[Any]) -> NDArray[np.uint64]:
    """The keys of the same rows with one more column."""
    # Each NaN, and each zero, must have one bit pattern.
    bits = np.where(np.isnan(column), np.nan, column + np.float64(0)).view(np.uint64)
    return np.asarray(pd.util.hash_array(keys + np.uint64(1) ^ bits))


def merge_equal(
    keys: NDArray[np.uint64], weights: NDArray[np.float64]
) -> tuple[Rows, NDArray[np.intp]]:
    """The distinct rows that carry weight, and how many times the table lists each."""
    kept = np.flatnonzero(weights)
    _, first, group = np.unique(keys[kept], return_index=True, return_inverse=True)
    rows = Rows(kept[first], np.bincount(group, weights[kept]).astype(np.float64))
    return rows, np.bincount(group)
