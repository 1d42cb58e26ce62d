"""Asking the proposers for formulas, and keeping the best of them as they were spelled."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from evosearch.members import Scored
from evosearch.state import Turn
from gp.formulas.expression.tree import Expression, formulas_in, from_tree, to_population
from gp.formulas.proposers.base import Progress, Proposer
from gp.formulas.search.scoring import Scorer
from gp.formulas.search.settings import Settings
from gp.formulas.search.state import Records, State

_STEPS = 6
"""A proposer sees few rows, so its constants get so many steps on all of them."""

_KEPT = 8


@dataclass(frozen=True)
class Proposing:
    proposers: Sequence[Proposer]
    settings: Settings

    def propose(self, population: Scored, scorer: Scorer, turn: Turn) -> list[Expression]:
        state, records = State(turn.memory), Records(turn.memory)
        if state.exact or not records.closest:
            return []
        progress = Progress(
            population=population,
            fitter=scorer.fitter,
            closest=from_tree(records.closest, scorer.fitter.language),
            unexplained=records.closest_loss / scorer.sample.baseline,
            floor=scorer.criterion.floor,
            reweighted=state.weights is not None,
        )
        with np.errstate(all="ignore"):
            proposed = [
                formula
                for proposer in self.proposers
                if not turn.clock.expired
                for formula in proposer.propose(progress, turn)
                if self.settings.within_limits(formula)
            ]
        return self._fit_and_keep(proposed, scorer, state) if proposed else []

    def _fit_and_keep(
        self, proposed: list[Expression], scorer: Scorer, state: State
    ) -> list[Expression]:
        """The search gives every tree an intercept, and handicaps it if its quick check on poles
        fails. A proposal may need neither, so the best go to finishing as they are.
        """
        fitter, language = scorer.fitter, scorer.fitter.language
        fits = [fitter.fitted(formula, _STEPS) for formula in dict.fromkeys(proposed)]
        earlier = [fitter.fitted(formula, 0) for formula in formulas_in(state.proposals, language)]
        formulas, losses = zip(*earlier, *fits, strict=True)
        trees = to_population(formulas, language)
        order = np.argsort(scorer.fitness(trees, np.array(losses)), kind="stable")
        # The same form is proposed again and again.
        forms = {trees[[index]].forest.codes.tobytes(): index for index in order[::-1]}
        state.proposals = trees[[i for i in order if i in forms.values()][:_KEPT]].forest
        return [formula for formula, _ in fits]
