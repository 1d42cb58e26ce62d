"""Excel and OpenDocument workbooks."""

import re
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from functools import reduce
from itertools import islice
from typing import Any, BinaryIO

from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, SheetVisibleEnum

from evosearch.learning.cells.text import as_arrow, as_text
from evosearch.text import quote, some
from graftwood.tables import limits
from graftwood.tables.formats.header import SAMPLE_ROWS, Header, Row, find_header
from graftwood.tables.formats.merged_cells import merged_down
from graftwood.tables.formats.sheet import Block, Sheet
from graftwood.tables.names import locate
from graftwood.tables.options import Hints

_SAMPLE_CELLS = 500_000
_LAST_CELL = re.compile(r'<dimension ref="\w+:([A-Z]{1,3})(\d{1,7})"')


def open_workbook(file: BinaryIO, wanted: Sequence[str], hints: Hints) -> Sheet:
    try:
        _check_size(file)
        is_open_document = b"opendocument" in file.read(100)
        file.seek(0)
        book = CalamineWorkbook.from_filelike(file)
        names = [s.name for s in book.sheets_metadata if s.visible == SheetVisibleEnum.Visible]
        if hints.sheet is not None:
            names = [book.sheet_names[locate([hints.sheet], book.sheet_names, "sheet")[0]]]
        sheets = (
            book.get_sheet_by_name(name, load_merged_cells=not is_open_document) for name in names
        )
        sheet, header = _choose(sheets, wanted, hints)
        merged = merged_down(sheet, file)
    except (CalamineError, zipfile.BadZipFile, zlib.error, RuntimeError, SyntaxError) as error:
        raise ValueError(
            f"The file is not a workbook that can be read ({error}). Unpack it if it is an "
            "archive, or save the table alone as CSV."
        ) from None
    header.check()
    remarks = header.remarks()
    if others := [name for name in names if name != sheet.name]:
        remarks.append(f"Read one sheet; --sheet chooses another of {some(others)}.")
    blocks = _block(sheet, header, merged, hints)
    return Sheet(header.names, blocks, "workbook", f"sheet {quote(sheet.name)}", remarks=remarks)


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
        top = islice(_filled_rows(sheet), min(SAMPLE_ROWS, _SAMPLE_CELLS // max(sheet.width, 1)))
        sample = [Row(list(map(as_text, values)), line, line) for line, values in top]
        if header := find_header([r for r in sample if r.line not in hints.skip_line], wanted):
            if header.found == len(wanted) and header.row.filled > 1 and header.below:
                return sheet, header
            candidates.append((sheet, header))
    if not candidates:
        raise ValueError("The workbook is empty.")
    return max(candidates, key=lambda pair: (pair[1].found, pair[0].height * pair[0].width))


def _filled_rows(sheet: CalamineSheet) -> Iterator[tuple[int, list[Any]]]:
    rows = enumerate(sheet.iter_rows() if sheet.height else (), 1)
    return ((line, values) for line, values in rows if values.count("") < len(values))


def _block(
    sheet: CalamineSheet, header: Header, merged: list[tuple[int, int, int]], hints: Hints
) -> Iterator[Block]:
    """All the rows at once, so that each column has one type."""
    rows = {
        line: values
        for line, values in _filled_rows(sheet)
        if line > header.last_line and line not in hints.skip_line and values != header.row.cells
    }
    left = sheet.start[1] if sheet.start else 0
    for column, top, bottom in merged:
        if top + 1 in rows and 0 <= column - left < sheet.width:
            for line in range(top + 2, min(bottom + 1, next(reversed(rows))) + 1):
                if line in rows:
                    rows[line][column - left] = rows[top + 1][column - left]
    if rows:
        columns = (
            [None if v == "" else v for v in column] for column in zip(*rows.values(), strict=True)
        )
        yield Block.of(list(map(as_arrow, columns)), list(rows))
