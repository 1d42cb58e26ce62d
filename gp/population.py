"""Many trees in three flat arrays."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, NamedTuple, overload

import numpy as np
from deap.gp import PrimitiveSetTyped, PrimitiveTree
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


@dataclass(frozen=True, eq=False)
class Population:
    """Trees of one primitive set, stored for compiled code.

    An integer index gives a `deap.gp.PrimitiveTree`, an array or slice gives a `Population`,
    and `+` joins two.
    """

    language: Language
    forest: Forest

    @classmethod
    def from_trees(
        cls, trees: Iterable[PrimitiveTree], pset: PrimitiveSetTyped | Language
    ) -> "Population":
        """Store DEAP trees. Any numeric terminal is allowed, in the set or not."""
        language = pset if isinstance(pset, Language) else Language(pset)
        trees = list(trees)
        # Trees share their node objects, so each is looked up once.
        nodes = [node for tree in trees for node in tree]
        _, first, which = np.unique(list(map(id, nodes)), return_index=True, return_inverse=True)
        table = np.array([language.encode(nodes[index]) for index in first]).reshape(-1, 2)[which]
        codes = table[:, 0].astype(np.uint16)
        width = int(bool(language.ephemerals) or (codes == CONSTANT).any())
        forest = Forest(codes, table[:, 1 : 1 + width].copy(), _starts(list(map(len, trees))))
        check_forest(forest, language)
        return cls(language, forest)

    def to_trees(self) -> list[PrimitiveTree]:
        """The trees as DEAP has them."""
        codes, values, starts = self.forest
        known = self.language.nodes
        nodes = [known[code] for code in codes.tolist()]
        for index in np.flatnonzero(codes == CONSTANT).tolist():
            nodes[index] = self.language.decode(CONSTANT, values[index, 0])
        return [PrimitiveTree(nodes[a:b]) for a, b in pairwise(starts.tolist())]

    @property
    def sizes(self) -> NDArray[np.int64]:
        """Each tree's number of nodes."""
        return np.diff(self.forest.starts)

    def evaluate(self, X: ArrayLike, n_jobs: int | None = None) -> NDArray[np.floating]:
        """Every tree's output on every row, a tree to a row, in `X`'s precision."""
        from gp.numeric.evaluation import outputs

        return outputs(self, X, n_jobs)

    def mean_squared_error(
        self,
        X: ArrayLike,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        n_jobs: int | None = None,
    ) -> NDArray[np.float64]:
        """Each tree's error, computed in `X`'s precision; NaN where a tree is undefined."""
        from gp.numeric.evaluation import mean_squared_errors

        return mean_squared_errors(self, X, y, sample_weight, n_jobs)

    def __len__(self) -> int:
        return len(self.forest.starts) - 1

    @overload
    def __getitem__(self, index: int | np.integer) -> PrimitiveTree: ...
    @overload
    def __getitem__(self, index: slice | list[int] | NDArray[Any]) -> "Population": ...
    def __getitem__(self, index: Any) -> Any:
        codes, values, starts = self.forest
        first, last = starts[:-1][index], starts[1:][index]
        if np.ndim(first) == 0:
            tree = Forest(codes[first:last], values[first:last], _starts([last - first]))
            return Population(self.language, tree).to_trees()[0]
        new_starts = _starts(last - first)
        taken = Forest(*new_tree(new_starts[-1], values.shape[1]), new_starts)
        _copy_trees(self.forest, np.ascontiguousarray(first), taken)
        return Population(self.language, taken)

    def __add__(self, other: "Population") -> "Population":
        if not self.language.agrees_with(other.language):
            raise ValueError("Only populations of the same primitive set can be joined.")
        return Population(self.language, join_forests([self.forest, other.forest]))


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
        _starts(np.concatenate([np.diff(forest.starts) for forest in forests])),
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


def _starts(sizes: ArrayLike) -> NDArray[np.int64]:
    return np.concatenate([[0], np.cumsum(sizes, dtype=np.int64)])
