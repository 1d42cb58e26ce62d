"""From a sample to finished formulas for one output: set the search up, run it, polish its best."""

import math
import os
from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce
from typing import Any

import numpy as np

from evosearch.control.budget import Budget, Clock
from evosearch.control.monitor import Tally
from evosearch.control.result import Interrupted, Result
from evosearch.loop import evolve
from evosearch.members import Scored
from evosearch.parallel.islands import island_size
from evosearch.parallel.threads import count_threads, for_chunks
from evosearch.state import SearchState
from gp.formulas.data.rescaling import Units
from gp.formulas.data.sample import Sample
from gp.formulas.expression.spelling import reading_cost
from gp.formulas.expression.tree import Expression
from gp.formulas.finishing.polishing import Polished, Polisher
from gp.formulas.objective.criterion import Criterion
from gp.formulas.proposers.proposals import Proposer
from gp.formulas.search.breeding import room_for, weighted_functions
from gp.formulas.search.fitter import Fitter
from gp.formulas.search.main_search import SumSteps
from gp.language import Grammar, Language
from gp.numeric.primitives import BUILT_IN, Function, primitive_set
from gp.operators import Variation

_WEIGHTS = {"add": 8, "mul": 8, "div": 5, "sub": 3, "asin": 1, "acos": 1, "atan": 1, "abs": 1}
_ROWS = 8192
_USUAL_GENERATIONS = 350
_SECONDS_AFTER_INTERRUPT = 0.2
_RESPELLED = 3


@dataclass(frozen=True)
class Settings:
    """An estimator's parameters, checked."""

    functions: Sequence[Function]
    max_size: int
    max_depth: int
    population_size: int
    generations: int | None
    fit_constants: bool
    engine: str
    n_islands: int
    n_jobs: int | None
    scheduler: str | None
    verbose: int
    n_outputs: int


