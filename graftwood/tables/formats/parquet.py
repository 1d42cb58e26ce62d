"""Parquet files, with the index and the categories that pandas records in them."""

from collections.abc import Iterator
from typing import BinaryIO

import numpy as np
import pyarrow as pa
import pyarrow.parquet

from evosearch.learning.cells.spelling import tidy
from graftwood.tables import limits
from graftwood.tables.formats.sheet import Block, Sheet

_BLOCK_CELLS, _FEWEST_BLOCK_ROWS = 1_000_000, 1000


def open_parquet(file: BinaryIO) -> Sheet:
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
        coded = {
            column["field_name"]: column["metadata"]["ordered"]
            for column in frame["columns"]
            if column["pandas_type"] == "categorical"
        }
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
            columns = [_as_stored(batch[place], coded.get(stored[place])) for place in kept]
            yield Block.of(index + columns, np.arange(done, done + len(batch)) + 1)
            done += len(batch)

    names = [tidy(name) for name in (*ranges, *(stored[place] for place in kept))]
    return Sheet(names, blocks(), "parquet", "Parquet", expected_rows=n_rows)


def _as_stored(array: pa.Array, ordered: bool | None) -> pa.Array:
    """Parquet gives back a categorical of numbers as plain numbers."""
    if ordered is None or pa.types.is_dictionary(array.type):
        return array
    return array.dictionary_encode().cast(pa.dictionary(pa.int32(), array.type, ordered))
