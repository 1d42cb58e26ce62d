"""Breeding formulas with the compiled edits, which look at the data."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from evosearch.seeds import draw_seed
from gp.breeding import empty_forest, in_chunks
from gp.forest import Forest
from gp.formulas.kernels.edits import Editor, edit_all
from gp.formulas.kernels.sums import Arithmetic
from gp.formulas.objective.fitter import Fitter
from gp.language import Grammar, Language
from gp.operators import Bench, Variation, new_bench, new_tree
from gp.population import Population

LARGEST_CHUNK = 1280
"""Trees in one call of a kernel. Ctrl-C and the clock get in between calls."""

_PYTHON_CHUNK = 16
_WORTH_A_THREAD = 400_000
"""Trees times rows. Less work than this takes no longer than waking a thread."""

_ROWS_PER_EDIT = 800
"""An edit takes about as long as scoring a tree on so many rows."""

_SPARE_NODES = 24
_USUAL_WEIGHT = 2


class EditWeights(NamedTuple):
    """How often each kind of edit is made, in the order of `kernels.edits`."""

    classic: float
    wrap: float
    new_term: float
    replace: float
    prune: float
    pin: float = 0.0


@dataclass(kw_only=True)
class Breeder:
    """Makes one child of each parent.

    Attributes:
        variation: The classic crossover and mutations, and the limits on size.
        wrap_again: The chance that an edit goes on to wrap what it has added in another function.
        pinned: The chance that a new monomial has its exponents held.
    """

    fitter: Fitter
    grammar: Grammar
    variation: Variation
    edit_weights: EditWeights
    wrap_again: float
    threads: int
    pinned: float = 0.0

    def breed(self, parents: Population, rng: np.random.Generator) -> Population:
        seed, width, room = draw_seed(rng), parents.forest.values.shape[1], self.fitter.room

        def fill(start: int, stop: int) -> Forest:
            children = empty_forest(stop - start, (stop - start) * room, width)
            with self.fitter.workspace() as space:
                editor = Editor(
                    bench=self.new_bench(width),
                    machine=space.machine,
                    codes=self.codes,
                    rates=np.cumsum(self.edit_weights),
                    log_means=self.fitter.log_means,
                    draft=new_tree(room, width),
                    piece=new_tree(room, width),
                    wrap_again=self.wrap_again,
                    pinned=self.pinned,
                )
                edit_all(editor, seed, start, parents.forest, children)
            return children

        return Population(parents.language, self.in_chunks(fill, len(parents), _ROWS_PER_EDIT))

    def new_bench(self, width: int) -> Bench:
        return new_bench(self.grammar, self.variation, width, self.fitter.room)

    def in_chunks(
        self, fill: Callable[[int, int], Forest], count: int, rows: int, most: int = LARGEST_CHUNK
    ) -> Forest:
        """Work on `count` trees, each about as costly as scoring it on `rows` rows."""
        if self.fitter.calls_python:
            return in_chunks(fill, count, _PYTHON_CHUNK, 1)
        shares = int(np.clip(count * rows // _WORTH_A_THREAD, 1, 2 * self.threads))
        chunk = -(-count // shares) if self.threads > 1 else count
        return in_chunks(fill, count, min(max(chunk, 1), most), self.threads)

    @cached_property
    def codes(self) -> Arithmetic:
        known = {node.name: code for code, node in enumerate(self.fitter.language.nodes) if code}
        return Arithmetic(*(known.get(name, -1) for name in Arithmetic._fields))


def room_for(max_size: int) -> int:
    """Nodes that the kernels may need for a tree, while it is edited."""
    return max_size + _SPARE_NODES


def weighted_functions(language: Language, weights: Mapping[str, int]) -> NDArray[np.uint16]:
    """The codes of the primitives, each as often as its weight."""
    nodes = language.nodes[1 : language.first_argument]
    repeats = [weights.get(node.name, _USUAL_WEIGHT) for node in nodes]
    return np.repeat(np.arange(1, len(nodes) + 1, dtype=np.uint16), repeats)
