"""Genetic programming on small trees whose leaves are monomials with fitted exponents.

With every exponent a fitted number, `a*x*y**2/z` is one leaf, and gradients find its inputs.
The tree search is left with the few nodes that join such leaves. Afterwards the exponents are
snapped to whole numbers and halves, and the result is an ordinary formula again. The kernels call
such a leaf a relaxed constant.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import reduce

import numpy as np
from numpy.typing import NDArray

from evosearch.control.budget import Budget
from evosearch.loop import evolve
from evosearch.members import Scored
from evosearch.seeds import draw_seed
from evosearch.state import Turn
from evosearch.toolbox import toolbox_of
from gp.forest import Forest
from gp.formulas.data.sample import Sample
from gp.formulas.expression.tree import Expression, call, from_tree, number, tree_at, variable
from gp.formulas.finishing.snapping import snap
from gp.formulas.kernels.scoring import fit_each
from gp.formulas.objective.complexity import Complexity
from gp.formulas.objective.criterion import Criterion
from gp.formulas.objective.fitter import Fitter
from gp.formulas.objective.losses import Floats
from gp.formulas.search import niches
from gp.formulas.search.breeding import Breeder, EditWeights, room_for, weighted_functions
from gp.language import CONSTANT, Grammar, Language
from gp.numeric.primitives import Function, primitive_set
from gp.numeric.tape import FIRST_EXPONENT, FREE, PINNED, RELAXED
from gp.operators import Tree, Variation
from gp.population import Population

ROWS = 128
"""The search sees so many rows. Its best trees are then checked on all."""

_SIZES = 8, 20
_FUNCTION_WEIGHTS = {"add": 12, "mul": 8, "div": 5, "pow": 3, "sin": 3, "cos": 3}
_FUNCTION_WEIGHTS |= dict.fromkeys(("log", "sqrt", "tanh", "asin", "acos", "atan"), 1)
_FUNCTION_WEIGHTS |= dict.fromkeys(("min", "max", "abs"), 0)
_EDIT_WEIGHTS = EditWeights(classic=0.1, wrap=0.5, new_term=0.15, replace=0.15, prune=0.15, pin=0.2)
_NICHES = niches.Niches(n_parents=96, shapes=8, by_fitness=0.3)
_STEPS, _LEAST_GAIN = 20, 0.05
"""Each child's constants are fitted until a step gains under this share."""

_LEAST_NATS, _MOST_NATS = 16.0, 64.0
"""The range of `Criterion.nats`. It is low, so that only a much closer fit buys a larger tree."""

_PER_MONOMIAL, _PER_EXPONENT, _PER_RAGGED_EXPONENT = 4.0, 1.0, 2.0
_RAGGED, _FAINT = 0.05, 0.1
"""An exponent this far from a half pays its whole surcharge, and one this far from 0 its price."""

_LEADERS, _WORTH_PROPOSING = 3, 4.0
"""So many trees are spelled out, if their loss is within this factor of the loss to beat."""

_SAVED_BY_ZERO, _SAVED_BY_ONE, _SAVED_BY_OTHERS = 9.0, 6.0, [4.0, 4.0, 3.0]
"""The nats saved by snapping an exponent: to 0, to ±1, and to a whole number or a half."""

_ALWAYS_TRIED, _LENIENT_NATS = 0.03, 30.0
_SEARCH_PRECISION, _SNAPPING_PRECISION = 3e-6, 1e-5
"""Float32 loses this share of a value in the exponential of a sum of logarithms."""


@dataclass
class _Steps:
    breeder: Breeder
    complexity: Complexity
    criterion: Criterion

    def populate(self, turn: Turn) -> Population:
        """The best single monomial by a fit of logarithms, and edits of it."""
        sample, fitter = self.breeder.fitter.sample, self.breeder.fitter
        logs = np.log(sample.inputs[list(fitter.relaxed)]).T - fitter.log_means
        typical = np.median(abs(sample.y)) or 1.0
        design = np.column_stack([np.ones(len(sample)), logs])
        scale, *exponents = np.linalg.lstsq(design, np.log(abs(sample.y) + 1e-3 * typical))[0]
        scale = math.copysign(np.exp(scale), sample.mean(sample.y))
        kind = PINNED if self.breeder.pinned == 1 else FREE
        exponents = list(np.round(exponents)) if kind == PINNED else exponents
        values = np.array([[scale, kind if exponents else 0, *exponents]])
        root = Population(fitter.language, Forest(np.zeros(1, np.uint16), values, np.arange(2)))
        return root + self.vary(root[np.zeros(_NICHES.n_parents, int)], turn)

    def vary(self, parents: Population, turn: Turn) -> Population:
        return self.breeder.breed(parents, turn.rng)

    def evaluate(self, trees: Population, turn: Turn) -> Scored:
        fitter, loss = self.breeder.fitter, np.full(len(trees), np.inf)
        frozen = np.zeros((fitter.room, trees.forest.values.shape[1]), bool)

        def fill(start: int, stop: int) -> Forest:
            part = trees[start:stop].forest
            if not (start and turn.clock.expired):
                with fitter.workspace() as space:
                    fit_each(space, part, frozen, _STEPS, _LEAST_GAIN, loss[start:stop])
            return part

        codes, values, starts = forest = self.breeder.in_chunks(fill, len(trees), ROWS)
        exponents = values[:, FIRST_EXPONENT:]
        ragged = np.minimum(abs(exponents - np.round(2 * exponents) / 2) / _RAGGED, 1)
        used = np.minimum(abs(exponents) / _FAINT, 1)
        by_node = (_PER_EXPONENT * used + _PER_RAGGED_EXPONENT * ragged).sum(axis=1)
        by_node += _PER_MONOMIAL * (codes == CONSTANT)
        nats = self.complexity.of_trees(forest) + np.add.reduceat(by_node, starts[:-1])
        all_halves = np.add.reduceat(ragged.sum(axis=1), starts[:-1]) < 2 * _RAGGED
        if (all_halves & (loss <= self.criterion.floor)).any():
            turn.stop = "exact"
        return Scored(Population(trees.language, forest), self.criterion.penalised(loss, nats))


