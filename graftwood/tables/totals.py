"""Recognising a last row that adds up the rows above it."""

import re

import numpy as np

from graftwood.tables.hints import Hints
from graftwood.tables.numbers import read_numbers
from graftwood.tables.sheet import Block, Cells, Sheet

_LABEL = re.compile(
    r"(?i)\W*(grand |sub)?(totals?|totale|totaal|sum|summe|suma|gesamt|合计|合計)\W*"
)
_AMOUNT = re.compile(r"\W*[\d.,' ]*[1-9][\d.,'\s]*\D{0,8}")


def ends_with_totals(sheet: Sheet, block: Block, hints: Hints) -> bool:
    """With a label such as "Total", one sum that is right will do. Without, all must be."""
    if len(block.lines) < 3:
        return False
    columns = [sheet.cells(block, place) for place in range(len(sheet.names))]
    last = _last_row(block)
    numeric = [cells for cells, cell in zip(columns, last, strict=True) if _AMOUNT.fullmatch(cell)]
    sums = (_last_is_sum(cells, hints) for cells in numeric)
    if ends_with_totals_label(block):
        return any(sums)
    return len(numeric) > 1 and len(block.lines) > 5 and all(sums)


def ends_with_totals_label(block: Block) -> bool:
    return any(map(_LABEL.fullmatch, _last_row(block)))


def _last_row(block: Block) -> list[str]:
    columns = block.cells.columns
    return [(cells[-1].as_py() or "")[:50] if cells.type == "string" else "" for cells in columns]


def _last_is_sum(cells: Cells, hints: Hints) -> bool:
    return any(
        np.count_nonzero(np.nan_to_num(read[:-1])) > 1
        and np.isclose(np.nansum(read[:-1]), read[-1], rtol=1e-3, atol=0)
        for read in read_numbers(cells, hints).readings.values()
    )
