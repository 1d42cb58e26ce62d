"""Working out the noise model while the search runs.

The kernels only know weighted least squares. Now and then the leading formulas are refitted under
each noise model, with and without strays, and the likeliest fit sets the weights. The others get
short trials, since a detail that one weighting hides may be what another needs in order to win.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from evosearch.members import Scored
from evosearch.state import Turn
from gp.formulas.expression.tree import Expression, formula_at, formulas_in, to_population
from gp.formulas.finishing.polishing import Polisher
from gp.formulas.finishing.related_forms import without_spikes
from gp.formulas.objective.likelihood import Assessment, Likelihood
from gp.formulas.search import niches
from gp.formulas.search.state import State

_TRIAL_GENERATIONS = 4
_EARLY_REVIEWS = 6
"""In these, a rival gets a trial if it is within a factor of e of the best in its loss."""

_CLOSE_NATS = 12.0
"""In later reviews, it must be within this many nats."""

_PROGRESS = 0.9
"""A later review is skipped unless the best fitness has fallen to this share of what it was."""

_ROWS, _STEPS = 256, 4
"""The models are compared on so many rows, with so many steps for each formula's constants."""

_STRAY_GAP = 2.0
"""On a larger table, a formula that is merely unfinished has a long tail of errors. Those rows show
what it lacks, so they are set aside only if they stand clear of the rest."""

_SAME_WEIGHTS = 0.1
"""Weights that all differ by under this share aren't worth scoring the population again."""


@dataclass(frozen=True)
class Reweighting:
    """`likelihood` is on the search's rows."""

    polisher: Polisher
    likelihood: Likelihood

    def review(self, population: Scored, turn: Turn) -> bool:
        """Set the state's weights, if a review is due. Return whether they have changed."""
        state, likelihood, best_fitness = (
            State(turn.memory),
            self.likelihood,
            population.fitness.min(),
        )
        has_choice = likelihood.allows_strays or any(n.power for n in likelihood.noise_models)
        if (
            not has_choice
            or turn.generation < state.next_review
            or state.exact
            or turn.clock.expired
        ):
            return False
        state.next_review = turn.generation + max(_TRIAL_GENERATIONS, turn.generation // 3)
        if state.reviews >= _EARLY_REVIEWS and best_fitness > _PROGRESS * state.reviewed_fitness:
            return False
        ranked = self._few.compare_noise(self._candidates(population, state), _STEPS)
        leaders = [self.polisher.to_search(one.formula) for one in ranked]
        fitting = [one for one in leaders if one.size < self.likelihood.fitter.room // 2]
        state.leaders = to_population(fitting, self.polisher.language).forest if fitting else None
        taken, state.reviewed_fitness = ranked[0], best_fitness
        if state.reviews % 2 and (rivals := self._rivals(ranked, state.reviews)):
            taken = rivals[state.reviews // 2 % len(rivals)]
            state.next_review = turn.generation + _TRIAL_GENERATIONS
            state.reviewed_fitness = math.inf
        state.reviews += 1
        return self._take(taken, state, likelihood.allows_strays and state.reviews % 2 == 1)

    @cached_property
    def _few(self) -> Likelihood:
        return self._all.head(_ROWS)

    @cached_property
    def _all(self) -> Likelihood:
        is_large = len(self.likelihood.sample) > _ROWS
        return replace(self.likelihood, stray_gap=_STRAY_GAP) if is_large else self.likelihood

    def _candidates(self, population: Scored, state: State) -> list[Expression]:
        """The fittest, and two smaller ones, which are less able to bend towards a stray."""
        front = niches.front(population)
        places = front[[-1, len(front) // 2, len(front) // 4]] if len(front) else front
        found = [formula_at(population.members, place) for place in places]
        language = self.polisher.language
        found += formulas_in(state.leaders, language) + formulas_in(state.proposals, language)[:1]
        found = [self.polisher.from_search(formula) for formula in dict.fromkeys(found)]
        return found + [one for best in found[:1] for one in without_spikes(best, self._few.sample)]

    def _rivals(self, ranked: Sequence[Assessment], reviews: int) -> list[Assessment]:
        best, margin = ranked[0], self._few.nats if reviews < _EARLY_REVIEWS else _CLOSE_NATS
        # Strays may be a narrow peak, and a peak may be strays. Only a search can tell.
        has_strays = best.strays.any()
        opposite = [one for one in ranked if one.strays.any() != has_strays][:1]
        close = [one for one in ranked[1:] if one.score < best.score + margin]
        return opposite if opposite and (has_strays or reviews == 1) else close

    def _take(self, hypothesis: Assessment, state: State, may_find_strays: bool) -> bool:
        likelihood, noise = self._all, hypothesis.noise
        fitted = likelihood.values_of(hypothesis.formula)
        strays = np.zeros(len(fitted), bool)
        # The rows that were compared may lack the few strays of a larger table.
        if hypothesis.strays.any() or (may_find_strays and len(fitted) > _ROWS):
            strays = likelihood.strays(hypothesis.formula, fitted, noise)
        own, weights = likelihood.sample.weights, likelihood.weights_at(fitted, noise, strays)
        factor = math.exp(likelihood.log_variance(noise)) * weights.sum() / own[~strays].sum()
        weights, current = weights / weights.sum(), own if state.weights is None else state.weights
        if not factor < np.inf or np.allclose(weights, current / current.sum(), _SAME_WEIGHTS, 0):
            return False
        plain = not (noise.power or strays.any())
        state.weights, state.loss_factor = (None, 1.0) if plain else (weights, factor)
        return True
