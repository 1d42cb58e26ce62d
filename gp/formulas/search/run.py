"""One output's search from start to end: set it up, run it, and finish its best formulas."""

import math
import os
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from evosearch.control.budget import Budget, Clock
from evosearch.control.monitor import Tally
from evosearch.control.result import Interrupted, Result
from evosearch.loop import evolve
from evosearch.parallel.islands import island_size
from evosearch.parallel.threads import count_threads
from evosearch.state import SearchState
from gp.formulas.data.rescaling import Rescaling
from gp.formulas.data.sample import Sample
from gp.formulas.expression.tree import Expression, formula_at
from gp.formulas.finishing.finisher import Answer, Finisher
from gp.formulas.finishing.polishing import Polisher
from gp.formulas.objective.fitter import Fitter
from gp.formulas.objective.noise import NoiseModel
from gp.formulas.proposers.registry import PROPOSERS
from gp.formulas.search import niches
from gp.formulas.search.breeding import Breeder, EditWeights, room_for, weighted_functions
from gp.formulas.search.finalists import finalists
from gp.formulas.search.main_search import MainSearch
from gp.formulas.search.proposing import Proposing
from gp.formulas.search.reweighting import Reweighting
from gp.formulas.search.scoring import Scorer
from gp.formulas.search.settings import Settings
from gp.formulas.search.stopping import Stopping
from gp.language import Grammar, Language
from gp.numeric.primitives import primitive_set
from gp.operators import Variation

SEARCH_ROWS = 8192
"""More rows would slow the search, and tell it little."""

_FUNCTION_WEIGHTS = {"add": 8, "mul": 8, "div": 5, "sub": 3}
_FUNCTION_WEIGHTS |= dict.fromkeys(("asin", "acos", "atan", "abs"), 1)
"""How often an edit draws each primitive, where the rest have 2."""

_EDIT_WEIGHTS = EditWeights(classic=0.35, wrap=0.25, new_term=0.15, replace=0.1, prune=0.15)
_SHAPES = 16

_RELEVANT, _INPUTS_PER_REPEAT = 3.0, 10
"""An input that moves with the target by so many standard errors is drawn more often."""

_USUAL_GENERATIONS, _FEWEST_GENERATIONS = 350, 20
_FEWEST_FOR_FEW_ROWS = 60
_PYTHON_LOSS_COST, _PYTHON_FUNCTION_COST = 12, 3
"""A search that calls Python gets so many times fewer generations by default."""

_PILOT_GENERATIONS, _PILOT_SHARE = 8, 0.12
_FINISHING_SHARE, _FINISHING_SECONDS, _FINISHING_SECONDS_PER_ROW = 0.12, 0.2, 3e-5
"""The time kept for finishing: the lesser of a share of all, and what it usually takes."""

_SECONDS_AFTER_INTERRUPT = 0.2


