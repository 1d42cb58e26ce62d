"""Sums of hinges, steps and effects, which suit everyday tables where no law is to be found."""

from dataclasses import replace

from evosearch.state import Turn
from gp.formulas.effects.stepwise import ROWS, Stepwise, Sum
from gp.formulas.expression.tree import Expression, formula_at
from gp.formulas.proposers.base import NEAR_A_LAW, Progress, Proposer

_FROM_NOTHING, _FROM_THE_FITTEST = 1, (12, 40, 120)
"""The generations at which it selects terms, later with those that the search has found."""

_PASSES = 2
_LENGTHS = 10
"""So many of the ever shorter sums that backward elimination leaves are proposed."""


class AdditiveModels(Proposer):
    name = "additive-models"

    def propose(self, progress: Progress, turn: Turn) -> list[Expression]:
        is_due = turn.generation in (_FROM_NOTHING, *_FROM_THE_FITTEST)
        is_noisy = self.sample.everyday and progress.unexplained > NEAR_A_LAW
        if not (is_due and (is_noisy or self.sample.derived)):
            return []
        names, population = {one.name for one in self.functions}, progress.population
        fittest = formula_at(population.members, population.fitness.argmin())
        offers = [term for node in fittest.walk() for term in node.terms()]
        found = []
        for link in Stepwise.for_each_link(self.sample.head(ROWS), names):
            if not link.logarithmic:  # The other link has a noise model of its own.
                link = replace(link, rows=progress.fitter.sample.head(ROWS))
            best = link.constant()
            for _ in range(_PASSES):
                if not turn.clock.expired:
                    best = link.selected(best, offers if turn.generation > _FROM_NOTHING else ())
            sums: list[Sum] = [best, *(smaller for smaller, _ in link.pruning(best))]
            room = progress.fitter.room
            formulas = [link.formula(one) for one in sums if one.terms]
            found += [formula for formula in formulas if formula.size <= room][:_LENGTHS]
        return found
