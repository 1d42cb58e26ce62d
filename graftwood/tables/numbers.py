"""Numbers as people write them: 1,234.5, 1.234,5, (12), 12-, $3, 45%, 7 kg."""

import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from graftwood.tables.hints import Hints
from graftwood.tables.missing import NOT_A_VALUE
from graftwood.tables.sheet import Cells, as_numpy, matches
from graftwood.tables.values import Floats, Values
from graftwood.words import fold

CURRENCY = r"(?:[A-Z]{0,2}[$£¥₠-₿]|USD|EUR|GBP|CHF|JPY|CNY|INR|CAD|AUD|SEK|NOK|DKK|Rs\.?|kr\.?)"
_UNIT = "(?:[%‰°$£¥₠-₿a-zA-ZμΩ][a-zA-Z°/μΩłč]{0,7}[23]?)"
_PARTS = (
    rf"^(?P<sign>[-+(]?)(?P<before>{CURRENCY}?) ?(?P<inner_sign>[-(]?)"
    r"(?P<digits>[.,]?\d(?:[\d.,' ]*\d)?\.?(?:[eE][-+]?\d+)?)"
    rf" ?(?P<after>{_UNIT}?)(?P<end>[-)]?)$"
)
_SIGNS = {"": 1.0, "+": 1.0, "-": -1.0, "()": -1.0}
_MAYBE_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")
_MULTIPLIER = re.compile(r"(?i)[%‰]|(^|\W)([kmbt]|[mb]n|mio|mrd)\W?$")
_PROBE = 50


def read_numbers(cells: Cells, hints: Hints) -> Values:
    kind = cells.array.type
    if pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_decimal(kind):
        values = Values.certain(as_numpy(cells.array.cast(pa.float64(), safe=False)))
    else:
        values = _bare(cells, hints) or _written_out(cells, hints)
    for read in values.readings.values():
        values.unread |= np.isinf(read)
    return values


def is_currency(unit: str) -> bool:
    return bool(re.fullmatch(CURRENCY, unit))


def _bare(cells: Cells, hints: Hints) -> Values | None:
    """The quick way, for a column of nothing but digits, one decimal mark and plain gaps."""
    if any(re.search(r"\d", word) for word in hints.missing):
        return None
    text = cells.text()
    probe = text[:_PROBE].to_pylist()
    markers = {cell for cell in probe if cell.lower() in NOT_A_VALUE}
    probe = [cell for cell in probe if cell not in markers]
    if not re.fullmatch(r"[-+\d.,eE]*", "".join(probe)):
        return None
    present = pc.invert(pc.is_in(text, pa.array(["", *markers])))
    mark = hints.decimal or ("," if "," in "".join(probe) else ".")
    shown = any(mark in cell and not _MAYBE_THOUSANDS.fullmatch(cell) for cell in probe)
    if (mark == "," or not shown) and pc.any(pc.match_substring(text, ".")).as_py():
        return None
    if mark == ",":
        if not shown:
            return None
        text = pc.replace_substring(text, ",", ".")
    try:
        values = Values.certain(_floats(text, present), mark if shown else "")
    except pa.ArrowInvalid:
        return None
    values.markers = set(map(fold, markers))
    return values


def _written_out(cells: Cells, hints: Hints) -> Values:
    texts, codes = cells.distinct()
    plain = texts
    if not pc.all(pc.string_is_ascii(texts)).as_py():
        plain = pc.replace_substring_regex(pc.utf8_normalize(texts, "NFKC"), "[−–]", "-")
        plain = pc.replace_substring(plain, "’", "'")
    parts = pc.extract_regex(plain, _PARTS)
    sign, before, inner_sign, digits, after, end = (
        part.cast(pa.string()).fill_null("") for part in parts.flatten()
    )
    signs = pc.index_in(
        pc.binary_join_element_wise(sign, inner_sign, end, ""), pa.array(list(_SIGNS))
    )
    factor = as_numpy(pa.array(list(_SIGNS.values())).take(signs))
    units = pc.binary_join_element_wise(before, after, "")
    unit = _commonest(units.filter(parts.is_valid()))
    # A bare number among amounts of money is money too, but 950 among 1.2k and 3k is not 950k.
    allowed = [unit] if _MULTIPLIER.search(unit) else [unit, ""]
    is_zero = as_numpy(pc.equal(plain, "0"))
    factor = np.where(as_numpy(pc.is_in(units, pa.array(allowed))) | is_zero, factor, np.nan)
    readings = {
        mark: factor * _magnitudes(digits, mark, percent=unit == "%")
        for mark in hints.decimal or ".,"
    }
    values = Values.best_of(readings, texts, codes, hints)
    values.unit = unit
    values.numeral = as_numpy(parts.is_valid())[codes]
    return values


def _magnitudes(digits: pa.Array, mark: str, percent: bool) -> Floats:
    group = "[, ']" if mark == "." else "[. ']"
    whole = rf"\d*|[1-9]\d{{0,2}}({group}\d{{3}})+|[1-9]\d?({group}\d\d)+{group}\d{{3}}"
    valid = matches(digits, rf"^({whole})([{mark}]\d*)?([eE][-+]?\d+)?$") & matches(digits, r"\d")
    bare = pc.replace_substring(pc.replace_substring_regex(digits, group, ""), mark, ".")
    if percent:  # Exactly the number that was shown as a percentage, which dividing may miss
        bare = pc.replace_substring_regex(bare, r"^([\d.]+)$", r"\1e-2")
        valid &= matches(digits, "^[^eE]*$")
    return _floats(bare, valid)


def _floats(text: pa.Array, valid: pa.Array) -> Floats:
    return as_numpy(pc.if_else(valid, text, None).cast(pa.float64()))


def _commonest(units: pa.Array) -> str:
    counts = pc.value_counts(units)
    return str(counts.field(0)[as_numpy(counts.field(1)).argmax()]) if len(counts) else ""
