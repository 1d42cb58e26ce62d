"""A column's cells as an Arrow array, and the operations on their text that the parsers share."""

from collections.abc import Sequence
from datetime import timedelta
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from evosearch.learning.cells.spelling import MISSING_AMONG_NUMBERS, PADDING, fold
from evosearch.text import quote

Mask = NDArray[np.bool_]
Floats = NDArray[np.float64]


class Cells(NamedTuple):
    """One column's cells, typed or text, and what a message needs in order to point at one.

    Attributes:
        name: The column's name.
        array: The cells.
        lines: Each cell's line or row.
        noun: "line" or "row".
        missing: The user's own words for a missing value.
        from_file: Whether a message should name command-line options.
    """

    name: str
    array: pa.ChunkedArray
    lines: NDArray[np.int64]
    noun: str = "row"
    missing: Sequence[str] = ()
    from_file: bool = False

    def text(self, trim: bool = True) -> pa.ChunkedArray:
        """The cells as text. To `trim` it drops the padding, and makes "" of a null."""
        try:
            return trimmed(self.array) if trim else self.array.cast(pa.string())
        except (pa.ArrowInvalid, pa.ArrowNotImplementedError):
            raise ValueError(
                f"Column {quote(self.name)} holds {self.array.type}, which a model can't use. "
                "Leave it out with --ignore."
            ) from None

    def distinct(self) -> tuple[pa.Array, NDArray[np.int32]]:
        """The different texts, and each row's index in them."""
        return distinct(self.text())

    def are_gaps(self, texts: pa.Array) -> Mask:
        """Which of `texts` stand for a missing number, date or duration."""
        words = sorted(MISSING_AMONG_NUMBERS | set(map(fold, self.missing)))
        return as_numpy(pc.is_in(pc.utf8_lower(texts), pa.array(words, texts.type)))

    def at(self, row: int) -> str:
        """The start of a message about one cell."""
        cell = quote(str(self.array[int(row)]).strip(PADDING))
        return f"Column {quote(self.name)} has {cell} in {self.noun} {self.lines[row]}"


def as_arrow(values: Sequence[Any]) -> pa.Array:
    """Python values as an array of their type or, if they have several types, as text."""
    types = set(map(type, values)) - {type(None)}
    if len(types) <= 1 or types == {int, float}:
        return pa.array(values)
    return pa.array(list(map(as_text, values)), pa.string())


def as_text(value: Any) -> str:
    """A typed cell, written so that the parsers can read it in only one way."""
    if isinstance(value, timedelta):
        return f"{'-' * (value.days < 0)}PT{abs(value).total_seconds():f}S"
    text = "" if value is None else str(value)
    if not isinstance(value, float):
        return text
    # 1.234 could be taken for a thousand, and 1.2340 can't.
    return text + "0" if text[-4:-3] == "." and "e" not in text else text.removesuffix(".0")


def same_cells(one: pa.ChunkedArray, other: pa.ChunkedArray) -> bool:
    return bool(one.equals(other) or trimmed(one).equals(trimmed(other)))


def trimmed(array: pa.ChunkedArray) -> pa.ChunkedArray:
    return pc.utf8_trim(array.cast(pa.string()).fill_null(""), PADDING)


def distinct(text: pa.Array | pa.ChunkedArray) -> tuple[pa.Array, NDArray[np.int32]]:
    coded = pa.chunked_array(text.cast(pa.large_string())).combine_chunks().dictionary_encode()
    return coded.dictionary, coded.indices.to_numpy()


def as_numpy(array: pa.Array | pa.ChunkedArray) -> NDArray[Any]:
    return array.to_numpy(zero_copy_only=False)


def matches(text: pa.Array, pattern: str) -> Mask:
    return as_numpy(pc.match_substring_regex(text, pattern))


def as_floats(digits: pa.Array, valid: Any = None) -> Floats:
    """Digits as numbers, with NaN where they are not `valid` (by default, where they are "")."""
    valid = pc.not_equal(digits, "") if valid is None else valid
    return as_numpy(pc.if_else(valid, digits, None).cast(pa.float64()))
