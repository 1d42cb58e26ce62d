"""Truth tables: checking them, and packing their rows into words."""

import numbers
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from gp.boolean.bit_parallel import Cases, Words

MAX_INPUTS = 64
MAX_PARITY = 22


def all_inputs(k: int) -> NDArray[np.bool_]:
    """The 2ᵏ rows of `k` inputs. Column `j` of row `i` is bit `j` of `i`."""
    rows = np.arange(2**k, dtype="<u4").view(np.uint8).reshape(-1, 4)
    return np.unpackbits(rows, axis=1, count=k, bitorder="little").view(bool)


def even_parity(k: int) -> tuple[NDArray[np.bool_], NDArray[np.bool_]]:
    """The truth table `X, y` that is true when an even number of `k` inputs are true.

    Args:
        k: From 1 to 22. The table has 2ᵏ rows.
    """
    if not isinstance(k, numbers.Integral) or not 1 <= k <= MAX_PARITY:
        raise ValueError(f"Parity takes from 1 to {MAX_PARITY} inputs, not {k!r}.")
    return all_inputs(int(k)), np.bitwise_count(np.arange(2 ** int(k), dtype=np.uint32)) % 2 == 0


@dataclass(frozen=True)
class TruthTable:
    """Some or all of the rows of a Boolean function."""

    X: NDArray[np.bool_]
    y: NDArray[np.bool_]
    names: tuple[str, ...]
    cases: Cases


def truth_table(X: ArrayLike, y: ArrayLike) -> TruthTable:
    """Check a user's table. A DataFrame's columns give the inputs their names."""
    inputs, outputs = as_inputs(X), _as_bits(y, "y")
    if outputs.shape not in ((len(inputs),), (len(inputs), 1)):
        raise ValueError(
            f"y must have one value for each of X's {len(inputs):,} rows, "
            f"but its shape is {outputs.shape}."
        )
    outputs = outputs.ravel()
    _refuse_contradictions(inputs, outputs)
    names = column_names(X) or tuple(f"D{number}" for number in range(inputs.shape[1]))
    return TruthTable(inputs, outputs, names, pack_cases(inputs, outputs))


def as_inputs(X: ArrayLike) -> NDArray[np.bool_]:
    try:
        shape = np.shape(X)
    except ValueError:
        raise ValueError("X must have a row for each case, all of one length.") from None
    if len(shape) != 2 or not shape[0] or not 1 <= shape[1] <= MAX_INPUTS:
        raise ValueError(
            f"X must have a row for each case and a column for each of 1 to {MAX_INPUTS} inputs, "
            f"but its shape is {shape}."
        )
    return _as_bits(X, "X")


def column_names(X: Any) -> tuple[str, ...]:
    """The names of a DataFrame's columns, if they are all text."""
    names = tuple(getattr(X, "columns", ()))
    if not all(isinstance(name, str) for name in names):
        return ()
    if len(set(names)) < len(names):
        raise ValueError(f"X has two columns named {max(names, key=names.count)!r}.")
    return names


def pack_cases(X: NDArray[np.bool_], y: NDArray[np.bool_]) -> Cases:
    lines = np.zeros((X.shape[1] + 2, len(y) + -len(y) % 64), bool)
    lines[:-2, : len(y)], lines[-2, : len(y)], lines[-1, : len(y)] = X.T, y, True
    words = np.packbits(lines, axis=1, bitorder="little").view(np.uint64)
    return Cases(words[:-2], words[-2], words[-1])


def bits_at(lines: Words, rows: NDArray[np.intp]) -> NDArray[np.bool_]:
    """Some rows' bits from a line of words, or from each of several."""
    return lines[..., rows // 64] >> (rows % 64).astype(np.uint64) & np.uint64(1) > 0


def take_cases(cases: Cases, rows: NDArray[np.intp]) -> Cases:
    """Some rows, packed anew. A row that is given twice counts twice."""
    return pack_cases(bits_at(cases.inputs, rows).T, bits_at(cases.target, rows))


def count_rows(marked: Words) -> int:
    return int(np.bitwise_count(marked).sum())


def draw_rows(marked: Words, count: int, rng: np.random.Generator) -> NDArray[np.intp]:
    """Up to `count` of the rows whose bits are set, in random order."""
    words = np.flatnonzero(marked)
    if len(words) > count:
        words = rng.choice(words, count, replace=False)
    bits = np.flatnonzero(np.unpackbits(marked[words].view(np.uint8), bitorder="little"))
    bits = rng.choice(bits, min(count, len(bits)), replace=False)
    return 64 * words[bits // 64] + bits % 64


def _as_bits(values: ArrayLike, name: str) -> NDArray[np.bool_]:
    array = np.asarray(values)
    if array.dtype == bool:
        return array
    if array.dtype.hasobject:  # pandas' NA can't be compared.
        is_bit = np.vectorize(lambda v: isinstance(v, numbers.Real | np.bool_) and v in (0, 1), "?")
        bad = ~is_bit(array)
    else:
        bad = (array != 0) & (array != 1)
    if bad.any():
        place = np.unravel_index(bad.argmax(), bad.shape)
        raise ValueError(
            f"{name} must hold only 0 and 1, or False and True, but {name}{list(map(int, place))} "
            f"is {array.item(bad.argmax())!r}. Leave out the rows that don't matter."
        )
    return array.astype(bool)


def _refuse_contradictions(X: NDArray[np.bool_], y: NDArray[np.bool_]) -> None:
    padded = np.zeros((len(X), 8), np.uint8)
    padded[:, : (X.shape[1] + 7) // 8] = np.packbits(X, axis=1, bitorder="little")
    keys = padded.view(np.uint64).ravel()
    order = np.argsort(keys, kind="stable")
    clashes = np.flatnonzero((np.diff(keys[order]) == 0) & np.diff(y[order]))
    if len(clashes):
        first, second = order[clashes[0] : clashes[0] + 2]
        raise ValueError(
            f"This is no truth table: rows {first} and {second}, counting from 0, "
            "have the same inputs and different outputs."
        )
