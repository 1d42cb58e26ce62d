"""An open table: its columns' names, and its cells in blocks of rows."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import ArrayLike, NDArray

from evosearch.learning.cells.text import Cells, Mask, as_numpy, trimmed


class Block(NamedTuple):
    """Some rows, and the line that each starts on."""

    cells: pa.Table
    lines: NDArray[np.int64]

    @classmethod
    def of(cls, columns: Sequence[pa.Array], lines: ArrayLike) -> "Block":
        names = list(map(str, range(len(columns))))
        return cls(pa.table(columns, names), np.array(lines, np.int64))

    def where(self, kept: Mask) -> "Block":
        return self if kept.all() else Block(self.cells.filter(kept), self.lines[kept])


@dataclass
class Sheet:
    """An open table.

    Attributes:
        names: Each column's name, or "" if it has none.
        blocks: The rows below the header, read as they are asked for.
        format: The kind of file.
        form: The same in words, with its details.
        separator: The character between cells, if the file is text.
        expected_rows: A guess on the low side, so that a table too large is refused at once.
        expected_bytes: Its size once unpacked, if that is known.
        remarks: What was skipped so far.
        missing: The user's own words for a missing value.
    """

    names: list[str]
    blocks: Iterator[Block]
    format: Literal["text", "workbook", "parquet"]
    form: str
    separator: str = ""
    expected_rows: int = 0
    expected_bytes: int = 0
    remarks: list[str] = field(default_factory=list)
    missing: Sequence[str] = ()

    @cached_property
    def labels(self) -> list[str]:
        """A different name for each column. As in pandas, the second "x" is "x.1"."""
        labels: dict[str, None] = {}
        repeats = dict.fromkeys(self.names, 0)
        for place, name in enumerate(self.names, 1):
            label = stem = name or f"column {place}"
            while label in labels or (label != name and label in repeats):
                repeats[name] += 1
                label = f"{stem}.{repeats[name]}"
            labels[label] = None
        return list(labels)

    @cached_property
    def namesakes(self) -> dict[int, int]:
        """For each column that repeats a name, the place of the first with that name."""
        first: dict[str, int] = {}
        pairs = ((place, first.setdefault(name, place)) for place, name in enumerate(self.names))
        return {place: other for place, other in pairs if place != other and self.names[place]}

    @property
    def noun(self) -> str:
        return "line" if self.format == "text" else "row"

    def cells(self, block: Block, place: int) -> Cells:
        array = block.cells.column(place)
        return Cells(
            self.labels[place], array, block.lines, self.noun, self.missing, from_file=True
        )


def is_empty(array: pa.ChunkedArray) -> Mask:
    if array.type in (pa.string(), pa.large_string()):
        return as_numpy(pc.equal(trimmed(array), ""))
    return as_numpy(array.is_null())


def without_outer_empty_rows(blocks: Iterable[Block]) -> Iterator[Block]:
    """Rows of nothing but separators stay between rows of data, so that predictions line up."""
    held: list[Block] = []
    started = False
    for block in blocks:
        empty, places = (
            np.full(len(block.lines), block.cells.shape[1] > 1),
            np.arange(len(block.lines)),
        )
        for column in block.cells.itercolumns():
            if not empty.any():
                break
            empty &= is_empty(column)
        if len(filled := places[~empty]):
            yield from held
            yield block.where((started | (places >= filled[0])) & (places <= filled[-1]))
            block, held, started = block.where(places > filled[-1]), [], True
        if started and len(block.lines):
            held.append(block)
