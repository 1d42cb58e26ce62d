"""A search among small trees whose constants are relaxed into products of powers of the inputs.

With every exponent a fitted number, `a*x*y**2/z` is one leaf, and gradients find its inputs.
The tree search is left with the few nodes that join such leaves. Afterwards the exponents are
snapped to whole numbers and halves, and the result is an ordinary formula again.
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
from gp.formulas.data.sample import Floats, Sample
from gp.formulas.expression.tree import Expression, call, from_tree, number, tree_at, variable
from gp.formulas.finishing.rounding import snap
from gp.formulas.kernels.scoring import Effort
from gp.formulas.objective.criterion import Criterion
from gp.formulas.search import niches
from gp.formulas.search.breeding import Steps, room_for, sum_over_nodes, weighted_functions
from gp.formulas.search.fitter import Fitter
from gp.language import CONSTANT, Grammar, Language
from gp.numeric.primitives import Function, primitive_set
from gp.numeric.tape import FIRST_EXPONENT, FREE, PINNED, RELAXED
from gp.operators import Tree, Variation
from gp.population import Forest, Population

_SIZES = 8, 20
_WEIGHTS = {"add": 12, "mul": 8, "div": 5, "pow": 3, "sin": 3, "cos": 3}
_WEIGHTS |= dict.fromkeys(("log", "sqrt", "tanh", "asin", "acos", "atan"), 1)
_WEIGHTS |= dict.fromkeys(("min", "max", "abs"), 0)

ROWS = 128
_CHILDREN, _LEADERS = 96, 3
_WORTH_PROPOSING = 4.0
"""A tree is spelled out if its loss is within this factor of its rival's."""


@dataclass
class _PowerSteps(Steps):
    edit_weights = (0.1, 0.5, 0.15, 0.15, 0.15, 0.2)
    go_on = 0.6
    shapes = 8
    by_fitness = 0.3

    def populate(self, turn: Turn) -> Population:
        """The best single product by a fit of logarithms, and edits of it."""
        sample, fitter = self.fitter.sample, self.fitter
        logs = np.log(sample.inputs[list(fitter.relaxed)]).T - fitter.log_means
        typical = np.median(abs(sample.y)) or 1.0
        design = np.column_stack([np.ones(len(sample)), logs])
        scale, *exponents = np.linalg.lstsq(design, np.log(abs(sample.y) + 1e-3 * typical))[0]
        scale = math.copysign(math.exp(scale), sample.mean(sample.y))
        kind = PINNED if self.pinned == 1 else FREE
        exponents = list(np.round(exponents)) if kind == PINNED else exponents
        values = np.array([[scale, kind if exponents else 0, *exponents]])
        root = Population(fitter.language, Forest(np.zeros(1, np.uint16), values, np.arange(2)))
        return root + self.edit(root[np.zeros(self.count, int)], turn.rng)

    def vary(self, parents: Population, turn: Turn) -> Population:
        return self.edit(parents, turn.rng)

    def evaluate(self, trees: Population, turn: Turn) -> Scored:
        no_race = np.zeros(0, np.int64), np.zeros((0, 0)), np.zeros((0, 0)), np.zeros(0)
        effort = Effort(*no_race, steps=20, least_gain=0.05, as_sums=False, constant=0.0)
        scored, loss, *_ = self.score(trees, effort, turn.clock)
        exponents = scored.values[:, FIRST_EXPONENT:]
        ragged = np.minimum(abs(exponents - np.round(2 * exponents) / 2) / 0.05, 1)
        by_exponent = np.minimum(abs(exponents) * 10, 1) + 2 * ragged
        nats = 3 * np.diff(scored.starts) + sum_over_nodes(scored, by_exponent.sum(axis=1))
        whole = sum_over_nodes(scored, ragged.sum(axis=1)) < 0.1
        if (whole & (loss <= self.criterion.floor)).any():
            turn.stop = "exact"
        return Scored(Population(trees.language, scored), self.criterion.penalised(loss, nats))


