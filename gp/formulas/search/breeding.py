"""The generation loop's steps for formulas."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
from deap.base import Toolbox
from numpy.typing import NDArray

from evosearch.control.budget import Clock
from evosearch.members import Scored
from evosearch.seeds import draw_seed
from evosearch.state import Turn
from evosearch.toolbox import toolbox_of
from gp.breeding import empty_forest, in_chunks
from gp.formulas.kernels.edits import Editor, edit_all
from gp.formulas.kernels.least_squares import MAX_TERMS
from gp.formulas.kernels.scoring import Effort, Scores, score
from gp.formulas.kernels.sums import TERM, Arithmetic
from gp.formulas.objective.criterion import Criterion
from gp.formulas.search import niches
from gp.formulas.search.fitter import Fitter
from gp.language import Grammar, Language
from gp.operators import Variation, new_bench, new_tree
from gp.population import Forest, Population

_LARGEST_CHUNK = 1280
_WORTH_A_THREAD = 400_000
"""Trees times rows. Less work than this takes no longer than waking a thread."""
_ROWS_PER_EDIT = 800
_LAST_SECONDS, _LAST_CHUNKS = 0.1, 128
"""With so little time left, the clock is read after every so many trees."""


def room_for(max_size: int) -> int:
    """Nodes that the kernels may need for a tree, while it is edited."""
    return max_size + 24


@dataclass
class Steps:
    """What the search among sums and the search among power products have in common."""

    fitter: Fitter
    criterion: Criterion
    grammar: Grammar
    variation: Variation
    count: int
    threads: int
    pinned: float
    """The chance that a new relaxed constant has its exponents held."""

    edit_weights: ClassVar[tuple[float, ...]]
    """Of classic variation, wrapping, adding a term, replacing, pruning and pinning."""
    go_on: ClassVar[float]
    """The chance that an edit wraps once more."""
    shapes: ClassVar[int]
    by_fitness: ClassVar[float]
    """The share of parents drawn by fitness, and not by their standing within their size."""

    def toolbox(self) -> Toolbox:
        return toolbox_of(self)

    def select(self, scored: Scored, turn: Turn) -> NDArray[np.intp]:
        return niches.parents(scored, self.count, turn.rng, self.by_fitness)

    def survive(self, old: Scored, children: Scored, turn: Turn) -> Scored:
        return niches.survivors(old.join(children), self.shapes)

    def edit(self, parents: Population, rng: np.random.Generator) -> Population:
        seed, width, room = draw_seed(rng), parents.forest.values.shape[1], self.fitter.room
        rates, log_means = np.cumsum(self.edit_weights), self.fitter.log_means

        def fill(start: int, stop: int) -> Forest:
            children = empty_forest(stop - start, (stop - start) * room, width)
            bench = new_bench(self.grammar, self.variation, width, room)
            drafts = new_tree(room, width), new_tree(room, width)
            with self.fitter.workspace() as space:
                editor = Editor(
                    bench,
                    space.machine,
                    self.codes,
                    rates,
                    log_means,
                    *drafts,
                    self.go_on,
                    self.pinned,
                )
                edit_all(editor, seed, start, parents.forest, children)
            return children

        return Population(parents.language, self._in_chunks(fill, len(parents), _ROWS_PER_EDIT))

    def score(self, trees: Population, effort: Effort, clock: Clock) -> Scores:
        """Score the trees. Once time is up, the rest get an infinite loss."""
        codes, values, starts = trees.forest
        width, room = values.shape[1], self.fitter.room
        loss, reach = np.full(len(trees), np.inf), np.zeros(len(trees))
        glimpsed = np.zeros((len(trees), len(effort.glimpses)))

        def fill(start: int, stop: int) -> Forest:
            if start and clock.expired:
                return trees[start:stop].forest
            scored = empty_forest(stop - start, (stop - start) * room, width)
            bench = new_bench(self.grammar, self.variation, width, room)
            scratch = np.empty(MAX_TERMS, TERM), np.zeros((room, width), bool)
            part = Forest(codes, values, starts[start : stop + 1])
            scores = Scores(scored, loss[start:stop], reach[start:stop], glimpsed[start:stop])
            with self.fitter.workspace() as space:
                score(space, bench, self.codes, effort, *scratch, part, scores)
            return scored

        most = _LAST_CHUNKS if clock.remaining < _LAST_SECONDS else _LARGEST_CHUNK
        scored = self._in_chunks(fill, len(trees), len(self.fitter.sample), most)
        return Scores(scored, loss, reach, glimpsed)

    def _in_chunks(
        self, fill: Callable[[int, int], Forest], count: int, rows: int, most: int = _LARGEST_CHUNK
    ) -> Forest:
        """Work on `count` trees, each about as costly as scoring it on `rows` rows."""
        if self.fitter.calls_python:
            return in_chunks(fill, count, 16, 1)  # Ctrl-C and the clock get in between chunks.
        shares = int(np.clip(count * rows // _WORTH_A_THREAD, 1, 2 * self.threads))
        chunk = -(-count // shares) if self.threads > 1 else count
        return in_chunks(fill, count, min(max(chunk, 1), most), self.threads)

    @cached_property
    def codes(self) -> Arithmetic:
        known = {node.name: code for code, node in enumerate(self.fitter.language.nodes) if code}
        return Arithmetic(*(known.get(name, -1) for name in Arithmetic._fields))


def sum_over_nodes(trees: Forest, amounts: NDArray[Any]) -> NDArray[np.float64]:
    """Each tree's total of an amount given for each node."""
    return np.add.reduceat(amounts, trees.starts[:-1], dtype=np.float64)


def weighted_functions(language: Language, weights: dict[str, int]) -> NDArray[np.uint16]:
    """The codes of the primitives, each as often as its weight, which is 2 by default."""
    nodes = language.nodes[1 : language.first_argument]
    repeats = [weights.get(node.name, 2) for node in nodes]
    return np.repeat(np.arange(1, len(nodes) + 1, dtype=np.uint16), repeats)
