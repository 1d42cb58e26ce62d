"""Which rows of a large table a search sees, where a few matter far more than the rest."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from gp.formulas.data.sample import Sample
from gp.formulas.objective.losses import Floats

_RARE, _RARE_SHARE = 1 / 200, 0.1
"""A class of under the first share of the rows gets up to the second share of a sample."""

_DOMINANT = 25.0
"""A row dominates if it has so many times the mean row's share of the weight or of the loss."""

_SPACING = 4
"""Dominant rows take every so-manyth place from the start, so that any first few rows hold some."""

_MOST_OUTLIERS, _GAP = 0.1, 20.0
"""Up to this share of targets are outliers, if so many times as far from the median as the rest."""

_PLAINLY = 4.5
"""In standard errors."""


class Draw(NamedTuple):
    """Places among a table's distinct rows, and how many rows each one stands for."""

    places: NDArray[np.intp]
    multiples: Floats

    @classmethod
    def first(cls, count: int) -> "Draw":
        return cls(np.arange(count), np.ones(count))


def with_rare_class(members: NDArray[np.bool_], weights: Floats, count: int) -> Draw | None:
    """`count` rows, with more than its share of a class that the first `count` would nearly miss.

    Each class keeps its share of the loss. If neither class is so rare, this gives None.
    """
    rare, common = sorted((np.flatnonzero(members), np.flatnonzero(~members)), key=len)
    if len(members) <= count or not 0 < len(rare) < _RARE * len(members):
        return None
    n_rare = min(len(rare), int(_RARE_SHARE * count) + 1)
    taken, multiples, turns = [], [], []
    for whole, part in ((rare, rare[:n_rare]), (common, common[: count - n_rare])):
        taken.append(part)
        multiples.append(np.full(len(part), weights[whole].sum() / weights[part].sum()))
        turns.append(np.arange(len(part)) / len(part))
    order = np.argsort(np.concatenate(turns), kind="stable")
    return Draw(np.concatenate(taken)[order], np.concatenate(multiples)[order])


def with_dominant_rows(weights: Floats, losses: Floats, count: int) -> Draw | None:
    """A stratified sample: every row that dominates, and the first few of the rest.

    It is None if the first `count` rows would do, because none beyond them dominates.
    """
    with np.errstate(all="ignore"):
        weighted = weights * losses
        finite = np.isfinite(weighted)
        shares = np.where(finite, weighted / weighted[finite].mean(), np.inf)
    shares = np.fmax(shares, weights / weights.mean())
    # A row that is worth less than one of the sample's can't matter to it.
    dominant = np.flatnonzero(shares > max(_DOMINANT, len(weights) / count))
    if not (dominant >= count).any():
        return None
    dominant = np.sort(dominant[np.argsort(-shares[dominant], kind="stable")][: count // _SPACING])
    rest = np.delete(np.arange(len(weights)), dominant)
    taken, at = rest[: count - len(dominant)], np.arange(len(dominant)) * (_SPACING - 1)
    multiples = np.full(len(taken), len(rest) / len(taken))
    return Draw(np.insert(taken, at, dominant), np.insert(multiples, at, 1.0))


def with_outliers_drawn_in(sample: Sample) -> Sample:
    """The sample, with any stray targets far beyond all the rest moved to just beyond them.

    A robust loss ignores them either way, but every gain would look tiny beside them.
    """
    middle = np.median(y := sample.y)
    farthest = np.sort(abs(y - middle))[-1 - int(_MOST_OUTLIERS * len(y)) :]
    gaps = np.flatnonzero((farthest[1:] > _GAP * farthest[:-1]) & (farthest[:-1] > 0))
    if not len(gaps):
        return sample
    drawn_in = y.clip(middle - 2 * farthest[gaps[0]], middle + 2 * farthest[gaps[0]])
    # If some input tells which rows they are, they are for the formula to explain.
    told = replace(sample, y=1.0 * (drawn_in != y)).relevance().max(initial=0) > _PLAINLY
    return sample if told else replace(sample, y=drawn_in)
