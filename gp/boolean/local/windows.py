"""Windowing: the subtrees of a large tree as small problems of their own.

A subtree matters on few rows only, so work on it alone is many times cheaper.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from evosearch.jit import lean_kernel
from gp.boolean.bit_parallel import Cases, Codes
from gp.boolean.evaluation import tree_outputs
from gp.boolean.local.improving import NO_ROWS, Improver
from gp.boolean.local.rewriting import MAX_CASES
from gp.boolean.tables import count_rows, draw_rows, take_cases


class Shape(NamedTuple):
    """For each node of a tree: the size of its subtree, that of its parent's, and its depth."""

    size: NDArray[np.int64]
    parent_size: NDArray[np.int64]
    depth: NDArray[np.int64]


def sweep(whole: Improver, window: int, n_fixed: Callable[[], int]) -> None:
    """Improve each of the largest subtrees of up to `window` nodes, fixing `n_fixed()` inputs."""
    tree, task, rng = whole.best.tree, whole.task, whole.rng
    size, parent_size, depth = shape_of(tree, whole.arity)
    roots = np.flatnonzero((size >= 3) & (size <= window) & (window < parent_size))
    pieces = np.split(tree, np.column_stack([roots, roots + size[roots]]).ravel())
    for number in rng.permutation(len(roots)):
        if task.clock.expired:
            break
        at = 2 * number + 1
        old, before, after = (
            pieces[at],
            np.concatenate(pieces[:at]),
            np.concatenate(pieces[at + 1 :]),
        )
        cases = cases_of_gap(before, after, whole.arity, whole.basis.tables, task.cases)
        if not (rows := count_rows(cases.present)):
            pieces[at] = old[-1:]
            continue
        if rows <= MAX_CASES:
            cases = take_cases(cases, draw_rows(cases.present, rows, rng))
        max_size = min(room_for_rival(len(old)), task.max_size - len(before) - len(after))
        max_depth = task.max_depth - int(depth[roots[number]])
        own = task._replace(
            cases=cases,
            hard_rows=NO_ROWS,
            best_size=len(old),
            max_size=max_size,
            max_depth=max_depth,
        )
        part = Improver(old, whole.basis, own, rng)
        part.improve(n_fixed())
        pieces[at] = part.best.tree
        whole.moves += part.moves
    whole.offer(np.concatenate(pieces))


def room_for_rival(size: int) -> int:
    """The nodes that a rival to a tree of this size may have on its way."""
    return 20 + size * 3 // 2


def shape_of(tree: Codes, arity: NDArray[np.uint8]) -> Shape:
    shape = Shape(*np.zeros((3, len(tree)), np.int64))
    shape.parent_size[0] = np.iinfo(np.int64).max
    _measure(arity[tree], shape)
    return shape


def cases_of_gap(
    before: Codes, after: Codes, arity: NDArray[np.uint8], tables: NDArray[np.uint8], cases: Cases
) -> Cases:
    """The rows on which a subtree between these nodes would matter, and what it should be."""
    # Code 0 has no arguments and no other use, so its table makes it a constant.
    tree = np.concatenate([before, np.zeros(1, np.uint16), after])
    both = np.tile(tables, (2, 1))
    both[:, 0] = 0, 255
    starts = np.arange(3) * len(tree)
    if_false, if_true = tree_outputs(np.tile(tree, 2), starts, arity, both, cases.inputs)
    return Cases(cases.inputs, if_false ^ cases.target, (if_false ^ if_true) & cases.present)


@lean_kernel
def _measure(arity: NDArray[np.uint8], shape: Shape) -> None:
    for node in range(len(arity) - 1, -1, -1):
        shape.size[node] = 1
        for _ in range(arity[node]):
            shape.size[node] += shape.size[node + shape.size[node]]
    for node in range(len(arity)):
        child = node + 1
        for _ in range(arity[node]):
            shape.parent_size[child], shape.depth[child] = shape.size[node], shape.depth[node] + 1
            child += shape.size[child]
