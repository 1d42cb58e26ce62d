"""A column as a GABIL attribute: at most 63 values, each a bin of numbers or some categories."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.special import gammaln

from evosearch.learning.columns import Categories, Category
from gabil.conditions import Floats
from gabil.cuts import choose_cuts
from gabil.hypotheses import Bits, Integers
from gabil.matching import MAX_VALUES
from gabil.rules import Column, OneOf, Within
from gabil.thresholds import grain_of, middle_of_gap, readable
from gabil.tune import T

_NEVER = 1e6
"""The cost, in bits, of naming values that are too rare to learn from."""
_FEW_CATEGORIES = 8


@dataclass
class Binned:
    """Numbers in bins. If any are missing, one more value stands for those.

    Attributes:
        column: The column.
        below: For each cut, the greatest number under it.
        above: For each cut, the least number over it.
        costs: For each value, as in `gabil.conditions.Costs`.
    """

    column: Column
    below: Floats
    above: Floats
    costs: Floats

    @classmethod
    def learn(cls, column: Column, cells: Floats, labels: Integers, n_even: int) -> "Binned":
        n_known = len(cells) - np.count_nonzero(np.isnan(cells))
        order = cells.argsort()[:n_known]
        values = cells[order]
        cuts = choose_cuts(values, labels[order], n_even, min(3 * n_even, MAX_VALUES - 2))
        costs = np.full(
            len(cuts) + 1 + (n_known < len(cells)), 1 + T.cut * math.log2(max(len(cuts), 1))
        )
        costs[len(cuts) + 1 :] = 1
        return cls(column, values[cuts - 1], values[cuts], costs)

    @property
    def n_bins(self) -> int:
        return len(self.below) + 1

    def encode(self, cells: Floats) -> NDArray[np.intp]:
        return np.where(np.isnan(cells), len(self.costs) - 1, self.below.searchsorted(cells))

    def specimens(self) -> Floats:
        """One cell of each value."""
        cells = [*self.below, self.above[-1] if len(self.above) else 0.0, np.nan]
        return np.array(cells[: len(self.costs)])

    def condition(self, allowed: Bits, cells: Floats) -> Within:
        bins = [0, *allowed[: self.n_bins].tolist(), 0]
        ends = [
            self._bound(cut, cells) for cut in range(len(bins) - 1) if bins[cut] != bins[cut + 1]
        ]
        intervals = tuple(zip(ends[::2], ends[1::2], strict=True))
        return Within(self.column, intervals, bool(allowed[self.n_bins :].any()))

    def _bound(self, cut: int, cells: Floats) -> float:
        if cut in (0, self.n_bins):
            return math.inf if cut else -math.inf
        low, high = middle_of_gap(self.below[cut - 1], self.above[cut - 1])
        return readable(low, high, self.column.kind, grain_of(cells, self.column.kind))


@dataclass
class Grouped:
    """Categories, each with a value of its own unless they are many.

    Attributes:
        column: The column.
        categories: The categories. A missing cell counts as one more, after them.
        groups: Each one's value.
        costs: For each value, the bits that name its categories.
    """

    column: Column
    categories: list[Category]
    groups: NDArray[np.intp]
    costs: Floats
    n_bins = 0

    @classmethod
    def learn(cls, column: Column, cells: Categories, labels: Integers, unit: float) -> "Grouped":
        """`unit` is the evidence that each example carries."""
        codes = cells.codes % (len(cells.values) + 1)
        counts = np.bincount(codes, minlength=len(cells.values) + 1)
        n_seen = np.count_nonzero(counts)
        alone = counts * unit > (1 if n_seen > _FEW_CATEGORIES else 0)
        if np.count_nonzero(alone) >= MAX_VALUES:
            commonest = np.sort(counts)[-MAX_VALUES // 2]
            alone = counts > max(commonest, len(codes) / 100)
        costs = [1 + T.cat * math.log2(max(n_seen - 1, 1))] * np.count_nonzero(alone)
        groups = np.where(alone, alone.cumsum() - 1, -1)
        if n_seen >= MAX_VALUES:
            candidates = np.flatnonzero(~alone & (counts * unit > 1))
            alike = _group_alike(codes, labels, candidates, unit)
            for members in alike[: MAX_VALUES - 1 - len(costs)]:
                groups[members] = len(costs)
                costs.append(len(members) * math.log2(n_seen / len(members) + 1))
        if ((groups < 0) & (counts > 0)).any():
            groups[groups < 0] = len(costs)
            costs.append(_NEVER)
        return cls(column, cells.values, groups, np.array(costs))

    def encode(self, cells: Categories) -> NDArray[np.intp]:
        """Each cell's value. That of a category which has none is arbitrary."""
        if cells.values is self.categories:
            return self.groups[cells.codes]
        known = dict(zip(self.categories, self.groups, strict=False))
        groups = [*(known.get(category, 0) for category in cells.values), self.groups[-1]]
        return np.maximum(groups, 0)[cells.codes]

    def specimens(self) -> Categories:
        """One cell of each value."""
        values, first = np.unique(self.groups, return_index=True)
        return Categories(self.categories, first[values >= 0])

    def condition(self, allowed: Bits, cells: Categories) -> OneOf:
        """List the allowed categories, or the others if that is shorter."""
        negated = bool(self.costs @ allowed > self.costs @ (1 - allowed))
        listed = np.flatnonzero(np.append(allowed != negated, False)[self.groups]).tolist()
        values = (self.categories[code] if code < len(self.categories) else None for code in listed)
        return OneOf(self.column, tuple(values), negated)


Attribute = Binned | Grouped


def _group_alike(
    codes: NDArray[np.intp], labels: Integers, candidates: NDArray[np.intp], unit: float
) -> list[NDArray[np.intp]]:
    """Groups of categories with like mixes of classes, largest first.

    There are none if the categories say nothing of the class: groups would only fit chance.
    """
    rows = np.isin(codes, candidates)
    if not rows.any():
        return []
    counts = unit * cross_table(candidates.searchsorted(codes[rows]), labels[rows])
    if information(counts) <= 0:
        return []
    totals = counts.sum(axis=1)
    purity = np.digitize(counts.max(axis=1) / totals, [0.6, 0.75, 0.9])
    keys = (counts.argmax(axis=1) * 4 + purity) * 2 + (totals > 2 * totals.mean())
    if len(np.unique(keys)) > MAX_VALUES // 2:
        keys = counts.argmax(axis=1)
    sizes = np.bincount(keys, totals)
    return [candidates[keys == key] for key in np.argsort(-sizes, kind="stable") if sizes[key]]


def cross_table(codes: NDArray[np.intp], labels: Integers) -> Integers:
    """The examples of each value (rows) and class (columns)."""
    shape = codes.max() + 1, labels.max() + 1
    return np.bincount(codes * shape[1] + labels, minlength=shape[0] * shape[1]).reshape(shape)


def information(counts: NDArray[np.number]) -> float:
    """The log Bayes factor for a cross table's rows differing in their mixes of classes."""
    counts = counts[:, counts.any(axis=0)]
    shares = counts.sum(axis=0) / counts.sum()
    apart = max(
        (gammaln(counts + strength * shares) - gammaln(strength * shares)).sum()
        - (gammaln(counts.sum(axis=1) + strength) - gammaln(strength)).sum()
        for strength in (1.0, 8.0)
    )
    return float(apart - counts.sum(axis=0) @ np.log(shares))