class Search:
    """One output's search. After `run`, `found` holds its formulas, even if it was interrupted."""

    def __init__(self, sample: Sample, settings: Settings, starters: Sequence[Expression]) -> None:
        self.sample, self.settings, self._starters = sample, settings, starters
        self.result: Result | None = None
        self._units = Units.of(sample)
        self._language = Language(primitive_set(settings.functions, len(sample.inputs)))
        room = 2 * room_for(settings.max_size)
        self.polisher = Polisher(self._language, sample, self._units, room)
        self.found: list[Polished] = [self.polisher.constant()]

    def run(
        self,
        clock: Clock,
        seed: int,
        state: SearchState | None,
        checkpoint: str | os.PathLike[str] | None,
    ) -> None:
        if self.has_answer:
            return
        settings, done = self.settings, state.tally if state else Tally()
        budget = self._budget(clock, done)
        # A few noisy rows can't support a long formula, so by default they get a short search.
        patience = max(self.polisher.evidence, 20) if budget.evaluations else math.inf
        steps = self._steps(done.generations + patience)
        try:
            self.result = evolve(
                steps.toolbox(),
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
            self._finish(steps, interrupt.result, Clock(_SECONDS_AFTER_INTERRUPT))
            raise KeyboardInterrupt from None
        self._finish(steps, self.result, clock)

    @property
    def has_answer(self) -> bool:
        """Whether it has finished some formula, or the constant is all that there is to find."""
        return len(self.found) > 1 or self.found[0].exact or not len(self.sample.inputs)

    @property
    def fingerprint(self) -> Any:
        """All that shapes the search but for its budget. The starting formulas come last."""
        s = self.settings
        shape = s.max_size, s.max_depth, s.population_size, s.fit_constants, s.engine == "deap"
        # This tells users' losses of one name apart. Its last digits vary with the CPU.
        probe = f"{self.sample.loss_of(self.sample.y[::-1]):.8g}"
        names, starters = [one.name for one in s.functions], [one.key for one in self._starters]
        return self.sample.inputs, self.sample.y, self.sample.weights, probe, shape, names, starters

    def _steps(self, last_if_noisy: float) -> SumSteps:
        settings, language = self.settings, self._language
        sample = self._units.apply(self.sample.head(_ROWS))
        relevance = sample.relevance()
        repeats = 1 + np.round(np.clip(relevance - 3, 0, 1) * len(relevance) / 10).astype(int)
        inputs = np.arange(len(relevance), dtype=np.uint16) + np.uint16(language.first_argument)
        functions = weighted_functions(language, _WEIGHTS)
        criterion = Criterion.of(sample, sample.evidence(), 1e-6).capped()
        threads = count_threads(settings.n_jobs)
        return SumSteps(
            fitter=Fitter(language, sample, np.float32, room_for(settings.max_size)),
            criterion=criterion,
            grammar=Grammar(language.arity, functions, np.repeat(inputs, repeats), np.ones(1)),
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
            count=island_size(settings.population_size, settings.n_islands),
            threads=threads,
            pinned=0.0,
            proposer=Proposer(settings.functions, sample, criterion.floor, threads),
            polisher=self.polisher,
            starters=[self._units.to_search(formula) for formula in self._starters],
            fit_constants=settings.fit_constants,
            use_deap=settings.engine == "deap",
            last_if_noisy=last_if_noisy,
        )

    def _budget(self, clock: Clock, done: Tally) -> Budget:
        """The user's limits, or else ours: less for many outputs or for calls to Python."""
        settings, seconds = self.settings, None
        if clock.max_time < math.inf:
            to_finish = min(0.12 * clock.max_time, 0.15 + 3e-5 * len(self.sample))
            seconds = max(clock.remaining - to_finish, 1e-6)
        if settings.generations or seconds:
            generations = settings.generations and done.generations + settings.generations
            return Budget(generations, max_time=seconds)
        usual = _USUAL_GENERATIONS * min(1, 2 / settings.n_outputs)
        if callable(self.sample.loss.spec):
            usual /= 12
        elif any(function.name not in BUILT_IN for function in settings.functions):
            usual /= 3
        return Budget(evaluations=done.evaluations + int(max(usual, 20)) * settings.population_size)

    def _finish(self, steps: SumSteps, result: Result, clock: Clock) -> None:
        islands = result.state.islands
        everyone = reduce(Scored.join, (island.population for island in islands))
        if clock.max_time < math.inf:  # There may be time to score only the first.
            everyone = everyone.take(everyone.ranking())
        memories = [island.memory for island in islands]
        finalists = steps.finalists(everyone.members, memories, Clock(0.7 * clock.remaining))
        finished: dict[int, Polished] = {}
        seconds = [0.0]

        def polish(index: int, _: int) -> None:
            if finished and clock.remaining < 1.5 * max(seconds):
                return
            started = clock.elapsed
            polished = self.polisher.polish(finalists[index])
            if polished and self._within_limits(polished.formula):
                finished[index] = polished
            seconds.append(clock.elapsed - started)

        try:
            # On few rows polishing is mostly Python, which threads would only slow down.
            threads = steps.threads if len(self.sample) > _ROWS // 2 else 1
            for_chunks(polish, len(finalists), 1, threads)
        finally:
            self.found += [finished[index] for index in sorted(finished)]
        self._keep_plainest_law(clock)
        self.polisher.release()

    def _keep_plainest_law(self, clock: Clock) -> None:
        """Exact formulas are all one law, so only the one that reads best is kept."""
        laws = sorted((one for one in self.found if one.exact), key=_reading_cost)
        laws += [self.polisher.respelled(law) for law in laws[:_RESPELLED] if not clock.expired]
        if laws:
            plainest = min(
                (law for law in laws if self._within_limits(law.formula)), key=_reading_cost
            )
            size = plainest.formula.size
            smaller = [one for one in self.found[1:] if not one.exact and one.formula.size < size]
            self.found = [self.found[0], plainest, *smaller]

    def _within_limits(self, formula: Expression) -> bool:
        return formula.size <= self.settings.max_size and formula.depth <= self.settings.max_depth


def _reading_cost(polished: Polished) -> float:
    return reading_cost(polished.formula)
