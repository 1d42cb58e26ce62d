"""Numbers as people write them: 1,234.5, 1.234,5, (12), 12-, $3, 45%, 7 kg."""

import re
from collections.abc import Collection

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from evosearch.learning.cells.spelling import MISSING_AMONG_NUMBERS, fold
from evosearch.learning.cells.text import Cells, Floats, as_floats, as_numpy, matches
from evosearch.learning.cells.values import DECIMAL_MARKS, Values

CURRENCY = r"(?:[A-Z]{0,2}[$£¥₠-₿]|USD|EUR|GBP|CHF|JPY|CNY|INR|CAD|AUD|SEK|NOK|DKK|Rs\.?|kr\.?)"
DIGITS = r"[.,]?\d(?:[\d.,' ]*\d)?\.?(?:[eE][-+]?\d+)?"
_UNIT = "(?:[%‰°$£¥₠-₿a-zA-ZμΩ][a-zA-Z°/μΩłč]{0,7}[23]?)"
NUMBER = (
    rf"^(?P<sign>[-+(]?)(?P<before>{CURRENCY}?) ?(?P<inner_sign>[-(]?)"
    rf"(?P<digits>{DIGITS}) ?(?P<after>{_UNIT}?)(?P<end>[-)]?)$"
)
_SIGNS = {"": 1.0, "+": 1.0, "-": -1.0, "()": -1.0}
_MAYBE_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}$")
_MULTIPLIER = re.compile(r"(?i)[%‰]|(^|\W)([kmbt]|[mb]n|mio|mrd)\W?$")
_SAMPLE_ROWS = 50


def read_numbers(cells: Cells, given: Collection[str] = ()) -> Values:
    """Read text as numbers, under the decimal mark in `given` or else under both."""
    marks = [mark for mark in DECIMAL_MARKS if mark in given] or list(DECIMAL_MARKS)
    if plain := _cast(cells, marks):
        return plain
    texts, codes = cells.distinct()
    plain_texts = texts
    if not pc.all(pc.string_is_ascii(texts)).as_py():
        plain_texts = pc.replace_substring_regex(pc.utf8_normalize(texts, "NFKC"), "[−–]", "-")
        plain_texts = pc.replace_substring(plain_texts, "’", "'")
    parts = pc.extract_regex(plain_texts, NUMBER)
    sign, before, inner_sign, digits, after, end = (
        part.cast(pa.string()).fill_null("") for part in parts.flatten()
    )
    signs = pc.binary_join_element_wise(sign, inner_sign, end, "")
    factor = as_numpy(pc.take(list(_SIGNS.values()), pc.index_in(signs, pa.array(list(_SIGNS)))))
    units = pc.binary_join_element_wise(before, after, "")
    found = pc.value_counts(units.filter(parts.is_valid())).to_pylist()
    unit = max(((each["counts"], each["values"]) for each in found), default=(0, ""))[1]
    # A bare number among amounts of money is money too, but 950 among 1.2k and 3k is not 950k.
    allowed = [unit] if _MULTIPLIER.search(unit) else [unit, ""]
    alike = pc.or_(pc.is_in(units, pa.array(allowed)), pc.equal(plain_texts, "0"))
    factor = np.where(as_numpy(alike), factor, np.nan)
    readings = {mark: factor * _magnitudes(digits, mark, percent=unit == "%") for mark in marks}
    values = Values.best_of(readings, texts, codes, cells)
    values.unit = unit
    return values


def _cast(cells: Cells, marks: list[str]) -> Values | None:
    """Most columns need only Arrow's cast, which is ten times faster than the pattern."""
    text = cells.text()
    sample = set(text[:_SAMPLE_ROWS].to_pylist())
    gap_words = {"", *(cell for cell in sample if cell.lower() in MISSING_AMONG_NUMBERS)}
    characters = "".join(sample - gap_words)
    if characters.strip("-+0123456789.,eE"):  # A cast that fails is slow.
        return None
    mark = marks[-1] if "," in characters else marks[0]
    shown = any(mark in cell and not _MAYBE_THOUSANDS.match(cell) for cell in sample - gap_words)
    if (mark == "," or not shown) and pc.any(pc.match_substring(text, ".")).as_py():
        return None
    digits = pc.replace_substring(text, ",", ".") if mark == "," and shown else text
    try:
        numbers = as_floats(
            digits, pc.invert(pc.is_in(text, pa.array([*gap_words, *cells.missing])))
        )
    except pa.ArrowInvalid:
        return None
    values = Values.certain(numbers, mark if shown else "")
    values.gap_words = set(map(fold, gap_words))
    return values


def _magnitudes(digits: pa.Array, mark: str, percent: bool) -> Floats:
    group = "[, ']" if mark == "." else "[. ']"
    whole = rf"\d*|[1-9]\d{{0,2}}({group}\d{{3}})+|[1-9]\d?({group}\d\d)+{group}\d{{3}}"
    valid = matches(digits, rf"^({whole})([{mark}]\d*)?([eE][-+]?\d+)?$") & matches(digits, r"\d")
    bare = pc.replace_substring(pc.replace_substring_regex(digits, group, ""), mark, ".")
    if percent:  # An exponent gives exactly the number shown, which dividing by 100 may miss.
        bare = pc.replace_substring_regex(bare, r"^([\d.]+)$", r"\1e-2")
        valid &= matches(digits, "^[^eE]*$")
    return as_floats(bare, valid)
