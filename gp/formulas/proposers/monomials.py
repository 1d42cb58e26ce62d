"""Proposals from short searches among monomials, each posed in a random way."""

import math
from dataclasses import replace
from functools import cached_property

import numpy as np

from evosearch.state import Turn
from gp.formulas.data.sample import Sample
from gp.formulas.expression.tree import Expression
from gp.formulas.proposers.base import NEAR_A_LAW, Progress, Proposer, is_doubling
from gp.formulas.proposers.monomial_search import ROWS, MonomialSearch
from gp.formulas.proposers.parts import Parts
from gp.formulas.proposers.subproblems import (
    Reformulation,
    Subproblem,
    TargetExponential,
    TargetPowers,
)
from gp.formulas.proposers.symmetries import Symmetries

REFORMULATIONS: list[Reformulation] = [Parts(), TargetExponential(), Symmetries(), TargetPowers()]
"""Each is applied in turn, with its chance. An ablation takes one out of this list."""

_MOST_INPUTS = 16

_NOTHING_FITS = 0.8
"""Above this share of unexplained variance, the main search has nothing to build on."""

_SHORT, _USUAL, _LONG = 4, 8, 16
"""A search ends after so many generations with no gain."""

_NOISE_MARGIN = 10.0
"""A target counts as large only if it is so many times the closest formula's error."""


class Monomials(Proposer):
    name = "monomials"

    def propose(self, progress: Progress, turn: Turn) -> list[Expression]:
        if not (patience := _patience(progress.unexplained, turn.generation)):
            return []
        rows, closest = progress.rows, progress.closest
        fitted = rows.values_of(closest)
        if not progress.reweighted and self.sample.loss.takes_noise_model:
            rows = _balanced(rows, math.sqrt(rows.loss_of(fitted)))
        problem, simplifier = Subproblem.whole(rows, closest, self._inputs), self.simplifier()
        for reformulation in REFORMULATIONS if turn.generation > 1 else ():
            if turn.rng.random() < reformulation.chance:
                problem = reformulation.apply(problem, simplifier, turn.rng) or problem
        if not ((posed := problem.posed()) and posed.weights[:ROWS].any()):
            return []
        to_beat = (
            max(rows.loss_of(fitted), progress.floor) * rows.weights.sum() / posed.weights.sum()
        )
        search = MonomialSearch(self.functions, posed, self.threads)
        return self.spelled(map(problem.restore, search.run(patience, to_beat, turn)))

    @cached_property
    def _inputs(self) -> list[int]:
        return self.sample.likeliest_inputs(_MOST_INPUTS)


def _patience(unexplained: float, generation: int) -> int:
    """Near a law, searches of mixed lengths run every other generation. Else, ever fewer do."""
    if generation % 2 == 0:
        return 0
    run = generation // 2 + 1
    if unexplained < NEAR_A_LAW:
        return min(_SHORT * (run & -run), _LONG)  # Like Luby's restarts: 4, 8, 4, 16, 4, 8, ...
    return _USUAL if is_doubling(run) or (unexplained > _NOTHING_FITS and run % 4 == 3) else 0


def _balanced(sample: Sample, error: float) -> Sample:
    """The sample, weighted so that a few huge targets don't hide the shape of the rest."""
    level = max(0.5 * np.median(abs(sample.y)), _NOISE_MARGIN * error, 1e-30)
    return replace(sample, weights=sample.weights / (1 + (sample.y / level) ** 2))
