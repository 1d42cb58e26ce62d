"""CSV and its relatives, as the `csv` module reads them. Arrow speeds up the regular blocks."""

import csv
import io
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import chain, islice
from typing import TextIO

import numpy as np
import pyarrow as pa
import pyarrow.csv

from evosearch.learning.cells.spelling import PADDING
from evosearch.learning.cells.text import as_numpy, trimmed
from evosearch.text import count
from graftwood.tables import limits
from graftwood.tables.formats.header import SAMPLE_ROWS, Header, Row, find_header
from graftwood.tables.formats.sheet import Block, Sheet, without_outer_empty_rows
from graftwood.tables.options import Hints

_SEPARATORS = {",": "commas", ";": "semicolons", "\t": "tabs", "|": "bars", " ": "spaces"}
_SAMPLE_CHARACTERS, _BLOCK_CHARACTERS = 500_000, 4_000_000
_BLOCK_CHARACTERS_PER_COLUMN = 16_000
"""Each column of each block has a fixed cost, so a wide table takes larger blocks."""


def open_delimited(file: TextIO, size: int, wanted: Sequence[str], hints: Hints) -> Sheet:
    start, skipped = _whole_lines(file, _SAMPLE_CHARACTERS), set(hints.skip_line)
    sample = list(islice(io.StringIO(start), SAMPLE_ROWS))
    headers = {}
    for separator in hints.separator or _SEPARATORS:
        rows: list[Row] = []
        with suppress(ValueError):  # The wrong separator, or a fault that is named later
            rows.extend(_rows(sample, separator, 0, skipped, strict=False))
        if header := find_header(rows, wanted):
            headers[separator] = header
    if not headers:
        raise ValueError("The table is empty.")
    separator = max(headers, key=lambda each: _plausibility(headers[each], each))
    header = headers[separator]
    header.check()
    rest = start[sum(map(len, sample[: header.last_line])) :]
    return Sheet(
        header.names,
        without_outer_empty_rows(_blocks(rest, file, separator, header, skipped)),
        "text",
        f"{file.encoding.upper().removesuffix('-SIG')} text with "
        + _SEPARATORS.get(separator, repr(separator)),
        separator,
        expected_rows=int(0.7 * size * start.count("\n") / len(start.encode(file.encoding))),
        expected_bytes=size,
        remarks=header.remarks(),
    )


def _plausibility(header: Header, separator: str) -> tuple[int, ...]:
    """Titles and names have spaces in them too, so spaces count only if nothing else splits."""
    width = len(header.row.cells)
    alike = sum(len(row.cells) == width for row in header.below)
    regular = width > 1 and 2 * alike >= len(header.below)
    splits = bool(header.found) if separator == " " else 2 * bool(header.found or width > 1)
    return splits, header.found, regular, -header.row.line * regular, separator != " ", width


def _rows(
    lines: Iterable[str], separator: str, done: int, skipped: Collection[int], strict: bool = True
) -> Iterator[Row]:
    """The rows in `lines`, which follow line number `done`."""
    if separator == " ":  # numpy.savetxt puts "# " before the names.
        lines = (line.removeprefix("# ") for line in lines)
    lines = ("\n" if number in skipped else line for number, line in enumerate(lines, done + 1))
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)
    line = done + 1
    try:
        for cells in reader:
            yield Row(cells, line, done + reader.line_num)
            line = done + reader.line_num + 1
    except csv.Error as error:
        message = f"Line {line} has an unmatched quote or too long a cell ({error})."
        raise ValueError(message) from None


def _whole_lines(file: TextIO, characters: int) -> str:
    text = file.read(characters) + file.readline(limits.LINE_CHARACTERS)
    if len(text) - text.rfind("\n", 0, -1) > limits.LINE_CHARACTERS:
        raise ValueError(f"A line is over the limit of {limits.LINE_CHARACTERS:,} characters.")
    return text


def _blocks(
    text: str, file: TextIO, separator: str, header: Header, skipped: Collection[int]
) -> Iterator[Block]:
    width, done = len(header.row.cells), header.last_line
    named = max(place for place, name in enumerate(header.names, 1) if name)
    size = np.clip(_BLOCK_CHARACTERS_PER_COLUMN * width, _BLOCK_CHARACTERS, 16 * _BLOCK_CHARACTERS)
    while text := text + _whole_lines(file, size):
        lines = done + 1 + np.arange(text.count("\n") + (not text.endswith("\n")))
        if (table := _regular(text, separator, width)) and len(table) == len(lines):
            block, done = Block(table, lines).where(~np.isin(lines, list(skipped))), int(lines[-1])
        else:  # The last row may go on past the block, inside quotes.
            source = chain(io.StringIO(text), iter(lambda: _whole_lines(file, 0), ""))
            flat, starts, end = [], [], int(lines[-1])
            for row in _rows(source, separator, done, skipped):
                if len(row.cells) >= width or not _is_blank_or_comment(row):
                    flat += row.cells if len(row.cells) == width else _mended(row, width, named)
                    starts.append(row.line)
                if (done := row.last_line) >= end:
                    break
            cells = pa.array(flat, pa.string())
            columns = [cells.take(np.arange(place, len(flat), width)) for place in range(width)]
            block = Block.of(columns, starts)
        yield _without_repeats_of(header.row, block) if width > 1 else block
        text = ""


def _regular(text: str, separator: str, width: int) -> pa.Table | None:
    """The cells, if every row is whole and Arrow would split them as `csv` does."""
    odd_quotes = '"' in text and (text.count('"') % 2 or f'{separator} "' in text)
    if odd_quotes or width == 1 or separator == " " or not separator.isascii():
        return None
    data, names = text.encode(), list(map(str, range(width)))
    with suppress(pa.ArrowInvalid):
        return pyarrow.csv.read_csv(
            pa.BufferReader(data),
            pyarrow.csv.ReadOptions(
                column_names=names, use_threads=False, block_size=len(data) + 1
            ),
            pyarrow.csv.ParseOptions(delimiter=separator, newlines_in_values=True),
            pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string())),
        )
    return None


def _is_blank_or_comment(row: Row) -> bool:
    return not row.filled or (len(row.cells) == 1 and row.cells[0][0] in "#`")


def _mended(row: Row, width: int, named: int) -> list[str]:
    """A row may lack the last columns if they have no name, and may have more if they are empty."""
    if len(row.cells) < named or "".join(row.cells[width:]).strip(PADDING):
        raise ValueError(
            f"Line {row.line} has {count(len(row.cells), 'cell')}, but the header has {width}. "
            f"Correct it, or pass --skip-line {row.line} or the right --separator."
        )
    return (row.cells + [""] * width)[:width]


def _without_repeats_of(header: Row, block: Block) -> Block:
    same = np.ones(len(block.lines), bool)
    for name, column in zip(header.cells, block.cells.itercolumns(), strict=True):
        if not same.any():
            break
        same &= as_numpy(pa.compute.equal(trimmed(column), name.strip(PADDING)))
    return block.where(~same)
