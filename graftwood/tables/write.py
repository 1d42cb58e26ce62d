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

from evosearch.learning.cells.text import as_text
from evosearch.learning.reading import stored_kind

_LIKE_A_FORMULA = r"^\s*[-+=@]"
_HARMLESS = r"^\s*([-+]+|[-+][\d., ]+([eE][-+]?\d+)?%?)\s*$"


def write_table(blocks: Iterable[pa.Table], file: BinaryIO, name: str) -> None:
    """Write at least one block as CSV, or as TSV, gzip or Parquet if `name` ends so."""
    blocks, name = iter(blocks), name.lower()
    first = next(blocks)
    if name.endswith(".parquet"):
        import pyarrow.parquet

        with pyarrow.parquet.ParquetWriter(file, first.schema) as parquet:
            for block in chain([first], blocks):
                parquet.write_table(block)
        return
    separator = "\t" if name.removesuffix(".gz").endswith(".tsv") else ","
    with gzip.open(file, "wb") if name.endswith(".gz") else nullcontext(file) as stream:
        stream.write(_lines([pa.array([label]) for label in first.column_names], separator))
        for block in chain([first], blocks):
            stream.write(_lines(block.columns, separator))


def _lines(columns: list[pa.Array], separator: str) -> bytes:
    texts = []
    quoting: Any = csv.QUOTE_MINIMAL
    for column in columns:
        if pa.types.is_duration(column.type):  # Its cast to text is a count with no unit.
            column = pa.array(map(as_text, column.to_pylist()), pa.string())
        text = column.cast(pa.string())
        if stored_kind(column.type) is None:
            text = _kept_from_running(text)
            if pc.any(pc.match_substring_regex(text, "[;\t\r]")).as_py():
                quoting = csv.QUOTE_ALL  # A spreadsheet might split the cell there.
        texts.append(text.to_pylist())
    lines = io.StringIO()
    writer = csv.writer(lines, delimiter=separator, lineterminator="\n", quoting=quoting)
    writer.writerows(zip(*texts, strict=True))
    return lines.getvalue().encode()


def _kept_from_running(text: pa.Array) -> pa.Array:
    """An apostrophe stops a spreadsheet from taking text for a formula."""
    risky = pc.match_substring_regex(text, _LIKE_A_FORMULA)
    if not pc.any(risky).as_py():
        return text
    risky = pc.and_not(risky, pc.match_substring_regex(text, _HARMLESS))
    return pc.if_else(risky, pc.binary_join_element_wise("'", text, ""), text)
