"""Stray rows: the few that lie so far from a fit that they are cheaper to describe one by one."""

import math

import numpy as np
from numpy.typing import NDArray

from gp.formulas.data.sample import Sample
from gp.formulas.objective.losses import Floats

FEWEST_ROWS = 8
"""With fewer rows than this, none can be told to be a stray."""

_MOST_SHARE = 0.1
_LEAST_DEVIATIONS = 5.0
"""A stray lies at least so many standard deviations of the other rows from the fit."""

_PER_STRAY = 2.0
"""Nats for a stray's sign and order of magnitude."""

_FARTHEST = 1e30
"""In variances. It stands in for a row that the noise model says is impossible."""


def may_have_strays(y: Floats) -> bool:
    """Not if most rows share one value: the rest are then the events of interest."""
    return len(y) >= FEWEST_ROWS and np.unique(y, return_counts=True)[1].max() < len(y) / 2


def find_strays(deviances: Floats, floor: float, n_fitted: int, gap: float) -> NDArray[np.bool_]:
    """The most rows that all lie far outside the spread of the rest, which is `floor` or more."""
    n_rows, most = len(deviances), max(1, int(_MOST_SHARE * len(deviances)))
    ordered = np.sort(deviances)
    n_kept = np.arange(n_rows - most, n_rows)
    with np.errstate(all="ignore"):
        spreads = np.cumsum(ordered)[n_kept - 1] / np.maximum(n_kept - n_fitted, 0)
        far = ordered[n_kept] > _LEAST_DEVIATIONS**2 * np.maximum(spreads, floor)
        far &= ordered[n_kept] >= gap**2 * ordered[n_kept - 1]
    return deviances >= ordered[n_kept[far.argmax()]] if far.any() else np.zeros(n_rows, bool)


def strays_nats(
    squares: Floats, dispersion: float, strays: NDArray[np.bool_], sample: Sample
) -> float:
    """The nats to say which rows are strays, and how far off each is.

    They are never tempered, so on a large table a term that explains them is cheaper.
    """
    n_rows, count = len(strays), int(strays.sum())
    which = math.lgamma(n_rows + 1) - math.lgamma(count + 1) - math.lgamma(n_rows - count + 1)
    with np.errstate(all="ignore"):
        variances = np.nan_to_num(squares[strays] / dispersion, nan=_FARTHEST).clip(1, _FARTHEST)
    return which + float((_PER_STRAY + 0.5 * np.log(variances)) @ sample.observations[strays])
