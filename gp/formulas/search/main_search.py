"""The main search: genetic programming on sums of terms, as steps of the generation loop."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from deap.base import Toolbox

from evosearch.members import Scored
from evosearch.state import Turn
from evosearch.toolbox import toolbox_of
from gp.engines import CompiledEngine, DeapEngine
from gp.formulas.expression.tree import Expression, formula_at, number, to_population, variable
from gp.formulas.objective.fitter import Fitter
from gp.formulas.search import niches
from gp.formulas.search.breeding import Breeder
from gp.formulas.search.proposing import Proposing
from gp.formulas.search.reweighting import Reweighting
from gp.formulas.search.scoring import Scorer
from gp.formulas.search.settings import Settings
from gp.formulas.search.state import Records, State
from gp.formulas.search.stopping import Stopping
from gp.population import Population

_FIRST_DEPTHS = 1, 3
_STEPS_FOR_A_SEED = 50
_NEW_CUTOFFS_EVERY, _FIRST_CUTOFFS = 8, 2
"""Generations. Cutoffs take as long to set as a generation takes to score."""

Arrays = dict[str, np.ndarray]


@dataclass(kw_only=True)
class MainSearch:
    """`scorer` has the sample's own weights, in float32. `seeds` join the first population."""

    settings: Settings
    breeder: Breeder
    scorer: Scorer
    niches: niches.Niches
    proposing: Proposing
    reweighting: Reweighting
    stopping: Stopping
    seeds: Sequence[Expression]
    _scorers: dict[int, Scorer] = field(default_factory=dict, init=False)

    def toolbox(self) -> Toolbox:
        return toolbox_of(self.niches, self, pack=self._compiled.pack, emigrants=niches.front)

    def populate(self, turn: Turn) -> Population:
        fitter = self.scorer.fitter
        seeds = [seed for seed in self.seeds if self.settings.within_limits(seed)]
        if self.settings.fit_constants:
            seeds = [fitter.fitted(seed, _STEPS_FOR_A_SEED)[0] for seed in seeds]
        leaves = [
            number(fitter.sample.best_constant),
            *map(variable, range(len(fitter.sample.inputs))),
        ]
        engine: Any = self._deap if self.settings.engine == "deap" else self._compiled
        random = engine.as_arrays(engine.populate(self.niches.n_parents, turn.rng))
        return to_population([*seeds, *leaves], fitter.language) + random

    def vary(self, parents: Population, turn: Turn) -> Population:
        if self.settings.engine == "deap":
            return self._deap.as_arrays(self._deap.breed(parents.to_trees(), turn.rng))
        return self.breeder.breed(parents, turn.rng)

    def propose(self, population: Scored, turn: Turn) -> Population | tuple[()]:
        proposed = self.proposing.propose(population, self._scorer(turn), turn)
        return to_population(proposed, population.members.language) if proposed else ()

    def evaluate(self, trees: Population, turn: Turn) -> Scored:
        turn.statistics.setdefault("size", trees.sizes.mean())
        return self._scorer(turn).evaluate(trees, Records(turn.memory), turn.clock)

    def admit(self, children: Scored, migrants: Scored, turn: Turn) -> Scored:
        """Migrants are scored again, since their island may weight the rows otherwise."""
        return children.join(self.evaluate(migrants.members, turn))

    def review(self, population: Scored, turn: Turn) -> Scored:
        state, records = State(turn.memory), Records(turn.memory)
        if needs_float64 := self.stopping.check_flawless(turn):
            state.in_float64 = True
        if rescored := self.reweighting.review(population, turn) or needs_float64:
            records.forget()
            trees = population.members
            for forest in state.forests():
                kept = Population(trees.language, forest)
                trees += kept[kept.sizes <= self.settings.max_size]
            population = self.niches.elites(self.evaluate(trees, turn))
        scorer = self._scorer(turn)
        if turn.generation and (rescored or turn.generation % _NEW_CUTOFFS_EVERY == _FIRST_CUTOFFS):
            scorer.set_cutoffs(population.members, records, turn.clock)
        self._log_plain_loss(population, turn)
        self.stopping.stop_if_done(records.closest_loss / scorer.sample.baseline, turn)
        return population

    def unpack(self, arrays: Arrays) -> Population:
        return self._checked(arrays, self.settings.max_size)

    def check_memory(self, memory: Arrays) -> None:
        """Kernels don't check their indices, so whatever reaches them is checked here."""
        state = State(memory)
        for forest in state.forests():
            self._checked(forest._asdict(), self.scorer.fitter.room)
        if state.weights is not None and state.weights.shape != self.scorer.sample.weights.shape:
            raise ValueError("There isn't one weight for each row.")

    def scorer_for(self, state: State) -> Scorer:
        """The scorer for an island's weights and precision."""
        fitter: Fitter = self.scorer.fitter
        if state.in_float64:
            fitter = replace(fitter, dtype=np.float64)
        if state.weights is not None:
            fitter = fitter.weighted(state.weights)
        if fitter is self.scorer.fitter:
            return self.scorer
        return replace(self.scorer, fitter=fitter, loss_factor=state.loss_factor)

    def _scorer(self, turn: Turn) -> Scorer:
        state, scorer = State(turn.memory), self._scorers.get(turn.island, self.scorer)
        weights = self.scorer.sample.weights if state.weights is None else state.weights
        same_precision = state.in_float64 == (scorer.fitter.dtype is np.float64)
        if not (same_precision and np.array_equal(weights, scorer.sample.weights)):
            scorer = self._scorers[turn.island] = self.scorer_for(state)
        return scorer

    def _log_plain_loss(self, population: Scored, turn: Turn) -> None:
        state, fittest = State(turn.memory), population.fitness.argmin()
        if population.fitness[fittest] != state.plain_fitness:
            formula = formula_at(population.members, fittest)
            state.plain_fitness = population.fitness[fittest]
            state.plain_loss = self.stopping.polisher.plain_loss(formula, len(self.scorer.sample))
        turn.statistics["loss"] = state.plain_loss

    def _checked(self, arrays: Arrays, max_size: int) -> Population:
        trees = self._compiled.unpack(arrays)
        if trees.sizes.max(initial=0) > max_size or trees.forest.values.shape[1] != 1:
            raise ValueError("A tree is larger than max_size, or has lost its constants.")
        return trees

    @property
    def _compiled(self) -> CompiledEngine:
        language = self.scorer.fitter.language
        return CompiledEngine(language, self.breeder.variation, "ramped", _FIRST_DEPTHS)

    @property
    def _deap(self) -> DeapEngine:
        pset = self.scorer.fitter.language.pset
        return DeapEngine(pset, self.breeder.variation, "ramped", _FIRST_DEPTHS)
