"""Cells that are merged down several rows, whose value a workbook stores only in the first."""

import zipfile
from collections.abc import Iterator
from typing import BinaryIO
from xml.etree.ElementTree import iterparse

from python_calamine import CalamineSheet, MergedCellsNotSupported

_TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"


def merged_down(sheet: CalamineSheet, file: BinaryIO) -> list[tuple[int, int, int]]:
    """Each merged cell's column, first row and last row, counted from 0."""
    try:
        spans = [(left, top, bottom) for (top, left), (bottom, _) in sheet.merged_cell_ranges]
    except MergedCellsNotSupported:
        spans = list(_in_open_document(file, sheet.name))
    return [(column, top, bottom) for column, top, bottom in spans if bottom > top]


def _in_open_document(file: BinaryIO, name: str) -> Iterator[tuple[int, int, int]]:
    archive, row, column, wanted = zipfile.ZipFile(file), 0, 0, False
    if b"number-rows-spanned" not in archive.read("content.xml"):
        return
    for event, element in iterparse(archive.open("content.xml"), ("start", "end")):
        tag = element.tag.removeprefix(_TABLE)
        if (event, tag) == ("start", "table"):
            row, wanted = 0, element.get(f"{_TABLE}name") == name
        elif (event, tag) == ("end", "table-row"):
            row, column = row + int(element.get(f"{_TABLE}number-rows-repeated", 1)), 0
            element.clear()
        elif event == "end" and tag in ("table-cell", "covered-table-cell"):
            if wanted and (rows := element.get(f"{_TABLE}number-rows-spanned")):
                yield column, row, row + int(rows) - 1
            column += int(element.get(f"{_TABLE}number-columns-repeated", 1))
