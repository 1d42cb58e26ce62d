"""CSV and its relatives. Arrow splits regular blocks; `csv` takes the rest and finds the fault."""

import csv
import io
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from typing import TextIO

import numpy as np
import pyarrow as pa
import pyarrow.csv

from graftwood.tables import limits
from graftwood.tables.header import SAMPLE_ROWS, Header, Row, find_header
from graftwood.tables.hints import Hints
from graftwood.tables.sheet import Block, Sheet, block_of, data_rows
from graftwood.words import PADDING, count

_SEPARATORS = {",": "commas", ";": "semicolons", "\t": "tabs", "|": "bars", " ": "spaces"}
_BLOCK_CHARACTERS = 4_000_000
_SAMPLE_CHARACTERS = 500_000


def open_delimited(file: TextIO, size: int, wanted: Sequence[str], hints: Hints) -> Sheet:
    start = _whole_lines(file, _SAMPLE_CHARACTERS)
    sample = list(islice(io.StringIO(start), SAMPLE_ROWS))
    headers = {
        separator: header
        for separator in hints.separator or _SEPARATORS
        if (header := find_header(_sample_rows(sample, separator, hints), wanted))
    }
    if not headers:
        raise ValueError("The table is empty.")
    separator = _likeliest(headers)
    header = headers[separator]
    header.check()
    rest = start[sum(map(len, sample[: header.last_line])) :]
    splitter = _Splitter(file, separator, header, hints.skip_line)
    return Sheet(
        header.names,
        data_rows(splitter.blocks(rest), header.row.cells, hints.skip_line),
        f"text with {_SEPARATORS.get(separator, repr(separator))}",
        separator,
        expected_rows=int(0.7 * size * start.count("\n") / len(start.encode(file.encoding))),
        expected_bytes=size,
        remarks=header.remarks(),
    )


def _sample_rows(lines: list[str], separator: str, hints: Hints) -> list[Row]:
    reader = csv.reader(_ready(lines, separator), delimiter=separator, skipinitialspace=True)
    rows: list[Row] = []
    try:
        for cells in reader:
            rows.append(Row(cells, rows[-1].last_line + 1 if rows else 1, reader.line_num))
    except csv.Error:
        pass  # The wrong separator, or a fault that the splitter will name.
    return [row for row in rows if row.line not in hints.skip_line]


def _ready(lines: Iterable[str], separator: str) -> Iterable[str]:
    """Between spaces, the "# " that numpy.savetxt puts before the names would count as one."""
    return (line.removeprefix("# ") for line in lines) if separator == " " else lines


def _likeliest(headers: dict[str, Header]) -> str:
    """Titles and names have spaces in them too, so spaces count only if nothing else splits."""
    ranked = sorted(headers, key=lambda separator: _plausibility(headers[separator]), reverse=True)
    best = next((separator for separator in ranked if separator != " "), " ")
    unsplit = len(headers[best].row.cells) == 1 and not headers[best].found
    return ranked[0] if unsplit and headers[ranked[0]].found else best


def _plausibility(header: Header) -> tuple[int, bool, int, int]:
    width = len(header.row.cells)
    alike = sum(len(row.cells) == width for row in header.below)
    regular = width > 1 and 2 * alike >= len(header.below)
    return header.found, regular, -header.row.line if regular else 0, width


def _whole_lines(file: TextIO, characters: int) -> str:
    text = file.read(characters) + _line(file)
    if len(text) - text.rfind("\n", 0, -1) > limits.LINE_CHARACTERS:
        raise ValueError(f"A line is over the limit of {limits.LINE_CHARACTERS:,} characters.")
    return text


def _line(file: TextIO) -> str:
    return file.readline(limits.LINE_CHARACTERS)


class _Splitter:
    def __init__(
        self, file: TextIO, separator: str, header: Header, skipped_lines: Sequence[int]
    ) -> None:
        self.file = file
        self.separator = separator
        self.skipped_lines = set(skipped_lines)
        self.width = len(header.names)
        self.named_width = max(place + 1 for place, name in enumerate(header.names) if name)
        self.lines_read = header.last_line

    def blocks(self, text: str) -> Iterator[Block]:
        # Each column of each block has a fixed cost, so a wide table takes larger blocks.
        characters = min(max(_BLOCK_CHARACTERS, 16_000 * self.width), 16 * _BLOCK_CHARACTERS)
        while text := text + _whole_lines(self.file, characters):
            lines = text.count("\n") + (not text.endswith("\n"))
            yield self._regular(text, lines) or self._irregular(text, lines)
            text = ""

    def _regular(self, text: str, lines: int) -> Block | None:
        """The block, if it has one whole row on each line."""
        if self.width == 1 or self.separator == " " or not self.separator.isascii():
            return None
        if '"' in text and (text.count('"') % 2 or f'{self.separator} "' in text):
            return None
        data, names = text.encode(), list(map(str, range(self.width)))
        try:
            cells = pyarrow.csv.read_csv(
                pa.BufferReader(data),
                pyarrow.csv.ReadOptions(
                    column_names=names, use_threads=False, block_size=len(data) + 1
                ),
                pyarrow.csv.ParseOptions(delimiter=self.separator, newlines_in_values=True),
                pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string())),
            )
        except pa.ArrowInvalid:
            return None
        if len(cells) != lines:
            return None
        self.lines_read += lines
        return Block(cells, np.arange(self.lines_read - lines, self.lines_read) + 1)

    def _irregular(self, text: str, lines: int) -> Block:
        # The last row may go on past the block, inside quotes.
        source = _ready(
            chain(io.StringIO(text), iter(lambda: _line(self.file), "")), self.separator
        )
        reader = csv.reader(source, delimiter=self.separator, skipinitialspace=True, strict=True)
        rows, starts = [], []
        while reader.line_num < lines:
            line = self.lines_read + reader.line_num + 1
            try:
                cells = next(reader)
            except csv.Error as error:
                if line in self.skipped_lines:
                    continue
                raise ValueError(
                    f"Line {line} has an unmatched quote or too long a cell ({error})."
                ) from None
            if line not in self.skipped_lines and not self._is_filler(cells):
                rows.append(cells if len(cells) == self.width else self._mended(cells, line))
                starts.append(line)
        self.lines_read += reader.line_num
        return block_of(rows, starts, self.width)

    def _is_filler(self, cells: list[str]) -> bool:
        """Whether a line is blank or a comment, and too short to be a row."""
        if len(cells) >= self.width:
            return False
        return not "".join(cells).strip(PADDING) or (len(cells) == 1 and cells[0][0] in "#`")

    def _mended(self, cells: list[str], line: int) -> list[str]:
        if len(cells) < self.named_width or "".join(cells[self.width :]).strip(PADDING):
            raise ValueError(
                f"Line {line} has {count(len(cells), 'cell')}, but the header has {self.width}. "
                f"Correct it, or pass --skip-line {line} or the right --separator."
            )
        return (cells + [""] * self.width)[: self.width]
