"""Many trees in three flat arrays, as kernels take them."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from evosearch.jit import lean_kernel
from gp.language import CONSTANT, Language
from gp.operators import Tree, copy_nodes, new_tree


class Forest(NamedTuple):
    """Trees in prefix order, end to end. Tree `i` is nodes `starts[i]` to `starts[i + 1]`.

    `values` has a row for each node. Its first column holds the constants; trees with no
    constants need no columns, and further columns travel with their node through breeding.
    """

    codes: NDArray[np.uint16]
    values: NDArray[np.float64]
    starts: NDArray[np.int64]


def take_trees(forest: Forest, index: Any) -> Forest:
    """The trees that a slice, a mask or an array of indices picks."""
    firsts = np.ascontiguousarray(forest.starts[:-1][index])
    starts = starts_of(forest.starts[1:][index] - firsts)
    taken = Forest(*new_tree(starts[-1], forest.values.shape[1]), starts)
    _copy_trees(forest, firsts, taken)
    return taken


@lean_kernel
def _copy_trees(forest: Forest, firsts: NDArray[np.int64], taken: Forest) -> None:
    source, target = Tree(forest.codes, forest.values), Tree(taken.codes, taken.values)
    for index, first in enumerate(firsts):
        at, end = taken.starts[index], taken.starts[index + 1]
        copy_nodes(source, first, first + end - at, target, at)


def join_forests(forests: Sequence[Forest]) -> Forest:
    width = max(forest.values.shape[1] for forest in forests)
    values = [
        v if v.shape[1] == width else np.pad(v, ((0, 0), (0, width - v.shape[1])))
        for _, v, _ in forests
    ]
    return Forest(
        np.concatenate([forest.codes for forest in forests]),
        np.concatenate(values),
        starts_of(np.concatenate([np.diff(forest.starts) for forest in forests])),
    )


def check_forest(forest: Forest, language: Language) -> None:
    """Refuse arrays that aren't whole trees, since kernels don't check their indices."""
    codes, values, starts = forest
    if not (
        (codes.dtype, values.dtype, starts.dtype) == (np.uint16, np.float64, np.int64)
        and values.flags.c_contiguous
        and (codes.ndim, values.ndim, starts.ndim) == (1, 2, 1)
        and starts[:1].tolist() == [0]
        and starts[-1] == len(codes) == len(values)
        and (np.diff(starts) > 0).all()
        and (codes < len(language.nodes)).all()
        and (values.shape[1] or (codes != CONSTANT).all())
    ):
        raise ValueError("A tree is empty, or isn't made of this primitive set's nodes.")
    # Tree number i ends where the count of finished trees first reaches i + 1.
    finished = np.maximum.accumulate(np.cumsum(1 - language.arity.astype(np.int32)[codes]))
    if not np.array_equal(np.searchsorted(finished, np.arange(1, len(starts))) + 1, starts[1:]):
        raise ValueError("A tree has too many or too few arguments for its primitives.")


def starts_of(sizes: ArrayLike) -> NDArray[np.int64]:
    return np.concatenate([[0], np.cumsum(sizes, dtype=np.int64)])
