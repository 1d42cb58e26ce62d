"""The main search: evolution of sums of terms, fed now and then by a search of power products."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np
from deap.base import Toolbox

from evosearch.control.budget import Clock
from evosearch.members import Scored
from evosearch.state import Turn
from evosearch.toolbox import toolbox_of
from gp.engines import CompiledEngine, DeapEngine
from gp.formulas.expression.tree import (
    Expression,
    from_tree,
    number,
    to_population,
    tree_at,
    variable,
)
from gp.formulas.finishing.polishing import Polisher
from gp.formulas.objective.criterion import (
    PER_NODE,
    function_nats,
    input_nats,
    size_nats,
    wildness_nats,
)
from gp.formulas.proposers.proposals import Proposer
from gp.formulas.search import niches
from gp.formulas.search.breeding import Steps, sum_over_nodes
from gp.formulas.search.exactness import exact_tree, watch_for_exact
from gp.formulas.search.racing import Race
from gp.operators import Tree
from gp.population import Population

_UNSAFE = 1.5
"""A tree that may have a pole must fit this many times better: it is of use only once exact."""

_PROMISING, _FITTING_STEPS = 1.1, 3
"""A tree within this factor of the least loss for its size gets so many steps for its constants."""

_NEAR_A_LAW, _CLOSE = 0.02, 1e-4
"""Shares of the loss left."""

_NEW_STANDARDS_EVERY = 8


@dataclass
class SumSteps(Steps):
    """`turn.memory` holds the least loss by size, the closest and any exact tree, and standards."""

    proposer: Proposer
    polisher: Polisher
    starters: Sequence[Expression]
    fit_constants: bool
    use_deap: bool
    last_if_noisy: float
    """The generation to stop at, unless the fit is by then close to exact."""

    edit_weights = (0.35, 0.25, 0.15, 0.1, 0.15)
    go_on = 0.45
    shapes = 16
    by_fitness = 0.5

    def toolbox(self) -> Toolbox:
        return toolbox_of(
            self,
            pack=self._engine.pack,
            unpack=self._unpack,
            check_memory=self._check_memory,
            emigrants=niches.front,
        )

    def populate(self, turn: Turn) -> Population:
        language = self.fitter.language
        leaves = [number(self._baseline[0]), *map(variable, range(len(language.pset.arguments)))]
        first = self._within_limits([*map(self._fitted, self.starters), *leaves])
        engine: Any = self._deap if self.use_deap else self._engine
        return first + engine.as_arrays(engine.populate(self.count, turn.rng))

    def vary(self, parents: Population, turn: Turn) -> Population:
        if self.use_deap:
            children = self._deap.as_arrays(self._deap.breed(parents.to_trees(), turn.rng))
        else:
            children = self.edit(parents, turn.rng)
        rounds = self._rounds_of_side_search(turn)
        return self._proposals(rounds, turn) + children if rounds else children

    def _proposals(self, rounds: int, turn: Turn) -> Population:
        tree = Tree(turn.memory["closest_codes"], turn.memory["closest_values"])
        with np.errstate(all="ignore"):
            proposals = self.proposer.propose(from_tree(tree, self.fitter.language), rounds, turn)
        return self._within_limits([self._fitted(formula, 6) for formula in proposals])

    def evaluate(self, trees: Population, turn: Turn) -> Scored:
        least = np.full(self.fitter.room, turn.memory.get("least_loss", np.inf), float)
        steps = _FITTING_STEPS * self.fit_constants
        promising = np.maximum(least, self.criterion.floor) * _PROMISING
        effort = self._race.effort(turn.memory)._replace(promising=promising, steps=steps)
        forest, loss, reach, _ = self.score(trees, effort, turn.clock)
        scored = Population(trees.language, forest)
        unsafe = np.isinf(reach) | ~(loss < promising[scored.sizes])
        handicapped = np.where(unsafe, _UNSAFE * loss, loss)
        fitness = self.criterion.penalised(handicapped, self._nats(scored, reach))
        best = niches.best_up_to_size(scored.sizes, handicapped, len(least) - 1)
        turn.memory["least_loss"] = np.minimum(least, best)
        if loss.min() <= turn.memory.get("closest_loss", np.inf):
            turn.memory["closest_loss"] = np.array(loss.min())
            turn.memory["closest_codes"], turn.memory["closest_values"] = tree_at(
                scored, loss.argmin()
            )
        turn.statistics["size"] = trees.sizes.mean()
        flawless = Scored(scored, np.where(loss <= self.criterion.floor, fitness, np.inf))
        watch_for_exact(flawless, self.polisher, turn)
        if turn.generation + 1 >= self.last_if_noisy and self._unexplained(turn) > _CLOSE:
            turn.stop = "generations"
        return Scored(scored, fitness)

    def survive(self, old: Scored, children: Scored, turn: Turn) -> Scored:
        survivors = super().survive(old, children, turn)
        if turn.generation % _NEW_STANDARDS_EVERY == 2:
            turn.memory |= self._race.standards(
                survivors.members, partial(self.score, clock=turn.clock)
            )
        return survivors

    def finalists(
        self, population: Population, memories: Sequence[dict[str, np.ndarray]], clock: Clock
    ) -> list[Expression]:
        """The formulas worth finishing, the most promising first."""
        forest, loss, reach, _ = self.score(population, self._race.effort({}), clock)
        trees = Population(population.language, forest)
        safe_loss = np.where(np.isinf(reach), np.inf, np.maximum(loss, self.criterion.floor))
        everyone = Scored(trees, self.criterion.penalised(loss, self._nats(trees, reach)))
        safe = Scored(trees, np.where(np.isinf(reach), np.inf, everyone.fitness))
        front = niches.front(Scored(trees, safe_loss))
        # Entries that hardly differ from the last would only crowd the front.
        levels = np.floor(50 * np.log(safe_loss[front] + 1e-300))
        front = front[np.diff(levels, prepend=np.inf) != 0]
        fittest = front[safe.take(front).ranking()]
        # If time runs out, a few small ones still give the front its shape.
        order = [
            *safe.ranking()[:1],
            *everyone.ranking()[:2],
            *fittest[:2],
            *front[:16:4],
            *fittest,
        ]
        exact = list(filter(None, map(exact_tree, memories)))
        chosen = exact + [tree_at(trees, index) for index in order]
        return list(dict.fromkeys(from_tree(tree, trees.language) for tree in chosen))

    def _nats(self, trees: Population, reach: np.ndarray) -> np.ndarray:
        own = sum_over_nodes(trees.forest, self._nats_by_code[trees.forest.codes])
        return (
            own
            + size_nats(trees.sizes)
            + wildness_nats(np.where(np.isinf(reach), 0.0, reach), self.fitter.sample)
        )

    def _rounds_of_side_search(self, turn: Turn) -> int:
        """Near a law, searches of mixed lengths run every other generation. Else, ever fewer."""
        if not self.fit_constants or turn.generation % 2 == 0 or exact_tree(turn.memory):
            return 0
        run = turn.generation // 2 + 1
        twos, unexplained = run & -run, self._unexplained(turn)
        if unexplained < _NEAR_A_LAW:
            return 4 * min(twos, 4)
        nothing_fits = unexplained > 0.8
        return 8 if run == twos or (nothing_fits and run % 4 == 3) else 0

    def _unexplained(self, turn: Turn) -> float:
        return float(turn.memory["closest_loss"] / self._baseline[1])

    def _fitted(self, formula: Expression, steps: int = 50) -> Expression:
        if formula.size > self.fitter.room or not self.fit_constants:
            return formula
        tree = tree_at(to_population([formula], self.fitter.language), 0)
        self.fitter.fit(tree, np.zeros(tree.values.shape, bool), steps, 1e-4)
        return from_tree(tree, self.fitter.language)

    def _within_limits(self, formulas: Sequence[Expression]) -> Population:
        limits = self.variation
        kept = [f for f in formulas if f.size <= limits.max_size and f.depth <= limits.max_depth]
        return to_population(kept, self.fitter.language)

    def _unpack(self, arrays: dict[str, np.ndarray]) -> Population:
        trees = self._engine.unpack(arrays)
        if (
            trees.sizes.max(initial=0) > self.variation.max_size
            or trees.forest.values.shape[1] != 1
        ):
            raise ValueError("A tree is larger than max_size, or has lost its constants.")
        return trees

    def _check_memory(self, memory: dict[str, np.ndarray]) -> None:
        if tree := exact_tree(memory):
            self._unpack(tree._asdict() | {"starts": np.array([0, len(tree.codes)], np.int64)})

    @property
    def _engine(self) -> CompiledEngine:
        return CompiledEngine(self.fitter.language, self.variation, "ramped", (1, 3))

    @property
    def _deap(self) -> DeapEngine:
        return DeapEngine(self.fitter.language.pset, self.variation, "ramped", (1, 3))

    @cached_property
    def _race(self) -> Race:
        sample, floor = self.fitter.sample, self.criterion.floor
        return Race(len(sample), self.fitter.room, self.shapes, self._baseline[0], floor)

    @cached_property
    def _nats_by_code(self) -> np.ndarray:
        per_input = input_nats(len(self.fitter.sample.inputs))
        nodes = self.fitter.language.nodes[1:]
        own = (function_nats(node.name) if node.arity else per_input for node in nodes)
        return np.array([PER_NODE, *own])

    @cached_property
    def _baseline(self) -> tuple[float, float]:
        constant = self.fitter.sample.best_constant()
        return constant, max(self.fitter.sample.loss_of(constant), 1e-300)
