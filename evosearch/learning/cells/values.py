"""Cells read as numbers, dates or durations, under each convention that they may follow."""

from collections.abc import Collection
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from evosearch.learning.cells.spelling import fold
from evosearch.learning.cells.text import Cells, Floats, Mask, matches
from evosearch.text import count

DECIMAL_MARKS, DATE_ORDERS = (".", ","), ("day-first", "month-first")
"""The conventions that can give one cell two meanings."""


@dataclass
class Values:
    """A column's values, NaN where there is none. Dates are seconds since 1970.

    Attributes:
        readings: The values under each convention that fits best. If the convention makes no
            difference, there is one reading, under "".
        unread: The cells that are neither values nor missing.
        unit: What was written beside the numbers.
        gap_words: The words found that stand for a missing value.
        zoned: Whether some date had a time zone or an offset.
    """

    readings: dict[str, Floats]
    unread: Mask
    unit: str = ""
    gap_words: set[str] = field(default_factory=set)
    zoned: bool = False

    @classmethod
    def certain(cls, values: Floats, convention: str = "") -> "Values":
        return cls({convention: values}, np.isinf(values))

    @classmethod
    def best_of(
        cls, readings: dict[str, Floats], texts: pa.Array, codes: NDArray[np.int32], cells: Cells
    ) -> "Values":
        """From readings of the distinct `texts` of `cells`, keep those that read the most rows."""
        gaps, rows = cells.are_gaps(texts), np.bincount(codes, minlength=len(texts))
        readings = {name: np.where(gaps, np.nan, read) for name, read in readings.items()}
        scores = {name: rows[~np.isnan(read)].sum() for name, read in readings.items()}
        best = {name: readings[name] for name in scores if scores[name] == max(scores.values())}
        first, *others = best.values()
        if others and np.array_equal(first, others[0], equal_nan=True):
            best = {"": first}
        return cls(
            {name: read[codes] for name, read in best.items()},
            ~(np.isfinite(list(best.values())).all(axis=0) | gaps)[codes],
            gap_words=set(map(fold, texts.filter(gaps).to_pylist())),
        )

    @property
    def any_reading(self) -> Floats:
        return next(iter(self.readings.values()))

    @property
    def convention_shown(self) -> str:
        """The convention that alone fits the column, or "" if there is none."""
        return next(iter(self.readings)) if len(self.readings) == 1 else ""

    def settle(self, cells: Cells, separator: str, *evidence: Collection[str]) -> str:
        """The convention that is meant: the column's own, or that of the first `evidence`."""
        for conventions in (self.readings, *evidence):
            if len(meant := self.readings.keys() & conventions) == 1:
                return meant.pop()
        # 1.234 is a decimal, except in files with semicolons. 1,234 could be either anywhere.
        if "." in self.readings and separator != ";" and not matches(cells.text(), ",").any():
            return "."
        one, other = self.readings.values()
        row = int(np.argmax((one != other) & ~np.isnan(one)))
        option = "--decimal" if "." in self.readings else "--dates"
        options = " or ".join(f"{option} {convention}" for convention in self.readings)
        advice = f"Pass {options}" if cells.from_file else "Convert the column."
        raise ValueError(f"{cells.at(row)}, which can be read in two ways. {advice}")

    def unread_error(self, cells: Cells, kind: str, advice: str = "") -> ValueError:
        """The error for the first cell that is not of this `kind`."""
        row, more = int(self.unread.argmax()), int(self.unread.sum()) - 1
        noun = {"time": "date", "duration": "time"}.get(kind, "number")
        unit = f" in {self.unit}" if self.unit else ""
        also = f" ({count(more, 'more cell')} too)" if more else ""
        options = f", or pass --missing with that text, or --skip-line {cells.lines[row]}"
        return ValueError(
            f"{cells.at(row)}, which is not a {noun}{unit} like the rest{also}. "
            f"Correct it{options * cells.from_file}.{advice}"
        )