class PowerSearch:
    """A short search among the power products of a sample, which holds `evidence` observations."""

    def __init__(
        self, functions: Sequence[Function], rows: Sample, evidence: float, threads: int
    ) -> None:
        self._evidence, self._threads = evidence, threads
        language = Language(primitive_set(functions, len(rows.inputs)))
        relaxed = np.flatnonzero(rows.low > 0).tolist()
        others = language.first_argument + np.flatnonzero(rows.low <= 0)
        self._fitter = Fitter(language, rows, np.float32, room_for(_SIZES[1]), relaxed)
        terminals = np.array([*[CONSTANT] * len(relaxed), *others], np.uint16)
        primitives = weighted_functions(language, _WEIGHTS)
        self._grammar = Grammar(language.arity, primitives, terminals, np.ones(1))

    def run(self, rounds: int, rival: float, turn: Turn) -> list[Expression]:
        """Search until `rounds` generations bring no gain. `rival` is the best loss yet."""
        few, rng = self._fitter.on(self._fitter.sample.head(ROWS)), turn.rng
        # Each run has its own limit, price of size and kind of exponents, and so its own answers.
        size = int(rng.integers(*_SIZES, endpoint=True))
        criterion = self._criterion(few, 3e-6).with_nats(16 * 4 ** rng.random())
        pinned = 1.0 if turn.generation > 1 and rng.random() < 0.5 else 0.4
        variation = Variation(
            crossover=0.4,
            subtree=0.0,
            point=0.5,
            hoist=0.1,
            constant=0.0,
            inner_bias=0.7,
            subtree_depth=0,
            max_size=size,
            max_depth=size,
        )
        steps = _PowerSteps(
            few, criterion, self._grammar, variation, _CHILDREN, self._threads, pinned
        )
        seconds = max(turn.clock.remaining, 1e-6)
        budget = Budget(generations=4 * rounds, stall=rounds, max_time=seconds)
        result = evolve(steps.toolbox(), budget, random_state=draw_seed(turn.rng))
        turn.evaluations += result.evaluations
        found: Scored = result.state.islands[0].population
        leaders = found.members[niches.front(found)[::-1][:_LEADERS]]
        trees = [tree_at(leaders, index) for index in range(len(leaders))]
        return [
            formula
            for tree in trees
            if not turn.clock.expired and self._loss(tree) < _WORTH_PROPOSING * rival
            for formula in self._snapped(tree)
        ]

    def _loss(self, tree: Tree) -> float:
        frozen = np.zeros(tree.values.shape, bool)
        return self._fitter.fit(tree, frozen, 2, 0.0).loss

    def _criterion(self, fitter: Fitter, precision: float) -> Criterion:
        return Criterion.of(fitter.sample, min(len(fitter.sample), self._evidence), precision)

    def _snapped(self, tree: Tree) -> Iterator[Expression]:
        """The tree with the exponents snapped that the data allow, and then with nearly all."""
        fitter, criterion = self._fitter, self._criterion(self._fitter, 1e-5)
        frozen = np.zeros(tree.values.shape, bool)
        is_exponent = _constant_exponents(tree, fitter.language)

        def offers(
            parameters: NDArray[np.int32], values: Floats, _: Floats
        ) -> tuple[Floats, Floats]:
            snaps = (parameters[:, 1] > 0) | is_exponent[parameters[:, 0]]
            targets = np.column_stack([0 * values, np.round(values), np.round(2 * values) / 2])
            savings = np.where(targets == 0, 9.0, np.where(abs(targets) == 1, 6.0, [4.0, 4.0, 3.0]))
            return targets, savings * snaps[:, None]

        for nats in (criterion.nats, 30.0):
            before = frozen.sum()
            loss = snap(fitter, criterion.with_nats(nats), tree, frozen, offers, hunch=0.03)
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
