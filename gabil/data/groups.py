"""Which categories of a column share a value, when they are too many to have one each."""

import math

import numpy as np
from numpy.typing import NDArray
from scipy.special import gammaln

from gabil.kernels.hypotheses import Floats, Integers

# Categories are grouped by their commonest class, by its share in these bands, and by whether they
# have over _LARGE times the mean number of rows. If that gives too many groups, by the class alone.
_PURITIES, _LARGE, _FINE_GROUPS = (0.6, 0.75, 0.9), 2, 31
# Categories all but settle the class if their errors and a few more are under this share of all.
_SETTLED_SHARE, _DOUBTED_ROWS = 0.1, 3
_PRIOR_STRENGTHS = (1.0, 8.0)  # In rows.


def group_alike(
    codes: NDArray[np.intp], labels: Integers, candidates: NDArray[np.intp], unit: float
) -> list[NDArray[np.intp]]:
    """Groups of `candidates` with like mixes of classes, largest first.

    Categories that say nothing of the class are left out: groups of them would only fit chance.
    """
    rows = np.isin(codes, candidates)
    if not rows.any():
        return []
    counts = cross_table(candidates.searchsorted(codes[rows]), labels[rows], unit)
    telling = _telling(counts)
    candidates, counts = candidates[telling], counts[telling]
    if not len(counts):
        return []
    totals = counts.sum(axis=1)
    purity = np.digitize(counts.max(axis=1) / totals, _PURITIES)
    keys = (counts.argmax(axis=1) * (len(_PURITIES) + 1) + purity) * 2 + (
        totals > _LARGE * totals.mean()
    )
    if len(np.unique(keys)) > _FINE_GROUPS:
        keys = counts.argmax(axis=1)
    sizes = np.bincount(keys, totals)
    return [candidates[keys == key] for key in np.argsort(-sizes, kind="stable") if sizes[key]]


def _telling(counts: Floats) -> NDArray[np.bool_]:
    repeated = counts.sum(axis=1) > 1
    if not repeated.any():
        return repeated
    seen = counts[repeated]
    factors = _log_bayes_factors(seen)
    if factors.sum(axis=1).max() <= 0:  # Then a category must stand out from all the others.
        repeated[repeated.copy()] = factors.max(axis=0) > math.log(len(seen))
        return repeated
    # One row is evidence too, if a category has been shown to all but settle the class.
    mixed, unexplained = seen.sum() - seen.max(axis=1).sum(), seen.sum() - seen.sum(axis=0).max()
    return repeated | (mixed + _DOUBTED_ROWS < _SETTLED_SHARE * unexplained)


def cross_table(codes: NDArray[np.intp], labels: Integers, unit: float) -> Floats:
    """The evidence for each value (rows) and class (columns), at `unit` for each example."""
    shape = codes.max() + 1, labels.max() + 1
    counts = np.bincount(codes * shape[1] + labels, minlength=shape[0] * shape[1])
    return unit * counts.reshape(shape).astype(np.float64)


def information(counts: Floats) -> float:
    """The log Bayes factor for a cross table's rows differing in their mixes of classes."""
    return float(_log_bayes_factors(counts).sum(axis=1).max())


def _log_bayes_factors(counts: Floats) -> Floats:
    """For each row having a mix of its own, under a weak and a strong Dirichlet prior."""
    rows, labels = counts.nonzero()
    cells, shares = counts[rows, labels], (counts.sum(axis=0) / counts.sum())[labels]
    factors = []
    for strength in _PRIOR_STRENGTHS:
        terms = gammaln(cells + strength * shares) - gammaln(strength * shares)
        apart = np.bincount(rows, terms - cells * np.log(shares), len(counts))
        factors.append(apart - gammaln(counts.sum(axis=1) + strength) + gammaln(strength))
    return np.array(factors)
