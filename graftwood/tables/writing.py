"""Writing CSV in which text stays text when a spreadsheet opens it."""

from collections.abc import Sequence

import pyarrow as pa
import pyarrow.compute as pc

_LIKE_A_FORMULA = r"^\s*[-+=@]"
_HARMLESS = r"^\s*([-+]+|[-+][\d., ]+([eE][-+]?\d+)?%?)\s*$"


def csv_header(names: Sequence[str]) -> bytes:
    return ",".join(_cells(pa.array(names, pa.string())).to_pylist()).encode() + b"\n"


def csv_rows(columns: Sequence[pa.Array]) -> bytes:
    lines = pc.binary_join_element_wise(*map(_cells, columns), ",").to_pylist()
    # Most readers skip a blank line, which would shift the rows below it.
    return "".join([(line or '""') + "\n" for line in lines]).encode()


def _cells(column: pa.Array) -> pa.Array:
    text = column.cast(pa.string()).fill_null("")
    if pa.types.is_integer(column.type) or pa.types.is_floating(column.type):
        return text
    risky = pc.match_substring_regex(text, _LIKE_A_FORMULA)
    if pc.any(risky).as_py():
        risky = pc.and_not(risky, pc.match_substring_regex(text, _HARMLESS))
        text = pc.if_else(risky, pc.binary_join_element_wise("'", text, ""), text)
    special = pc.match_substring_regex(text, '[",;\t\r\n]')
    if pc.any(special).as_py():
        quoted = pc.binary_join_element_wise('"', pc.replace_substring(text, '"', '""'), '"', "")
        text = pc.if_else(special, quoted, text)
    return text