class FormulaSearch:
    """After `run`, `finisher` holds the formulas, even if the search was interrupted.

    Args:
        noise_models: Those that compete, and `allows_strays` whether rows may be set aside.
        seeds: Formulas to start from, in the table's units.
        written: The user's own among them, spelled as the user did.
    """

    def __init__(
        self,
        sample: Sample,
        settings: Settings,
        *,
        noise_models: Sequence[NoiseModel],
        allows_strays: bool,
        seeds: Sequence[Expression],
        written: Sequence[Expression],
    ) -> None:
        self.settings = settings
        self.result: Result | None = None
        self.convert: Callable[[Answer], Answer] | None = None
        self._language = Language(primitive_set(settings.functions, len(sample.inputs)))
        self._noise = noise_models, allows_strays
        self._seeds, self._written = seeds, written
        self._first_sample = sample
        self._use(sample)

    def run(
        self,
        clock: Clock,
        seed: int,
        state: SearchState | None,
        checkpoint: str | os.PathLike[str] | None,
        focus: Callable[[Expression], Sample | None] | None,
    ) -> None:
        """On a large table, `focus` gives a sample with the rows that a formula gets most wrong."""
        if self.has_answer:
            return
        settings, done = self.settings, state.tally if state else Tally()
        search = self._main_search(self._seeds)
        try:
            if focus:
                found = self._pilot(search, state.seed if state else seed, clock)
                if sample := focus(found[0]):
                    self._use(sample)
                search = self._main_search([*self._seeds, *found])
            budget = self._budget(clock, done)
            if budget.evaluations:  # A few noisy rows can't support a long formula.
                patience = max(self.sample.evidence, _FEWEST_FOR_FEW_ROWS)
                search.stopping = Stopping(self.polisher, done.generations + patience)
            self.result = evolve(
                search.toolbox(),
                budget,
                random_state=seed,
                verbose=settings.verbose,
                state=state,
                n_islands=settings.n_islands,
                n_jobs=settings.n_jobs,
                scheduler=settings.scheduler,
                checkpoint=checkpoint,
                fingerprint=self.fingerprint,
            )
        except Interrupted as interrupt:
            self.result = interrupt.result
            self._finish(search, interrupt.result, Clock(_SECONDS_AFTER_INTERRUPT))
            raise KeyboardInterrupt from None
        self._finish(search, self.result, clock)

    @property
    def answer(self) -> Answer:
        """The finisher's, put through `convert` if the sample's units are not the table's."""
        return self.convert(self.finisher.answer) if self.convert else self.finisher.answer

    @property
    def has_answer(self) -> bool:
        """Whether it has finished some formula, or the constant is all that there is to find."""
        return self.finisher.has_answer or not len(self.sample.inputs)

    @property
    def fingerprint(self) -> Any:
        """All that shapes the search but for its budget. The starting formulas come last."""
        s, sample = self.settings, self._first_sample
        shape = s.max_size, s.max_depth, s.population_size, s.fit_constants, s.engine == "deap"
        # This tells users' losses of one name apart. Its last digits vary with the CPU.
        probe = f"{sample.loss_of(sample.y[::-1]):.8g}"
        names, seeds = [one.name for one in s.functions], [one.key for one in self._seeds]
        if s.noise != "auto":
            names.append(f"{s.noise} noise")
        plain = sample.inputs[: len(sample.inputs) - len(sample.derived)]
        return plain, sample.y, sample.weights, probe, shape, names, seeds

    def _use(self, sample: Sample) -> None:
        self.sample, self._rescaling = sample, Rescaling.of(sample)
        room = 2 * room_for(self.settings.max_size)
        self.polisher = Polisher(self._language, sample, self._rescaling, room, *self._noise)
        self.finisher = Finisher(self.polisher, self.settings, self._written)

    def _main_search(self, seeds: Sequence[Expression]) -> MainSearch:
        settings, language, polisher = self.settings, self._language, self.polisher
        sample = self._rescaling.apply(self.sample.head(SEARCH_ROWS))
        fitter = Fitter(language, sample, np.float32, room_for(settings.max_size))
        threads = count_threads(settings.n_jobs)
        breeder = Breeder(
            fitter=fitter,
            grammar=_grammar(language, sample),
            variation=Variation(
                crossover=0.6,
                subtree=0.05,
                point=0.25,
                hoist=0.05,
                constant=0.05,
                inner_bias=0.8,
                subtree_depth=2,
                max_size=settings.max_size,
                max_depth=settings.max_depth,
            ),
            edit_weights=_EDIT_WEIGHTS,
            wrap_again=0.45,
            threads=threads,
        )
        scorer = Scorer(
            fitter=fitter,
            breeder=breeder,
            complexity=polisher.likelihood.complexity,
            constraints=settings.constraints,
            fit_constants=settings.fit_constants,
            loss_factor=1.0,
            shapes=_SHAPES,
        )
        n_parents = island_size(settings.population_size, settings.n_islands)
        proposers = [kind(settings.functions, sample, threads) for kind in PROPOSERS]
        likelihood = polisher.likelihood
        return MainSearch(
            settings=settings,
            breeder=breeder,
            scorer=scorer,
            niches=niches.Niches(n_parents=n_parents, shapes=_SHAPES, by_fitness=0.5),
            proposing=Proposing(proposers if settings.fit_constants else [], settings),
            reweighting=Reweighting(polisher, likelihood.head(SEARCH_ROWS)),
            stopping=Stopping(polisher, math.inf),
            seeds=[self._rescaling.to_search(formula) for formula in seeds],
        )

    def _pilot(self, search: MainSearch, seed: int, clock: Clock) -> list[Expression]:
        """The front after a few generations, from the fittest down, in the table's units."""
        generations = min(_PILOT_GENERATIONS, self.settings.generations or _PILOT_GENERATIONS)
        seconds = max(_PILOT_SHARE * clock.remaining, 1e-6)
        result = evolve(search.toolbox(), Budget(generations, max_time=seconds), random_state=seed)
        population = result.state.islands[0].population
        places = [*niches.front(population)[::-1], 0]
        return [self._rescaling.to_table(formula_at(population.members, at)) for at in places]

    def _budget(self, clock: Clock, done: Tally) -> Budget:
        """The user's limits, or else ours: less for many outputs or for calls to Python."""
        settings, seconds = self.settings, None
        if clock.max_time < math.inf:
            usual = _FINISHING_SECONDS + _FINISHING_SECONDS_PER_ROW * len(self.sample)
            seconds = max(clock.remaining - min(_FINISHING_SHARE * clock.max_time, usual), 1e-6)
        if settings.generations or seconds:
            generations = settings.generations and done.generations + settings.generations
            return Budget(generations, max_time=seconds)
        usual = _USUAL_GENERATIONS * min(1, 2 / settings.n_outputs)
        if self.sample.loss.calls_python:
            usual /= _PYTHON_LOSS_COST
        elif self.polisher.likelihood.fitter.calls_python:
            usual /= _PYTHON_FUNCTION_COST
        work = int(max(usual, _FEWEST_GENERATIONS)) * settings.population_size
        return Budget(evaluations=done.evaluations + work)

    def _finish(self, search: MainSearch, result: Result, clock: Clock) -> None:
        found = finalists(search, result.state.islands, Clock(clock.remaining / 2))
        self.finisher.finish([self.polisher.from_search(formula) for formula in found], clock)


def _grammar(language: Language, sample: Sample) -> Grammar:
    relevant = np.clip(sample.relevance() - _RELEVANT, 0, 1)
    repeats = 1 + np.round(relevant * len(relevant) / _INPUTS_PER_REPEAT).astype(int)
    inputs = np.arange(len(relevant), dtype=np.uint16) + np.uint16(language.first_argument)
    functions = weighted_functions(language, _FUNCTION_WEIGHTS)
    return Grammar(language.arity, functions, np.repeat(inputs, repeats), np.ones(1))
