"""Recognising a last row that adds up the rows above it."""

import re
import unicodedata

import numpy as np

from evosearch.learning.cells.numbers import NUMBER
from evosearch.learning.cells.text import Cells, as_text
from evosearch.learning.reading import parse
from graftwood.tables.formats.sheet import Block, Sheet
from graftwood.tables.options import Hints

_LABEL = re.compile(
    r"(?i)\W*(grand |sub)?(totals?|totale|totaal|sum|summe|suma|gesamt|合计|合計)\W*"
)
_LONGEST_CELL = 50


def ends_with_totals(sheet: Sheet, block: Block, hints: Hints) -> bool:
    """With a label such as "Total", one sum that is right will do. Without, all must be."""
    if len(block.lines) < 3 or sheet.format == "parquet":
        return False
    last = enumerate(_last_row(block))
    amounts = [place for place, cell in last if re.match(NUMBER, cell) and re.search("[1-9]", cell)]
    sums = (_last_is_sum(sheet.cells(block, place), hints) for place in amounts)
    if ends_with_totals_label(block):
        return any(sums)
    return len(amounts) > 1 and len(block.lines) > 5 and all(sums)


def ends_with_totals_label(block: Block) -> bool:
    return any(map(_LABEL.fullmatch, _last_row(block)))


def _last_row(block: Block) -> list[str]:
    texts = (as_text(cells[-1].as_py())[:_LONGEST_CELL] for cells in block.cells.columns)
    return [unicodedata.normalize("NFKC", text).strip() for text in texts]


def _last_is_sum(cells: Cells, hints: Hints) -> bool:
    return any(
        np.count_nonzero(np.nan_to_num(read[:-1])) > 1
        and np.isclose(np.nansum(read[:-1]), read[-1], rtol=1e-3, atol=0)
        for read in parse(cells, "number", hints.conventions).readings.values()
    )
