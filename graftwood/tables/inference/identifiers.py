"""Recognising the columns that only name or number the rows, in whatever order the rows come."""

import re

import numpy as np
import pyarrow.compute as pc

from evosearch.learning.cells.text import Cells, Floats

_NEARLY_ALL = 0.9
_FEWEST_TEXTS, _FEWEST_NUMBERS = 10, 20
_IDENTIFIER = re.compile(
    r"(?i:^(column \d+|unnamed.*|#|_*index(_level.*)?|idx|row ?(num\w*|name)?|serial|key)$"
    r"|(^|[\W_])(id|uuid|guid|identifier|no|nr)\W*$|^id[\W_])|[a-z]I[dD]$"
)
_COUNTED = re.compile(
    r"(?i)^(specimen|sample|subject|participant|respondent|patient|person|student|employee|member"
    r"|customer|client|user|account|order|invoice|ticket|case|record|entry|item|instance|line"
    r"|obs|observation|row|rownames|seq|sequence|serial|s/?n|sl?\W*no|ref|code|num|number|n[°º]|№)"
    r"[\W_]*(number|num|index|code)?$"
)
"""Names of things that are numbered one by one. A quantity in a sweep is too, so names decide."""


def numbers_identify_rows(name: str, numbers: Floats) -> bool:
    if _IDENTIFIER.search(name):
        return _whole_and_different(numbers)
    return bool(_COUNTED.search(name)) and are_consecutive(numbers)


def are_consecutive(numbers: Floats) -> bool:
    """Whether the numbers could count the rows, of which a few may have been deleted."""
    rows, span = len(numbers), float(np.ptp(numbers)) + 1
    fills_span = _NEARLY_ALL * span < rows and _NEARLY_ALL * rows < span
    return rows >= _FEWEST_NUMBERS and fills_span and _whole_and_different(numbers)


def texts_identify_rows(cells: Cells) -> bool:
    """Text that is different in nearly every row: names, codes, comments."""
    text = cells.text()
    filled = text.filter(pc.not_equal(text, ""))
    enough = len(filled) >= (2 if _IDENTIFIER.search(cells.name) else _FEWEST_TEXTS)
    return enough and pc.count_distinct(filled).as_py() > _NEARLY_ALL * len(filled)


def _whole_and_different(numbers: Floats) -> bool:
    found = numbers[~np.isnan(numbers)]
    return bool((found % 1 == 0).all() and len(np.unique(found)) > _NEARLY_ALL * len(numbers))
