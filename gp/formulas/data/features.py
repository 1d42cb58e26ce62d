"""From a table's columns to the numbers that a formula takes as inputs."""

import math
from collections.abc import Callable, Collection, Iterator, Sequence
from functools import cache
from typing import Any, Literal

import msgspec
import numpy as np
import pandas as pd
from numpy.typing import NDArray

from evosearch.learning.columns import (
    Categories,
    Category,
    as_categories,
    as_numbers,
    is_categorical,
    kind_of,
)
from evosearch.learning.rows import Rows
from gp.formulas.data.calendar import CYCLES

MOST_CATEGORIES = 64
"""Indicators for one column. Rarer values get none, like those first seen at `predict`."""

MOST_GROUPS = 10_000
"""In the table of a constant that varies by group."""

STEP_SIGNS = {"above": ">", "at least": ">="}
_FIRST_TIME, _LAST_TIME = -6.2e10, 2.5e11
"""Seconds since 1970. Dates between these can be written with a year of four digits."""

Kind = Literal[
    "number", "time", "duration", "equals", "missing", "above", "at least", "among", "effect"
]
View = Literal["", "time", "hour", "weekday", "month"]


class Feature(msgspec.Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    """One input of a formula.

    Attributes:
        column: The index of its column in the table.
        kind: The column's "number", or its "time" or "duration" in seconds; or 1 where the column
            "equals" `value`, or is "missing", and 0 elsewhere. The rest are derived inputs: 1
            where the column is "above" or "at least" `value`, or "among" the one group; or the
            "effect" of its group. They too are 0 elsewhere.
        value: The category or the threshold, or else the number that fills any gaps.
        view: For a derived input on a time: the "time" itself, or its place in a calendar's cycle.
        groups: Groups of categories, and `effects` a number for each.
        exhaustive: Whether it is undefined on other categories, as a group's constant is.
    """

    column: int
    kind: Kind = "number"
    value: Category | None = None
    view: View = ""
    groups: tuple[tuple[Category, ...], ...] = ()
    effects: tuple[float, ...] = ()
    exhaustive: bool = False

    @property
    def is_derived(self) -> bool:
        return self.is_step or self.kind in ("among", "effect")

    @property
    def is_step(self) -> bool:
        return self.kind in STEP_SIGNS

    @property
    def reads_categories(self) -> bool:
        return self.kind in ("equals", "among", "effect") and not self.view

    @property
    def levels(self) -> list[tuple[tuple[Category, ...], float]]:
        """For an input on categories: each group that it names, and its value there."""
        if self.kind == "equals":
            return [] if self.value is None else [((self.value,), 1.0)]
        return list(zip(self.groups, self.effects or (1.0,), strict=False))

    @property
    def is_indicator(self) -> bool:
        return self.kind in ("equals", "missing")

    def values(self, cells: Any, knows_gaps: bool = True) -> NDArray[np.float64]:
        """This input on each row, from its column's numbers or `Categories`.

        Unless the model `knows_gaps`, a gap is no more a category than it is a number.
        """
        gaps = cells.codes < 0 if isinstance(cells, Categories) else np.isnan(cells)
        if self.kind == "missing":
            return gaps.astype(np.float64)
        if self.is_step:
            found = 1.0 * (cells > self.value if self.kind == "above" else cells >= self.value)
        elif self.kind == "equals" or self.is_derived:
            found = self._looked_up(CYCLES[self.view].of(cells) if self.view else cells)
        else:
            return cells if self.value is None else np.where(gaps, self.value, cells)
        return found if knows_gaps else np.where(gaps, np.nan, found)

    def _looked_up(self, cells: Categories) -> NDArray[np.float64]:
        # The last is for a gap, whose code is -1.
        by_code = np.full(len(cells.values) + 1, np.nan if self.exhaustive else 0.0)
        codes = {category: code for code, category in enumerate(cells.values)}
        for group, effect in self.levels:
            by_code[[codes[one] for one in group if one in codes]] = effect
        return by_code[cells.codes]

    def is_well_formed(self) -> bool:
        """Whether its fields suit its kind, as those from a file or a user's text may not."""
        if self.kind not in ("among", "effect"):
            is_number = isinstance(self.value, int | float) and math.isfinite(self.value)
            if self.groups or self.effects or self.view not in ("", "time" * self.is_step):
                return False
            if self.view == "time":
                return is_number and _FIRST_TIME <= float(self.value or 0) <= _LAST_TIME
            if self.kind == "equals":
                return self.value is not None
            return is_number or (self.value is None and not self.is_step)
        named = [category for group in self.groups for category in group]
        return (
            (len(self.groups), len(self.effects))
            == ((1, 0) if self.kind == "among" else (len(self.effects),) * 2)
            and all(self.groups)
            and all(map(math.isfinite, self.effects))
            and 0
            < len(named)
            == len(set(named))
            <= (MOST_GROUPS if self.exhaustive else MOST_CATEGORIES)
            and self.view != "time"
            and (not self.view or set(named) <= set(CYCLES[self.view].names))
        )


def comparable_columns(frame: pd.DataFrame, names: Sequence[str]) -> Iterator[NDArray[Any]]:
    """Each column as numbers, one at a time, since a table may be large."""
    for name, (_, column) in zip(names, frame.items(), strict=True):
        yield as_categories(column).codes if is_categorical(column) else as_numbers(column, name)


def choose_features(frame: pd.DataFrame, names: Sequence[str], rows: Rows) -> list[Feature]:
    """Input `i` comes from column `i`. Further indicators follow."""
    firsts, extras = [], []
    for index, (_, column) in enumerate(frame.items()):
        if is_categorical(column):
            found = _indicators(index, as_categories(column), rows)
        else:
            found = _numeric(index, column, as_numbers(column, names[index]), rows)
        firsts.append(found[0])
        extras += found[1:]
    numbers = [feature for feature in firsts if not feature.is_indicator]
    # Where some of a record's amounts go missing, any may, though no training row shows it.
    if len(numbers) < len(firsts) and any(feature.value is not None for feature in numbers):
        for feature in (f for f in numbers if f.kind == "number" and f.value is None):
            values = as_numbers(frame.iloc[rows.indices, feature.column], names[feature.column])
            if len(np.unique(values)) > MOST_CATEGORIES:
                firsts[feature.column] = Feature(
                    feature.column, value=_median(values, rows.weights)
                )
    return firsts + extras


def _indicators(index: int, categories: Categories, rows: Rows) -> list[Feature]:
    weights = np.bincount(categories.codes[rows.indices] + 1, rows.weights)
    commonest = np.argsort(-weights[1:], kind="stable")[:MOST_CATEGORIES]
    found = [Feature(index, "equals", categories.values[code]) for code in sorted(commonest)]
    return found + [Feature(index, "missing")] * bool(weights[0])


def _numeric(
    index: int, column: pd.Series, values: NDArray[np.float64], rows: Rows
) -> list[Feature]:
    kind: Any = kind_of(column).replace("boolean", "number")
    if not np.isnan(values).any():
        return [Feature(index, kind)]
    values = values[rows.indices]
    known = ~np.isnan(values)
    if not known.any():
        return [Feature(index, kind, 0.0)]
    median = _median(values[known], rows.weights[known])
    return [Feature(index, kind, median), Feature(index, "missing")]


def _median(values: NDArray[np.float64], weights: NDArray[np.float64]) -> float:
    return float(np.quantile(values, 0.5, weights=weights, method="inverted_cdf"))


def takes_gaps(feature: Feature, features: Sequence[Feature], had_gaps: bool) -> bool:
    """Whether an indicator or a derived input is 0 on a gap. Otherwise it is undefined there."""
    return had_gaps or (feature.is_step and features[feature.column].value is not None)


def reader(
    frame: pd.DataFrame, features: Sequence[Feature], names: Sequence[str]
) -> Callable[[int], NDArray[np.float64]]:
    """A function that gives an input's values from `frame`."""

    @cache
    def categories(column: int) -> Categories:
        found = as_categories(frame.iloc[:, column])
        return found._replace(codes=found.codes.astype(np.min_scalar_type(-1 - len(found.values))))

    def read(index: int) -> NDArray[np.float64]:
        feature, column = features[index], features[index].column
        if feature.reads_categories:
            return feature.values(categories(column))
        if feature.kind == "missing":
            return frame.iloc[:, column].isna().to_numpy(np.float64)
        return feature.values(as_numbers(frame.iloc[:, column], names[column]))

    return read


def index_among(features: list[Feature], feature: Feature) -> int:
    """The feature's index. A new one is added at the end."""
    if feature not in features:
        features.append(feature)
    return features.index(feature)


def only_used(
    features: Sequence[Feature], used: Collection[int], n_columns: int
) -> dict[int, Feature]:
    """The features to keep, by their old indices. They hold no cell that isn't `used`.

    Each column keeps its first feature, so that input `i` still comes from column `i`.
    """
    kept = {index: features[index] for index in sorted({*range(n_columns), *used})}
    stepped = {features[index].column for index in used if features[index].is_step}
    for index in kept.keys() - used - stepped:
        kind = features[index].kind
        kept[index] = Feature(index, "missing" if kind == "equals" else kind)
    return kept