class MonomialSearch:
    """A short search on `rows`. Positive inputs enter by monomials, and the rest as leaves."""

    def __init__(self, functions: Sequence[Function], rows: Sample, threads: int) -> None:
        self._threads = threads
        language, relaxed = (
            Language(primitive_set(functions, len(rows.inputs))),
            rows.positive_inputs,
        )
        others = language.first_argument + np.flatnonzero(rows.low <= 0)
        self._fitter = Fitter(language, rows, np.float32, room_for(_SIZES[1]), relaxed)
        terminals = np.array([*[CONSTANT] * len(relaxed), *others], np.uint16)
        primitives = weighted_functions(language, _FUNCTION_WEIGHTS)
        self._grammar = Grammar(language.arity, primitives, terminals, np.ones(1))

    def run(self, patience: int, to_beat: float, turn: Turn) -> list[Expression]:
        """Search until `patience` generations bring no gain. `to_beat` is the best loss yet."""
        seconds = max(turn.clock.remaining, 1e-6)
        budget = Budget(generations=4 * patience, stall=patience, max_time=seconds)
        toolbox = toolbox_of(_NICHES, self._steps(turn))
        result = evolve(toolbox, budget, random_state=draw_seed(turn.rng))
        turn.evaluations += result.evaluations
        found: Scored = result.state.islands[0].population
        leaders = found.members[niches.front(found)[::-1][:_LEADERS]]
        trees = [tree_at(leaders, index) for index in range(len(leaders))]
        return [
            formula
            for tree in trees
            if not turn.clock.expired and self._loss(tree) < _WORTH_PROPOSING * to_beat
            for formula in self._snapped(tree)
        ]

    def _steps(self, turn: Turn) -> _Steps:
        """Each run has its own limit, price of size and kind of exponents, so its own answers."""
        few, rng = self._fitter.on(self._fitter.sample.head(ROWS)), turn.rng
        size = int(rng.integers(*_SIZES, endpoint=True))
        nats = _LEAST_NATS * (_MOST_NATS / _LEAST_NATS) ** rng.random()
        breeder = Breeder(
            fitter=few,
            grammar=self._grammar,
            variation=Variation(
                crossover=0.4,
                subtree=0.0,
                point=0.5,
                hoist=0.1,
                constant=0.0,
                inner_bias=0.7,
                subtree_depth=0,
                max_size=size,
                max_depth=size,
            ),
            edit_weights=_EDIT_WEIGHTS,
            wrap_again=0.6,
            threads=self._threads,
            pinned=1.0 if turn.generation > 1 and rng.random() < 0.5 else 0.4,
        )
        criterion = Criterion.of(few.sample, few.sample.evidence, _SEARCH_PRECISION)
        complexity = Complexity(few.language)
        return _Steps(breeder, complexity, criterion.with_nats(nats))

    def _loss(self, tree: Tree) -> float:
        frozen = np.zeros(tree.values.shape, bool)
        return self._fitter.fit(tree, frozen, 2, 0.0).loss

    def _snapped(self, tree: Tree) -> Iterator[Expression]:
        """The tree with the exponents snapped that the data allow, and then with nearly all."""
        fitter = self._fitter
        criterion = Criterion.of(fitter.sample, fitter.sample.evidence, _SNAPPING_PRECISION)
        frozen = np.zeros(tree.values.shape, bool)
        is_exponent = _constant_exponents(tree, fitter.language)

        def offers(
            parameters: NDArray[np.int32], values: Floats, _: Floats
        ) -> tuple[Floats, Floats]:
            snaps = (parameters[:, 1] > 0) | is_exponent[parameters[:, 0]]
            targets = np.column_stack([0 * values, np.round(values), np.round(2 * values) / 2])
            savings = np.where(abs(targets) == 1, _SAVED_BY_ONE, _SAVED_BY_OTHERS)
            return targets, np.where(targets == 0, _SAVED_BY_ZERO, savings) * snaps[:, None]

        for nats in (criterion.nats, _LENIENT_NATS):
            before = frozen.sum()
            loss = snap(fitter, criterion.with_nats(nats), tree, frozen, offers, _ALWAYS_TRIED)
            if math.isfinite(loss) and (nats == criterion.nats or frozen.sum() > before):
                yield from_tree(tree, fitter.language, self._spell_out)

    def _spell_out(self, values: list[float]) -> Expression:
        exponents = values[FIRST_EXPONENT:]
        with np.errstate(over="ignore"):
            scale = number(values[0] * np.exp(-np.dot(exponents, self._fitter.log_means)))
        powers = zip(self._fitter.relaxed, exponents, strict=True)
        factors = [call("pow", variable(index), number(power)) for index, power in powers if power]
        return reduce(lambda product, factor: call("mul", product, factor), factors, scale)


def _constant_exponents(tree: Tree, language: Language) -> NDArray[np.bool_]:
    """Which nodes are the plain number `c` in `pow(s, c)`."""
    nodes = list(from_tree(tree, language).walk())
    marks = np.zeros(len(nodes), bool)
    for index, node in enumerate(nodes):
        if node.name == "pow" and node.arguments[1].value is not None:
            marks[index + node.size - 1] = not tree.values[index + node.size - 1, RELAXED]
    return marks
