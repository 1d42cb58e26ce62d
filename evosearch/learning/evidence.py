"""How much a table can prove: the independent observations behind its rows.

A model's likelihood is weighed against its length, so it matters how many observations there are.
Copies of a row add none, and nor does a scale on the weights. But where the inputs take few values,
separate observations often give equal rows, and each of those counts.
"""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from evosearch.learning.rows import extend_keys, merge_equal, row_keys

Floats = NDArray[np.float64]

# A row repeats by chance if, with independent columns, the table would hold this many like it.
# It is well under 1 because real columns are correlated, which makes repeats likelier.
_EXPECTED_TWINS = 0.02
# A column with no more values than this is discrete, even in a table so short that none recurs.
_FEW_VALUES = 4
# Whole weights up to this mean always stand for repeated rows, as scikit-learn promises.
_MEAN_OF_REPEATS = 3.0
# So many rows may be far heavier than the rest, as an idle machine's are, without silencing them.
_HEAVY_ROWS = 4
# A larger table that lists every mix of its inputs is a puzzle, whose repeats are copies.
_MOST_CELLS = 64
# A design repeats its cells in simple ratios, up to this. A sample's counts are ragged.
_MOST_IMBALANCE = 4
_WHOLE_TOLERANCE = 1e-9


class Evidence(NamedTuple):
    """The distinct rows that carry weight, shuffled, so that any first few are a fair sample.

    Attributes:
        indices: Where each first stands in the table.
        weights: The sum of its sample weights.
        observations: The independent observations behind it: 1, or more if it repeats by chance.
        rows: The rows to report for it. Only small whole weights count as rows.
    """

    indices: NDArray[np.intp]
    weights: Floats
    observations: Floats
    rows: Floats


def gather_evidence(
    inputs: Sequence[NDArray[Any]] | NDArray[Any],
    target: NDArray[Any],
    weights: Floats,
    fewest_twins: float = _EXPECTED_TWINS,
) -> Evidence:
    """Merge a table's equal rows, and count the observations behind each.

    Args:
        inputs: One array for each column: floats for numbers, and integers for category codes.
        target: Numbers, or the codes of classes.
        weights: Each row's sample weight.
        fewest_twins: A row repeats by chance if the table would hold this many like it.
    """
    patterns = row_keys(inputs, len(weights))
    rows, listings = merge_equal(extend_keys(patterns, target), weights)
    weights = weights[weights > 0]
    unit = _common_unit(weights)
    small = weights.mean() <= _MEAN_OF_REPEATS * unit
    listed = listings // np.gcd.reduce(listings)
    # Whole weights are counts if they are small, or if each row is listed once, as in a table of
    # frequencies. Any other weights say how much a row matters, and not how often it was seen.
    if small or (unit and listed.max() == 1):
        listed = np.rint(rows.weights / unit).astype(np.int64)
    reduced = listed // np.gcd.reduce(listed)
    replicated = reduced.max() <= _MOST_IMBALANCE and _is_full_factorial(inputs, rows.indices)
    counts = (listed if replicated else reduced).astype(np.float64)
    if counts.max() > 1:
        columns = [column[rows.indices] for column in inputs]
        # A target that follows from the inputs is equal whenever they are.
        if len(pd.unique(patterns[rows.indices])) < len(counts):
            columns.append(target[rows.indices])
        counts[_expected_twins(columns, len(counts)) < fewest_twins] = 1
    shown = rows.weights if small and unit == 1 else listings.astype(np.float64)
    return Evidence(rows.indices, rows.weights, counts, shown)


def effective_size(weights: Floats, observations: Floats) -> float:
    """Kish's effective sample size: how many evenly weighted observations would say as much.

    Each row's weight is shared evenly among its observations.
    """
    return float(as_evidence(weights, observations).sum())


def as_evidence(weights: Floats, observations: Floats) -> Floats:
    """The weights for a likelihood, which add up to `effective_size`. The heaviest are capped."""
    each = weights / weights.max() / observations
    if len(each) > 2 * _HEAVY_ROWS:
        each = np.minimum(each, np.partition(each, -_HEAVY_ROWS - 1)[-_HEAVY_ROWS - 1] or 1.0)
    each = each / each.max()
    return np.asarray(each * observations * (each @ observations) / (each**2 @ observations))


def _is_full_factorial(
    inputs: Sequence[NDArray[Any]] | NDArray[Any], rows: NDArray[np.intp]
) -> bool:
    """Whether the few distinct rows are every mix of the inputs' values, each with one target.

    Such a table is a designed experiment, so even repeats of it are replicates and not copies.
    """
    if len(rows) > _MOST_CELLS:
        return False
    return len(rows) == math.prod(len(pd.unique(column[rows])) for column in inputs)


def _common_unit(weights: Floats) -> float:
    """A weight of which all are whole multiples, or 0 if there is none."""
    for unit in (float(weights.min()), 1.0):
        if weights.sum() < unit / _WHOLE_TOLERANCE:
            multiples = np.rint(weights / unit)
            if np.allclose(multiples * unit, weights, rtol=_WHOLE_TOLERANCE, atol=0):
                return unit * float(np.gcd.reduce(multiples.astype(np.int64)))
    return 0.0


def _expected_twins(columns: list[NDArray[Any]], n_rows: int) -> Floats:
    """For each distinct row, how many equal ones `n_rows` draws of each column would give."""
    varied = [column for column in columns if (column != column[0]).any()]
    expected = np.full(n_rows, float(n_rows))
    for column in varied:
        codes, values = pd.factorize(column, use_na_sentinel=False)
        discrete = len(values) <= _FEW_VALUES or (len(varied) == 1 and column.dtype.kind == "i")
        # A measurement or an identifier that no other row has would not come up again.
        expected *= (np.bincount(codes)[codes] - (not discrete)) / n_rows
    return expected
