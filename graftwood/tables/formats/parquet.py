"""Parquet files, with the index and the categories that pandas records in them."""

from collections.abc import Iterator, Sequence
from typing import Any, BinaryIO

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet

from evosearch.learning.cells.spelling import tidy
from graftwood.tables import limits
from graftwood.tables.formats.sheet import Block, Sheet

_BLOCK_CELLS, _FEWEST_BLOCK_ROWS = 1_000_000, 1000


def open_parquet(file: BinaryIO, skipped_rows: Sequence[int]) -> Sheet:
    parquet = pyarrow.parquet.ParquetFile(file, pre_buffer=False, buffer_size=1 << 16)
    stored, n_rows = parquet.schema_arrow.names, parquet.metadata.num_rows
    limits.check_columns(len(stored))
    try:
        frame = parquet.schema_arrow.pandas_metadata or {"columns": [], "index_columns": []}
        # A range is stored as its start and step alone, and has no column.
        ranges = {
            str(index["name"]): range(index["start"], index["stop"], index["step"])
            for index in frame["index_columns"]
            if isinstance(index, dict) and index["name"] is not None and index["name"] not in stored
        }
        notes = {column["field_name"]: column for column in frame["columns"]}
    except (KeyError, TypeError) as error:
        raise ValueError(f"The Parquet file's pandas metadata is damaged at {error}.") from None
    ranges = {name: values for name, values in ranges.items() if len(values) == n_rows}
    kept = [place for place, name in enumerate(stored) if not name.startswith("__index_level_")]
    if not kept:
        raise ValueError("The table is empty.")

    def blocks() -> Iterator[Block]:
        done, size = 0, max(_FEWEST_BLOCK_ROWS, _BLOCK_CELLS // len(stored))
        for batch in parquet.iter_batches(size, use_threads=False):
            index = [pa.array(values[done : done + len(batch)]) for values in ranges.values()]
            columns = [_as_stored(batch[place], notes.get(stored[place], {})) for place in kept]
            rows = np.arange(done, done + len(batch)) + 1
            yield Block.of(index + columns, rows).where(~np.isin(rows, skipped_rows))
            done += len(batch)

    names = [tidy(name) for name in (*ranges, *(stored[place] for place in kept))]
    return Sheet(names, blocks(), "parquet", "Parquet", expected_rows=n_rows)


def _as_stored(array: pa.Array, note: dict[str, Any]) -> pa.Array:
    """Parquet gives back periods, and a categorical of numbers, as plain numbers."""
    if str(note.get("numpy_type")).startswith("period["):
        periods = pd.PeriodDtype(note["numpy_type"]).__from_arrow__(array)
        return pa.array(pd.Series(periods).dt.start_time)
    if note.get("pandas_type") != "categorical" or pa.types.is_dictionary(array.type):
        return array
    ordered = bool((note.get("metadata") or {}).get("ordered"))
    return array.dictionary_encode().cast(pa.dictionary(pa.int32(), array.type, ordered))
