"""A search among small trees whose constants are relaxed into products of powers of the inputs.

With every exponent a fitted number, `a*x*y**2/z` is one leaf, and gradients find its inputs.
The tree search is left with the few nodes that join such leaves. Afterwards the exponents are
snapped to whole numbers and halves, and the result is an ordinary formula again.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import reduce

import numpy as np
from numpy.typing import NDArray

from evosearch.budget import Budget
from evosearch.loop import evolve
from evosearch.members import Scored
from evosearch.seeds import draw_seed
from evosearch.state import Turn
from gp.formulas import grid
from gp.formulas.algebra import Simplifier
from gp.formulas.criterion import Criterion, T
from gp.formulas.expression import Expression, call, from_tree, number, tree_at, variable
from gp.formulas.fitter import Fitter
from gp.formulas.kernels.scoring import Effort
from gp.formulas.sample import Floats, Sample
from gp.formulas.snapping import snap
from gp.formulas.steps import Steps, sum_over_nodes, room_for, weighted_functions
from gp.language import CONSTANT, Grammar, Language
from gp.numeric.tape import FIRST_EXPONENT, RELAXED
from gp.operators import Tree, Variation
from gp.population import Forest, Population

MOST_INPUTS = 16
_MAX_SIZE = T("BSIZE", 20)
_WEIGHTS = {
    "add": 12,
    "mul": 8,
    "div": 5,
    "sub": 2,
    "pow": 3,
    "min": 0,
    "max": 0,
    "abs": 0,
    "sin": 3,
    "cos": 3,
    "log": 1,
    "asin": 1,
    "acos": 1,
    "atan": 1,
    "tanh": 1,
    "sqrt": 1,
}


@dataclass
class _PowerSteps(Steps):
    edit_weights = (T("B0", 0.1), T("B1", 0.6), 0.0, T("B3", 0.15), T("B4", 0.15), T("B5", 0.2))
    go_on = T("BGO", 0.6)
    shapes = T("BSHAPES", 8)
    greed = (T("BG0", 0.3), T("BG1", 4), T("BG2", 4))
    chunk = 32

    def populate(self, turn: Turn) -> Population:
        """The best single product by a fit of logarithms, and edits of it."""
        sample, fitter = self.fitter.sample, self.fitter
        logs = np.log(sample.inputs[list(fitter.relaxed)]).T - fitter.log_means
        typical = np.median(abs(sample.y)) or 1.0
        design = np.column_stack([np.ones(len(sample)), logs])
        scale, *exponents = np.linalg.lstsq(design, np.log(abs(sample.y) + 1e-3 * typical))[0]
        values = np.array([[math.copysign(math.exp(scale), sample.mean(sample.y)), 1, *exponents]])
        root = Population(fitter.language, Forest(np.zeros(1, np.uint16), values, np.arange(2)))
        return root + self.edit(root[np.zeros(self.count, int)], turn.rng)

    def vary(self, parents: Population, turn: Turn) -> Population:
        return self.edit(parents, turn.rng)

    def evaluate(self, trees: Population, turn: Turn) -> Scored:
        effort = Effort(
            np.zeros(self.fitter.room), T("BSTEPS", 20), T("BGAIN", 0.05), False, (0.0, 0.0)
        )
        scored, loss, _ = self.score(trees, effort, turn.clock)
        exponents = scored.values[:, FIRST_EXPONENT:]
        ragged = np.minimum(abs(exponents - np.round(2 * exponents) / 2) / T("BRAG", 0.05), 1)
        own = T("BEXP", 1.0) * np.minimum(abs(exponents) * 10, 1) + T("BUGLY", 2.0) * ragged
        nats = T("BNODE", 3.0) * np.diff(scored.starts) + sum_over_nodes(scored, own.sum(axis=1))
        whole = sum_over_nodes(scored, ragged.sum(axis=1)) < T("BWHOLE", 0.1)
        if (whole & (loss <= self.criterion.floor)).any():
            turn.stop = "exact"
        return Scored(Population(trees.language, scored), self.criterion.penalised(loss, nats))


class PowerSearch:
    """Proposes ordinary formulas for a sample, from short searches among power products."""

    def __init__(self, language: Language, sample: Sample, inputs: list[int]) -> None:
        """`inputs` are the ones worth trying, best first."""
        relaxed = sorted([index for index in inputs if sample.low[index] > 0][:MOST_INPUTS])
        others = [language.first_argument + index for index in inputs if sample.low[index] <= 0]
        self.fitter = Fitter(language, sample, np.float32, room_for(_MAX_SIZE), relaxed)
        self.evidence = sample.evidence()
        terminals = np.array([CONSTANT] * len(relaxed) + others[:MOST_INPUTS], np.uint16)
        functions = weighted_functions(language, _WEIGHTS)
        self.grammar = Grammar(language.arity, functions, terminals, np.ones(1))

    def propose(self, rounds: int, noise: float, threads: int, turn: Turn) -> list[Expression]:
        """Search afresh, for `rounds` generations with no gain. `noise` is the best error yet."""
        sample = self._balanced(noise)
        few = self.fitter.on(sample.head(T("BROWS", 128)))
        size = int(turn.rng.integers(T("BMIN", 8), _MAX_SIZE + 1))
        variation = Variation(0.4, 0.0, 0.5, 0.1, 0.0, 0.7, 0, size, size)
        criterion = Criterion.of(few.sample, min(len(few.sample), self.evidence), 3e-6).with_nats(T("BNATS", 24.0))
        steps = _PowerSteps(few, criterion, self.grammar, variation, T("BCOUNT", 96), threads)
        seconds = max(turn.clock.remaining, 1e-6)
        budget = Budget(generations=4 * rounds, stall=rounds, max_time=seconds)
        result = evolve(steps.toolbox(), budget, random_state=draw_seed(turn.rng))
        turn.evaluations += result.evaluations
        found: Scored = result.state.islands[0].population
        if T("DEBUG", 0):
            print(
                "B",
                rounds,
                result.generations,
                round(result.seconds, 3),
                result.value / sample.mean(sample.y**2),
                result.best,
            )
        simplifier = Simplifier(self.fitter.language.pset.mapping, self.fitter.relaxed)
        fitter, proposals = self.fitter.on(sample.head(1024)), []
        for index in grid.front(found)[::-1][: T("BTOP", 3)]:
            if not turn.clock.expired:
                proposals += map(
                    simplifier.simplify, self._snapped(fitter, tree_at(found.members, index))
                )
        if T("DEBUG", 0) > 1:
            print(*[(p.size, p.key) for p in proposals], sep="\n")
        return [formula for formula in proposals if simplifier.allows(formula)]

    def _balanced(self, noise: float) -> Sample:
        """The sample, weighted so that a few huge targets don't hide the shape of the rest."""
        sample = self.fitter.sample
        level = max(T("BLEVEL", 0.5) * np.median(abs(sample.y)), T("BNOISE", 10.0) * noise, 1e-30)
        if sample.loss.spec != "squared_error":
            return sample
        return replace(sample, weights=sample.weights / (1 + (sample.y / level) ** 2))

    def _snapped(self, fitter: Fitter, tree: Tree) -> Iterator[Expression]:
        """The tree with the exponents snapped that the data allow, and then with nearly all."""
        criterion = Criterion.of(fitter.sample, min(len(fitter.sample), self.evidence), 1e-5)
        frozen = np.zeros(tree.values.shape, bool)
        is_exponent = _constant_exponents(tree, fitter.language)

        def offers(
            parameters: NDArray[np.int32], values: Floats, _: Floats
        ) -> tuple[Floats, Floats]:
            snaps = (parameters[:, 1] > 0) | is_exponent[parameters[:, 0]]
            targets = np.column_stack([0 * values, np.round(values), np.round(2 * values) / 2])
            savings = np.where(targets == 0, 9.0, np.where(abs(targets) == 1, 6.0, [4.0, 4.0, 3.0]))
            return targets, savings * snaps[:, None]

        for nats in (criterion.nats, T("BFORCE", 30.0)):
            before = frozen.sum()
            loss = snap(fitter, criterion.with_nats(nats), tree, frozen, offers, hunch=0.03)
            if math.isfinite(loss) and (nats == criterion.nats or frozen.sum() > before):
                yield from_tree(tree, fitter.language, self._spell_out)

    def _spell_out(self, values: list[float]) -> Expression:
        exponents = values[FIRST_EXPONENT:]
        with np.errstate(over="ignore"):
            scale = number(values[0] * np.exp(-np.dot(exponents, self.fitter.log_means)))
        powers = zip(self.fitter.relaxed, exponents, strict=True)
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
