"""How much a table can prove: the independent observations behind its rows.

A model's likelihood is weighed against its length, so it matters how many observations there are.
Copies of a row add none, and nor does a scale on the weights. But where the inputs take few values,
separate observations often give equal rows, and each of those counts.
"""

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
_WHOLE_TOLERANCE = 1e-9


class Evidence(NamedTuple):
    """The distinct rows that carry weight, shuffled, so that any first few are a fair sample.

    Attributes:
        indices: Where each first stands in the table.
        weights: The sum of its sample weights.
        observations: The independent observations behind it: 1, or more if it repeats by chance.
    """

    indices: NDArray[np.intp]
    weights: Floats
    observations: Floats


def gather_evidence(
    inputs: Sequence[NDArray[Any]] | NDArray[Any], target: NDArray[Any], weights: Floats
) -> Evidence:
    """Merge a table's equal rows, and count the observations behind each.

    Args:
        inputs: One array for each column: floats for numbers, and integers for category codes.
        target: Numbers, or the codes of classes.
        weights: Each row's sample weight.
    """
    patterns = row_keys(inputs, len(weights))
    rows, listings = merge_equal(extend_keys(patterns, target), weights)
    counts = _count_repeats(rows.weights, listings, weights[weights > 0])
    if counts.max() > 1:
        columns = [column[rows.indices] for column in inputs]
        # A target that follows from the inputs is equal whenever they are.
        if len(pd.unique(patterns[rows.indices])) < len(counts):
            columns.append(target[rows.indices])
        counts[_expected_twins(columns, len(counts)) < _EXPECTED_TWINS] = 1
    return Evidence(rows.indices, rows.weights, counts)


def effective_size(weights: Floats, observations: Floats) -> float:
    """Kish's effective sample size: how many evenly weighted observations would say as much.

    Each row's weight is shared evenly among its observations.
    """
    each = weights / weights.max() / observations
    if len(each) > 2 * _HEAVY_ROWS:
        each = np.minimum(each, np.partition(each, -_HEAVY_ROWS - 1)[-_HEAVY_ROWS - 1] or 1.0)
    each = each / each.max()
    return float((each @ observations) ** 2 / (each**2 @ observations))


def _count_repeats(merged: Floats, listings: NDArray[np.intp], weights: Floats) -> Floats:
    """How often each distinct row occurs, less any factor that all the counts share.

    Whole weights are counts if they are small, or if the table lists each row once, as a table of
    frequencies does. Any other weights say how much a row matters, and not how often it was seen.
    """
    listings = listings // np.gcd.reduce(listings)
    unit = _common_unit(weights)
    if unit and (listings.max() == 1 or weights.mean() <= _MEAN_OF_REPEATS * unit):
        counts = np.rint(merged / unit).astype(np.int64)
        return np.asarray(counts // np.gcd.reduce(counts), np.float64)
    return listings.astype(np.float64)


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
