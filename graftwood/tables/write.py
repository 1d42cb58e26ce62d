"""Writing predictions as the kind of table that the file's name says."""

import csv
import gzip
import io
from collections.abc import Iterable
from contextlib import nullcontext
from itertools import chain
from typing import Any, BinaryIO

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from evosearch.learning.cells.text import as_text, matches
from evosearch.learning.reading import stored_kind

_LIKE_A_FORMULA = r"^\s*[-+=@]"
_HARMLESS = r"^\s*([-+]+|[-+][\d., ]+([eE][-+]?\d+)?%?)\s*$"


def write_table(blocks: Iterable[pa.Table], file: BinaryIO, name: str) -> None:
    """Write at least one block as CSV, or as TSV, gzip or Parquet if `name` ends so."""
    blocks, name = iter(blocks), name.lower()
    first = next(blocks)
    if name.endswith(".parquet"):
        from pyarrow.parquet import ParquetWriter

        with ParquetWriter(file, first.schema) as parquet:
            for block in chain([first], blocks):
                parquet.write_table(block)
        return
    separator = "\t" if name.removesuffix(".gz").endswith(".tsv") else ","
    with gzip.open(file, "wb") if name.endswith(".gz") else nullcontext(file) as stream:
        stream.write(_lines([pa.array([label]) for label in first.column_names], separator))
        for block in chain([first], blocks):
            stream.write(_lines(block.columns, separator))


def _lines(columns: list[pa.Array], separator: str) -> bytes:
    texts = list(map(_as_text, columns))
    labels = [t for t, c in zip(texts, columns, strict=True) if stored_kind(c.type) is None]
    # A lone empty cell needs quotes too: most readers skip a blank line, which shifts the rows.
    lone_gap = len(texts) == 1 and pc.any(pc.equal(texts[0], "")).as_py()
    if not (lone_gap or _any_match(labels, '[",;\t\r\n]')):  # Arrow is faster.
        options = pyarrow.csv.WriteOptions(
            include_header=False, delimiter=separator, quoting_style="none"
        )
        pyarrow.csv.write_csv(pa.table(texts, [""] * len(texts)), plain := io.BytesIO(), options)
        return plain.getvalue()
    # A spreadsheet might split a cell at a character that `csv` leaves bare.
    quoting: Any = csv.QUOTE_ALL if _any_match(labels, "[;\t\r]") else csv.QUOTE_MINIMAL
    lines = io.StringIO()
    writer = csv.writer(lines, delimiter=separator, lineterminator="\n", quoting=quoting)
    writer.writerows(zip(*(text.to_pylist() for text in texts), strict=True))
    return lines.getvalue().encode()


def _any_match(texts: list[pa.Array], pattern: str) -> bool:
    return any(matches(text, pattern).any() for text in texts)


def _as_text(column: pa.Array) -> pa.Array:
    if pa.types.is_duration(column.type):  # Its cast to text is a count with no unit.
        return pa.array(map(as_text, column.to_pylist()), pa.string())
    text = column.cast(pa.string()).fill_null("")
    return text if stored_kind(column.type) else _kept_from_running(text)


def _kept_from_running(text: pa.Array) -> pa.Array:
    """An apostrophe stops a spreadsheet from taking text for a formula."""
    risky = pc.match_substring_regex(text, _LIKE_A_FORMULA)
    if not pc.any(risky).as_py():
        return text
    risky = pc.and_not(risky, pc.match_substring_regex(text, _HARMLESS))
    return pc.if_else(risky, pc.binary_join_element_wise("'", text, ""), text)
