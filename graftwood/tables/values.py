"""Cells read as numbers or dates, in each of the ways that they can be meant."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from graftwood.tables.hints import Hints
from graftwood.tables.missing import NOT_A_VALUE
from graftwood.tables.sheet import Cells, Mask, as_numpy, matches
from graftwood.words import fold

Floats = NDArray[np.float64]

_OPTIONS = {
    ".": "--decimal .",
    ",": "--decimal ,",
    "day-first": "--dates day-first",
    "month-first": "--dates month-first",
}


@dataclass
class Values:
    """A column's values, NaN where there is none. Dates are seconds since 1970.

    Attributes:
        readings: The values under each convention that fits best. If the convention makes no
            difference, there is one reading, under "".
        unread: The cells that are neither values nor missing.
        unit: What was written beside the numbers.
        markers: The words found that stand for a missing value.
        numeral: The cells that have the look of a number, even with an odd unit or mark.
    """

    readings: dict[str, Floats]
    unread: Mask
    unit: str = ""
    markers: set[str] = field(default_factory=set)
    numeral: Mask | bool = False

    @classmethod
    def certain(cls, values: Floats, convention: str = "") -> "Values":
        return cls({convention: values}, np.zeros(len(values), bool))

    @classmethod
    def best_of(
        cls, readings: dict[str, Floats], texts: pa.Array, codes: NDArray[np.int32], hints: Hints
    ) -> "Values":
        """From readings of a column's distinct `texts`, keep those that read the most cells."""
        missing = marks_missing(texts, hints)
        rows = np.bincount(codes, minlength=len(texts))
        readings = {name: np.where(missing, np.nan, read) for name, read in readings.items()}
        scores = {name: rows[~np.isnan(read)].sum() for name, read in readings.items()}
        best = {name: readings[name] for name in scores if scores[name] == max(scores.values())}
        first, *others = best.values()
        if others and np.array_equal(first, others[0], equal_nan=True):
            best = {"": first}
        return cls(
            {name: read[codes] for name, read in best.items()},
            ((np.isnan(first) | np.isnan(others[0] if others else first)) & ~missing)[codes],
            markers=set(map(fold, texts.filter(missing).to_pylist())),
        )

    @property
    def any_reading(self) -> Floats:
        return next(iter(self.readings.values()))

    def settle(
        self, cells: Cells, separator: str, *evidence: Collection[str]
    ) -> tuple[str, Floats]:
        """The convention meant and its values. The first evidence that decides is followed."""
        for conventions in (self.readings, *evidence):
            if len(meant := self.readings.keys() & conventions) == 1:
                return (convention := meant.pop()), self.readings[convention]
        # 1.234 is a decimal, except in files with semicolons. 1,234 could be either anywhere.
        if "." in self.readings and separator != ";" and not matches(cells.text(), ",").any():
            return ".", self.readings["."]
        one, other = self.readings.values()
        row = int(np.argmax((one != other) & ~np.isnan(one)))
        options = " or ".join(_OPTIONS[convention] for convention in self.readings)
        raise ValueError(f"{cells.at(row)}, which can be read in two ways. Pass {options}")


def conventions_shown(columns: Iterable[Values]) -> set[str]:
    """The conventions that some column can only be read by."""
    return {next(iter(values.readings)) for values in columns if len(values.readings) == 1}


def marks_missing(texts: pa.Array, hints: Hints) -> Mask:
    words = sorted(NOT_A_VALUE | set(map(fold, hints.missing)))
    return as_numpy(pc.is_in(pc.utf8_lower(texts), pa.array(words, texts.type)))
