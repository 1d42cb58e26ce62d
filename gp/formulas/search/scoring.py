"""The main search's fitness: each tree's linear part is solved, and its description is priced."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from evosearch.control.budget import Clock
from evosearch.members import Scored
from gp.breeding import empty_forest
from gp.forest import Forest
from gp.formulas.data.sample import Sample
from gp.formulas.expression.tree import tree_at
from gp.formulas.kernels.least_squares import MAX_TERMS
from gp.formulas.kernels.scoring import Effort, Scores, score_sums
from gp.formulas.kernels.sums import TERM
from gp.formulas.objective.complexity import Complexity
from gp.formulas.objective.constraints import Candidates, Constraint
from gp.formulas.objective.criterion import Criterion
from gp.formulas.objective.fitter import Fitter
from gp.formulas.objective.losses import Floats
from gp.formulas.search.breeding import LARGEST_CHUNK, Breeder
from gp.formulas.search.niches import best_up_to_size
from gp.formulas.search.racing import Race
from gp.formulas.search.state import Records
from gp.language import CONSTANT
from gp.population import Population

FITTING_STEPS = 3
"""Levenberg-Marquardt steps for the inner constants of a promising child."""

_PROMISING = 1.1
"""A child is promising within this factor of the least loss for its size."""

_HANDICAP = 1.5
"""A tree that may break a constraint must fit this many times better to keep its place."""

_PRECISIONS: dict[type, float] = {np.float32: 1e-6, np.float64: 1e-14}
"""The share of a prediction that a long formula loses to rounding."""

_LAST_SECONDS, _LAST_CHUNKS = 0.1, 128
"""With so little time left, the clock is read after every so many trees."""


@dataclass(kw_only=True)
class Scorer:
    """Scores trees under one set of weights, in one precision.

    Attributes:
        loss_factor: Makes fitness comparable with that under other weights.
        shapes: The niches for each size.
    """

    fitter: Fitter
    breeder: Breeder
    complexity: Complexity
    constraints: Sequence[Constraint]
    fit_constants: bool
    loss_factor: float
    shapes: int

    @property
    def sample(self) -> Sample:
        return self.fitter.sample

    @cached_property
    def criterion(self) -> Criterion:
        precision = _PRECISIONS[self.fitter.dtype]
        return Criterion.of(self.sample, self.sample.tempered_evidence, precision)

    def evaluate(self, trees: Population, records: Records, clock: Clock) -> Scored:
        """Score a generation, and bring the records up to date."""
        floor, room = self.criterion.floor, self.fitter.room
        least = np.full(room, np.inf if records.least_loss is None else records.least_loss, float)
        promising = np.maximum(least, floor) * _PROMISING
        steps = FITTING_STEPS * self.fit_constants
        effort = self._race.effort(records)._replace(promising=promising, steps=steps)
        forest, loss, widths, _ = self._score(trees, effort, clock)
        trees = Population(trees.language, forest)
        checked = loss < promising[trees.sizes]
        nats = self._constraints_nats(Candidates(trees, checked, widths))
        handicapped = np.where(checked & np.isfinite(nats), loss, _HANDICAP * loss)
        fitness = self.fitness(trees, handicapped, np.where(np.isfinite(nats), nats, 0.0))

        records.least_loss = np.minimum(least, best_up_to_size(trees.sizes, handicapped, room - 1))
        if loss.min() <= records.closest_loss:
            records.closest, records.closest_loss = tree_at(trees, loss.argmin()), loss.min()
        flawless = np.where(loss <= floor, fitness, np.inf)
        records.flawless_fitness = flawless.min()
        records.flawless = tree_at(trees, flawless.argmin()) if flawless.min() < np.inf else None
        return Scored(trees, fitness)

    def examine(self, trees: Population, clock: Clock) -> tuple[Population, Floats, Floats]:
        """Score and check every tree on every row. Give the trees, losses and constraints' nats."""
        forest, loss, widths, _ = self._score(trees, self._race.effort(Records({})), clock)
        trees = Population(trees.language, forest)
        return trees, loss, self._constraints_nats(Candidates(trees, np.isfinite(loss), widths))

    def fitness(self, trees: Population, loss: Floats, extra_nats: Floats | float = 0.0) -> Floats:
        codes, _, starts = trees.forest
        n_constants = np.add.reduceat(codes == CONSTANT, starts[:-1], dtype=np.int64)
        nats = self.complexity.of_trees(trees.forest) + extra_nats
        fitness = self.criterion.fitness(loss, self.sample.baseline, nats, n_constants)
        return self.loss_factor * fitness

    def set_cutoffs(self, survivors: Population, records: Records, clock: Clock) -> None:
        self._race.set_cutoffs(survivors, partial(self._score, clock=clock), records)

    def _constraints_nats(self, candidates: Candidates) -> Floats:
        prices = (constraint.screen(candidates, self.sample) for constraint in self.constraints)
        return sum(prices, np.zeros(len(candidates.trees)))

    def _score(self, trees: Population, effort: Effort, clock: Clock) -> Scores:
        """Once time is up, the rest of the trees get an infinite loss."""
        codes, values, starts = trees.forest
        breeder, room = self.breeder, self.fitter.room
        loss, widths = np.full(len(trees), np.inf), np.zeros(len(trees))
        stage_losses = np.zeros((len(trees), len(effort.stages)))

        def fill(start: int, stop: int) -> Forest:
            if start and clock.expired:
                return trees[start:stop].forest
            scored = empty_forest(stop - start, (stop - start) * room, 1)
            scratch = np.empty(MAX_TERMS, TERM), np.zeros((room, 1), bool)
            part = Forest(codes, values, starts[start : stop + 1])
            scores = Scores(scored, loss[start:stop], widths[start:stop], stage_losses[start:stop])
            with self.fitter.workspace() as space:
                score_sums(
                    space, breeder.new_bench(1), breeder.codes, effort, *scratch, part, scores
                )
            return scored

        most = _LAST_CHUNKS if clock.remaining < _LAST_SECONDS else LARGEST_CHUNK
        scored = breeder.in_chunks(fill, len(trees), len(self.sample), most)
        return Scores(scored, loss, widths, stage_losses)

    @cached_property
    def _race(self) -> Race:
        sample, floor = self.sample, self.criterion.floor
        return Race(len(sample), self.fitter.room, self.shapes, sample.best_constant, floor)
