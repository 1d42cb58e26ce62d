"""A tree that is right by construction: a decision tree for the table, written in gates.

This is Shannon expansion, with ID3's choice of input. It answers a table that has no structure.
"""

import numpy as np
from numpy.typing import NDArray
from scipy.special import xlogy

from evosearch.control.budget import Clock
from gp.boolean.bit_parallel import Codes
from gp.boolean.gates import ARGUMENT_TABLES
from gp.boolean.local.templates import Basis
from gp.boolean.tables import TruthTable

_Branch = list[int] | bool
"""A tree's codes, or a constant."""


class _NoRoom(Exception):
    """The tree would be too large, take too long, or need a gate that can't be made."""


def decision_tree(
    table: TruthTable, basis: Basis, max_size: int, clock: Clock, rng: np.random.Generator
) -> Codes | None:
    """Split on the most informative input until every part is constant. `None` if that fails."""

    def grow(X: NDArray[np.bool_], y: NDArray[np.bool_], room: int) -> _Branch:
        if np.count_nonzero(y) in (0, len(y)):
            return bool(y[0])
        if room < 1 or clock.expired:
            raise _NoRoom
        column = _most_informative(X, y, rng)
        on = X[:, column].copy()
        low = grow(X[~on], y[~on], room)
        high = grow(X[on], y[on], room - (0 if isinstance(low, bool) else len(low)))
        return _within(_switch(basis, column, low, high), room)

    try:
        whole = grow(table.X, table.y, max_size)
        if isinstance(whole, bool):
            whole = _within(_switch(basis, 0, whole, whole), max_size)
    except _NoRoom:
        return None
    return np.array(whole, np.uint16)


def _within(codes: list[int], room: int) -> list[int]:
    if not 0 < len(codes) <= room:
        raise _NoRoom
    return codes


def _most_informative(X: NDArray[np.bool_], y: NDArray[np.bool_], rng: np.random.Generator) -> int:
    """The input that leaves the least entropy. Ties are broken at random."""
    on, on_and_true = X.sum(axis=0), X[y].sum(axis=0)
    rows = np.array([on, len(y) - on])
    true = np.array([on_and_true, np.count_nonzero(y) - on_and_true])
    entropy = (xlogy(rows, rows) - xlogy(true, true) - xlogy(rows - true, rows - true)).sum(axis=0)
    return int(np.where(rows.all(axis=0), entropy + 1e-6 * rng.random(len(on)), np.inf).argmin())


def _switch(basis: Basis, column: int, low: _Branch, high: _Branch) -> list[int]:
    """The tree for `high if column else low`, or no codes if the gates can't make it."""
    if low == high and isinstance(low, list):
        return low
    first_leaf, (a, b, c) = len(basis.arity), ARGUMENT_TABLES
    if_off = 255 * low if isinstance(low, bool) else a
    if_on = 255 * high if isinstance(high, bool) else b
    leaf = [first_leaf + column]
    parts = [leaf if isinstance(part, bool) else part for part in (low, high, leaf)]
    opposites = [int(basis.opposite[part[0]]) if len(part) > 1 else 0 for part in parts]
    parts += [[code, *part[1:]] for code, part in zip(opposites, parts, strict=True)]
    entry = sum(1 << place for place in range(3) if opposites[place]), c & if_on | ~c & if_off
    codes: list[int] = []
    for code in basis.templates.codes[entry][: basis.templates.length[entry]].tolist():
        codes += [code] if code < first_leaf else parts[code - first_leaf]
    return codes
