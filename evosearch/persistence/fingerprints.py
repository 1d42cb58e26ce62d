"""A digest of data and parameters that is the same in every process."""

import hashlib
import os
from collections.abc import Iterator, Mapping, Set
from dataclasses import fields, is_dataclass
from functools import partial
from typing import Any

import numpy as np
from deap.gp import PrimitiveSetTyped


def digest(value: Any) -> str:
    """Hash nested data by content. Functions, and objects of unknown kinds, count by name."""
    hasher = hashlib.sha256()
    for piece in _pieces(value):
        data = piece.encode(errors="backslashreplace") if isinstance(piece, str) else piece
        hasher.update(len(data).to_bytes(8, "little"))
        hasher.update(data)
    return hasher.hexdigest()


def _pieces(value: Any) -> Iterator[Any]:
    if isinstance(value, np.generic):
        value = value.item()
    if value is None or isinstance(value, str | bytes | int | float | complex | range):
        yield repr(value)
    elif isinstance(value, np.ndarray):
        yield from _array_pieces(value)
    elif isinstance(value, list | tuple):
        yield f"{len(value)} items"
        for item in value:
            yield from _pieces(item)
    else:
        yield from _pieces(_simpler(value))


def _array_pieces(array: np.ndarray) -> Iterator[Any]:
    yield f"{array.dtype} {array.shape}"
    if array.dtype.hasobject:
        yield repr(array.tolist())
        return
    # In blocks, so that a table in any memory order is read without a whole copy.
    rows = np.atleast_1d(array)
    step = max(1, 2**20 * len(rows) // max(1, rows.size))
    for start in range(0, len(rows), step):
        yield rows[start : start + step].tobytes()


def _simpler(value: Any) -> Any:
    if isinstance(value, Mapping):
        return sorted(map(digest, value.items()))
    if isinstance(value, Set):
        return sorted(map(digest, value))
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if isinstance(value, partial):
        return value.func, value.args, value.keywords
    if isinstance(value, PrimitiveSetTyped):
        return {name: (node.ret, getattr(node, "args", ())) for name, node in value.mapping.items()}
    if hasattr(value, "__name__"):
        return str(value.__name__)
    if is_dataclass(value):
        return {field.name: getattr(value, field.name) for field in fields(value)}
    if hasattr(value, "columns"):
        return list(value.items())
    if hasattr(value, "__array__"):
        return np.asarray(value)
    return type(value).__name__
