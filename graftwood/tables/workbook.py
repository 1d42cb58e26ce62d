"""Excel and OpenDocument workbooks."""

import re
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from datetime import timedelta
from functools import reduce
from itertools import islice
from typing import Any, BinaryIO

from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, SheetVisibleEnum

from graftwood.tables import limits
from graftwood.tables.header import SAMPLE_ROWS, Header, Row, find_header
from graftwood.tables.hints import Hints
from graftwood.tables.sheet import Block, Sheet, block_of, data_rows
from graftwood.words import locate, quote, some

_BLOCK_CELLS = 500_000
_LAST_CELL = re.compile(r'<dimension ref="\w+:([A-Z]{1,3})(\d{1,7})"')


def open_workbook(file: BinaryIO, wanted: Sequence[str], hints: Hints) -> Sheet:
    try:
        _check_size(file)
        book = CalamineWorkbook.from_filelike(file)
        names = [s.name for s in book.sheets_metadata if s.visible == SheetVisibleEnum.Visible]
        if hints.sheet is not None:
            names = [book.sheet_names[locate([hints.sheet], book.sheet_names, "sheet")[0]]]
        sheets = (book.get_sheet_by_name(name, load_merged_cells=False) for name in names)
        sheet, header = _choose(sheets, wanted, hints)
    except (CalamineError, zipfile.BadZipFile, zlib.error, RuntimeError) as error:
        raise ValueError(
            f"The file is not a workbook that can be read ({error}). Unpack it if it is an "
            "archive, or save the table alone as CSV."
        ) from None
    header.check()
    remarks = header.remarks()
    if others := [name for name in names if name != sheet.name]:
        remarks.append(f"Read one sheet; --sheet chooses another of {some(others)}.")
    blocks = data_rows(_blocks(sheet, header), header.row.cells, hints.skip_line)
    return Sheet(header.names, blocks, f"sheet {quote(sheet.name)}", remarks=remarks)


def _check_size(file: BinaryIO) -> None:
    if zipfile.is_zipfile(file):
        archive = zipfile.ZipFile(file)
        if sum(part.file_size for part in archive.infolist()) > limits.WORKBOOK_BYTES:
            raise ValueError(
                f"The workbook unpacks to over the limit of {limits.WORKBOOK_BYTES / 1e9:g} GB. "
                "Save the sheet as CSV."
            )
        for name in archive.namelist():
            if name.startswith("xl/worksheets/"):
                _check_span(archive, name)
    file.seek(0)


def _check_span(archive: zipfile.ZipFile, name: str) -> None:
    """Every cell in a sheet's rectangle takes memory, so one far-off value can take it all."""
    with archive.open(name) as part:
        corner = _LAST_CELL.search(part.read(4096).decode("latin-1"))
    if corner:
        columns = reduce(lambda total, letter: 26 * total + ord(letter) - 64, corner[1], 0)
        if columns * int(corner[2]) > limits.WORKBOOK_CELLS:
            raise ValueError(
                f"A sheet reaches cell {corner[1]}{corner[2]}, and so spans over the limit of "
                f"{limits.WORKBOOK_CELLS:,} cells. Delete its far rows and columns, or save as CSV."
            )


def _choose(
    sheets: Iterator[CalamineSheet], wanted: Sequence[str], hints: Hints
) -> tuple[CalamineSheet, Header]:
    candidates = []
    for sheet in sheets:
        sample = islice(_rows(sheet), min(SAMPLE_ROWS, _BLOCK_CELLS // max(sheet.width, 1)))
        if header := find_header([r for r in sample if r.line not in hints.skip_line], wanted):
            if header.found == len(wanted) and header.row.filled > 1 and header.below:
                return sheet, header
            candidates.append((sheet, header))
    if not candidates:
        raise ValueError("The workbook is empty.")
    return max(candidates, key=lambda pair: (pair[1].found, pair[0].height * pair[0].width))


def _rows(sheet: CalamineSheet) -> Iterator[Row]:
    if sheet.height:
        for line, values in enumerate(sheet.iter_rows(), 1):
            if any(value != "" for value in values):
                yield Row(list(map(_as_text, values)), line, line)


def _blocks(sheet: CalamineSheet, header: Header) -> Iterator[Block]:
    width, last_line = len(header.names), header.last_line
    below = (row for row in _rows(sheet) if row.line > last_line)
    while rows := list(islice(below, _BLOCK_CELLS // width)):
        yield block_of([row.cells for row in rows], [row.line for row in rows], width)


def _as_text(value: Any) -> str:
    if isinstance(value, timedelta):
        minutes, seconds = divmod(abs(value).total_seconds(), 60)
        return f"{'-' * (value.days < 0)}{minutes // 60:.0f}:{minutes % 60:02.0f}:{seconds:06.3f}"
    if not isinstance(value, float):
        return str(value)
    text = repr(value).removesuffix(".0")
    # A stored 1.234 is no thousand, whatever the cells typed as text suggest.
    return text + "0" if text[-4:-3] == "." and "e" not in text else text
