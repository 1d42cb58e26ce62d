"""A population of trees that compiled code can breed and evaluate."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, overload

import numpy as np
from deap.gp import PrimitiveSetTyped, PrimitiveTree
from numpy.typing import ArrayLike, NDArray

from gp.forest import Forest, check_forest, join_forests, starts_of, take_trees
from gp.language import CONSTANT, Language
from gp.numeric.evaluation import mean_squared_errors, outputs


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
        forest = Forest(codes, table[:, 1 : 1 + width].copy(), starts_of(list(map(len, trees))))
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
        return outputs(self.language, self.forest, X, n_jobs)

    def mean_squared_error(
        self,
        X: ArrayLike,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        n_jobs: int | None = None,
    ) -> NDArray[np.float64]:
        """Each tree's error, computed in `X`'s precision; NaN where a tree is undefined."""
        return mean_squared_errors(self.language, self.forest, X, y, sample_weight, n_jobs)

    def __len__(self) -> int:
        return len(self.forest.starts) - 1

    @overload
    def __getitem__(self, index: int | np.integer) -> PrimitiveTree: ...
    @overload
    def __getitem__(self, index: slice | list[int] | NDArray[Any]) -> "Population": ...
    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice) or np.ndim(index):
            return Population(self.language, take_trees(self.forest, index))
        codes, values, starts = self.forest
        first, last = starts[:-1][index], starts[1:][index]
        tree = Forest(codes[first:last], values[first:last], starts_of([last - first]))
        return Population(self.language, tree).to_trees()[0]

    def __add__(self, other: "Population") -> "Population":
        if not self.language.agrees_with(other.language):
            raise ValueError("Only populations of the same primitive set can be joined.")
        return Population(self.language, join_forests([self.forest, other.forest]))
