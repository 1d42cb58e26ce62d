"""A column as a GABIL attribute: at most 63 values, each a bin of numbers or some categories.

A column that needs more values becomes several attributes, of which the first matters most.
"""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from evosearch.learning.columns import Categories, Category
from gabil.data.cuts import choose_cuts
from gabil.data.groups import group_alike
from gabil.data.thresholds import middle_of_gap
from gabil.data.training import Training
from gabil.kernels.hypotheses import Bits, Floats, Integers
from gabil.kernels.matching import MAX_VALUES
from gabil.model.conditions import Cells, Column, Mask, OneOf, Within

_NEVER = 1e6
"""The cost, in bits, of naming values that are too rare to learn from."""
_FEW_CATEGORIES = 8
"""In a column with more categories than this, one that is seen once gets no value of its own."""
_COMMON_ROWS = 10
"""A category of a group can also be named singly if it has this many rows."""
_NAMED = MAX_VALUES - 1
"""The values that are left beside one for all the rest, or for a missing number."""
_COMMON_SHARE = 0.01
"""Where categories are too many, one keeps a value of its own only with this share of the rows."""
_MOST_SINGLES = 4 * _NAMED
# Neighbouring cuts, and sets of categories, make nearly the same rules. So a choice among them
# costs only a share of the bits that would name it.
_CUT_SHARE, _CATEGORY_SHARE = 0.7, 0.5


@dataclass
class Binned:
    """Numbers in bins. If any are missing, one more value stands for those.

    Attributes:
        column: The column.
        below: For each cut, the greatest number under it.
        above: For each cut, the least number over it.
        costs: For each value, as in `gabil.kernels.conditions.Costs`.
    """

    column: Column
    below: Floats
    above: Floats
    costs: Floats

    @classmethod
    def learn(
        cls, column: Column, cells: Floats, labels: Integers, n_even: int, n_boundaries: int
    ) -> list["Binned"]:
        n_known = len(cells) - np.count_nonzero(np.isnan(cells))
        order = cells.argsort()[:n_known]
        values = cells[order]
        all_cuts = choose_cuts(values, labels[order], n_even, n_boundaries, _NAMED - 1)
        count = max(1, math.ceil(len(all_cuts) / (_NAMED - 1)))
        bound = 1 + _CUT_SHARE * math.log2(max(len(all_cuts), 1))
        attributes = []
        for cuts in (all_cuts[first::count] for first in range(count)):
            costs = np.array([bound] * (len(cuts) + 1) + [1.0] * int(n_known < len(cells)))
            attributes.append(cls(column, values[cuts - 1], values[cuts], costs))
        return attributes

    @property
    def n_bins(self) -> int:
        return len(self.below) + 1

    def encode(self, cells: Floats) -> NDArray[np.intp]:
        return np.where(np.isnan(cells), len(self.costs) - 1, self.below.searchsorted(cells))

    def specimens(self) -> Cells:
        """One cell of each value."""
        cells = [*self.below, self.above[-1] if len(self.above) else 0.0, np.nan]
        return np.array(cells[: len(self.costs)])

    def condition(self, allowed: Bits, training: Training) -> Within:
        bins, grid = [0, *allowed[: self.n_bins].tolist(), 0], training.grid(self.column)
        cuts = [cut for cut in range(len(bins) - 1) if bins[cut] != bins[cut + 1]]
        intervals = tuple(
            (
                grid.lower_bound(*self.gap(low)) if low else -math.inf,
                grid.upper_bound(*self.gap(high)) if high < self.n_bins else math.inf,
            )
            for low, high in zip(cuts[::2], cuts[1::2], strict=True)
        )
        return Within(self.column, intervals, bool(allowed[self.n_bins :].any()))

    def gap(self, cut: int) -> tuple[float, float]:
        """The range of good thresholds between the bin `cut` and the one below it."""
        return middle_of_gap(self.below[cut - 1], self.above[cut - 1])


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
    def learn(
        cls, column: Column, cells: Categories, labels: Integers, unit: float
    ) -> list["Grouped"]:
        """`unit` is the evidence that each example carries."""
        codes = cells.codes % (len(cells.values) + 1)
        counts = np.bincount(codes, minlength=len(cells.values) + 1)
        n_seen = np.count_nonzero(counts)
        alone = counts * unit > (1 if n_seen > _FEW_CATEGORIES else 0)
        if np.count_nonzero(alone) > _NAMED:
            alone = counts > max(np.sort(counts)[-MAX_VALUES // 2], len(codes) * _COMMON_SHARE)
        values = [*np.flatnonzero(alone)[:, None]]
        singles = []
        if n_seen > _NAMED:
            others = np.flatnonzero(~alone & (counts > 0))
            values += group_alike(codes, labels, others, unit)
            # A category may matter only beside another column, which groups can't show.
            common = others[counts[others] * unit >= _COMMON_ROWS]
            singles = [*common[np.argsort(-counts[common], kind="stable")][:_MOST_SINGLES, None]]
        return [
            cls._of(column, cells.values, part[start : start + _NAMED], counts > 0)
            for part in (values, singles)
            for start in range(0, len(part), _NAMED)
        ]

    @classmethod
    def _of(
        cls, column: Column, categories: list[Category], values: list[NDArray[np.intp]], seen: Mask
    ) -> "Grouped":
        groups, costs, n_seen = np.full(len(seen), -1), [], int(seen.sum())
        single = 1 + _CATEGORY_SHARE * math.log2(max(n_seen - 1, 1))
        for value, members in enumerate(values):
            groups[members], size = value, len(members)
            costs.append(single if size == 1 else size * math.log2(n_seen / size + 1))
        if (seen & (groups < 0)).any():
            groups[groups < 0] = len(costs)
            costs.append(_NEVER)
        return cls(column, categories, groups, np.array(costs))

    def encode(self, cells: Categories) -> NDArray[np.intp]:
        """Each cell's value. That of a category which has none is arbitrary."""
        if cells.values is self.categories:
            return self.groups[cells.codes]
        known = dict(zip(self.categories, self.groups, strict=False))
        groups = [*(known.get(category, 0) for category in cells.values), self.groups[-1]]
        return np.maximum(groups, 0)[cells.codes]

    def specimens(self) -> Cells:
        """One cell of each value."""
        values, first = np.unique(self.groups, return_index=True)
        return Categories(self.categories, first[values >= 0])

    def condition(self, allowed: Bits, training: Training) -> OneOf:
        """List the allowed categories, or the others if that is shorter."""
        negated = bool(self.costs @ allowed > self.costs @ (1 - allowed))
        listed = np.flatnonzero(np.append(allowed != negated, False)[self.groups]).tolist()
        values = (self.categories[code] if code < len(self.categories) else None for code in listed)
        return OneOf(self.column, tuple(values), negated)


Attribute = Binned | Grouped
