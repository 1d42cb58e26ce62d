"""What a model knows of each column. `predict`, the command line and the exports all follow it."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Sequence
from functools import cached_property
from typing import Literal

import msgspec
import numpy as np
import pandas as pd
from msgspec.structs import replace

from evosearch.learning.cells.spelling import (
    ALWAYS_MISSING,
    MISSING_AMONG_NUMBERS,
    MISSING_OR_CATEGORY,
    Category,
    category_matcher,
    fold,
    fold_label,
    tidy,
)
from evosearch.learning.columns import Kind, as_categories, as_numbers, has_zone, kind_of

MOST_CATEGORIES_LISTED = 60
"""Up to this many, all of a used column's categories are kept, so that new ones are noticed."""
_MOST_PUBLIC_CATEGORIES = 20


class ColumnDescription(msgspec.Struct, frozen=True, omit_defaults=True, dict=True):
    """What one column holds, and how its cells are spelled.

    Attributes:
        name: The column's name, or x0, x1, ... if it had none.
        kind: "number"; "boolean", which is 0 or 1; "time", in seconds since 1970, where a time
            with no offset is in UTC; "duration", in seconds, which a time of day is too; or
            "category".
        gaps: Whether training had missing cells. If not, a formula is undefined on a gap.
        missing: The user's own words for a missing value.
        categories: The categories, in their order if they are `ordered`.
        ordered: Whether the categories form a scale.
        complete: Whether `categories` lists all that training had.
        match: How a cell is matched to a category: "exact"; "trimmed", which ignores padding; or
            "folded", which also ignores case, width and a last full stop.
        spellings: Other spellings that training had, each with its category.
        decimal: The decimal mark of numbers that are text, if training showed one.
        unit: What was written beside the numbers. "%" divides them by 100.
        date_order: The order of dates that are text with the year last, if training showed one.
        zoned: Whether training's times had a time zone or an offset.
        span: The least and the greatest number in training, if the model uses the column.
    """

    name: str
    kind: Kind
    gaps: bool = False
    missing: tuple[str, ...] = ()
    categories: tuple[Category, ...] = ()
    ordered: bool = False
    complete: bool = True
    match: Literal["exact", "trimmed", "folded"] = "trimmed"
    spellings: tuple[tuple[str, Category], ...] = ()
    decimal: Literal["", ".", ","] = ""
    unit: str = ""
    date_order: Literal["", "day-first", "month-first"] = ""
    zoned: bool = False
    span: tuple[float, float] | None = None

    @property
    def gap_words(self) -> frozenset[str]:
        """The folded texts that stand for a missing cell, unless they are categories."""
        if self.kind != "category":
            usual = MISSING_AMONG_NUMBERS
        else:
            usual = frozenset() if self.match == "exact" else ALWAYS_MISSING | MISSING_OR_CATEGORY
        return usual | set(map(fold, self.missing))

    @property
    def gap_numbers(self) -> list[float]:
        """The numbers, such as -999, that stand for a missing cell."""
        return [float(word) for word in self.missing if re.fullmatch(r"[-+]?(\d+\.?\d*|inf)", word)]

    def category_of(self, cell: Category) -> Category | None:
        """A cell's category, None if it stands for a gap, or the cell itself if it is new."""
        return self._matcher(cell)

    def folds(self, category: Category) -> bool:
        """Whether a cell in another letter case is still this category."""
        loose = self.match == "folded" or (self.match != "exact" and not isinstance(category, str))
        return loose and self._keys[fold_label(str(category))] <= 1

    def spellings_of(self, category: Category) -> list[Category]:
        """The category, and each other way that training spelled it."""
        return [category, *(text for text, meant in self.spellings if meant == category)]

    def keeping(self, named: Collection[Category]) -> "ColumnDescription":
        """This description without the categories that aren't needed to match the `named` ones."""
        # "Aa" beside "AA", or the region "NA", would be taken for something else if forgotten.
        keys = {fold_label(str(category)) for category in named} | self.gap_words
        kept = tuple(c for c in self.categories if named and fold_label(str(c)) in keys)
        if len(kept) == len(self.categories):
            return self
        spellings = tuple(pair for pair in self.spellings if pair[1] in named)
        return replace(self, categories=kept, spellings=spellings, complete=False)

    @cached_property
    def _keys(self) -> Counter[str]:
        return Counter(fold_label(str(category)) for category in self.categories)

    @cached_property
    def _matcher(self) -> Callable[[Category], Category | None]:
        return category_matcher(self.categories, self.match, self.gap_words)


def may_name_people(categories: Sequence[Category]) -> bool:
    """Whether there are many categories, or e-mail addresses. Neither is shown without need."""
    many = len(categories) > _MOST_PUBLIC_CATEGORIES
    return many or any(re.search(r"\w@\w", str(category)) for category in categories)


def describe_columns(
    frame: pd.DataFrame, names: Sequence[str], booleans: Literal["boolean", "category"] = "boolean"
) -> list[ColumnDescription]:
    """Describe the columns that a model learns from. `booleans` is the kind that those get."""
    return [
        _describe(cells, name, booleans)
        for name, (_, cells) in zip(names, frame.items(), strict=True)
    ]


def _describe(cells: pd.Series, name: str, booleans: Kind) -> ColumnDescription:
    kind = booleans if (found := kind_of(cells)) == "boolean" else found
    if kind != "category":
        numbers = as_numbers(cells, name)
        low, high = float(np.fmin.reduce(numbers)), float(np.fmax.reduce(numbers))
        zoned, span = kind == "time" and has_zone(cells), (low, high) if low <= high else None
        return ColumnDescription(name, kind, cells.hasnans, zoned=zoned, span=span)
    ordered = bool(getattr(cells.dtype, "ordered", False))
    categories = as_categories(cells).values
    if ordered:  # The whole scale, with the steps that training lacks
        scale = as_categories(pd.Series(cells.cat.categories))
        categories = [scale.values[code] for code in scale.codes]
    distinct_when_trimmed = len({tidy(str(category)) for category in categories}) == len(categories)
    return ColumnDescription(
        name,
        kind,
        cells.hasnans,
        categories=tuple(categories),
        ordered=ordered,
        match="trimmed" if distinct_when_trimmed else "exact",
    )
