"""Stray rows: the few that lie so far from a fit that they are cheaper to describe one by one."""

import math
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray
from scipy.special import stdtrit

from gp.formulas.data.sample import Sample
from gp.formulas.objective.losses import Floats

FEWEST_ROWS = 8
"""With fewer rows than this, none can be told to be a stray."""

_MOST_SHARE = 0.1
_FALSE_ALARMS = 0.001
"""By Student's t, normal noise would put a row as far off as a stray in this share of tables."""

_FEWEST_FOR_TAILS, _TAILS_NATS = 20, 3.0
"""With fewer rows, a formula that passes through half of them would seem to have heavy tails."""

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
        far = ordered[n_kept] > _threshold(n_rows, n_fitted) * np.maximum(spreads, floor)
        far &= ordered[n_kept] >= gap**2 * ordered[n_kept - 1]
    return deviances >= ordered[n_kept[far.argmax()]] if far.any() else np.zeros(n_rows, bool)


@lru_cache(256)
def _threshold(n_rows: int, n_fitted: int) -> float:
    """In variances."""
    return float(stdtrit(max(n_rows - 1 - n_fitted, 1), _FALSE_ALARMS / 2 / n_rows)) ** 2


def heavy_tailed_dispersion(deviances: Floats, counts: Floats, nats: float) -> float:
    """The dispersion at which normal noise would be as likely as Cauchy's is for these rows.

    Strays may be only the tip of such a tail, which a formula must not be paid for chasing.
    """
    if len(deviances) < _FEWEST_FOR_TAILS or not (square := np.median(deviances)) > 0:
        return math.inf
    with np.errstate(all="ignore"):
        tails = np.average(np.log1p(deviances / square), weights=counts)
        return float(square * math.pi / (2 * math.e) * np.exp(2 * tails + _TAILS_NATS / nats))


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
