"""A library of the smallest tree for each of the 256 functions of three arguments.

It is worked out from the tables of whatever gates and ADFs a program has.
"""

from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from evosearch.jit import int64, lean_kernel, lean_step
from gp.boolean.bit_parallel import gate
from gp.boolean.gates import ARGUMENT_TABLES

LONGEST = 64
UNREACHABLE = 2**22

_ARGUMENTS = np.array(ARGUMENT_TABLES)
_SUBTREE_SIZE = 5
"""The size assumed of an argument that can be negated, which is no leaf."""
_CHEAP = 12
"""How many of the cheapest functions a gate of three arguments is tried on."""


class Templates(NamedTuple):
    """Trees by `[variant, table]`.

    A subtree can be negated at no cost if its top gate has an opposite. Bit `i` of the variant's
    number says that argument `i` is such a subtree, and its templates take advantage of that.

    Attributes:
        codes: Each tree in prefix order. After the functions' codes come the three arguments, and
            then the three negated.
        length: Its number of nodes, or 0 if the gates can't make the function.
        uses: How often it has each of the arguments, and then how many gates.
    """

    codes: NDArray[np.uint16]
    length: NDArray[np.int64]
    uses: NDArray[np.int32]


class Basis(NamedTuple):
    """The functions that a tree may use, by code.

    Attributes:
        arity: Each one's number of arguments.
        tables: Each one's table.
        opposite: The code of the function with the opposite output, or 0.
        templates: The smallest trees that they make.
    """

    arity: NDArray[np.uint8]
    tables: NDArray[np.uint8]
    opposite: NDArray[np.int64]
    templates: Templates


@lru_cache(maxsize=64)
def basis_of(arities: bytes, tables: bytes) -> Basis:
    """The basis of some functions. As in every `Language`, code 0 is not one of them."""
    arity, table = np.array(list(arities), np.uint8), np.array(list(tables), np.uint8)
    opposite = ((arity[:, None] == arity) & (table[:, None] == ~table)).argmax(axis=1)
    templates = Templates(
        np.zeros((8, 256, LONGEST), np.uint16),
        np.zeros((8, 256), np.int64),
        np.zeros((8, 4, 256), np.int32),
    )
    for variant in range(8):
        frontier = _Frontier(np.full(256, np.inf), np.zeros((256, 4), np.int64), np.zeros(256, int))
        _fill_variant(
            arity, table, variant, frontier, Templates(*(part[variant] for part in templates))
        )
    templates.uses[:, 3][templates.length == 0] = UNREACHABLE
    return Basis(arity, table, opposite, templates)


class _Frontier(NamedTuple):
    """For each function: the least cost known, and the code and arguments that give it."""

    cost: NDArray[np.float64]
    recipe: NDArray[np.int64]
    settled: NDArray[np.int64]


@lean_kernel
def _fill_variant(
    arity: NDArray[np.uint8],
    tables: NDArray[np.uint8],
    variant: int,
    frontier: _Frontier,
    out: Templates,
) -> None:
    """Dijkstra's algorithm: settle the cheapest function, and combine it with the settled ones."""
    cost, recipe, settled = frontier
    for place in range(3):
        negatable = variant >> place & 1
        for negated in range(1 + negatable):
            table = _ARGUMENTS[place] ^ (255 * negated)
            # Callers put their largest subtree first, so ties go to trees that use it least.
            cost[table] = (_SUBTREE_SIZE if negatable else 1) + (2 - place) / 100
            recipe[table, 0] = len(arity) + place + 3 * negated
    for count in range(256):
        new, least = 0, np.inf
        for table in range(256):
            if out.length[table] == 0 and cost[table] < least:
                new, least = table, cost[table]
        if least == np.inf or not _write_tree(arity, recipe[new], new, out):
            return
        settled[count] = new
        for code in range(1, len(arity)):
            _combine(frontier, code, int64(arity[code]), int64(tables[code]), count)


@lean_step
def _write_tree(
    arity: NDArray[np.uint8], recipe: NDArray[np.int64], new: int, out: Templates
) -> bool:
    code, length = recipe[0], 1
    out.codes[new, 0] = code
    is_gate = code < len(arity)
    out.uses[3 if is_gate else (code - len(arity)) % 3, new] = 1
    for place in range(arity[code] if is_gate else 0):
        part = recipe[1 + place]
        if length + out.length[part] > LONGEST:
            return False
        for node in range(out.length[part]):
            out.codes[new, length + node] = out.codes[part, node]
        for column in range(4):
            out.uses[column, new] += out.uses[column, part]
        length += out.length[part]
    out.length[new] = length
    return True


@lean_step
def _combine(frontier: _Frontier, code: int, arity: int, table: int, newest: int) -> None:
    """Offer one gate over the newest function and settled ones, in each order.

    All triples would be too many, so a gate of three takes only cheap ones beside the newest.
    """
    cost, recipe, settled = frontier
    others = min(newest + 1, _CHEAP if arity == 3 else 256)
    for second in range(others if arity > 1 else 1):
        for third in range(others if arity > 2 else 1):
            a, b, c = settled[newest], settled[second], settled[third]
            total = 1 + cost[a] + cost[b] * (arity > 1) + cost[c] * (arity > 2)
            for _ in range(arity):
                made = int64(gate(table, np.uint64(a), np.uint64(b), np.uint64(c))) & 255
                if total < cost[made] - 1e-6:
                    cost[made] = total
                    recipe[made, 0], recipe[made, 1] = code, a
                    recipe[made, 2], recipe[made, 3] = b, c
                a, b, c = (b, c, a) if arity == 3 else (b, a, c)
