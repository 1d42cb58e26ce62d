"""Samples of targets in which a few rows matter far more than the rest, or far less."""

from dataclasses import replace

import numpy as np

from evosearch.learning.rows import Rows
from gp.formulas.data.sample import Floats, Sample

_RARE, _RARE_SHARE = 1 / 200, 0.1
_MOST_OUTLIERS, _GAP, _PLAINLY = 0.1, 20.0, 4.5


def with_rare_class(rows: Rows, y: Floats, count: int) -> Rows | None:
    """`count` rows, with more than its share of a class that the first `count` would nearly miss.

    Weights keep each class's share of the loss. If neither class is so rare, this gives None.
    """
    member = y[rows.indices] > 0
    rare, common = sorted((np.flatnonzero(member), np.flatnonzero(~member)), key=len)
    if len(member) <= count or not 0 < len(rare) < _RARE * len(member):
        return None
    n_rare = min(len(rare), int(_RARE_SHARE * count) + 1)
    taken, weights, turns = [], [], []
    for whole, part in ((rare, rare[:n_rare]), (common, common[: count - n_rare])):
        taken.append(rows.indices[part])
        weights.append(rows.weights[part] * (rows.weights[whole].sum() / rows.weights[part].sum()))
        turns.append(np.arange(len(part)) / len(part))
    order = np.argsort(np.concatenate(turns), kind="stable")
    return Rows(np.concatenate(taken)[order], np.concatenate(weights)[order])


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
