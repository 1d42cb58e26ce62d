"""A table's cells before they have a meaning, in blocks of rows."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from graftwood.words import PADDING, quote

Mask = NDArray[np.bool_]


class Block(NamedTuple):
    """Some rows, and the line that each starts on. Cells are text, except from Parquet."""

    cells: pa.Table
    lines: NDArray[np.int64]

    def where(self, kept: Mask) -> "Block":
        return self if kept.all() else Block(self.cells.filter(kept), self.lines[kept])


@dataclass
class Sheet:
    """An open table.

    Attributes:
        names: Each column's name, or "" if it has none.
        blocks: The rows below the header, read as they are asked for.
        form: The kind of file, in words.
        separator: The character between cells, if the file is text.
        expected_rows: A guess on the low side, so that a table too large is refused at once.
        expected_bytes: Its size once unpacked, if that is known.
        remarks: What was skipped so far.
    """

    names: list[str]
    blocks: Iterator[Block]
    form: str
    separator: str = ""
    expected_rows: int = 0
    expected_bytes: int = 0
    remarks: list[str] = field(default_factory=list)

    @cached_property
    def labels(self) -> list[str]:
        """The names, with one made up for each column that has none."""
        return [name or f"column {place}" for place, name in enumerate(self.names, 1)]

    @property
    def noun(self) -> str:
        return "line" if self.separator else "row"

    def cells(self, block: Block, place: int) -> "Cells":
        return Cells(self.labels[place], block.cells.column(place), block.lines, self.noun)


class Cells(NamedTuple):
    """One column of a block, and what a message needs in order to point at a cell."""

    name: str
    array: pa.ChunkedArray
    lines: NDArray[np.int64]
    noun: str

    def text(self) -> pa.ChunkedArray:
        """Without padding, and "" where a cell is empty."""
        try:
            return trimmed(self.array)
        except (pa.ArrowInvalid, pa.ArrowNotImplementedError):
            raise ValueError(
                f"Column {quote(self.name)} holds {self.array.type}, which a model can't use. "
                "Leave it out with --ignore."
            ) from None

    def distinct(self) -> tuple[pa.Array, NDArray[np.int32]]:
        """The different texts, and each row's place among them."""
        coded = self.text().cast(pa.large_string()).combine_chunks().dictionary_encode()
        return coded.dictionary, coded.indices.to_numpy()

    def at(self, row: int) -> str:
        """The start of a message about one cell."""
        cell = quote(str(self.array[int(row)]).strip(PADDING))
        return f"Column {quote(self.name)} has {cell} in {self.noun} {self.lines[row]}"


def trimmed(array: pa.ChunkedArray) -> pa.ChunkedArray:
    return pc.utf8_trim(array.cast(pa.string()).fill_null(""), PADDING)


def as_numpy(array: pa.Array | pa.ChunkedArray) -> NDArray:
    return array.to_numpy(zero_copy_only=False)


def matches(text: pa.Array, pattern: str) -> Mask:
    return as_numpy(pc.match_substring_regex(text, pattern))


def block_of(rows: Sequence[Sequence[str]], lines: Sequence[int], width: int) -> Block:
    """Rows of equal length, turned into columns."""
    cells = pa.array(list(chain.from_iterable(rows)), pa.string())
    columns = [cells.take(np.arange(place, len(cells), width)) for place in range(width)]
    return Block(pa.table(columns, list(map(str, range(width)))), np.array(lines, np.int64))


def rows_equal_to(row: Sequence[str], block: Block) -> Mask:
    same = np.ones(len(block.lines), bool)
    for place, cell in enumerate(row):
        if not same.any():
            break
        same &= as_numpy(pc.equal(trimmed(block.cells.column(place)), cell.strip(PADDING)))
    return same


def data_rows(
    blocks: Iterable[Block], header: Sequence[str], skipped_lines: Sequence[int]
) -> Iterator[Block]:
    """Drop skipped lines, repeats of the header, and the empty rows above and below the data."""
    held: list[Block] = []
    started = False
    for block in blocks:
        block = block.where(~np.isin(block.lines, skipped_lines))
        if len(header) > 1:
            block = block.where(~rows_equal_to(header, block))
        places = np.arange(len(block.lines))
        filled = places[~rows_equal_to([""] * len(header), block)] if len(header) > 1 else places
        if len(filled):
            yield from held
            yield block.where((started | (places >= filled[0])) & (places <= filled[-1]))
            block, held, started = block.where(places > filled[-1]), [], True
        if started and len(block.lines):
            held.append(block)
